/* Maps for a sweep of Ruiz's scaling. Part of sparse.h. */

#define KRY_RUIZ_MAPS(X) X(survey_stretches) X(balance_rows)

/* If `rows` has no offsets, the matrix is dense, and its entries are numbered as though all were in
 * compressed rows. Either way `view` has its scale, and what is added to its diagonal. */
typedef struct kry_balance_rows_args {
    kry_rows rows;
    kry_view view;
    const double *s; /* NULL for ones */
    double *stretches;
    double *next;
} kry_balance_rows_args, kry_survey_stretches_args;

KRY_INLINE int64_t kry_start_of_row(const kry_balance_rows_args *a, int64_t i)
{
    return a->rows.offsets ? a->rows.offsets[i] : i * a->rows.rows;
}

/* |a_ij| s_j for entry k, which lies in row i; but 0 on the diagonal. A dense matrix is Hermitian,
 * and so can be read along its lines. */
KRY_INLINE double kry_scaled_link(const kry_balance_rows_args *a, int64_t i, int64_t k)
{
    const int64_t j = a->rows.offsets ? a->rows.indices[k] : k - i * a->rows.rows;
    const bool by_rows = a->view.a.by_rows;
    const kry_number entry = a->rows.offsets
                                 ? kry_multiple_of(a->view.scale, kry_value(&a->rows, k))
                                 : kry_view_entry(&a->view, by_rows ? i : j, by_rows ? j : i);
    return j == i ? 0 : kry_modulus_of(entry) * (a->s ? a->s[j] : 1);
}

KRY_INLINE double kry_own_entry(const kry_balance_rows_args *a, int64_t i)
{
    if (!a->rows.offsets)
        return kry_view_entry(&a->view, i, i).re;
    const int64_t k = kry_find_diagonal(&a->rows, i);
    return (k < 0 ? 0 : a->view.scale * kry_value(&a->rows, k).re) + a->view.added[i];
}

KRY_INLINE uint64_t kry_survey_stretches(const kry_survey_stretches_args *a, int64_t s, int64_t rhs)
{
    const kry_rows *rows = &a->rows;
    const int64_t first = s * KRY_STRETCH;
    const int64_t i =
        rows->offsets ? kry_line_of(rows->offsets, 0, rows->rows, first) : first / rows->rows;
    double largest = 0;
    if (kry_begins_stretch(first, kry_start_of_row(a, i + 1)))
        for (int64_t k = first; k < first + KRY_STRETCH; k++)
            largest = fmax(largest, kry_scaled_link(a, i, k));
    a->stretches[s] = largest;
    return 0;
}

/* s_i <- s_i / sqrt(max_j |s_i a_ij s_j|). Returns the magnitude of the relative change. */
KRY_INLINE uint64_t kry_balance_rows(const kry_balance_rows_args *a, int64_t i, int64_t rhs)
{
    const int64_t end = kry_start_of_row(a, i + 1);
    const double own = a->s ? a->s[i] : 1;
    double largest = fabs(kry_own_entry(a, i)) * own;
    for (int64_t k = kry_start_of_row(a, i); k < end;) {
        const bool whole = kry_begins_stretch(k, end);
        largest = fmax(largest, whole ? a->stretches[k / KRY_STRETCH] : kry_scaled_link(a, i, k));
        k += whole ? KRY_STRETCH : 1;
    }
    const double factor = own * largest >= DBL_MIN ? 1 / sqrt(own * largest) : 1;
    a->next[i] = own * factor;
    return kry_magnitude_bits(kry_number_of(factor - 1, 0));
}
