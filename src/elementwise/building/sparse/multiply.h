/* Maps for C = A B. Every entry of C adds its terms in a fixed order. Part of sparse.h. */

#define KRY_MULTIPLY_MAPS(X)                                                                       \
    X(count_short_rows)                                                                            \
    X(multiply_short_rows)                                                                         \
    X(count_partial_products)                                                                      \
    X(list_partial_products)                                                                       \
    X(count_long_rows) X(fold_stretches) X(add_up_runs) X(multiply_slabs) X(add_slabs)

enum {
    /* The most entries of a short row of C. Their indices fit the stack that a GPU's thread has
     * without asking, which is 1 KiB. */
    KRY_SHORT_ROW = 208,
    KRY_SHORT_FACTOR = 1024, /* the most entries of its row of A, which are taken in turn */
    KRY_LONG_ROW = -1
};

typedef struct kry_multiply_short_rows_args {
    kry_rows a, b, c;
    const int64_t *long_offsets; /* of the long rows' partial products, if there are any */
} kry_multiply_short_rows_args, kry_count_short_rows_args;

/* The first place from `low` on at which a rising list holds at least `index`. */
KRY_INLINE int32_t kry_place_in(const int32_t *list, int32_t low, int32_t high, int32_t index)
{
    while (low < high) {
        const int32_t middle = (low + high) / 2;
        if (list[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Lists the indices of row i of C, rising. Returns their number, or KRY_LONG_ROW. */
KRY_INLINE int32_t kry_gather_pattern(const kry_rows *a, const kry_rows *b, int64_t i,
                                      int32_t *list)
{
    int32_t length = 0;
    if (kry_row_length(a, i) > KRY_SHORT_FACTOR)
        return KRY_LONG_ROW;
    for (int64_t k = a->offsets[i], end = a->offsets[i + 1]; k < end; k++) {
        if (kry_is_stored_zero(a, k))
            continue;
        const int64_t *row = b->offsets + a->indices[k];
        int32_t place = 0;
        for (int64_t l = row[0], stop = row[1]; l < stop; l++, place++) {
            const int32_t j = b->indices[l];
            place = kry_place_in(list, place, length, j);
            if (place < length && list[place] == j)
                continue;
            if (length == KRY_SHORT_ROW)
                return KRY_LONG_ROW;
            for (int32_t later = length++; later > place; later--)
                list[later] = list[later - 1];
            list[place] = j;
        }
    }
    return length;
}

/* Returns whether the row is long. */
KRY_INLINE uint64_t kry_count_short_rows(const kry_count_short_rows_args *a, int64_t i, int64_t rhs)
{
    int32_t list[KRY_SHORT_ROW];
    const int32_t length = kry_gather_pattern(&a->a, &a->b, i, list);
    a->c.offsets[i] = length;
    return length == KRY_LONG_ROW;
}

KRY_INLINE uint64_t kry_multiply_short_rows(const kry_multiply_short_rows_args *a, int64_t i,
                                            int64_t rhs)
{
    if (a->long_offsets && a->long_offsets[i + 1] > a->long_offsets[i])
        return 0;
    int32_t list[KRY_SHORT_ROW];
    const int32_t length = kry_gather_pattern(&a->a, &a->b, i, list);
    const int64_t start = a->c.offsets[i];
    if (length <= 0)
        return 0;
    for (int32_t place = 0; place < length; place++) {
        a->c.indices[start + place] = list[place];
        kry_write(a->c.type, a->c.values, start + place, kry_number_of(0, 0));
    }
    for (int64_t k = a->a.offsets[i], end = a->a.offsets[i + 1]; k < end; k++) {
        if (kry_is_stored_zero(&a->a, k))
            continue;
        const kry_number factor = kry_value(&a->a, k);
        const int64_t *row = a->b.offsets + a->a.indices[k];
        int32_t place = 0;
        for (int64_t l = row[0], stop = row[1]; l < stop; l++, place++) {
            place = kry_place_in(list, place, length, a->b.indices[l]);
            kry_add_into(a->c.type, a->c.values, start + place,
                         kry_product_of_two(factor, kry_value(&a->b, l)));
        }
    }
    return 0;
}

/* How many products each entry of A adds to a long row. */
typedef struct kry_count_partial_products_args {
    kry_rows a, b;
    const int32_t *lines;
    const int64_t *lengths;
    int64_t *counts;
} kry_count_partial_products_args;

KRY_INLINE uint64_t kry_count_partial_products(const kry_count_partial_products_args *a, int64_t k,
                                               int64_t rhs)
{
    const bool adds = a->lengths[a->lines[k]] == KRY_LONG_ROW && !kry_is_stored_zero(&a->a, k);
    a->counts[k] = adds ? kry_row_length(&a->b, a->a.indices[k]) : 0;
    return 0;
}

typedef struct kry_list_partial_products_args {
    kry_rows a, b;
    const int32_t *lines;
    const int64_t *starts; /* of the products of each entry of A */
    int32_t *rows, *columns;
    void *values;
} kry_list_partial_products_args;

KRY_INLINE uint64_t kry_list_partial_products(const kry_list_partial_products_args *a, int64_t p,
                                              int64_t rhs)
{
    const int64_t k = kry_line_of(a->starts, 0, a->a.count, p);
    const int64_t l = a->b.offsets[a->a.indices[k]] + p - a->starts[k];
    a->rows[p] = a->lines[k];
    a->columns[p] = a->b.indices[l];
    kry_write(a->a.type, a->values, p,
              kry_product_of_two(kry_value(&a->a, k), kry_value(&a->b, l)));
    return 0;
}

/* Sorted partial products. Those of one entry of C are a run. */
typedef struct kry_runs {
    kry_rows terms;
    const int32_t *lines;
    int64_t *numbers; /* of the runs that begin before each term */
} kry_runs;

KRY_INLINE bool kry_stretch_is_in_run(const kry_runs *runs, int64_t k)
{
    return kry_begins_stretch(k, runs->terms.count) &&
           runs->numbers[k + 1] == runs->numbers[k + KRY_STRETCH];
}

/* Adds a stretch that lies within a run into its first term. */
typedef struct kry_fold_stretches_args {
    kry_runs runs;
} kry_fold_stretches_args;

KRY_INLINE uint64_t kry_fold_stretches(const kry_fold_stretches_args *a, int64_t s, int64_t rhs)
{
    const kry_rows *terms = &a->runs.terms;
    const int64_t first = s * KRY_STRETCH;
    if (!kry_stretch_is_in_run(&a->runs, first))
        return 0;
    kry_number sum = kry_number_of(0, 0);
    for (int64_t k = first; k < first + KRY_STRETCH; k++)
        sum = kry_sum_of(sum, kry_value(terms, k));
    kry_write(terms->type, terms->values, first, sum);
    return 0;
}

typedef struct kry_add_up_runs_args {
    kry_runs runs;
    kry_rows c;
} kry_add_up_runs_args, kry_count_long_rows_args;

KRY_INLINE uint64_t kry_count_long_rows(const kry_count_long_rows_args *a, int64_t i, int64_t rhs)
{
    const int64_t *row = a->runs.terms.offsets + i;
    if (a->c.offsets[i] == KRY_LONG_ROW)
        a->c.offsets[i] = a->runs.numbers[row[1]] - a->runs.numbers[row[0]];
    return 0;
}

/* The first term of a run does it. */
KRY_INLINE uint64_t kry_add_up_runs(const kry_add_up_runs_args *a, int64_t first, int64_t rhs)
{
    const kry_runs *runs = &a->runs;
    const int64_t run = runs->numbers[first];
    if (runs->numbers[first + 1] == run)
        return 0;
    kry_number sum = kry_number_of(0, 0);
    for (int64_t k = first; k < runs->terms.count && runs->numbers[k + 1] == run + 1;
         k += kry_stretch_is_in_run(runs, k) ? KRY_STRETCH : 1)
        sum = kry_sum_of(sum, kry_value(&runs->terms, k));
    const int32_t i = runs->lines[first];
    kry_put_entry(&a->c, i, run - runs->numbers[runs->terms.offsets[i]], runs->terms.indices[first],
                  sum);
    return 0;
}

/* A square, dense A B + diag(added). Each part takes one slab of every row of A, and is row-major.
 */
typedef struct kry_multiply_slabs_args {
    kry_rows a, b;
    int64_t slabs;
    void *parts;
    const double *added;
    void *dense;
} kry_multiply_slabs_args, kry_add_slabs_args;

KRY_INLINE uint64_t kry_multiply_slabs(const kry_multiply_slabs_args *a, int64_t line, int64_t rhs)
{
    const int64_t slab = line / a->a.rows;
    const int64_t i = line % a->a.rows;
    const int64_t length = kry_row_length(&a->a, i);
    const int64_t end = a->a.offsets[i] + length * (slab + 1) / a->slabs;
    for (int64_t k = a->a.offsets[i] + length * slab / a->slabs; k < end; k++) {
        const kry_number factor = kry_value(&a->a, k);
        const int64_t *row = a->b.offsets + a->a.indices[k];
        for (int64_t l = row[0], stop = row[1]; l < stop; l++)
            kry_add_into(a->a.type, a->parts, line * a->a.rows + a->b.indices[l],
                         kry_product_of_two(factor, kry_value(&a->b, l)));
    }
    return 0;
}

KRY_INLINE uint64_t kry_add_slabs(const kry_add_slabs_args *a, int64_t k, int64_t rhs)
{
    const int64_t n = a->a.rows;
    const int64_t i = k / n;
    const int64_t j = k % n;
    kry_number sum = kry_number_of(i == j ? a->added[i] : 0, 0);
    for (int64_t slab = 0; slab < a->slabs; slab++)
        sum = kry_sum_of(sum, kry_read(a->a.type, a->parts, slab * n * n + k));
    kry_write(a->a.type, a->dense, i + j * n, sum);
    return 0;
}
