/* The inverse of a dense Hermitian matrix that is positive semidefinite. It is A^-1 if A is safely
 * definite beside diag(size), and otherwise (A + delta diag(shift))^-1 for a small delta. */
#ifndef KRY_PRECONDITIONERS_DENSE_CHOLESKY_H
#define KRY_PRECONDITIONERS_DENSE_CHOLESKY_H

#include "preconditioners/inverse.h"

/* All in the back end's memory. */
typedef struct kry_hermitian {
    kry_buffer values;   /* wide, packed and column-major; the lower triangle is read */
    int64_t order;       /* at least 1 */
    const double *size;  /* the diagonal before any cancellation; NULL for A's own */
    const double *shift; /* NULL for `size` */
    bool regular;        /* it is known to be definite: shift it only as rounding requires */
} kry_hermitian;

/* Both take over the values, after a failure too, and read only the context and the types of the
 * system. They refuse an indefinite matrix, or a missing library, as KRYLITH_ERROR_ARGUMENT. */

/* The caller closes `m`, after a failure too. */
krylith_status kry_invert_definite(const kry_system *system, kry_hermitian *a, kry_operator *m);
/* The whole inverse, laid out like the values. */
krylith_status kry_dense_inverse(const kry_system *system, kry_hermitian *a, kry_buffer *inverse);

#endif
