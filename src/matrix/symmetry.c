/* Whether a stored matrix is Hermitian, to within 16 epsilon of its largest entry. */
#include "matrix/parts.h"

static double tolerance(const krylith_matrix *matrix)
{
    return 16 * KRY_EPSILON_OF(matrix->desc.type) * matrix->largest;
}

static const char *property(const krylith_matrix *matrix)
{
    return KRY_IS_COMPLEX(matrix->desc.type) ? "Hermitian" : "symmetric";
}

/* Runs a search whose arguments have a `side`, and on a fault asks which sides hold entries. */
static krylith_status search(krylith_matrix *matrix, kry_map map, const void *args, int32_t *side,
                             int64_t count, int64_t bands, uint64_t *fault, const char **hint)
{
    uint64_t below;
    uint64_t above;
    KRY_TRY(kry_search(matrix->context, map, args, count, bands, fault));
    if (*fault == 0)
        return KRYLITH_OK;
    *side = -1;
    KRY_TRY(kry_search(matrix->context, map, args, count, bands, &below));
    *side = 1;
    KRY_TRY(kry_search(matrix->context, map, args, count, bands, &above));
    if (below != above)
        *hint = below ? "; it looks like only the lower triangle: if so, declare it as one"
                      : "; it looks like only the upper triangle: if so, declare it as one";
    return KRYLITH_OK;
}

static void reject(krylith_matrix *matrix, long long row, long long column, const char *hint)
{
    matrix->symmetry = KRY_ASYMMETRIC;
    kry_explain(&matrix->asymmetry,
                "MINRES needs a %s matrix, but entries (%lld, %lld) and (%lld, %lld), counting "
                "from 0, do not match%s",
                property(matrix), row, column, column, row, hint);
}

static krylith_status judge_dense(krylith_matrix *matrix)
{
    const int64_t order = matrix->desc.rows;
    kry_dense_asymmetry_args args = {kry_matrix_dense(matrix, KRYLITH_FORWARD), matrix->desc.type,
                                     tolerance(matrix), 0};
    const char *hint = "";
    uint64_t fault;
    KRY_TRY(search(matrix, KRY_MAP_dense_asymmetry, &args, &args.side, order * KRY_SYMMETRY_TILE,
                   KRY_CEIL_DIV(order, KRY_SYMMETRY_TILE), &fault, &hint));
    const int64_t at = order * order - (int64_t)fault;
    if (fault != 0)
        reject(matrix, at / order, at % order, hint);
    return KRYLITH_OK;
}

static krylith_status judge_sparse(krylith_matrix *matrix, kry_buffer *rows, kry_buffer *paired)
{
    krylith_context *context = matrix->context;
    const kry_csr *csr = &matrix->csr[KRYLITH_FORWARD];
    KRY_TRY(kry_sparse_rows(matrix, KRYLITH_FORWARD));
    const int64_t count = csr->entries.count;
    const bool is_64 = csr->entries.origins_are_64;
    KRY_TRY(kry_expand(context, csr->offsets.data, csr->rows, count, rows));
    KRY_TRY(kry_allocate(context, paired, count, 1));
    KRY_TRY(context->backend->fill(context, paired->data, 0, paired->bytes));
    if (matrix->desc.updatable)
        KRY_TRY(kry_allocate(context, &matrix->mirrors, count, is_64 ? 8 : 4));

    kry_sparse_asymmetry_args args = {{rows->data, csr->indices.data, count, KRYLITH_FULL},
                                      csr->offsets.data,
                                      csr->entries.values.data,
                                      kry_origins(&csr->entries),
                                      {matrix->mirrors.data, is_64},
                                      matrix->desc.type,
                                      tolerance(matrix),
                                      0,
                                      false,
                                      paired->data};
    const char *hint = "";
    uint64_t fault;
    KRY_TRY(kry_search(context, KRY_MAP_sparse_asymmetry, &args, count, 1, &fault));
    args.second_round = true;
    if (fault == 0)
        KRY_TRY(kry_search(context, KRY_MAP_sparse_asymmetry, &args, count, 1, &fault));
    if (fault == 0)
        return KRYLITH_OK;

    args.second_round = false;
    args.paired = NULL;
    KRY_TRY(search(matrix, KRY_MAP_sparse_asymmetry, &args, &args.side, count, 1, &fault, &hint));
    const int64_t at = count - (int64_t)fault;
    int32_t row;
    int32_t column;
    KRY_TRY(kry_fetch_bytes(context, &row, args.entries.rows + at, sizeof row));
    KRY_TRY(kry_fetch_bytes(context, &column, args.entries.columns + at, sizeof column));
    reject(matrix, row, column, hint);
    return KRYLITH_OK;
}

krylith_status kry_judge_symmetry(krylith_matrix *matrix)
{
    kry_buffer rows = {NULL, 0};
    kry_buffer paired = {NULL, 0};
    matrix->symmetry = KRY_SYMMETRIC;
    kry_release(matrix->context, &matrix->mirrors);
    const krylith_status status =
        kry_is_sparse(matrix) ? judge_sparse(matrix, &rows, &paired) : judge_dense(matrix);
    kry_release(matrix->context, &rows);
    kry_release(matrix->context, &paired);
    if (status != KRYLITH_OK) {
        matrix->symmetry = KRY_SYMMETRY_UNKNOWN;
        kry_release(matrix->context, &matrix->mirrors);
    }
    return status;
}

krylith_status kry_judge_update(krylith_matrix *matrix, const void *values, int64_t count)
{
    if (!matrix->mirrors.data)
        return KRYLITH_OK;
    const bool is_64 = matrix->csr[KRYLITH_FORWARD].entries.origins_are_64;
    const kry_mirror_asymmetry_args args = {
        values, {matrix->mirrors.data, is_64}, count, matrix->desc.type, tolerance(matrix)};
    uint64_t fault;
    KRY_TRY(kry_search(matrix->context, KRY_MAP_mirror_asymmetry, &args, count, 1, &fault));
    /* The full search, which names the place, runs when a solver next asks. */
    matrix->symmetry = fault == 0 ? KRY_SYMMETRIC : KRY_SYMMETRY_UNKNOWN;
    return KRYLITH_OK;
}
