/* hard-cases.json, which hard_cases.py turns into C: small problems on which other solvers have
 * gone wrong, with the right answers. */
#ifndef HARD_CASES_H
#define HARD_CASES_H

#include "support/scalar.h"

struct hard_case {
    const char *name;
    krylith_method method;
    krylith_type type;
    int rows;
    int columns;
    const scalar *a; /* row-major */
    const scalar *b;
    const scalar *x0;
    const double *preconditioner;
    void (*set_options)(krylith_options *options);
    /* A case expects either x, within the tolerance in the relative 2-norm, or a stop. */
    const scalar *x;
    double tolerance;
    krylith_stop stop;
};

/* Ends with a case without a name. */
extern const struct hard_case HARD_CASES[];

#endif
