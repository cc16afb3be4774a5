/* A matrix as it comes from a file. The calls that return bool fail only for lack of memory. */
#ifndef KRYLITH_IO_MATRIX_H
#define KRYLITH_IO_MATRIX_H

#include <stdbool.h>
#include <stdint.h>

#define IO_MAX_DIMENSION INT32_MAX

typedef enum io_symmetry { IO_GENERAL, IO_SYMMETRIC, IO_SKEW_SYMMETRIC, IO_HERMITIAN } io_symmetry;

typedef struct io_matrix {
    int64_t rows;
    int64_t columns;
    int64_t entries;
    int64_t capacity;
    bool sparse; /* coordinates, with any duplicates; otherwise column-major */
    bool is_complex;
    bool plain;              /* the file was a table of numbers without a header */
    int32_t *row_indices;    /* from 0 */
    int32_t *column_indices; /* from 0 */
    double *values;          /* interleaved if complex */
} io_matrix;

/* The doubles in one entry. */
static inline int64_t io_matrix_parts(const io_matrix *matrix)
{
    return matrix->is_complex ? 2 : 1;
}

void io_matrix_free(io_matrix *matrix);

/* Doubles the capacity, but to no more than `most` entries. */
bool io_matrix_grow(io_matrix *matrix, int64_t most);

/* Completes a matrix from one triangle, which if dense is the lower one, packed by columns. */
bool io_matrix_mirror(io_matrix *matrix, io_symmetry symmetry);

/* Turns dense values that were stored row by row into columns. */
bool io_matrix_reorder_rows(io_matrix *matrix);

/* Makes the matrix dense; duplicates add up. */
bool io_matrix_densify(io_matrix *matrix);

#endif
