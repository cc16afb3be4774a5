#include "matrix/assemble.h"

typedef struct assembly {
    krylith_context *context;
    kry_entries *entries;
    int64_t count;       /* with mirror images, and at last without duplicates */
    kry_buffer keys[2];  /* [0]: the sorted rows */
    kry_buffer order[2]; /* [0]: the entry at each sorted place; none if they came sorted */
    kry_buffer numbers;
} assembly;

krylith_status kry_allocate_values(krylith_context *context, kry_values *values, krylith_type type,
                                   int64_t count, bool origins, bool origins_are_64)
{
    values->count = count;
    values->whole_batch = false;
    values->origins_are_64 = origins_are_64;
    if (origins)
        KRY_TRY(kry_allocate(context, &values->origins, count, origins_are_64 ? 8 : 4));
    return kry_allocate(context, &values->values, count, KRY_SIZE_OF(type));
}

void kry_release_values(krylith_context *context, kry_values *values)
{
    kry_release(context, &values->values);
    kry_release(context, &values->origins);
}

void kry_release_csr(krylith_context *context, kry_csr *csr)
{
    kry_release(context, &csr->offsets);
    kry_release(context, &csr->indices);
    kry_release_values(context, &csr->entries);
}

void kry_release_sliced(krylith_context *context, kry_sliced *sliced)
{
    kry_release(context, &sliced->slices);
    kry_release(context, &sliced->words);
    kry_release(context, &sliced->run_words);
    kry_release(context, &sliced->order);
    kry_release(context, &sliced->codes);
    kry_release(context, &sliced->table);
    kry_release(context, &sliced->former);
    kry_release_values(context, &sliced->entries);
}

krylith_status kry_expand(krylith_context *context, const int64_t *offsets, int64_t lines,
                          int64_t count, kry_buffer *indices)
{
    KRY_TRY(kry_allocate(context, indices, count, sizeof(int32_t)));
    const kry_expand_offsets_args args = {indices->data, offsets, lines, count};
    return kry_run_map(context, KRY_MAP_expand_offsets, &args, KRY_CEIL_DIV(count, KRY_EXPANSION));
}

static void swap(kry_buffer *a, kry_buffer *b)
{
    const kry_buffer first = *a;
    *a = *b;
    *b = first;
}

static kry_coordinates coordinates(const kry_entries *entries)
{
    const int32_t *rows =
        entries->borrowed_rows ? entries->borrowed_rows : entries->row_indices.data;
    return (kry_coordinates){rows, entries->column_indices.data, entries->count, entries->triangle};
}

static bool order_is_64(const kry_entries *entries)
{
    return entries->count * (entries->triangle == KRYLITH_FULL ? 1 : 2) > UINT32_MAX;
}

static kry_indices order_of(const assembly *a, int half)
{
    return (kry_indices){a->order[half].data, order_is_64(a->entries)};
}

static krylith_status expand_columns(assembly *a)
{
    kry_entries *entries = a->entries;
    if (entries->column_indices.data)
        return KRYLITH_OK;
    return kry_expand(a->context, entries->column_offsets, entries->columns, entries->count,
                      &entries->column_indices);
}

static krylith_status write_keys(assembly *a, void *keys, bool by_row, bool fresh)
{
    const kry_sort_keys_args args = {coordinates(a->entries), keys, order_of(a, 0), fresh, by_row,
                                     a->entries->rows};
    return kry_run_map(a->context, KRY_MAP_sort_keys, &args, a->count);
}

static krylith_status sort_by(assembly *a, bool by_row, bool fresh)
{
    kry_sort sort = {
        {a->keys[0].data, a->keys[1].data}, {order_of(a, 0), order_of(a, 1)}, a->count, 1, false};
    while (((int64_t)1 << sort.bits) <= (by_row ? a->entries->rows : a->entries->columns))
        sort.bits++;
    KRY_TRY(write_keys(a, a->keys[0].data, by_row, fresh));
    KRY_TRY(a->context->backend->sort(a->context, &sort));
    if (sort.swapped) {
        swap(&a->keys[0], &a->keys[1]);
        swap(&a->order[0], &a->order[1]);
    }
    return KRYLITH_OK;
}

