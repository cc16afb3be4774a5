#include "matrix/batch.h"
#include "matrix/parts.h"

krylith_matrix kry_matrix_in_batch(const krylith_matrix *matrix, int64_t c)
{
    const int64_t offset = c * matrix->batch.stride * KRY_SIZE_OF(matrix->desc.type);
    krylith_matrix one = *matrix;
    one.largest = kry_largest_for(matrix, c);
    one.desc.batch = one.desc.updatable = 0;
    if (kry_is_dense(matrix) && offset > 0)
        one.desc.values = (const char *)one.desc.values + offset;
    for (kry_csr *csr = one.csr; csr < one.csr + 2; csr++)
        if (csr->entries.values.data)
            csr->entries.values.data = (char *)csr->entries.values.data + offset;
    return one;
}

krylith_status kry_search_batch(krylith_matrix *matrix, kry_batch_tally which, kry_map map,
                                const void *args, int64_t count)
{
    krylith_context *context = matrix->context;
    kry_batch *batch = &matrix->batch;
    const int64_t bytes = matrix->desc.batch * (int64_t)sizeof(uint64_t);
    if (!batch->tallies.data) {
        KRY_TRY(kry_allocate_host(context, &batch->host_tallies, KRY_BATCH_TALLIES, bytes));
        KRY_TRY(kry_allocate(context, &batch->tallies, KRY_BATCH_TALLIES, bytes));
    }
    const kry_tally tally = {(char *)batch->tallies.data + which * bytes, sizeof(uint64_t)};
    KRY_TRY(context->backend->fill(context, tally.data, 0, (size_t)bytes));
    KRY_TRY(context->backend->map(context, map, args, count, matrix->desc.batch, tally));
    return kry_fetch_bytes(context, (char *)batch->host_tallies.data + which * bytes, tally.data,
                           (size_t)bytes);
}

static krylith_status fetch(krylith_matrix *matrix, kry_values *stored, bool renew,
                            kry_fetch_values_args args)
{
    krylith_context *context = matrix->context;
    if (!stored->values.data || (stored->whole_batch && !renew))
        return KRYLITH_OK;
    if (!stored->whole_batch) {
        kry_buffer all;
        KRY_TRY(kry_allocate(context, &all, matrix->desc.batch,
                             matrix->batch.stride * KRY_SIZE_OF(args.type)));
        kry_release(context, &stored->values);
        stored->values = all;
        KRY_TRY(context->backend->fill(context, all.data, 0, all.bytes));
    }
    args.to = stored->values.data;
    args.origins = kry_origins(stored);
    KRY_TRY(kry_measure_by(matrix, KRY_MAP_fetch_values, &args, stored->count));
    stored->whole_batch = true;
    return KRYLITH_OK;
}

static krylith_status fetch_all(krylith_matrix *matrix, bool renew)
{
    kry_fetch_values_args args = {.from = matrix->batch.values.data,
                                  .runs = matrix->merge.runs.data,
                                  .type = matrix->desc.type,
                                  .to_stride = matrix->batch.stride,
                                  .from_stride = matrix->desc.entries};
    if (args.runs) {
        KRY_TRY(fetch(matrix, &matrix->merge.entries, renew, args));
        args.from = matrix->merge.entries.values.data;
        args.from_stride = args.to_stride;
        args.runs = NULL;
    }
    for (int operation = 0; operation < 2; operation++) {
        KRY_TRY(fetch(matrix, &matrix->csr[operation].entries, renew, args));
        KRY_TRY(fetch(matrix, &matrix->sliced[operation].entries, renew, args));
    }
    return KRYLITH_OK;
}

krylith_status kry_take_batch(krylith_matrix *matrix, const void *values)
{
    krylith_context *context = matrix->context;
    kry_batch *batch = &matrix->batch;
    const int64_t bytes = matrix->desc.entries * KRY_SIZE_OF(matrix->desc.type);
    if (!batch->values.data) {
        /* A sliced layout's values end in a zero. */
        batch->stride = matrix->csr[KRYLITH_FORWARD].entries.count + 1;
        KRY_TRY(
            kry_check_room(context, "this batch", 2 * (double)bytes * (double)matrix->desc.batch));
        KRY_TRY(kry_allocate(context, &batch->values, matrix->desc.batch, bytes));
    }
    matrix->symmetry = KRY_SYMMETRY_UNKNOWN;
    KRY_TRY(
        kry_copy_bytes(context, batch->values.data, values, (size_t)(matrix->desc.batch * bytes)));
    return fetch_all(matrix, true);
}

krylith_status kry_complete_batch(krylith_matrix *matrix)
{
    return matrix->desc.batch ? fetch_all(matrix, false) : KRYLITH_OK;
}
