/* The maps of matrix/row_order.c. Part of building/maps.h. */

enum { KRY_SAMPLED_PLACES = 8 };

typedef struct kry_row_sorting {
    const int64_t *offsets;
    const int32_t *indices;
    const void *values;
    kry_indices origins;
    krylith_type type;
    int32_t rows;
    int32_t major, minor; /* places in a row, whose columns give the two parts of its key */
    int32_t shift, minor_bits;
    int32_t *keys, *former;
    int64_t *to_offsets;
    int32_t *to_indices;
    void *to_values;
    kry_indices to_origins;
} kry_row_sorting;

typedef kry_row_sorting kry_sample_rows_args, kry_key_rows_args, kry_measure_rows_args,
    kry_gather_rows_args;

/* A short row gives its last. */
KRY_INLINE int32_t kry_column_in_place(const kry_row_sorting *a, int64_t row, int64_t place)
{
    const int64_t first = a->offsets[row], end = a->offsets[row + 1];
    return first < end ? a->indices[KRY_MIN(first + place, end - 1)] : 0;
}

/* The first columns of pairs of adjacent rows, from all over the matrix. */
KRY_INLINE uint64_t kry_sample_rows(const kry_row_sorting *a, int64_t i, int64_t rhs)
{
    const int64_t sample = i / KRY_SAMPLED_PLACES;
    const int64_t row = (int64_t)((fabs(kry_probe_value(sample / 2)) - 0.5) * a->rows);
    a->keys[i] = kry_column_in_place(a, (row + sample % 2) % a->rows, i % KRY_SAMPLED_PLACES);
    return 0;
}

KRY_INLINE uint64_t kry_key_rows(const kry_row_sorting *a, int64_t i, int64_t rhs)
{
    a->keys[i] = kry_column_in_place(a, i, a->major) >> a->shift << a->minor_bits |
                 kry_column_in_place(a, i, a->minor) % (1 << a->minor_bits);
    a->former[i] = (int32_t)i;
    return 0;
}

KRY_INLINE uint64_t kry_measure_rows(const kry_row_sorting *a, int64_t i, int64_t rhs)
{
    a->to_offsets[i] = i < a->rows ? a->offsets[a->former[i] + 1] - a->offsets[a->former[i]] : 0;
    return 0;
}

KRY_INLINE uint64_t kry_gather_rows(const kry_row_sorting *a, int64_t i, int64_t rhs)
{
    const int64_t end = a->to_offsets[i + 1];
    for (int64_t to = a->to_offsets[i], from = a->offsets[a->former[i]]; to < end; to++, from++) {
        a->to_indices[to] = a->indices[from];
        kry_write(a->type, a->to_values, to, kry_read(a->type, a->values, from));
        if (a->origins.data)
            kry_set_index(a->to_origins, to, kry_index(a->origins, from));
    }
    return 0;
}

#define KRY_ROW_ORDER_MAPS(X) X(sample_rows) X(key_rows) X(measure_rows) X(gather_rows)
