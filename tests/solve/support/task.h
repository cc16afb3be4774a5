/* A solve, described once in the tests' own terms, and the calls that carry it out. */
#ifndef TASK_H
#define TASK_H

#include "layout.h"

extern const krylith_method METHODS[3];
const char *method_name(krylith_method method);

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that reads best
struct task {
    krylith_method method;
    const struct matrix *a;
    struct layout layout;
    int columns;
    const scalar *b;  /* packed and column-major */
    const scalar *x0; /* the same, or NULL */
    /* prepare() fills in the pointers that depend on the type and the memory, from what follows. */
    krylith_options options;
    const double *diagonal;              /* damp or shift */
    const double *scaling;               /* a diagonal preconditioner */
    const struct matrix *preconditioner; /* applied by callbacks */
    struct placement b_place;
    struct placement x_place;
    struct placement x0_place;
    bool x0_in_x;
};

/* Default options, plain CSR, host vectors, and a random b. */
struct task task_new(krylith_method method, const struct matrix *a, int columns);
/* On generate_easy's matrix. */
struct task task_easy(krylith_method method, krylith_type type, int columns);
/* Makes b = A x for a random x, which it returns. */
const scalar *make_consistent(struct task *task);
/* Sets the method's relative tolerances. */
void set_tolerance(struct task *task, double tolerance);
/* Sets damp or shift, whichever the method has. */
void set_parameter(struct task *task, double value);
void set_parameter_per_column(struct task *task, const double *values);
/* The damp or shift that acts on one unknown of one column. */
double parameter(const struct task *task, int column, int unknown);
bool is_preconditioned(const struct task *task);
/* The same problem with A times 2^a_exponent and b times 2^b_exponent. */
struct task task_rescaled(const struct task *task, int a_exponent, int b_exponent);
/* One right-hand side on its own. */
struct task task_column(const struct task *task, int column);
/* Names the task's method and layout, and `what`, in the reports of failures. */
void note_task(const struct task *task, const char *what);

/* The arguments of krylith_solver_solve. Unless it holds x0, x starts untouched. */
struct call {
    krylith_vectors b;
    krylith_vectors x;
    krylith_vectors x0;
    krylith_options options;
    krylith_result *results;
};
struct call *prepare(const struct task *task);
krylith_status call_solver(krylith_solver *solver, const struct call *call);
/* A progress function that never stops a solve. */
int go_on(void *user, const krylith_progress *progress);

/* These handles are destroyed at the end of the scope. */
krylith_context *open_context(krylith_context_options options);
krylith_context *context_on(void *stream);
/* On the GPU a stream that does not synchronise with the default one; on the CPU a mere address. */
void *open_stream(void);
krylith_matrix *open_matrix(krylith_context *context, krylith_matrix_desc desc);
void close_matrix(void *matrix); /* for defer() */
krylith_solver *open_solver(krylith_context *context, krylith_matrix *matrix,
                            krylith_method method);
/* The task's matrix and solver. */
krylith_solver *open_task(krylith_context *context, const struct task *task);
krylith_context_info context_info(krylith_context *context);

struct outcome {
    const scalar *x; /* packed and column-major */
    const krylith_result *results;
};
/* A copy of what the call left behind. */
struct outcome outcome_of(const struct task *task, const struct call *call);
struct outcome solve_with(krylith_context *context, krylith_solver *solver,
                          const struct task *task);
/* Sets up and solves in the shared context. */
struct outcome solve(const struct task *task);

/* Runs `body` on task_easy for each method, in CSR, dense and as callbacks. The GPU takes every
 * other one of these nine cases, and a quick run one of them. */
void for_each_easy_task(krylith_type type, int columns, void (*body)(struct task task));

#endif
