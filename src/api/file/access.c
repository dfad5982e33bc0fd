/* Reading and writing files: every combination of positioning, coordination and synchronism. */
#include "io/access.h"
#include "api/call.h"
#include "api_calls.h"

enum { READ = 0, WRITE = 1, OWN = 2, SHARED = 4, ALL = 8, BLOCKING = 16 };

static int start(struct file *file, int form, int64_t offset, const void *buffer, int64_t count,
                 MPI_Datatype datatype, struct file_access **access)
{
    struct access_call call = {.writing = form & WRITE,
                               .positioning = form & OWN ? AT_OWN_POINTER : AT_OFFSET,
                               .collective = form & ALL,
                               .blocking = form & BLOCKING,
                               .offset = offset,
                               .buffer = buffer,
                               .count = count};
    if (form & SHARED)
        call.positioning = AT_SHARED_POINTER;
    TRY(count_argument(count, "count"));
    TRY(datatype_argument(datatype, "datatype", &call.type));
    TRY(buffer_argument(buffer, count, call.type, "buf"));
    return access_begin(file, &call, access);
}

static int end(struct file_access *access, MPI_Status *status)
{
    int64_t bytes;
    int error = access_end(access, &bytes);
    status_from_request(status, &(struct request){.bytes = bytes});
    return error;
}

static int blocking(struct file *file, int form, int64_t offset, const void *buffer, int64_t count,
                    MPI_Datatype datatype, MPI_Status *status)
{
    struct file_access *access;
    TRY(start(file, form | BLOCKING, offset, buffer, count, datatype, &access));
    return end(access, status);
}

static int nonblocking(struct file *file, int form, int64_t offset, const void *buffer,
                       int64_t count, MPI_Datatype datatype, MPI_Request *request)
{
    struct file_access *access;
    TRY(start(file, form, offset, buffer, count, datatype, &access));
    *request = request_publish(&access->request);
    return MPI_SUCCESS;
}

static int split_begin(struct file *file, int form, int64_t offset, const void *buffer,
                       int64_t count, MPI_Datatype datatype)
{
    if (file->split)
        return fail(MPI_ERR_REQUEST, "a file may have only one split collective access at a time");
    file->split_form = form;
    return start(file, form | ALL, offset, buffer, count, datatype, &file->split);
}

static int split_end(struct file *file, int form, const void *buffer, MPI_Status *status)
{
    (void)buffer; /* is there for the sake of Fortran compilers */
    struct file_access *access = file->split;
    if (!access || file->split_form != form)
        return fail(MPI_ERR_REQUEST, "the matching split collective access has not begun");
    file->split = NULL;
    return end(access, status);
}

int api_file_read(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Status *status)
{
    return blocking(fh, READ | OWN, 0, buf, count, datatype, status);
}

int api_file_iread(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Request *request)
{
    return nonblocking(fh, READ | OWN, 0, buf, count, datatype, request);
}

int api_file_read_at(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                     MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(fh, READ, offset, buf, count, datatype, status);
}

int api_file_iread_at(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                      MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(fh, READ, offset, buf, count, datatype, request);
}

int api_file_read_shared(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Status *status)
{
    return blocking(fh, READ | SHARED, 0, buf, count, datatype, status);
}

int api_file_iread_shared(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Request *request)
{
    return nonblocking(fh, READ | SHARED, 0, buf, count, datatype, request);
}

int api_file_read_all(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Status *status)
{
    return blocking(fh, READ | OWN | ALL, 0, buf, count, datatype, status);
}

int api_file_iread_all(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Request *request)
{
    return nonblocking(fh, READ | OWN | ALL, 0, buf, count, datatype, request);
}

int api_file_read_at_all(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                         MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(fh, READ | ALL, offset, buf, count, datatype, status);
}

int api_file_iread_at_all(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                          MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(fh, READ | ALL, offset, buf, count, datatype, request);
}

int api_file_read_ordered(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Status *status)
{
    return blocking(fh, READ | SHARED | ALL, 0, buf, count, datatype, status);
}

int api_file_read_all_begin(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return split_begin(fh, READ | OWN, 0, buf, count, datatype);
}

int api_file_read_all_end(struct file *fh, void *buf, MPI_Status *status)
{
    return split_end(fh, READ | OWN, buf, status);
}

int api_file_read_at_all_begin(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                               MPI_Datatype datatype)
{
    return split_begin(fh, READ, offset, buf, count, datatype);
}

int api_file_read_at_all_end(struct file *fh, void *buf, MPI_Status *status)
{
    return split_end(fh, READ, buf, status);
}

int api_file_read_ordered_begin(struct file *fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return split_begin(fh, READ | SHARED, 0, buf, count, datatype);
}

int api_file_read_ordered_end(struct file *fh, void *buf, MPI_Status *status)
{
    return split_end(fh, READ | SHARED, buf, status);
}

int api_file_write(struct file *fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Status *status)
{
    return blocking(fh, WRITE | OWN, 0, buf, count, datatype, status);
}

int api_file_iwrite(struct file *fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Request *request)
{
    return nonblocking(fh, WRITE | OWN, 0, buf, count, datatype, request);
}

int api_file_write_at(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                      MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(fh, WRITE, offset, buf, count, datatype, status);
}

int api_file_iwrite_at(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(fh, WRITE, offset, buf, count, datatype, request);
}

int api_file_write_shared(struct file *fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Status *status)
{
    return blocking(fh, WRITE | SHARED, 0, buf, count, datatype, status);
}

int api_file_iwrite_shared(struct file *fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Request *request)
{
    return nonblocking(fh, WRITE | SHARED, 0, buf, count, datatype, request);
}

int api_file_write_all(struct file *fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Status *status)
{
    return blocking(fh, WRITE | OWN | ALL, 0, buf, count, datatype, status);
}

int api_file_iwrite_all(struct file *fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Request *request)
{
    return nonblocking(fh, WRITE | OWN | ALL, 0, buf, count, datatype, request);
}

int api_file_write_at_all(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                          MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(fh, WRITE | ALL, offset, buf, count, datatype, status);
}

int api_file_iwrite_at_all(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                           MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(fh, WRITE | ALL, offset, buf, count, datatype, request);
}

int api_file_write_ordered(struct file *fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Status *status)
{
    return blocking(fh, WRITE | SHARED | ALL, 0, buf, count, datatype, status);
}

int api_file_write_all_begin(struct file *fh, const void *buf, MPI_Count count,
                             MPI_Datatype datatype)
{
    return split_begin(fh, WRITE | OWN, 0, buf, count, datatype);
}

int api_file_write_all_end(struct file *fh, const void *buf, MPI_Status *status)
{
    return split_end(fh, WRITE | OWN, buf, status);
}

int api_file_write_at_all_begin(struct file *fh, MPI_Offset offset, const void *buf,
                                MPI_Count count, MPI_Datatype datatype)
{
    return split_begin(fh, WRITE, offset, buf, count, datatype);
}

int api_file_write_at_all_end(struct file *fh, const void *buf, MPI_Status *status)
{
    return split_end(fh, WRITE, buf, status);
}

int api_file_write_ordered_begin(struct file *fh, const void *buf, MPI_Count count,
                                 MPI_Datatype datatype)
{
    return split_begin(fh, WRITE | SHARED, 0, buf, count, datatype);
}

int api_file_write_ordered_end(struct file *fh, const void *buf, MPI_Status *status)
{
    return split_end(fh, WRITE | SHARED, buf, status);
}