/* Sorts by column, unless the entries come so, and then stably by row. */
static krylith_status sort_entries(assembly *a, kry_csr *csr)
{
    const kry_entries *entries = a->entries;
    const bool mirrored = entries->triangle != KRYLITH_FULL;
    const bool by_column_already = entries->column_offsets && !mirrored;
    a->count *= mirrored ? 2 : 1;
    for (int half = 0; half < 2; half++) {
        KRY_TRY(kry_allocate(a->context, &a->keys[half], a->count, sizeof(int32_t)));
        KRY_TRY(kry_allocate(a->context, &a->order[half], a->count, order_is_64(entries) ? 8 : 4));
    }
    if (!by_column_already)
        KRY_TRY(sort_by(a, false, true));
    KRY_TRY(sort_by(a, true, by_column_already));
    kry_release(a->context, &a->order[1]);

    KRY_TRY(expand_columns(a));
    swap(&csr->indices, &a->keys[1]);
    return write_keys(a, csr->indices.data, false, false);
}

static krylith_status find_offsets(assembly *a, kry_csr *csr)
{
    const kry_find_offsets_args args = {csr->offsets.data, a->keys[0].data, a->count};
    return kry_run_map(a->context, KRY_MAP_find_offsets, &args, (int64_t)csr->rows + 1);
}

static krylith_status check_triangle(assembly *a)
{
    const kry_coordinates entries = coordinates(a->entries);
    uint64_t fault;
    KRY_TRY(kry_search(a->context, KRY_MAP_first_outside_triangle, &entries, a->count, 1, &fault));
    if (fault == 0)
        return KRYLITH_OK;
    const int64_t at = a->count - (int64_t)fault;
    int32_t row;
    int32_t column;
    KRY_TRY(kry_fetch_bytes(a->context, &row, entries.rows + at, sizeof row));
    KRY_TRY(kry_fetch_bytes(a->context, &column, entries.columns + at, sizeof column));
    return KRY_FAIL(a->context, KRYLITH_ERROR_ARGUMENT,
                    "entry %lld, at (%d, %d), lies outside the %s triangle", (long long)at, row,
                    column, entries.triangle == KRYLITH_LOWER ? "lower" : "upper");
}

static krylith_status order_values(assembly *a, const kry_order_entries_args *from, kry_csr *csr)
{
    const kry_entries *entries = a->entries;
    const bool is_64 = entries->origins.data ? entries->origins.is_64
                                             : 2 * entries->count > UINT32_MAX >> KRY_ORIGIN_SHIFT;
    kry_order_entries_args args = *from;
    KRY_TRY(kry_allocate_values(a->context, &csr->entries, entries->type, a->count,
                                entries->keep_origins, is_64));
    args.to = csr->entries.values.data;
    args.to_origins = kry_origins(&csr->entries);
    return kry_run_map(a->context, KRY_MAP_order_entries, &args, a->count);
}

/* Replaces each run of duplicates by its sum, which then is the origin of the stored value. */
static krylith_status merge_runs(assembly *a, kry_csr *csr, kry_merge *merge)
{
    krylith_context *context = a->context;
    const krylith_type type = a->entries->type;
    const kry_coordinates sorted = {a->keys[0].data, csr->indices.data, a->count, KRYLITH_FULL};
    KRY_TRY(kry_allocate(context, &a->numbers, sorted.count + 1, sizeof(int64_t)));
    int64_t *numbers = a->numbers.data;
    const kry_mark_runs_args marks = {sorted, numbers};
    KRY_TRY(kry_run_map(context, KRY_MAP_mark_runs, &marks, sorted.count + 1));
    KRY_TRY(context->backend->scan(context, numbers, sorted.count + 1));
    KRY_TRY(kry_fetch_bytes(context, &a->count, numbers + sorted.count, sizeof a->count));

    kry_buffer *rows = &a->keys[1];
    kry_buffer *columns = &a->order[1];
    KRY_TRY(kry_allocate(context, &merge->runs, a->count + 1, sizeof(int64_t)));
    KRY_TRY(kry_allocate(context, rows, a->count, sizeof(int32_t)));
    KRY_TRY(kry_allocate(context, columns, a->count, sizeof(int32_t)));
    const kry_compact_runs_args runs = {sorted, numbers, merge->runs.data, rows->data,
                                        columns->data};
    KRY_TRY(kry_run_map(context, KRY_MAP_compact_runs, &runs, sorted.count + 1));
    swap(&a->keys[0], rows);
    swap(&csr->indices, columns);
    KRY_TRY(find_offsets(a, csr));

    KRY_TRY(kry_allocate_values(context, &merge->entries, type, a->count, false,
                                csr->entries.origins_are_64));
    const kry_fetch_values_args sums = {merge->entries.values.data, csr->entries.values.data,
                                        merge->runs.data, .type = type};
    KRY_TRY(kry_run_map(context, KRY_MAP_fetch_values, &sums, a->count));
    swap(&merge->entries.origins, &csr->entries.origins);
    kry_release_values(context, &csr->entries);

    const kry_order_entries_args unmoved = {
        .entries.count = a->count, .from = merge->entries.values.data, .type = type};
    return order_values(a, &unmoved, csr);
}

