/* What each step does with one row: the vector arithmetic, for every back end.
 *
 * This is included once a scalar type, after `scalar`, `wide`, `real`, widen(), narrow(),
 * real_part() and real_dot() are defined. `i` includes the right-hand side's offset, and `t` is the
 * row of the product with the unscaled A. The load_ functions let a kernel fetch a row's operands
 * while the product is still under way. */

#define VECTOR(place) ((scalar *)frame->vector[place])
#define REALS(place) ((real *)frame->vector[place])
#define WEIGHT(name) ((real)weights->name)
#define EPSILON (sizeof(real) == sizeof(float) ? (double)FLT_EPSILON : DBL_EPSILON)
#define TINY_SQUARED KRY_TINY_SQUARED(sizeof(real) == sizeof(float))
#define AT_ROW const kry_frame *frame, const kry_weights *weights, int64_t i

typedef struct operands {
    scalar old;     /* the entry that the step replaces */
    scalar current; /* MINRES's z or q */
    scalar near;    /* the latest search direction */
    scalar far;     /* the other one */
    scalar x;
} operands;

KRY_INLINE void load_nothing(AT_ROW, operands *in)
{
}

KRY_INLINE void no_tail(AT_ROW, double *sums)
{
}

KRY_INLINE double squared(scalar value)
{
    return real_dot(widen(value), widen(value));
}

/* damp or shift at this row. */
KRY_INLINE real damp_or_shift_at(AT_ROW)
{
    return frame->vector[KRY_DIAGONAL] ? REALS(KRY_DIAGONAL)[i] : WEIGHT(damp_or_shift);
}

/* damp or shift at this row, unrounded where it is one number. */
KRY_INLINE double exact_damp_or_shift_at(AT_ROW)
{
    return frame->vector[KRY_DIAGONAL] ? (double)REALS(KRY_DIAGONAL)[i] : weights->damp_or_shift;
}

#include "methods/bidiagonal/rows.h"
#include "methods/lanczos/rows.h"

/* ---- Jacobi ---- */

/* The column norms of [A; diag(damp)]: their sum of squares, and Jacobi's scaling. An empty column
 * gets 1, which in scaled units is the size of A. */
KRY_INLINE void line_norms(AT_ROW, wide t, const operands *in, double *sums)
{
    const double added = exact_damp_or_shift_at(frame, weights, i);
    const double norm_squared = real_part(t) + added * added;
    if (frame->builds_scaling)
        REALS(KRY_SCALING)[i] = norm_squared > TINY_SQUARED ? (real)KRY_RSQRT(norm_squared) : 1;
    sums[0] += norm_squared;
}

/* Jacobi's 1 / |d|, with d = a_ii - shift. Where d is zero or faint, the inverse row norm from
 * line_norms stays. |d| and its sort go to the free vectors, and the sums count the sorts. */
KRY_INLINE void invert_diagonal(AT_ROW, wide t, const operands *in, double *sums)
{
    const double d = weights->a_scale * real_part(t) - exact_damp_or_shift_at(frame, weights, i);
    const double size = d * d > TINY_SQUARED ? fabs(d) : 0;
    const int sort =
        (d < 0 ? KRY_NEGATIVE : 0) + (size * REALS(KRY_SCALING)[i] > EPSILON ? 0 : KRY_FAINT);
    if (sort < KRY_FAINT)
        REALS(KRY_SCALING)[i] = (real)(1 / size);
    VECTOR(KRY_FREE(0))[i] = narrow(from_real(size));
    VECTOR(KRY_FREE(1))[i] = narrow(from_real(sort));
    for (int k = 0; k < KRY_SORTS; k++)
        sums[k] += size > 0 && sort == k;
}

/* The next two steps treat A as [H B^H; B -C]. This one replaces the sort by 1 / |d| in H, and by 0
 * elsewhere. */
KRY_INLINE void mark_first_block(AT_ROW, scalar t, const operands *in, double *sums)
{
    const double size = real_part(widen(VECTOR(KRY_FREE(0))[i]));
    const int sort = (int)real_part(widen(VECTOR(KRY_FREE(1))[i])) & (KRY_SORTS - 1);
    const bool first = size > 0 && (weights->first_block >> sort & 1);
    VECTOR(KRY_FREE(1))[i] = narrow(from_real(first ? 1 / size : 0));
}

/* Beside the diagonal of B diag(H)^-1 B^H, a smaller part of it in C is mere regularisation. */
#define KRY_REGULARISATION 1e-3

/* Where C is that small, the other diagonal takes its place. It has C's units, as the norm of a row
 * does not. */
