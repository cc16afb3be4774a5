/* Runs each step, and whole passes, on a back end and as plain loops, and compares everything. */
#ifndef TRIAL_H
#define TRIAL_H

#include "plain.h"

typedef struct trial {
    krylith_backend backend;
    const char *tuning;
    krylith_type type;
    krylith_method method; /* MINRES needs a Hermitian matrix */
    int columns;
    bool scaled; /* with a diagonal preconditioner, and the damping rows */
    bool dense;  /* the matrix then lists every entry */
    krylith_order order;
    krylith_triangle triangle;
    uint64_t seed; /* of the vectors */
} trial;

/* Uniform in [-1, 1), from a fixed sequence. */
double draw(void);
/* Exact in the type. */
number draw_number(krylith_type type);

/* The number of disagreements, each of which is printed. */
int run_trial(const trial *settings, const plain_matrix *matrix);

#endif
