/* Opening and closing files, and their sizes, views, hints and pointers. */
#include "api/call.h"
#include "api_calls.h"
#include "coll/coll.h"
#include "io/file.h"
#include "io/shared.h"

static int open_checked(struct comm *comm, const char *filename, int amode, MPI_Info info,
                        MPI_File *fh)
{
    struct info *hints;
    struct file *file;
    *fh = MPI_FILE_NULL;
    if (comm->inter)
        return fail(MPI_ERR_COMM, "comm is an intercommunicator, but must not be one");
    TRY(pointer_argument(filename, "filename"));
    TRY(info_argument(info, &hints));
    TRY(file_open(comm, filename, amode, hints, &file));
    *fh = HANDLE_AS(MPI_File, file->target.handle);
    return MPI_SUCCESS;
}

/* For the calls that have no file yet. */
static int blame_null_file(int error)
{
    return error == MPI_SUCCESS ? error : call_blame(errhandler_null_file(), error);
}

int api_file_open(struct comm *comm, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    return blame_null_file(open_checked(comm, filename, amode, info, fh));
}

static int split_refuse(const struct file *file)
{
    if (file->split)
        return fail(MPI_ERR_REQUEST, "a split collective access has begun, but has not been ended");
    return MPI_SUCCESS;
}

int api_file_close(MPI_File *fh)
{
    struct file *file;
    TRY(blame_null_file(HANDLE_ARGUMENT(HANDLE_FILE, *fh, "fh", &file)));
    TRY(call_blame(&file->target, split_refuse(file)));
    int error = call_blame(&file->target, file_close(file));
    file_release(file);
    *fh = MPI_FILE_NULL;
    return error;
}

int api_file_delete(const char *filename, MPI_Info info)
{
    struct info *hints;
    TRY(blame_null_file(pointer_argument(filename, "filename")));
    TRY(blame_null_file(info_argument(info, &hints)));
    return blame_null_file(file_delete(filename));
}

int api_file_sync(struct file *fh)
{
    TRY(split_refuse(fh));
    return file_sync(fh);
}

int api_file_get_size(struct file *fh, MPI_Offset *size)
{
    int64_t bytes;
    TRY(file_get_size(fh, &bytes));
    *size = bytes;
    return MPI_SUCCESS;
}

int api_file_set_size(struct file *fh, MPI_Offset size)
{
    return file_set_size(fh, size, false);
}

int api_file_preallocate(struct file *fh, MPI_Offset size)
{
    return file_set_size(fh, size, true);
}

int api_file_get_amode(struct file *fh, int *amode)
{
    *amode = fh->mode;
    return MPI_SUCCESS;
}

int api_file_get_group(struct file *fh, MPI_Group *group)
{
    *group = group_publish(fh->comm->group);
    return MPI_SUCCESS;
}

int api_file_set_info(struct file *fh, MPI_Info info)
{
    struct info *hints;
    TRY(info_argument(info, &hints));
    TRY(file_trouble(fh));
    return file_set_hints(fh, hints);
}

int api_file_get_info(struct file *fh, MPI_Info *info_used)
{
    *info_used = info_publish(file_get_hints(fh));
    return MPI_SUCCESS;
}

int api_file_set_atomicity(struct file *fh, int flag)
{
    return file_set_atomicity(fh, flag != 0);
}

int api_file_get_atomicity(struct file *fh, int *flag)
{
    *flag = fh->atomic;
    return MPI_SUCCESS;
}

int api_file_get_byte_offset(struct file *fh, MPI_Offset offset, MPI_Offset *disp)
{
    int64_t bytes;
    if (offset < 0 || __builtin_mul_overflow(offset, fh->view.unit, &bytes) || bytes == INT64_MAX ||
        !view_reaches(&fh->view, bytes + 1))
        return fail(MPI_ERR_ARG, "offset %lld of this view lies outside any file",
                    (long long)offset);
    *disp = view_position(&fh->view, bytes);
    return MPI_SUCCESS;
}

static int view_arguments(struct file *file, MPI_Offset disp, MPI_Datatype etype,
                          MPI_Datatype filetype, const char *name, struct view *view)
{
    struct datatype *unit, *tile;
    const struct datarep *datarep;
    if (file->mode & MPI_MODE_SEQUENTIAL) {
        int64_t offset;
        TRY(shared_advance_in_order(file, 0, &offset));
        if (disp != MPI_DISPLACEMENT_CURRENT)
            return fail(MPI_ERR_ARG, "with MPI_MODE_SEQUENTIAL, disp must be "
                                     "MPI_DISPLACEMENT_CURRENT");
        TRY(api_file_get_byte_offset(file, offset, &disp));
    }
    if (disp < 0)
        return fail(MPI_ERR_ARG,
                    "disp is %lld, but must not be negative, or be MPI_DISPLACEMENT_CURRENT "
                    "without MPI_MODE_SEQUENTIAL",
                    (long long)disp);
    TRY(split_refuse(file));
    TRY(datatype_argument(etype, "etype", &unit));
    TRY(datatype_argument(filetype, "filetype", &tile));
    TRY(datarep_find(name, &datarep));
    return view_make(view, disp, unit, tile, datarep, !(file->mode & MPI_MODE_RDONLY));
}

