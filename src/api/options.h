/* The checks of what a caller asks of a solver. */
#ifndef KRY_API_OPTIONS_H
#define KRY_API_OPTIONS_H

#include "solvers/solver.h"

/* Fills in the first part of a solve. `options` may be NULL. */
krylith_status kry_check_solve(kry_solver *solver, const krylith_vectors *b,
                               const krylith_vectors *x, const krylith_options *options,
                               kry_solve *solve);

#endif
