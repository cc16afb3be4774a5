/* The tests' own matrices: lists of entries, exact in their type. They last until the scope ends.
 */
#ifndef MATRIX_H
#define MATRIX_H

#include "scalar.h"

struct entry {
    int row;
    int column;
    scalar value;
};

struct matrix {
    krylith_type type;
    int rows;
    int columns;
    int count;
    struct entry *entries; /* at most one for a position */
};

struct matrix *matrix_new(krylith_type type, int rows, int columns, int capacity);
void matrix_add(struct matrix *a, int row, int column, scalar value);
/* Adds the entry and, off the diagonal, its conjugate on the other side. */
void matrix_add_pair(struct matrix *a, int row, int column, scalar value);
/* `values` is row-major; its zeros are left out. */
struct matrix *matrix_from_rows(krylith_type type, int rows, int columns, const scalar *values);
struct matrix *matrix_scaled(const struct matrix *a, scalar factor);
/* Overwrites y. */
void matrix_multiply(const struct matrix *a, krylith_operation operation, const scalar *x,
                     scalar *y);
/* A x or A^H x for a packed block, rounded to the type. */
scalar *matrix_times(const struct matrix *a, krylith_operation operation, const scalar *x,
                     int columns);

#endif
