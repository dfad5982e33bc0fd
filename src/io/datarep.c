#include "io/datarep.h"

#include "base/error.h"
#include "base/handle.h"
#include "datatype/construct.h"
#include "datatype/external.h"
#include "datatype/signature.h"
#include "engine/lock.h"

#include <limits.h>

static const struct datarep native = {.name = "native"};
static const struct datarep internal = {.name = "internal", .next = &native};
static const struct datarep external = {
    .name = "external32", .kind = DATAREP_EXTERNAL, .next = &internal};
static const struct datarep *datareps = &external;

static const struct datarep *datarep_named(const char *name)
{
    const struct datarep *datarep = datareps;
    while (datarep && strcmp(datarep->name, name) != 0)
        datarep = datarep->next;
    return datarep;
}

int datarep_register(const char *name, struct datarep datarep)
{
    if (!name || !*name || strlen(name) >= sizeof datarep.name)
        return fail(MPI_ERR_ARG, "datarep must be a name of 1 to %zu characters",
                    sizeof datarep.name - 1);
    if (!datarep.extent_function)
        return fail(MPI_ERR_ARG, "dtype_file_extent_fn is a null pointer");
    if (datarep_named(name))
        return fail(MPI_ERR_DUP_DATAREP, "the data representation \"%s\" exists already", name);
    memcpy(datarep.name, name, strlen(name) + 1);
    datarep.kind = DATAREP_REGISTERED;
    datarep.next = datareps;
    datareps = memory_copy_of(&datarep, sizeof datarep);
    return MPI_SUCCESS;
}

int datarep_find(const char *name, const struct datarep **datarep)
{
    if (!name)
        return fail(MPI_ERR_ARG, "datarep is a null pointer");
    /* Programs written for other libraries say "NATIVE" too. */
    *datarep = strcasecmp(name, native.name) == 0 ? &native : datarep_named(name);
    if (!*datarep)
        return fail(MPI_ERR_UNSUPPORTED_DATAREP,
                    "datarep is \"%s\", but must be \"native\", \"internal\", \"external32\" or a "
                    "name given to MPI_Register_datarep",
                    name);
    return MPI_SUCCESS;
}

static int stored_size(const struct datarep *datarep, const struct datatype *basic, int64_t *size)
{
    MPI_Aint extent = basic->external_size;
    int error = MPI_SUCCESS;
    if (datarep->kind == DATAREP_REGISTERED)
        UNLOCKED(error = datarep->extent_function(HANDLE_AS(MPI_Datatype, basic->handle), &extent,
                                                  datarep->extra_state));
    if (error == MPI_SUCCESS && extent == MPI_UNDEFINED)
        return fail(MPI_ERR_VALUE_TOO_LARGE, "the extent of %s in \"%s\" is too large",
                    datatype_describe(basic), datarep->name);
    if (error != MPI_SUCCESS || extent < 1 || extent > INT32_MAX)
        return fail(MPI_ERR_CONVERSION, "the extent function of \"%s\" gave no extent for %s",
                    datarep->name, datatype_describe(basic));
    *size = extent;
    return MPI_SUCCESS;
}

static int basic_size(void *datarep, struct datatype *basic, int64_t *size)
{
    return stored_size(datarep, basic, size);
}

int datarep_translate(const struct datarep *datarep, struct datatype *type,
                      struct datatype **translated)
{
    if (datarep->kind != DATAREP_NATIVE)
        return datatype_translate(type, basic_size, (void *)datarep, translated);
    datatype_retain(type);
    *translated = type;
    return MPI_SUCCESS;
}

/* The whole values in some stored bytes of a registered representation. */
struct value_tally {
    const struct datarep *datarep;
    int64_t stored_left, values, bytes;
    int error;
};

static void tally_add(void *argument, const struct datatype *basic, int64_t count)
{
    struct value_tally *tally = argument;
    int64_t size;
    if (tally->stored_left == 0 || tally->error != MPI_SUCCESS)
        return;
    tally->error = stored_size(tally->datarep, basic, &size);
    if (tally->error != MPI_SUCCESS)
        return;
    int64_t whole = MIN(count, tally->stored_left / size);
    tally->stored_left = whole < count ? 0 : tally->stored_left - whole * size;
    tally->values += whole;
    tally->bytes += whole * basic->size;
}

static struct value_tally tally_of(const struct datarep *datarep, const struct data *data,
                                   int64_t stored_bytes)
{
    struct value_tally tally = {datarep, stored_bytes, 0, 0, MPI_SUCCESS};
    signature_each(data->type, data->bytes, tally_add, &tally);
    return tally;
}

int datarep_measure(const struct datarep *datarep, const struct data *data, int64_t stored_bytes,
                    int64_t *bytes)
{
    if (datarep->kind == DATAREP_EXTERNAL) {
        int64_t rest;
        *bytes =
            signature_convert(data->type, stored_bytes, MEASURE_EXTERNAL, MEASURE_BYTES, &rest);
        return MPI_SUCCESS;
    }
    struct value_tally tally = tally_of(datarep, data, stored_bytes);
    *bytes = tally.bytes;
    return tally.error;
}

static int converter_run(const struct datarep *datarep, bool writing, const struct data *data,
                         char *stored, int64_t stored_bytes, int64_t *bytes)
{
    struct converter converter = writing ? datarep->writer : datarep->reader;
    struct value_tally tally = tally_of(datarep, data, stored_bytes);
    MPI_Datatype type = HANDLE_AS(MPI_Datatype, data->type->handle);
    int error = MPI_SUCCESS;
    TRY(tally.error);
    *bytes = tally.bytes;
    if (tally.values == 0)
        return MPI_SUCCESS;
    if (converter.wide_function) {
        UNLOCKED(error = converter.wide_function(data->base, type, tally.values, stored, 0,
                                                 datarep->extra_state));
    } else if (converter.function) {
        if (tally.values > INT_MAX)
            return fail(MPI_ERR_CONVERSION, "%lld values at once need MPI_Register_datarep_c",
                        (long long)tally.values);
        UNLOCKED(error = converter.function(data->base, type, (int)tally.values, stored, 0,
                                            datarep->extra_state));
    } else if (tally.bytes != stored_bytes - tally.stored_left && tally.bytes == data->bytes) {
        return fail(MPI_ERR_CONVERSION, "\"%s\" changes sizes, but has no conversion function",
                    datarep->name);
    } else if (writing) {
        data_pack(data, 0, stored, MIN(tally.bytes, stored_bytes));
    } else {
        data_unpack(data, 0, stored, MIN(tally.bytes, stored_bytes));
    }
    if (error != MPI_SUCCESS)
        return fail(MPI_ERR_CONVERSION, "the conversion function of \"%s\" returned %d",
                    datarep->name, error);
    return MPI_SUCCESS;
}

int datarep_encode(const struct datarep *datarep, const struct data *data, char *stored,
                   int64_t stored_bytes)
{
    int64_t bytes;
    if (datarep->kind == DATAREP_REGISTERED)
        return converter_run(datarep, true, data, stored, stored_bytes, &bytes);
    external_pack(data, stored);
    return MPI_SUCCESS;
}

int datarep_decode(const struct datarep *datarep, const struct data *data, char *stored,
                   int64_t stored_bytes, int64_t *bytes)
{
    if (datarep->kind == DATAREP_REGISTERED)
        return converter_run(datarep, false, data, stored, stored_bytes, bytes);
    *bytes = external_unpack(data, stored, stored_bytes);
    return MPI_SUCCESS;
}
