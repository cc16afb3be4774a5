/* Random and classic test matrices. */
#ifndef GENERATE_H
#define GENERATE_H

#include "matrix.h"

enum symmetry { GENERAL, DEFINITE, INDEFINITE };

struct recipe {
    int rows;
    int columns;
    double condition; /* singular values fall evenly on a log scale, from 1 to 1 / condition */
    enum symmetry symmetry;
    int deficiency; /* of the rank; exact, since rows and columns repeat others or are empty */
    bool sparse;
};

struct matrix *generate(krylith_type type, struct recipe recipe);

/* A well-conditioned matrix for the method: tall, or Hermitian and indefinite. */
struct matrix *generate_easy(krylith_type type, krylith_method method, int unknowns);

/* Well-conditioned, of any size: a band of about `width` entries a row around a strong diagonal,
 * and one full row and column. Hermitian and indefinite if it is square. */
struct matrix *generate_skewed(krylith_type type, int rows, int columns, int width);

/* The graph Laplacian of a width x height grid, plus `diagonal` times I. */
struct matrix *generate_laplacian(krylith_type type, int width, int height, double diagonal);

/* Tridiagonal and well-conditioned: positive definite for MINRES, and otherwise not even normal. */
struct matrix *generate_preconditioner(krylith_type type, krylith_method method, int order);

struct matrix *generate_diagonal(krylith_type type, int order, const double *values);

#endif
