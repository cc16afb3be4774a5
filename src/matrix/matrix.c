#include "matrix/matrix.h"
#include "matrix/batch.h"
#include "matrix/parts.h"
#include "matrix/share.h"

/* Borrows the values, or copies them packed. */
static krylith_status take_dense(krylith_matrix *matrix, const void *values, krylith_memory memory)
{
    krylith_context *context = matrix->context;
    krylith_matrix_desc *desc = &matrix->desc;
    const bool by_rows = desc->order == KRYLITH_ROW_MAJOR;
    const size_t size = (size_t)KRY_SIZE_OF(desc->type);
    const size_t line = (size_t)(by_rows ? desc->columns : desc->rows);
    const size_t lines = (size_t)(by_rows ? desc->rows : desc->columns);
    const int64_t count = KRY_MAX(desc->batch, 1);

    /* The GPU loads a complex number whole, so it must be aligned to its size. */
    const bool usable =
        memory == kry_home(context) && (memory == KRYLITH_HOST || (uintptr_t)values % size == 0);
    if (!matrix->staging.data && (!usable || desc->ownership == KRYLITH_COPY)) {
        KRY_TRY(
            kry_check_room(context, "this matrix", (double)(count * desc->entries) * (double)size));
        KRY_TRY(kry_allocate(context, &matrix->staging, count * desc->entries, (int64_t)size));
    }
    desc->values = values;
    if (matrix->staging.data) {
        const kry_copy copy = {matrix->staging.data,  values,      line * size,
                               (size_t)count * lines, line * size, (size_t)desc->ld * size};
        desc->values = copy.to;
        KRY_TRY(context->backend->copy(context, &copy));
    }

    if (desc->batch)
        matrix->batch.stride = (int64_t)lines * (matrix->staging.data ? (int64_t)line : desc->ld);
    matrix->symmetry = KRY_SYMMETRY_UNKNOWN;
    return kry_measure_values(matrix);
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
    const krylith_status status = context->backend->pack(
        context, matrix->desc.type, &matrix->csr[operation], matrix->may_renumber, sliced);
    if (status != KRYLITH_OK)
        kry_release_sliced(context, sliced);
    return status;
}

static void drop_rows(krylith_matrix *matrix, krylith_operation operation)
{
    const bool packed = matrix->sliced[0].slices.data || matrix->sliced[1].slices.data;
    const bool kept = matrix->keeps_rows && operation == KRYLITH_FORWARD;
    if (packed && !kept && matrix->context->options.kernels != KRYLITH_KERNELS_VENDOR)
        kry_release_csr(matrix->context, &matrix->csr[operation]);
}

krylith_status kry_matrix_require(krylith_matrix *matrix, unsigned needs)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    KRY_REQUIRE(matrix->context, !matrix->spoilt,
                "the last update of the matrix failed halfway: update it again");
    krylith_status status = KRYLITH_OK;
    const bool stale = matrix->unmeasured || matrix->replayed;
    if (stale && !matrix->context->queues) {
        matrix->version++;
        matrix->symmetry = KRY_SYMMETRY_UNKNOWN;
        matrix->unmeasured = false;
        status = kry_measure_values(matrix);
        matrix->unmeasured = status != KRYLITH_OK;
        KRY_TRY(status);
    }
    /* A queued solve trusts new values to be as symmetric as the old. */
    const bool judged = (needs & KRY_NEED_SYMMETRY) && desc->triangle == KRYLITH_FULL &&
                        !(stale && matrix->context->queues);
    if ((judged || kry_may_be_halved(matrix, needs)) && matrix->symmetry == KRY_SYMMETRY_UNKNOWN)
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
    return status == KRYLITH_OK ? kry_complete_batch(matrix) : status;
}

void kry_matrix_shed_rows(krylith_matrix *matrix)
{
    matrix->keeps_rows = false;
    drop_rows(matrix, KRYLITH_FORWARD);
}

/* NOLINTNEXTLINE(misc-no-recursion): the nesting of parts is limited */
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
    for (int k = 0; k < KRY_MOST_PARTS; k++)
        if (matrix->parts[k])
            kry_matrix_drop(matrix->parts[k]);
    kry_share *share = kry_share_of(matrix);
    if (share) {
        kry_buffer *const held[] = {&share->sent, &share->boundary, &share->origins[0],
                                    &share->origins[1], &share->values};
        for (size_t k = 0; k < sizeof held / sizeof(kry_buffer *); k++)
            kry_release(context, held[k]);
        kry_release_host(context, &matrix->share);
    }
    kry_release(context, &matrix->former_rows);
    kry_release(context, &matrix->staging);
    kry_release(context, &matrix->merge.runs);
    kry_release_values(context, &matrix->merge.entries);
    kry_release(context, &matrix->mirrors);
    kry_release(context, &matrix->batch.values);
    kry_release(context, &matrix->batch.tallies);
    kry_release_host(context, &matrix->batch.host_tallies);
    kry_release_host(context, &matrix->self);
}

