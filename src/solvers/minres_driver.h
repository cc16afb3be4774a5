/* The two lower parts of MINRES's driver. minres.c builds on both, and min_length.c on the first.
 */
#ifndef KRY_SOLVERS_MINRES_DRIVER_H
#define KRY_SOLVERS_MINRES_DRIVER_H

#include "solvers/solve.h"

/* minres_cycles.c */
krylith_status kry_minres_pass(kry_solve *solve);
krylith_status kry_minres_find_residual(kry_solve *solve, kry_task task, bool from_zero);
/* The residual of the x that a problem starts from, which is also its first best x. */
krylith_status kry_minres_prepare(kry_solve *solve, kry_task task, bool from_zero);
/* Iterates from the x in memory, until the running residual is down to `aim`. */
krylith_status kry_minres_cycle(kry_solve *solve, double (*aim)(const kry_goal *, const kry_rhs *));
/* Measures the x of the right-hand sides with this task, first forming it if a cycle left it in
 * parts. */
krylith_status kry_minres_measure(kry_solve *solve, kry_task task);
krylith_status kry_minres_run_cycles(kry_solve *solve);

/* min_length.c. Takes over once the cycles have left a right-hand side to purify, and ends the
 * solve. */
krylith_status kry_solve_min_length(kry_solve *solve);

#endif
