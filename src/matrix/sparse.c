/* A sparse matrix's life: reading the caller's arrays, transposing, and updating. */
#include "matrix/batch.h"
#include "matrix/parts.h"

typedef struct intake {
    kry_entries entries;
    kry_buffer offsets, upload;
} intake;

/* Makes `count` items of a caller's array readable by the back end. */
static krylith_status reach(krylith_context *context, const void **array, krylith_memory memory,
                            int64_t count, int64_t size, kry_buffer *upload)
{
    if (memory == kry_home(context))
        return KRYLITH_OK;
    if (upload->bytes <= (size_t)(count * size)) {
        kry_release(context, upload);
        KRY_TRY(kry_allocate(context, upload, count, size));
    }
    KRY_TRY(kry_copy_bytes(context, upload->data, *array, (size_t)(count * size)));
    *array = upload->data;
    return KRYLITH_OK;
}

static krylith_status fetch_index(krylith_context *context, const void *array, bool is_64,
                                  int64_t i, long long *index)
{
    int64_t long_index = 0;
    int32_t short_index = 0;
    KRY_TRY(is_64 ? kry_fetch_bytes(context, &long_index, (const int64_t *)array + i, 8)
                  : kry_fetch_bytes(context, &short_index, (const int32_t *)array + i, 4));
    *index = is_64 ? long_index : short_index;
    return KRYLITH_OK;
}

static krylith_status read_offsets(const krylith_matrix *matrix, int64_t lines, intake *in)
{
    krylith_context *context = matrix->context;
    const krylith_matrix_desc *desc = &matrix->desc;
    const bool is_64 = desc->index_type != KRYLITH_INT32;
    const long long base = desc->index_base;
    kry_read_offsets_args args = {NULL, desc->offsets, is_64, lines + 1, desc->entries, base};
    uint64_t fault;
    KRY_TRY(reach(context, &args.from, desc->memory, args.count, is_64 ? 8 : 4, &in->upload));
    KRY_TRY(kry_allocate(context, &in->offsets, args.count, sizeof(int64_t)));
    args.to = in->offsets.data;
    KRY_TRY(kry_search(context, KRY_MAP_read_offsets, &args, args.count, 1, &fault));
    if (fault == 0)
        return KRYLITH_OK;

    const long long at = args.count - (int64_t)fault;
    long long offset;
    long long before = 0;
    KRY_TRY(fetch_index(context, args.from, is_64, at, &offset));
    KRY_REQUIRE(context, at > 0 || offset == base,
                "offsets[0] is %lld: offsets begin at %lld, as index_base says", offset, base);
    if (at > 0)
        KRY_TRY(fetch_index(context, args.from, is_64, at - 1, &before));
    KRY_REQUIRE(context, offset >= before, "offsets[%lld] falls from %lld to %lld", at, before,
                offset);
    return KRY_FAIL(context, KRYLITH_ERROR_ARGUMENT,
                    "the last offset, offsets[%lld], is %lld, but entries is %lld%s", at, offset,
                    (long long)desc->entries, base ? ", and index_base 1" : "");
}

static krylith_status read_indices(const krylith_matrix *matrix, bool of_rows, intake *in)
{
    krylith_context *context = matrix->context;
    const krylith_matrix_desc *desc = &matrix->desc;
    const bool is_64 = desc->index_type == KRYLITH_INT64;
    kry_buffer *indices = of_rows ? &in->entries.row_indices : &in->entries.column_indices;
    kry_read_indices_args args = {NULL,
                                  of_rows ? desc->row_indices : desc->column_indices,
                                  is_64,
                                  desc->entries,
                                  of_rows ? desc->rows : desc->columns,
                                  desc->index_base};
    uint64_t fault;
    KRY_TRY(reach(context, &args.from, desc->memory, args.count, is_64 ? 8 : 4, &in->upload));
    KRY_TRY(kry_allocate(context, indices, args.count, sizeof(int32_t)));
    args.to = indices->data;
    KRY_TRY(kry_search(context, KRY_MAP_read_indices, &args, args.count, 1, &fault));
    if (fault == 0)
        return KRYLITH_OK;

    const long long at = args.count - (int64_t)fault;
    const char *name = of_rows ? "row" : "column";
    long long index;
    KRY_TRY(fetch_index(context, args.from, is_64, at, &index));
    return KRY_FAIL(context, KRYLITH_ERROR_ARGUMENT,
                    "%s_indices[%lld] is %lld, out of range for %lld %ss%s", name, at, index,
                    (long long)args.limit, name,
                    args.base             ? " (indices begin at 1)"
                    : index == args.limit ? " (indices begin at 0)"
                                          : "");
}

static krylith_status take_in(krylith_matrix *matrix, intake *in)
{
    krylith_context *context = matrix->context;
    const krylith_matrix_desc *desc = &matrix->desc;
    const int64_t size = KRY_SIZE_OF(desc->type);
    kry_entries *entries = &in->entries;

    /* The stored entries twice, offsets, and the least that a solve needs of vectors. */
    KRY_TRY(kry_check_room(context, "this matrix",
                           (double)desc->entries * (double)(size + 8) +
                               (double)(desc->rows + desc->columns) * (double)(8 + 2 * size)));
    if (desc->format != KRYLITH_COO)
        KRY_TRY(read_offsets(matrix, desc->format == KRYLITH_CSR ? desc->rows : desc->columns, in));
    if (desc->format == KRYLITH_CSR)
        entries->row_offsets = in->offsets.data;
    else
        KRY_TRY(read_indices(matrix, true, in));
    if (desc->format == KRYLITH_CSC)
        entries->column_offsets = in->offsets.data;
    else
        KRY_TRY(read_indices(matrix, false, in));
    kry_release(context, &in->upload);

    KRY_TRY(reach(context, &entries->values, desc->memory, desc->entries, size,
                  desc->updatable && !desc->batch ? &matrix->staging : &in->upload));
    KRY_TRY(kry_assemble(context, entries, &matrix->csr[KRYLITH_FORWARD], &matrix->merge));
    if (desc->batch)
        return kry_take_batch(matrix, desc->values);
    if (!desc->updatable) {
        kry_release(context, &matrix->merge.runs);
        kry_release_values(context, &matrix->merge.entries);
    }
    return kry_measure_values(matrix);
}

