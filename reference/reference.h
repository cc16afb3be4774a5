/* Direct solutions through LAPACKE, for the tests to compare with. Nothing here comes from src/.
 *
 * Matrices are packed and column-major. A problem without imaginary parts goes to the real
 * routines. Each function returns LAPACK's `info`, which is 0 on success. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <complex.h>

struct reference_spectrum {
    int rank;
    double largest;  /* singular value */
    double smallest; /* among those that count toward the rank; 0 if there is none */
};

/* The shortest x that minimises |Ax - b|, by gelsd. Singular values below 1e-13 of the largest
 * count as zero. `spectrum` may be NULL. */
int reference_least_squares(int rows, int columns, const double complex *a, const double complex *b,
                            double complex *x, struct reference_spectrum *spectrum);

/* Solves Ax = b for a non-singular symmetric or Hermitian A, by sysv or hesv. */
int reference_hermitian(int order, const double complex *a, const double complex *b,
                        double complex *x);

/* Overwrites a real matrix that is not wide with the R of its QR factorisation, by geqrf, and zeros
 * below that. Its columns lie `ld` apart. */
int reference_triangle(int rows, int columns, int ld, double *a);

/* Overwrites such an R with its inverse, by trtri. */
int reference_invert_triangle(int order, int ld, double *r);

#endif
