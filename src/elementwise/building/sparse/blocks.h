/* Maps that find the blocks of a matrix: the factors of a design, and the two of a saddle point.
 * Part of sparse.h. */

#define KRY_BLOCK_MAPS(X)                                                                          \
    X(take_signs)                                                                                  \
    X(find_linked_row)                                                                             \
    X(find_end_of_run)                                                                             \
    X(rank_run)                                                                                    \
    X(log_lengths) X(average_rows) X(peel_layer) X(meet_next_layers) X(add_dense_product)

typedef struct kry_take_signs_args {
    double *x;
} kry_take_signs_args;

KRY_INLINE uint64_t kry_take_signs(const kry_take_signs_args *a, int64_t i, int64_t rhs)
{
    a->x[i] = (a->x[i] > 0) - (a->x[i] < 0);
    return 0;
}

/* Searches for a row that is not zero off the diagonal. Given the diagonal, it searches only for
 * what no semidefinite matrix has: such a row with a zero there, or any with a negative entry. */
typedef struct kry_find_linked_row_args {
    kry_rows a;
    const double *diagonal;
} kry_find_linked_row_args;

KRY_INLINE uint64_t kry_find_linked_row(const kry_find_linked_row_args *a, int64_t i, int64_t rhs)
{
    if (a->diagonal && a->diagonal[i] != 0)
        return a->diagonal[i] < 0;
    for (int64_t k = a->a.offsets[i]; k < a->a.offsets[i + 1]; k++)
        if (a->a.indices[k] != i && !kry_is_stored_zero(&a->a, k))
            return 1;
    return 0;
}

/* Searches for the first unknown that is linked to an earlier one from `start` on. */
typedef struct kry_find_end_of_run_args {
    kry_rows a;
    int64_t start;
} kry_find_end_of_run_args;

KRY_INLINE uint64_t kry_find_end_of_run(const kry_find_end_of_run_args *a, int64_t i, int64_t rhs)
{
    const int64_t end = a->a.offsets[i + 1];
    const int64_t k = kry_lower_bound(a->a.indices, a->a.offsets[i], end, a->start);
    return k < end && a->a.indices[k] < i ? a->a.rows - i : 0;
}

typedef struct kry_rank_run_args {
    double *seniority;
    int64_t start;
    double value;
} kry_rank_run_args;

KRY_INLINE uint64_t kry_rank_run(const kry_rank_run_args *a, int64_t i, int64_t rhs)
{
    a->seniority[a->start + i] = a->value;
    return 0;
}

typedef struct kry_log_lengths_args {
    kry_rows a;
    double *to;
} kry_log_lengths_args;

KRY_INLINE uint64_t kry_log_lengths(const kry_log_lengths_args *a, int64_t i, int64_t rhs)
{
    a->to[i] = log(1.0 + (double)kry_row_length(&a->a, i));
    return 0;
}

enum { KRY_AVERAGED = 32 }; /* entries of a row, which are sample enough */

/* The mean of x over the pattern of a row goes to y, or is taken from it. */
typedef struct kry_average_rows_args {
    kry_rows a;
    const double *x;
    double *y;
    bool subtracts;
} kry_average_rows_args;

KRY_INLINE uint64_t kry_average_rows(const kry_average_rows_args *a, int64_t i, int64_t rhs)
{
    const int64_t length = KRY_MIN(kry_row_length(&a->a, i), (int64_t)KRY_AVERAGED);
    double sum = 0;
    for (int64_t k = 0; k < length; k++)
        sum += a->x[a->a.indices[a->a.offsets[i] + k]];
    const double mean = length > 0 ? sum / (double)length : 0;
    a->y[i] = a->subtracts ? a->y[i] - mean : mean;
    return 0;
}

/* Layers are counted from 1, and an unknown that has none yet has 0. It gets the next if none of
 * its neighbours without a layer is its junior: by seniority, or without that by the length of the
 * row, and then by index. Returns whether it is left without. */
typedef struct kry_peel_layer_args {
    kry_rows a;
    const double *seniority;
    const int8_t *before;
    int8_t *after;
    double *marks;
    int32_t count; /* of the layers so far */
} kry_peel_layer_args;

KRY_INLINE double kry_seniority_of(const kry_peel_layer_args *a, int64_t i)
{
    return a->seniority ? a->seniority[i] : (double)kry_row_length(&a->a, i);
}

KRY_INLINE uint64_t kry_peel_layer(const kry_peel_layer_args *a, int64_t i, int64_t rhs)
{
    const double own = kry_seniority_of(a, i);
    bool joins = a->before[i] == 0;
    for (int64_t k = a->a.offsets[i]; joins && k < a->a.offsets[i + 1]; k++) {
        const int32_t j = a->a.indices[k];
        const double other = kry_seniority_of(a, j);
        joins = a->before[j] != 0 || other > own || (other == own && j >= i);
    }
    a->after[i] = (int8_t)(joins ? a->count + 1 : a->before[i]);
    a->marks[i] = joins;
    return a->after[i] == 0;
}

/* 1 for an unknown of the first layer that is linked to both the second and the third, or to none.
 */
typedef struct kry_meet_next_layers_args {
    kry_rows a;
    const int8_t *layers;
    double *meets;
} kry_meet_next_layers_args;

KRY_INLINE uint64_t kry_meet_next_layers(const kry_meet_next_layers_args *a, int64_t i, int64_t rhs)
{
    const bool first = a->layers[i] == 1;
    bool second = false;
    bool third = false;
    for (int64_t k = a->a.offsets[i]; first && k < a->a.offsets[i + 1]; k++) {
        second |= a->layers[a->a.indices[k]] == 2;
        third |= a->layers[a->a.indices[k]] == 3;
    }
    a->meets[i] = first && ((second && third) || kry_row_length(&a->a, i) <= 1);
    return 0;
}

/* S <- S + B X^H, for packed and column-major S and X. It may copy out the diagonal of S. */
typedef struct kry_add_dense_product_args {
    kry_rows b;
    const void *x;
    int64_t x_rows;
    void *s;
    double *diagonal;
} kry_add_dense_product_args;

KRY_INLINE uint64_t kry_add_dense_product(const kry_add_dense_product_args *a, int64_t at,
                                          int64_t rhs)
{
    const kry_rows *b = &a->b;
    const int64_t i = at / a->x_rows;
    const int64_t j = at % a->x_rows;
    kry_number sum = kry_read(b->type, a->s, i + j * b->rows);
    for (int64_t k = b->offsets[i]; k < b->offsets[i + 1]; k++) {
        const kry_number x = kry_read(b->type, a->x, j + b->indices[k] * a->x_rows);
        sum = kry_sum_of(sum, kry_product_of_two(kry_value(b, k), kry_conjugate_of(x)));
    }
    kry_write(b->type, a->s, i + j * b->rows, sum);
    if (a->diagonal && i == j)
        a->diagonal[i] = sum.re;
    return 0;
}
