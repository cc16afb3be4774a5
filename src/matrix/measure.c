/* The largest magnitude among a stored matrix's values. */
#include "matrix/batch.h"
#include "matrix/matrix.h"
#include "matrix/parts.h"

int64_t kry_matrix_values(const krylith_matrix *matrix, kry_largest_entry_args *args)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    *args = (kry_largest_entry_args){
        .block = {(void *)desc->values, 1, matrix->batch.stride, desc->type}};
    if (kry_is_sparse(matrix)) {
        const kry_values *stored = matrix->sliced[0].slices.data   ? &matrix->sliced[0].entries
                                   : matrix->sliced[1].slices.data ? &matrix->sliced[1].entries
                                                                   : &matrix->csr[0].entries;
        args->block.data = stored->values.data;
        return stored->count;
    }
    const kry_dense a = kry_matrix_dense(matrix, KRYLITH_FORWARD);
    const int64_t line = a.by_rows ? a.columns : a.rows;
    args->ld = a.by_rows ? a.row_stride : a.column_stride;
    if (desc->triangle != KRYLITH_FULL)
        args->triangle = kry_ends_at_diagonal(&a) ? KRYLITH_LOWER : KRYLITH_UPPER;
    if (args->triangle != KRYLITH_FULL || args->ld != line)
        args->line = line;
    return desc->entries;
}

krylith_status kry_measure_by(krylith_matrix *matrix, kry_map map, const void *args, int64_t count)
{
    krylith_context *context = matrix->context;
    uint64_t bits;
    if (matrix->unmeasured)
        return context->backend->map(context, map, args, count, KRY_MAX(matrix->desc.batch, 1),
                                     (kry_tally){NULL, 0});
    if (matrix->desc.batch)
        return kry_search_batch(matrix, KRY_LARGEST, map, args, count);
    KRY_TRY(kry_search(context, map, args, count, 1, &bits));
    matrix->largest = kry_magnitude(bits);
    return KRYLITH_OK;
}

krylith_status kry_measure_values(krylith_matrix *matrix)
{
    kry_largest_entry_args args;
    const int64_t count = kry_matrix_values(matrix, &args);
    return matrix->unmeasured ? KRYLITH_OK
                              : kry_measure_by(matrix, KRY_MAP_largest_entry, &args, count);
}
