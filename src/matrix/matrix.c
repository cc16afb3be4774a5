#include "matrix/assemble.h"

kry_dense kry_matrix_dense(const krylith_matrix *matrix, krylith_operation operation)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    const bool adjoint = operation == KRYLITH_ADJOINT && desc->triangle == KRYLITH_FULL;
    const bool by_rows = (desc->order == KRYLITH_ROW_MAJOR) != adjoint;
    const int32_t rows = (int32_t)(adjoint ? desc->columns : desc->rows);
    const int32_t columns = (int32_t)(adjoint ? desc->rows : desc->columns);
    const int64_t ld = matrix->staging.data ? (by_rows ? columns : rows) : desc->ld;
    return (kry_dense){.values = desc->values,
                       .row_stride = by_rows ? ld : 1,
                       .column_stride = by_rows ? 1 : ld,
                       .rows = rows,
                       .columns = columns,
                       .by_rows = by_rows,
                       .conjugate = adjoint,
                       .triangle = desc->triangle};
}

/* Borrows the values, or copies them packed. */
static krylith_status take_dense(krylith_matrix *matrix, const void *values, krylith_memory memory)
{
    krylith_context *context = matrix->context;
    krylith_matrix_desc *desc = &matrix->desc;
    const bool by_rows = desc->order == KRYLITH_ROW_MAJOR;
    const size_t size = (size_t)KRY_SIZE_OF(desc->type);
    const size_t line = (size_t)(by_rows ? desc->columns : desc->rows);
    const size_t lines = (size_t)(by_rows ? desc->rows : desc->columns);

    /* The GPU loads a complex number whole, so it must be aligned to its size. */
    const bool usable =
        memory == kry_home(context) && (memory == KRYLITH_HOST || (uintptr_t)values % size == 0);
    if (!matrix->staging.data && (!usable || desc->ownership == KRYLITH_COPY)) {
        KRY_TRY(kry_check_room(context, "this matrix", (double)desc->entries * (double)size));
        KRY_TRY(kry_allocate(context, &matrix->staging, desc->entries, (int64_t)size));
    }
    desc->values = values;
    if (matrix->staging.data) {
        const kry_copy copy = {matrix->staging.data,   values, line * size, lines, line * size,
                               (size_t)desc->ld * size};
        desc->values = copy.to;
        KRY_TRY(context->backend->copy(context, &copy));
    }

    const kry_dense stored = kry_matrix_dense(matrix, KRYLITH_FORWARD);
    kry_largest_entry_args args = {.block = {(void *)desc->values, 1, 0, desc->type},
                                   .ld = by_rows ? stored.row_stride : stored.column_stride};
    if (desc->triangle != KRYLITH_FULL)
        args.triangle = kry_ends_at_diagonal(&stored) ? KRYLITH_LOWER : KRYLITH_UPPER;
    if (args.triangle != KRYLITH_FULL || args.ld != (int64_t)line)
        args.line = (int64_t)line;
    uint64_t bits;
    KRY_TRY(kry_search(context, KRY_MAP_largest_entry, &args, desc->entries, 1, &bits));
    matrix->largest = kry_magnitude(bits);
    matrix->symmetry = KRY_SYMMETRY_UNKNOWN;
    return KRYLITH_OK;
}

static krylith_status require_layout(krylith_matrix *matrix, krylith_operation operation)
{
    krylith_context *context = matrix->context;
    kry_sliced *sliced = &matrix->sliced[operation];
    if (sliced->slices.data)
        return KRYLITH_OK;
    KRY_TRY(kry_sparse_rows(matrix, operation));
    if (!context->backend->pack)
        return KRYLITH_OK;
    const krylith_status status =
        context->backend->pack(context, matrix->desc.type, &matrix->csr[operation], sliced);
    if (status != KRYLITH_OK)
        kry_release_sliced(context, sliced);
    return status;
}

static void drop_rows(krylith_matrix *matrix, krylith_operation operation)
{
    const bool packed = matrix->sliced[0].slices.data || matrix->sliced[1].slices.data;
    if (packed && matrix->context->options.kernels != KRYLITH_KERNELS_VENDOR)
        kry_release_csr(matrix->context, &matrix->csr[operation]);
}