int api_file_set_view(struct file *fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                      const char *datarep, MPI_Info info)
{
    struct info *hints;
    struct view view;
    TRY(info_argument(info, &hints));
    TRY(file_set_view(fh, &view, view_arguments(fh, disp, etype, filetype, datarep, &view)));
    return file_set_hints(fh, hints);
}

int api_file_get_view(struct file *fh, MPI_Offset *disp, MPI_Datatype *etype,
                      MPI_Datatype *filetype, char *datarep)
{
    const char *name = fh->view.datarep->name;
    *disp = fh->view.displacement;
    *etype = datatype_publish(fh->view.etype);
    *filetype = datatype_publish(fh->view.filetype);
    memcpy(datarep, name, strlen(name) + 1);
    return MPI_SUCCESS;
}

int api_file_get_type_extent(struct file *fh, MPI_Datatype datatype, MPI_Count *extent)
{
    struct datatype *type, *stored;
    TRY(HANDLE_ARGUMENT(HANDLE_DATATYPE, datatype, "datatype", &type));
    TRY(datarep_translate(fh->view.datarep, type, &stored));
    *extent = stored->extent;
    datatype_release(stored);
    return MPI_SUCCESS;
}

static int seek_target(struct file *file, int64_t current, int64_t offset, int whence,
                       int64_t *target)
{
    int64_t from = 0;
    TRY(file_seekable(file));
    if (whence == MPI_SEEK_CUR) {
        from = current;
    } else if (whence == MPI_SEEK_END) {
        TRY(file_get_size(file, &from));
        from = view_end(&file->view, from);
    } else if (whence != MPI_SEEK_SET) {
        return fail(MPI_ERR_ARG,
                    "whence is %d, but must be MPI_SEEK_SET, MPI_SEEK_CUR or "
                    "MPI_SEEK_END",
                    whence);
    }
    if (__builtin_add_overflow(from, offset, &from) || from < 0)
        return fail(MPI_ERR_ARG, "offset is %lld, which leads out of the view", (long long)offset);
    *target = from;
    return MPI_SUCCESS;
}

int api_file_seek(struct file *fh, MPI_Offset offset, int whence)
{
    return seek_target(fh, fh->pointer, offset, whence, &fh->pointer);
}

int api_file_get_position(struct file *fh, MPI_Offset *offset)
{
    TRY(file_seekable(fh));
    *offset = fh->pointer;
    return MPI_SUCCESS;
}

int api_file_seek_shared(struct file *fh, MPI_Offset offset, int whence)
{
    TRY(file_agree_on(fh, offset, "offset"));
    int64_t current = fh->shared_pointer, target = 0;
    TRY(coll_bcast_bytes(&current, sizeof current, 0, fh->comm));
    int error = seek_target(fh, current, offset, whence, &target);
    if (error == MPI_SUCCESS)
        fh->shared_pointer = target;
    TRY(coll_barrier(fh->comm));
    return error;
}

int api_file_get_position_shared(struct file *fh, MPI_Offset *offset)
{
    TRY(file_seekable(fh));
    int64_t position;
    TRY(shared_advance(fh, 0, &position));
    *offset = position;
    return MPI_SUCCESS;
}

int api_register_datarep(const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
                         MPI_Datarep_conversion_function *write_conversion_fn,
                         MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)
{
    return blame_null_file(
        datarep_register(datarep, (struct datarep){.reader.function = read_conversion_fn,
                                                   .writer.function = write_conversion_fn,
                                                   .extent_function = dtype_file_extent_fn,
                                                   .extra_state = extra_state}));
}

int api_register_datarep_c(const char *datarep,
                           MPI_Datarep_conversion_function_c *read_conversion_fn,
                           MPI_Datarep_conversion_function_c *write_conversion_fn,
                           MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)
{
    return blame_null_file(
        datarep_register(datarep, (struct datarep){.reader.wide_function = read_conversion_fn,
                                                   .writer.wide_function = write_conversion_fn,
                                                   .extent_function = dtype_file_extent_fn,
                                                   .extra_state = extra_state}));
}
