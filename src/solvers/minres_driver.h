/* The parts of MINRES's driver on which min_length builds. */
#ifndef KRY_MINRES_DRIVER_H
#define KRY_MINRES_DRIVER_H

#include "solvers/solve.h"

/* minres.c */
double kry_minres_tolerance(const kry_solve *solve, const kry_rhs *column);
krylith_status kry_minres_find_residual(kry_solve *solve, kry_task task, bool from_zero);
/* The residual of the x that a problem starts from, which is also its first best x. */
krylith_status kry_minres_prepare(kry_solve *solve, kry_task task, bool from_zero);
/* Iterates from the x in memory, until the running residual is down to `aim`. */
krylith_status kry_minres_cycle(kry_solve *solve,
                                double (*aim)(const kry_solve *, const kry_rhs *));
/* Measures the x of the columns with this task, first forming it if a cycle left it in parts. */
krylith_status kry_minres_measure(kry_solve *solve, kry_task task);
/* How far the rounding of x can move its residual. */
double kry_minres_rounding(const kry_solve *solve, const kry_rhs *column, const kry_norms *norms);
bool kry_minres_is_noise(const kry_solve *solve, const kry_rhs *column);
/* Whether |A r| is as small as MINRES can make it, where r may also be off by `allowance`. */
bool kry_minres_is_stationary(const kry_solve *solve, const kry_rhs *column, double allowance);
/* epsilon times the condition number of the last cycle's T. From 1 on, its rotations are noise. */
double kry_minres_singularity(const kry_solve *solve, int64_t c);
krylith_status kry_minres_run_cycles(kry_solve *solve);

/* min_length.c. Takes over once the cycles have left a column to purify, and ends the solve. */
krylith_status kry_solve_min_length(kry_solve *solve);

#endif