static krylith_status assemble(assembly *a, kry_csr *csr, kry_merge *merge)
{
    krylith_context *context = a->context;
    kry_entries *entries = a->entries;
    const bool mirrored = entries->triangle != KRYLITH_FULL;
    uint64_t disorder = KRY_UNSORTED;

    csr->rows = entries->rows;
    csr->columns = entries->columns;
    KRY_TRY(kry_allocate(context, &csr->offsets, (int64_t)csr->rows + 1, sizeof(int64_t)));
    if (entries->row_offsets)
        KRY_TRY(kry_expand(context, entries->row_offsets, entries->rows, a->count,
                           &entries->row_indices));
    if (mirrored) {
        KRY_TRY(expand_columns(a));
        KRY_TRY(check_triangle(a));
    } else if (!entries->column_offsets) {
        const kry_coordinates given = coordinates(entries);
        KRY_TRY(kry_search(context, KRY_MAP_find_disorder, &given, a->count, 1, &disorder));
    }

    const bool sorting = disorder == KRY_UNSORTED;
    if (sorting) {
        KRY_TRY(sort_entries(a, csr));
    } else {
        swap(&a->keys[0], &entries->row_indices);
        swap(&csr->indices, &entries->column_indices);
    }
    if (entries->row_offsets && !sorting)
        KRY_TRY(kry_copy_bytes(context, csr->offsets.data, entries->row_offsets,
                               ((size_t)csr->rows + 1) * sizeof(int64_t)));
    else
        KRY_TRY(find_offsets(a, csr));
    if (mirrored)
        KRY_TRY(kry_fetch_bytes(context, &a->count, (int64_t *)csr->offsets.data + csr->rows,
                                sizeof a->count));
    if (sorting && merge) {
        const kry_coordinates sorted = {a->keys[0].data, csr->indices.data, a->count, KRYLITH_FULL};
        KRY_TRY(kry_search(context, KRY_MAP_find_disorder, &sorted, a->count, 1, &disorder));
    }

    /* The values come last, in the room that the coordinates leave. */
    if (disorder != KRY_REPEATED)
        kry_release(context, &a->keys[0]);
    if (!mirrored) {
        kry_release(context, &entries->row_indices);
        kry_release(context, &entries->column_indices);
    }
    const kry_order_entries_args from = {.entries = coordinates(entries),
                                         .order = order_of(a, 0),
                                         .from_origins = entries->origins,
                                         .from = entries->values,
                                         .type = entries->type,
                                         .conjugate = entries->conjugate};
    KRY_TRY(order_values(a, &from, csr));
    kry_release(context, &a->order[0]);
    return merge && disorder == KRY_REPEATED ? merge_runs(a, csr, merge) : KRYLITH_OK;
}

krylith_status kry_assemble(krylith_context *context, kry_entries *entries, kry_csr *csr,
                            kry_merge *merge)
{
    assembly a = {.context = context, .entries = entries, .count = entries->count};
    const krylith_status status = assemble(&a, csr, merge);
    for (int half = 0; half < 2; half++) {
        kry_release(context, &a.keys[half]);
        kry_release(context, &a.order[half]);
    }
    kry_release(context, &a.numbers);
    kry_release(context, &entries->row_indices);
    kry_release(context, &entries->column_indices);
    return status;
}
