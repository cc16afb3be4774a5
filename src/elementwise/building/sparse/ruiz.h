/* Maps for a sweep of Ruiz's scaling. Part of sparse.h. */

#define KRY_RUIZ_MAPS(X) X(survey_stretches) X(balance_rows)

/* scale A + diag(added), for a Hermitian A. If `rows` has no offsets, then A is dense, and its
 * entries are numbered as though all were in compressed rows. */
typedef struct kry_hermitian {
    kry_rows rows;
    kry_dense dense;
    double scale;
    const double *added;
} kry_hermitian;

typedef struct kry_balance_rows_args {
    kry_hermitian a;
    const double *s; /* NULL for ones */
    double *stretches;
    double *next;
} kry_balance_rows_args, kry_survey_stretches_args;

KRY_INLINE int64_t kry_hermitian_start(const kry_hermitian *a, int64_t i)
{
    return a->rows.offsets ? a->rows.offsets[i] : i * a->dense.rows;
}

/* a_ij or its conjugate, whichever is stored, or lies in the contiguous line i. */
KRY_INLINE kry_number kry_either_entry(const kry_hermitian *a, int64_t i, int64_t j)
{
    const kry_dense *d = &a->dense;
    const bool mirrored = d->triangle == KRYLITH_FULL ? !d->by_rows
                                                      : (d->triangle == KRYLITH_LOWER) == (j > i);
    return kry_read(a->rows.type, d->values,
                    (mirrored ? j : i) * d->row_stride + (mirrored ? i : j) * d->column_stride);
}

/* |scale a_ij| s_j for entry k, which lies in row i; but 0 on the diagonal. */
KRY_INLINE double kry_scaled_link(const kry_balance_rows_args *args, int64_t i, int64_t k)
{
    const kry_hermitian *a = &args->a;
    const int64_t j = a->rows.offsets ? a->rows.indices[k] : k - i * a->dense.rows;
    const kry_number entry = a->rows.offsets ? kry_value(&a->rows, k) : kry_either_entry(a, i, j);
    return j == i ? 0
                  : kry_modulus_of(kry_multiple_of(a->scale, entry)) * (args->s ? args->s[j] : 1);
}

KRY_INLINE double kry_hermitian_diagonal(const kry_hermitian *a, int64_t i)
{
    if (!a->rows.offsets)
        return a->scale * kry_either_entry(a, i, i).re + a->added[i];
    const int64_t k = kry_find_diagonal(&a->rows, i);
    return (k < 0 ? 0 : a->scale * kry_value(&a->rows, k).re) + a->added[i];
}

KRY_INLINE uint64_t kry_survey_stretches(const kry_survey_stretches_args *a, int64_t s, int64_t rhs)
{
    const kry_rows *rows = &a->a.rows;
    const int64_t first = s * KRY_STRETCH;
    const int64_t i =
        rows->offsets ? kry_line_of(rows->offsets, 0, rows->rows, first) : first / a->a.dense.rows;
    double largest = 0;
    if (kry_begins_stretch(first, kry_hermitian_start(&a->a, i + 1)))
        for (int64_t k = first; k < first + KRY_STRETCH; k++)
            largest = fmax(largest, kry_scaled_link(a, i, k));
    a->stretches[s] = largest;
    return 0;
}

/* s_i <- s_i / sqrt(max_j |s_i a_ij s_j|). Returns the magnitude of the relative change. */
KRY_INLINE uint64_t kry_balance_rows(const kry_balance_rows_args *a, int64_t i, int64_t rhs)
{
    const int64_t end = kry_hermitian_start(&a->a, i + 1);
    const double own = a->s ? a->s[i] : 1;
    double largest = fabs(kry_hermitian_diagonal(&a->a, i)) * own;
    for (int64_t k = kry_hermitian_start(&a->a, i); k < end;) {
        const bool whole = kry_begins_stretch(k, end);
        largest = fmax(largest, whole ? a->stretches[k / KRY_STRETCH] : kry_scaled_link(a, i, k));
        k += whole ? KRY_STRETCH : 1;
    }
    const double factor = own * largest >= DBL_MIN ? 1 / sqrt(own * largest) : 1;
    a->next[i] = own * factor;
    return kry_magnitude_bits(kry_number_of(factor - 1, 0));
}