krylith_status kry_matrix_allocate(krylith_context *context, const krylith_matrix_desc *desc,
                                   krylith_matrix **matrix)
{
    kry_buffer self;
    KRY_TRY(kry_allocate_host(context, &self, 1, sizeof **matrix));
    *matrix = self.data;
    **matrix = (krylith_matrix){.self = self, .context = context, .desc = *desc, .references = 1};
    return KRYLITH_OK;
}

krylith_status kry_matrix_create(krylith_context *context, const krylith_matrix_desc *desc,
                                 krylith_matrix **made)
{
    krylith_matrix_desc checked = *desc;
    krylith_matrix *matrix;
    KRY_TRY(kry_check_desc(context, &checked));
    KRY_TRY(kry_matrix_allocate(context, &checked, &matrix));
    krylith_status status = KRYLITH_OK;
    if (kry_is_dense(matrix))
        status = take_dense(matrix, desc->values, desc->memory);
    else if (kry_is_sparse(matrix))
        status = kry_sparse_create(matrix);
    if (status == KRYLITH_OK)
        *made = matrix;
    else
        kry_matrix_drop(matrix);
    return status;
}

krylith_status kry_matrix_from_csr(krylith_context *context, krylith_type type, kry_csr *csr,
                                   krylith_matrix **made)
{
    const krylith_matrix_desc desc = {.format = KRYLITH_CSR,
                                      .type = type,
                                      .rows = csr->rows,
                                      .columns = csr->columns,
                                      .entries = csr->entries.count};
    krylith_matrix *matrix;
    const krylith_status status = kry_matrix_allocate(context, &desc, &matrix);
    if (status != KRYLITH_OK) {
        kry_release_csr(context, csr);
        return status;
    }
    matrix->csr[KRYLITH_FORWARD] = *csr;
    *csr = (kry_csr){0};
    *made = matrix;
    return KRYLITH_OK;
}

krylith_status kry_matrix_from_dense(krylith_context *context, krylith_type type, int64_t rows,
                                     int64_t columns, krylith_order order, kry_buffer *values,
                                     krylith_matrix **made)
{
    const krylith_matrix_desc desc = {.format = KRYLITH_DENSE,
                                      .type = type,
                                      .rows = rows,
                                      .columns = columns,
                                      .entries = rows * columns,
                                      .values = values->data,
                                      .order = order,
                                      .ld = order == KRYLITH_ROW_MAJOR ? columns : rows};
    const krylith_status status = kry_matrix_allocate(context, &desc, made);
    if (status == KRYLITH_OK)
        (*made)->staging = *values;
    else
        kry_release(context, values);
    *values = (kry_buffer){NULL, 0};
    return status;
}

krylith_status kry_matrix_compose(int format, int64_t rows, krylith_matrix *const *parts,
                                  krylith_matrix **made)
{
    const krylith_matrix_desc desc = {.format = (krylith_format)format,
                                      .type = parts[0]->desc.type,
                                      .rows = rows,
                                      .columns = parts[0]->desc.columns};
    KRY_TRY(kry_matrix_allocate(parts[0]->context, &desc, made));
    krylith_matrix *whole = *made;
    for (int k = 0; k < KRY_MOST_PARTS; k++) {
        if (!parts[k])
            continue;
        whole->parts[k] = parts[k];
        whole->depth = KRY_MAX(whole->depth, parts[k]->depth + 1);
        whole->setup_seconds += parts[k]->setup_seconds;
        parts[k]->references++;
    }
    return KRYLITH_OK;
}

static krylith_status update(krylith_matrix *matrix, const void *values, krylith_memory memory,
                             bool measures)
{
    int64_t count = 0;
    KRY_TRY(kry_check_update(matrix, values, memory));
    matrix->version++;
    matrix->unmeasured = !measures;
    krylith_status status = kry_is_dense(matrix)
                                ? take_dense(matrix, values, memory)
                                : kry_sparse_update(matrix, memory, &values, &count);
    if (status == KRYLITH_OK && kry_is_sparse(matrix) && measures)
        status = kry_judge_update(matrix, values, count);
    matrix->spoilt = status == KRYLITH_ERROR_DEVICE || (status != KRYLITH_OK && matrix->spoilt);
    return status;
}

krylith_status kry_matrix_update(krylith_matrix *matrix, const void *values, krylith_memory memory)
{
    return update(matrix, values, memory, true);
}

krylith_status kry_matrix_queue_update(krylith_matrix *matrix, const void *values)
{
    return update(matrix, values, kry_home(matrix->context), false);
}
