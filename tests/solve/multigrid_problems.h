/* Sparse problems with the structure that multigrid and the block forms look for. */
#ifndef MULTIGRID_PROBLEMS_H
#define MULTIGRID_PROBLEMS_H

#include "support/support.h"

/* Differences along the edges of a side x side grid, each with a weight from 1/4 to 1. */
struct matrix *grid_gradient(krylith_type type, int side);
/* Indicators of up to three factors, whose levels lie along a line and meet only their neighbours.
 * They have 4, 16 and 64 rows a level. With `intercept`, a column of ones follows. */
struct matrix *chain_design(krylith_type type, int rows, int factors, bool intercept);
/* Springs along the edges and diagonals of a side x side grid, with one side held. A node has two
 * unknowns, which come together. `modes` gets the three rigid motions. */
struct matrix *truss(krylith_type type, int side, const scalar **modes);
/* [H G; G^H -lower I] with the grid's gradient G. H is the identity plus `stiffness` times the
 * Laplacian of the edges, which is singular without `walls`. */
struct matrix *flow(krylith_type type, int side, double stiffness, bool walls, double lower);

/* The task with its unknowns in another order, or with other signs or units. */
enum disguise { AS_IT_IS, SHUFFLED, NEGATED, TURNED, RESCALED, DISGUISES };
struct task disguised(struct task task, enum disguise disguise);

/* With a consistent b, and a tolerance that the type can reach on these problems. */
struct task task_with(krylith_preconditioner preconditioner, krylith_method method,
                      const struct matrix *a, int columns);
/* Solves, and checks the true residuals, the iterations and that x has not exploded. */
struct outcome solve_within(const struct task *task, int iterations);
void check_task_refused(const struct task *task, const char *words);

#endif
