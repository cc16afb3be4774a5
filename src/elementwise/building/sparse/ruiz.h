/* Maps for a sweep of Ruiz's scaling on scale A + diag(added). Part of sparse.h. */

#define KRY_RUIZ_MAPS(X) X(survey_stretches) X(balance_rows)

typedef struct kry_balance_rows_args {
    kry_rows a;
    double scale;
    const double *added;
    const double *s;
    double *stretches;
    double *next;
} kry_balance_rows_args, kry_survey_stretches_args;

/* |scale a_ij| s_j for entry k, which lies in row i; but 0 on the diagonal. */
KRY_INLINE double kry_scaled_link(const kry_balance_rows_args *a, int64_t i, int64_t k)
{
    const int32_t j = a->a.indices[k];
    return j == i ? 0 : kry_modulus_of(kry_multiple_of(a->scale, kry_value(&a->a, k))) * a->s[j];
}

KRY_INLINE uint64_t kry_survey_stretches(const kry_survey_stretches_args *a, int64_t s, int64_t rhs)
{
    const int64_t first = s * KRY_STRETCH;
    const int64_t i = kry_line_of(a->a.offsets, 0, a->a.rows, first);
    double largest = 0;
    if (kry_begins_stretch(first, a->a.offsets[i + 1]))
        for (int64_t k = first; k < first + KRY_STRETCH; k++)
            largest = fmax(largest, kry_scaled_link(a, i, k));
    a->stretches[s] = largest;
    return 0;
}

/* s_i <- s_i / sqrt(max_j |s_i a_ij s_j|). Returns the magnitude of the relative change. */
KRY_INLINE uint64_t kry_balance_rows(const kry_balance_rows_args *a, int64_t i, int64_t rhs)
{
    const int64_t end = a->a.offsets[i + 1];
    const int64_t own = kry_find_diagonal(&a->a, i);
    const double diagonal = (own < 0 ? 0 : a->scale * kry_value(&a->a, own).re) + a->added[i];
    double largest = fabs(diagonal) * a->s[i];
    for (int64_t k = a->a.offsets[i]; k < end;) {
        const bool whole = kry_begins_stretch(k, end);
        largest = fmax(largest, whole ? a->stretches[k / KRY_STRETCH] : kry_scaled_link(a, i, k));
        k += whole ? KRY_STRETCH : 1;
    }
    largest *= a->s[i];
    const double factor = largest >= DBL_MIN ? 1 / sqrt(largest) : 1;
    a->next[i] = a->s[i] * factor;
    return kry_magnitude_bits(kry_number_of(factor - 1, 0));
}
