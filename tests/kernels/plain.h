/* Every step as a plain loop over one column, in complex double precision. */
#ifndef PLAIN_H
#define PLAIN_H

#include <complex.h>

#include "methods/steps.h"

typedef double complex number;

typedef struct plain_matrix {
    int rows, columns;
    int64_t count;
    int32_t *row, *column;
    number *value;
} plain_matrix;

typedef struct plain_column {
    const plain_matrix *matrix;
    number *vector[KRY_VECTOR_COUNT];
    kry_state state;
    int z; /* the vector that A multiplies, as in kry_frame */
    bool scaled;

} plain_column;

static const double BLEND[3] = {0.5, -1.25, 0.75};

/* Does the step and then its recurrence, unless the column has halted. */
void plain_step(plain_column *column, kry_step step);

#endif