krylith_status kry_matrix_require(krylith_matrix *matrix, unsigned needs)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    if (kry_is_operator(matrix)) {
        KRY_REQUIRE(matrix->context, !(needs & KRY_NEED_ADJOINT) || desc->apply_adjoint,
                    "this needs the operator's adjoint, but apply_adjoint is NULL");
        return KRYLITH_OK;
    }

    krylith_status status = KRYLITH_OK;
    const bool judged = (needs & KRY_NEED_SYMMETRY) && desc->triangle == KRYLITH_FULL;
    if (judged && matrix->symmetry == KRY_SYMMETRY_UNKNOWN)
        status = kry_judge_symmetry(matrix);
    if (status == KRYLITH_OK && judged && matrix->symmetry == KRY_ASYMMETRIC)
        status = KRY_FAIL(matrix->context, KRYLITH_ERROR_ARGUMENT, "%s", matrix->asymmetry.text);
    if (!kry_is_sparse(matrix))
        return status;

    if (status == KRYLITH_OK && (needs & KRY_NEED_ADJOINT))
        status = require_layout(matrix, KRYLITH_ADJOINT);
    drop_rows(matrix, KRYLITH_ADJOINT);
    if (status == KRYLITH_OK && (needs & KRY_NEED_FORWARD))
        status = require_layout(matrix, KRYLITH_FORWARD);
    drop_rows(matrix, KRYLITH_FORWARD);
    return status;
}

void kry_matrix_drop(void *handle)
{
    krylith_matrix *matrix = handle;
    krylith_context *context = matrix->context;
    if (--matrix->references > 0)
        return;
    for (int operation = 0; operation < 2; operation++) {
        kry_release_csr(context, &matrix->csr[operation]);
        kry_release_sliced(context, &matrix->sliced[operation]);
    }
    kry_release(context, &matrix->staging);
    kry_release(context, &matrix->merge.runs);
    kry_release_values(context, &matrix->merge.entries);
    kry_release(context, &matrix->mirrors);
    kry_release_host(context, &matrix->self);
}

static krylith_status create(krylith_context *context, const krylith_matrix_desc *desc,
                             krylith_matrix **made)
{
    const double start = kry_seconds();
    krylith_matrix_desc full = {0};
    kry_buffer self;
    KRY_REQUIRE(context, desc && made, "%s is NULL", desc ? "matrix" : "the matrix's description");
    KRY_TRY(kry_read_struct(&context->error, "desc", &full, sizeof full, desc,
                            offsetof(krylith_matrix_desc, entries)));
    KRY_TRY(kry_check_desc(context, &full));
    KRY_TRY(kry_allocate_host(context, &self, 1, sizeof **made));

    krylith_matrix *matrix = self.data;
    *matrix = (krylith_matrix){.self = self, .context = context, .desc = full, .references = 1};
    krylith_status status = KRYLITH_OK;
    if (full.format == KRYLITH_DENSE)
        status = take_dense(matrix, full.values, full.memory);
    else if (kry_is_sparse(matrix))
        status = kry_sparse_create(matrix);
    if (status != KRYLITH_OK) {
        kry_matrix_drop(matrix);
        return status;
    }
    matrix->setup_seconds = kry_seconds() - start;
    context->keeps_idle = true; /* for the layouts that a solver will ask for */
    context->references++;
    *made = matrix;
    return KRYLITH_OK;
}

krylith_status krylith_matrix_create(krylith_context *context, const krylith_matrix_desc *desc,
                                     krylith_matrix **matrix)
{
    if (matrix)
        *matrix = NULL;
    if (!context)
        return KRYLITH_ERROR_ARGUMENT;
    KRY_TRY(kry_enter(context, "krylith set-up"));
    return kry_leave(context, create(context, desc, matrix));
}

krylith_status krylith_matrix_destroy(krylith_matrix *matrix)
{
    return matrix ? kry_destroy(matrix->context, kry_matrix_drop, matrix) : KRYLITH_OK;
}

static krylith_status update(krylith_matrix *matrix, const void *values, krylith_memory memory)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    KRY_REQUIRE(matrix->context, desc->updatable, "the matrix was not created as updatable");
    KRY_TRY(kry_check_array(matrix->context, "values", values, memory, desc->entries,
                            KRY_SIZE_OF(KRY_REAL_TYPE(desc->type))));
    return kry_is_sparse(matrix) ? kry_sparse_update(matrix, values, memory)
                                 : take_dense(matrix, values, memory);
}

krylith_status krylith_matrix_update(krylith_matrix *matrix, const void *values,
                                     krylith_memory memory)
{
    if (!matrix)
        return KRYLITH_ERROR_ARGUMENT;
    KRY_TRY(kry_enter(matrix->context, "krylith update"));
    return kry_leave(matrix->context, update(matrix, values, memory));
}