krylith_status kry_sparse_create(krylith_matrix *matrix)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    intake in = {.entries = {.rows = (int32_t)desc->rows,
                             .columns = (int32_t)desc->columns,
                             .count = desc->entries,
                             .type = desc->type,
                             .triangle = desc->triangle,
                             .values = desc->values,
                             .keep_origins = desc->updatable || desc->batch}};
    const krylith_status status = take_in(matrix, &in);
    kry_release(matrix->context, &in.entries.row_indices);
    kry_release(matrix->context, &in.entries.column_indices);
    kry_release(matrix->context, &in.offsets);
    kry_release(matrix->context, &in.upload);
    return status;
}

/* Describes the stored values of A or A^H as the entries of `operation`, short of coordinates. */
static kry_entries stored_entries(const krylith_matrix *matrix, const kry_values *stored,
                                  krylith_operation operation, bool conjugate)
{
    const int32_t size[2] = {(int32_t)matrix->desc.rows, (int32_t)matrix->desc.columns};
    return (kry_entries){.rows = size[operation],
                         .columns = size[1 - operation],
                         .count = stored->count,
                         .type = matrix->desc.type,
                         .values = stored->values.data,
                         .conjugate = conjugate,
                         .origins = kry_origins(stored),
                         .keep_origins = stored->origins.data != NULL};
}

static krylith_status unpack(krylith_matrix *matrix, krylith_operation operation, kry_csr *csr)
{
    krylith_context *context = matrix->context;
    const krylith_operation from =
        matrix->sliced[KRYLITH_FORWARD].slices.data ? KRYLITH_FORWARD : KRYLITH_ADJOINT;
    const kry_sliced *sliced = &matrix->sliced[from];
    const bool transposed = from != operation;
    kry_entries entries = stored_entries(matrix, &sliced->entries, operation, transposed);
    kry_buffer *rows = transposed ? &entries.column_indices : &entries.row_indices;
    kry_buffer *columns = transposed ? &entries.row_indices : &entries.column_indices;

    krylith_status status = kry_allocate(context, rows, entries.count, sizeof(int32_t));
    if (status == KRYLITH_OK)
        status = kry_allocate(context, columns, entries.count, sizeof(int32_t));
    if (status == KRYLITH_OK)
        status = context->backend->unpack(context, sliced, rows->data, columns->data);
    if (status == KRYLITH_OK)
        status = kry_assemble(context, &entries, csr, NULL);
    kry_release(context, rows);
    kry_release(context, columns);
    return status;
}

krylith_status kry_sparse_rows(krylith_matrix *matrix, krylith_operation operation)
{
    kry_csr *csr = &matrix->csr[operation];
    const kry_csr *other = &matrix->csr[1 - operation];
    krylith_status status;
    if (csr->offsets.data)
        return KRYLITH_OK;
    if (other->offsets.data) {
        kry_entries entries = stored_entries(matrix, &other->entries, operation, true);
        entries.borrowed_rows = other->indices.data;
        entries.column_offsets = other->offsets.data;
        status = kry_assemble(matrix->context, &entries, csr, NULL);
    } else {
        status = unpack(matrix, operation, csr);
    }
    if (status != KRYLITH_OK)
        kry_release_csr(matrix->context, csr);
    return status;
}

krylith_status kry_sparse_update(krylith_matrix *matrix, krylith_memory memory, const void **values,
                                 int64_t *count)
{
    krylith_context *context = matrix->context;
    const krylith_type type = matrix->desc.type;
    const kry_merge *merge = &matrix->merge;
    *count = matrix->desc.entries;
    if (matrix->desc.batch)
        return kry_take_batch(matrix, *values);
    KRY_TRY(reach(context, values, memory, *count, KRY_SIZE_OF(type), &matrix->staging));
    if (merge->runs.data) {
        const kry_fetch_values_args args = {merge->entries.values.data, *values, merge->runs.data,
                                            kry_origins(&merge->entries), .type = type};
        *values = args.to;
        *count = merge->entries.count;
        KRY_TRY(kry_run_map(context, KRY_MAP_fetch_values, &args, *count));
    }

    const kry_values *const layouts[] = {&matrix->csr[0].entries, &matrix->csr[1].entries,
                                         &matrix->sliced[0].entries, &matrix->sliced[1].entries};
    for (size_t k = 0; k < sizeof layouts / sizeof layouts[0]; k++) {
        const kry_fetch_values_args args = {layouts[k]->values.data, *values, NULL,
                                            kry_origins(layouts[k]), .type = type};
        if (args.to)
            KRY_TRY(kry_measure_by(matrix, KRY_MAP_fetch_values, &args, layouts[k]->count));
    }
    return KRYLITH_OK;
}
