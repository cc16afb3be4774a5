/* Roots of inverses. A root of the inverse of S is a W with W W^H = S^-1. */
#ifndef KRY_PRECONDITIONERS_DENSE_ROOT_H
#define KRY_PRECONDITIONERS_DENSE_ROOT_H

#include "preconditioners/dense/draft.h"

/* At unit diagonal, rounding may be all that there is of an eigenvalue below this, or of a singular
 * value of a matrix with unit columns. */
#define KRY_SAFE 1e-13

/* What a singular matrix is shifted by. The rounding of a vector puts epsilon / shift of the null
 * space into x. */
static inline double kry_singular_shift(const kry_draft *d)
{
    return d->single ? 1e-5 : 1e-10;
}

/* A Hermitian matrix, with the two diagonals of kry_hermitian. Neither is NULL. */
typedef struct kry_definite {
    kry_view s;
    const double *size, *shift;
} kry_definite;

/* ---- root.c ---- Where there is no root, these leave w->data NULL. */

/* X = R^-1, where R is the upper triangle of op(A). */
krylith_status kry_invert_triangle(kry_draft *d, krylith_operation of_a, kry_array a, kry_array *x);
/* Estimates the least eigenvalue of (W W^H)^-1, from above. It is NaN or 0 if W overflows. */
krylith_status kry_least_eigenvalue(kry_draft *d, kry_array w, double *least);

/* For S + delta diag(shift), if its least eigenvalue beside diag(size) is above `safe`. */
krylith_status kry_cholesky_root(kry_draft *d, const kry_definite *a, double delta, double safe,
                                 kry_array *w);
/* For an S that may be singular, with a shift that makes it safe. */
krylith_status kry_shifted_root(kry_draft *d, const kry_definite *a, kry_array *w);
/* With a shift only if S needs one. */
krylith_status kry_semidefinite_root(kry_draft *d, const kry_definite *a, kry_array *w);

#endif
