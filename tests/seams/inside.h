/* Solves a task from inside the library, with parts that the public calls do not offer. */
#ifndef INSIDE_H
#define INSIDE_H

#include "api/call.h"
#include "api/options.h"
#include "support/support.h"
#include "workspace/product.h"
#include "workspace/reduction.h"

/* It is closed at the end of the scope, and its operator with it. */
kry_solver *open_inside(krylith_method method, kry_operator a, const kry_reduction *reduction);
kry_solve check_inside(kry_solver *solver, const struct call *call);
/* Leaves x and the results in the call. This alone may run on another thread. */
krylith_status run_inside(kry_solver *solver, kry_solve *solve, const struct call *call);
/* All of it, with this preconditioner in place of the task's unless it is NULL. */
struct outcome solve_inside(kry_solver *solver, const struct task *task,
                            const kry_preconditioner_kind *kind);

/* The rows of a matrix from `first` up to `end`. */
struct matrix *rows_of(const struct matrix *a, int first, int end);

#endif
