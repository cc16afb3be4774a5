/* A solver: one method on one operator, and all that lasts from one solve to the next. */
#ifndef KRY_SOLVERS_SOLVER_H
#define KRY_SOLVERS_SOLVER_H

#include "solvers/solve.h"

/* The latest solve that was queued. */
typedef struct kry_queued {
    kry_solve solve; /* without a method if there is none */
    bool on_device;  /* its outcomes are still there */
    bool captured;   /* some graph holds the addresses of the solver's memory */
} kry_queued;

/* Fill in the first five fields and leave the rest zero. It must then stay where it is. */
typedef struct kry_solver {
    const kry_method *method;
    kry_operator a;
    const kry_reduction *reduction; /* NULL on one rank */
    bool trusts_symmetry;
    bool lean; /* optional vectors are allocated only once a solve uses them */

    int64_t epoch; /* the context's, when the rest was made */
    kry_work work;
    kry_preconditioner preconditioner;
    /* Each has the right-hand sides of a solve, and then those of a queued one. On the host a
     * krylith_record for each follows. */
    kry_buffer rhs, device_rhs;
    kry_queued queued;
    kry_buffer history, bounds;
    kry_operator product; /* a stored A's prepared product, for paths */
} kry_solver;

/* The method that will iterate under these options, which it may change to suit that method. */
krylith_status kry_solver_choose(kry_solver *solver, krylith_options *options,
                                 const kry_method **method);
/* Makes room for a solve by that method. After a failure the solver is as it was. */
krylith_status kry_solver_reserve(kry_solver *solver, const kry_method *method, int64_t count,
                                  int64_t history_capacity);
/* Gives a solve the solver's memory, which must have room for it. */
void kry_solver_lend(kry_solver *solver, kry_solve *solve);
/* Carries out a solve whose request has been checked. */
krylith_status kry_solver_run(kry_solver *solver, kry_solve *solve);
/* Closes its operator too. */
void kry_solver_close(kry_solver *solver);

/* queue.c. `values` are A's new ones on the device, or NULL. */
krylith_status kry_solver_queue(kry_solver *solver, kry_solve *solve, const void *values);
/* Waits for the outcomes of solver->queued.solve. */
krylith_status kry_solver_collect(kry_solver *solver);

/* methods.c: the list of methods, which ends with NULL. */
extern const kry_method *const kry_methods[];
/* NULL if there is no such method. */
const kry_method *kry_method_of(krylith_method method);

#endif