KRY_INLINE void invert_complement(AT_ROW, wide t, const operands *in, double *sums)
{
    const double own = real_part(widen(VECTOR(KRY_FREE(0))[i]));
    const bool first = real_part(widen(VECTOR(KRY_FREE(1))[i])) > 0;
    const double size = first || own > KRY_REGULARISATION * real_part(t) ? own : real_part(t);
    if (size * size > TINY_SQUARED && size * size * TINY_SQUARED < 1)
        REALS(KRY_SCALING)[i] = (real)(1 / size);
}

/* ---- The scale-free check (scale_free.h), from r and the normal residual in the free vectors ----
 */

/* The size of the shift at this row. While the tail is on, the number is a damp, and not in A x. */
KRY_INLINE double shift_size_at(AT_ROW)
{
    return weights->tail ? 0 : fabs(exact_damp_or_shift_at(frame, weights, i));
}

/* |a_j^H r|^2 / |a_j|^2, and the number of columns that are not zero. */
KRY_INLINE void column_cosines(AT_ROW, wide t, const operands *in, double *sums)
{
    const double added = exact_damp_or_shift_at(frame, weights, i);
    const double norm_squared = real_part(t) + added * added;
    if (norm_squared > TINY_SQUARED) {
        sums[0] += squared(VECTOR(KRY_FREE(1))[i]) / norm_squared;
        sums[1] += 1;
    }
}

/* |r_i / rho_i|^2, where rho_i is the norm of row i. 1 / rho_i then takes the place of r_i. */
KRY_INLINE void weigh_residual(AT_ROW, wide t, const operands *in, double *sums)
{
    const double shift = shift_size_at(frame, weights, i);
    const double norm_squared = real_part(t) + shift * shift;
    const double inverse = norm_squared > TINY_SQUARED ? KRY_RSQRT(norm_squared) : 0;
    sums[0] += inverse * inverse * squared(VECTOR(KRY_FREE(0))[i]);
    VECTOR(KRY_FREE(0))[i] = narrow(from_real(inverse));
}

/* ((|A| |x| + |b|)_i / rho_i)^2, and |b_i / rho_i|^2 */
KRY_INLINE void weigh_terms(AT_ROW, wide t, const operands *in, double *sums)
{
    const double shift = shift_size_at(frame, weights, i);
    double terms = real_part(t) + KRY_SQRT(squared(VECTOR(KRY_B)[i]));
    if (shift > 0)
        terms += shift * KRY_SQRT(squared(VECTOR(KRY_X)[i]));
    sums[0] += terms * terms * squared(VECTOR(KRY_FREE(0))[i]);
    sums[1] += squared(VECTOR(KRY_B)[i]) * squared(VECTOR(KRY_FREE(0))[i]);
}

/* ---- Bare products ---- */

KRY_INLINE void forward_product(AT_ROW, scalar t, const operands *in, double *sums)
{
    VECTOR(KRY_FREE(0))[i] = t;
    sums[0] += squared(WEIGHT(a_scale) * t);
}

KRY_INLINE void load_blend(AT_ROW, operands *in)
{
    const scalar zero = narrow(from_real(0));
    in->old = frame->vector[KRY_B] ? VECTOR(KRY_B)[i] : zero;
    in->x = frame->vector[KRY_X] ? VECTOR(KRY_X)[i] : zero;
}

/* A product and up to two vectors: a residual, a correction or a step of a smoother. */
KRY_INLINE void blended_product(AT_ROW, scalar t, const operands *in, double *sums)
{
    VECTOR(KRY_FREE(0))
    [i] =
        (real)frame->blend[0] * t + (real)frame->blend[1] * in->old + (real)frame->blend[2] * in->x;
}

KRY_INLINE void adjoint_product(AT_ROW, scalar t, const operands *in, double *sums)
{
    VECTOR(KRY_FREE(1))[i] = t;
    sums[0] += squared(WEIGHT(a_scale) * t);
}

/* Its vector is in double precision, whatever the type. */
KRY_INLINE void precise_product(AT_ROW, wide t, const operands *in, double *sums)
{
    ((wide *)frame->vector[KRY_FREE(0)])[i] = t;
}

/* The other terms of a matrix that is a part of another. */
#define KRY_BARE_TERM(name, side)                                                                  \
    KRY_INLINE void name(AT_ROW, wide t, const operands *in, double *sums)                         \
    {                                                                                              \
        VECTOR(KRY_FREE(side))[i] = narrow(t);                                                     \
    }
KRY_BARE_TERM(forward_weighed, 0)
KRY_BARE_TERM(adjoint_weighed, 1)
KRY_BARE_TERM(forward_absolute, 0)
KRY_BARE_TERM(adjoint_absolute, 1)
KRY_BARE_TERM(forward_diagonal, 0)

#undef KRY_BARE_TERM
#undef VECTOR
#undef REALS
#undef WEIGHT
#undef EPSILON
#undef TINY_SQUARED
#undef AT_ROW
