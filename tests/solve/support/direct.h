/* What reference/ says that a task's answer is. */
#ifndef DIRECT_H
#define DIRECT_H

#include <reference.h>

#include "task.h"

struct direct {
    const scalar *x;                    /* of the minimisers, the nearest to x0 */
    struct reference_spectrum spectrum; /* of [A; diag(damp)] or A - diag(shift) */
};
struct direct direct_solution(const struct task *task, int column);

/* The column is solved, and x is as near to the direct solution as its stop test implies. */
void check_against(const struct task *task, struct outcome outcome, int column,
                   struct direct direct);

/* verify, and check_against for every column. */
void verify_with_reference(const struct task *task, struct outcome outcome);

/* x after `steps` iterations in exact arithmetic: the point of the Krylov space that minimises the
 * method's norm. Takes Jacobi or a diagonal as the preconditioner, and no more than a few steps. */
const scalar *krylov_optimum(const struct task *task, int column, int steps);

/* The running estimates after `steps` iterations, of the preconditioned matrix, from a plain
 * Golub-Kahan or Lanczos loop. Takes what krylov_optimum takes. */
struct estimates {
    double norm;
    double condition;
};
struct estimates krylov_estimates(const struct task *task, int column, int steps);

#endif
