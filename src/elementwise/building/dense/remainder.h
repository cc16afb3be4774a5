/* Maps that measure E = S - F F^H, which a low rank leaves of a matrix. Part of dense.h. */

#define KRY_REMAINDER_MAPS(X)                                                                      \
    X(weigh_remainder)                                                                             \
    X(sample_remainder)

/* Writes the size of E's diagonal, but at least the ridge of S: what was added, and what A holds
 * itself. Returns the bits of the one over the other. */
typedef struct kry_weigh_remainder_args {
    kry_view s;
    const double *squares; /* of F's rows */
    double own_ridge, least_ridge;
    double *diagonal;
} kry_weigh_remainder_args;

KRY_INLINE uint64_t kry_weigh_remainder(const kry_weigh_remainder_args *a, int64_t i, int64_t rhs)
{
    const double ridge = fmax(a->own_ridge + a->s.added[i], a->least_ridge);
    a->diagonal[i] = fmax(fabs(kry_view_entry(&a->s, i, i).re - a->squares[i]), ridge);
    return kry_magnitude_bits(kry_number_of(a->diagonal[i] / ridge, 0));
}

/* The squares of E's entries off its diagonal, at unit diagonal, in every `stride`th column. */
typedef struct kry_sample_remainder_args {
    kry_view s;
    const void *products; /* those columns of F F^H */
    int64_t stride;
    const double *diagonal;
    double *squares;
} kry_sample_remainder_args;

KRY_INLINE uint64_t kry_sample_remainder(const kry_sample_remainder_args *a, int64_t at,
                                         int64_t rhs)
{
    const int64_t i = at % a->s.a.rows, j = at / a->s.a.rows * a->stride;
    const kry_number product = kry_read(KRY_WIDE_TYPE(a->s.type), a->products, at);
    const kry_number e = kry_sum_of(kry_view_entry(&a->s, i, j), kry_multiple_of(-1, product));
    a->squares[at] = i == j ? 0 : kry_square_of(e) / (a->diagonal[i] * a->diagonal[j]);
    return 0;
}
