/* A preconditioner that the caller stores, and the form M ~ (A^H A)^-1. */
#include "support/support.h"

/* The task with its preconditioner as a stored matrix, in place of callbacks. */
static struct task with_stored(struct task task, struct layout layout)
{
    task.options.preconditioner = KRYLITH_PRECONDITIONER_MATRIX;
    task.options.preconditioner_matrix =
        open_matrix(harness.context, describe(task.preconditioner, layout));
    task.preconditioner = NULL;
    return task;
}

/* The callbacks apply M in the tests' own arithmetic. */
static void a_stored_m_acts_as_its_callbacks_do(struct task task)
{
    task.preconditioner = generate_preconditioner(task.a->type, task.method, task.a->columns);
    struct task stored = with_stored(task, LAYOUTS[random_int(0, layout_count(task.method) - 1)]);
    krylith_solver *solver = open_task(harness.context, &stored);
    struct outcome first = solve_with(harness.context, solver, &stored);
    verify_with_reference(&stored, first);
    CHECK_EQUAL(first.results->preconditioner, KRYLITH_PRECONDITIONER_MATRIX);

    const int64_t allocations = context_info(harness.context).allocations;
    CHECK_IDENTICAL(&task, first, solve_with(harness.context, solver, &stored));
    task.columns = stored.columns = 2;
    task.options.fixed_iterations = stored.options.fixed_iterations = 3;
    struct outcome early = solve_with(harness.context, solver, &stored);
    CHECK_EQUAL(context_info(harness.context).allocations, allocations);
    CHECK_CLOSE(early.x, solve(&task).x, 2LL * task.a->columns, 100 * epsilon(task.a->type));
}

static void the_host_waits_only_between_batches(void)
{
    struct task task =
        task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_DOUBLE, 30, 30, 0.01), 1);
    int64_t waits[2];
    task.preconditioner = generate_preconditioner(task.a->type, task.method, task.a->columns);
    task = with_stored(task, LAYOUTS[PLAIN_CSR]);
    for (int k = 0; k < 2; k++) {
        task.options.fixed_iterations = 10 + 60 * k;
        waits[k] = solve(&task).results->host_waits;
    }
    CHECK(waits[1] - waits[0] <= 6, "%lld waits, and %lld for 60 iterations fewer",
          (long long)waits[1], (long long)waits[0]);
}

/* M = D^2 as an inverse gives the iterates of D as a factor, in any units of M. */
static void the_inverse_form_finds_the_krylov_optimum(struct task task)
{
    enum { STEPS = 4 };
    const int n = task.a->columns;
    if (task.method == KRYLITH_MINRES)
        task.method = KRYLITH_LSMR;
    krylith_options_init(&task.options, sizeof task.options, task.method, task.a->type);
    double *d = NEW(double, n), *squares = NEW(double, n);
    for (int j = 0; j < n; j++) {
        d[j] = random_int(4, 9);
        squares[j] = ldexp(d[j] * d[j], -41);
    }
    task.options.damp = one_in(2) ? 0.5 : 0;
    task.x0 = one_in(2) ? random_scalars(task.a->type, (int64_t)n * task.columns) : NULL;
    struct task inverse = task;
    inverse.preconditioner = generate_diagonal(task.a->type, n, squares);
    inverse = with_stored(inverse, LAYOUTS[random_int(0, BASIC_LAYOUTS - 1)]);
    inverse.options.preconditioner_is_inverse = 1;
    verify_with_reference(&inverse, solve(&inverse));

    krylith_record *history = NEW(krylith_record, 2 * (STEPS + 1) * task.columns);
    task.scaling = d;
    task.options.fixed_iterations = inverse.options.fixed_iterations = STEPS;
    task.options.history_capacity = inverse.options.history_capacity = STEPS + 1;
    task.options.history = history;
    inverse.options.history = history + (ptrdiff_t)(STEPS + 1) * task.columns;
    const scalar *x = solve(&inverse).x;
    const double rounding = 1000 * epsilon(task.a->type);
    for (int c = 0; c < task.columns; c++)
        CHECK_CLOSE(x + (ptrdiff_t)c * n, krylov_optimum(&task, c, STEPS), n, rounding);
    solve(&task);
    const double ratio =
        inverse.options.history[STEPS].normal_residual_norm / history[STEPS].normal_residual_norm;
    CHECK(fabs(ratio * exp2(20.5) - 1) <= rounding, "the histories differ by %g", ratio);
}

static void an_indefinite_inverse_is_reported(krylith_type type)
{
    struct task task = task_easy(KRYLITH_LSMR, type, 1);
    task.preconditioner =
        generate_diagonal(type, task.a->columns, random_reals(task.a->columns, -1, 1));
    task = with_stored(task, LAYOUTS[PLAIN_CSR]);
    task.options.preconditioner_is_inverse = 1;
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    CHECK_STOP(*outcome.results, KRYLITH_STOP_INDEFINITE_PRECONDITIONER);
}

static void a_matrix_that_does_not_fit_is_refused(void)
{
    const krylith_status bad = KRYLITH_ERROR_ARGUMENT;
    struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 1);
    const int n = task.a->columns;
    krylith_solver *solver = open_task(harness.context, &task);
    task.options.preconditioner_is_inverse = 1;
    CHECK_REFUSED(call_solver(solver, prepare(&task)), bad,
                  "preconditioner_is_inverse|matrix or a callback");
    task.options.preconditioner = KRYLITH_PRECONDITIONER_MATRIX;
    CHECK_REFUSED(call_solver(solver, prepare(&task)), bad, "preconditioner_matrix is NULL");
    const struct {
        krylith_context *context;
        krylith_type type;
        int order;
        const char *words;
    } cases[] = {{harness.context, KRYLITH_DOUBLE, n + 1, "unknowns"},
                 {harness.context, KRYLITH_FLOAT, n, "scalar type"},
                 {open_context(harness.options), KRYLITH_DOUBLE, n, "another context"}};
    for (int k = 0; k < COUNT(cases); k++) {
        const struct matrix *m =
            generate_preconditioner(cases[k].type, KRYLITH_MINRES, cases[k].order);
        task.options.preconditioner_matrix =
            open_matrix(cases[k].context, describe(m, LAYOUTS[PLAIN_CSR]));
        CHECK_REFUSED(call_solver(solver, prepare(&task)), bad, cases[k].words);
    }
    task.options.preconditioner = KRYLITH_PRECONDITIONER_NONE;
    CHECK_REFUSED(call_solver(solver, prepare(&task)), bad, "preconditioner_matrix is given");
}

const struct test own_matrix_tests[] = {
    {EACH_TASK(a_stored_m_acts_as_its_callbacks_do), .columns = 3},
    {ONCE(the_host_waits_only_between_batches), .only = KRYLITH_BACKEND_CUDA},
    {EACH_TASK(the_inverse_form_finds_the_krylov_optimum), .columns = 2},
    {EACH_TYPE(an_indefinite_inverse_is_reported)},
    {ONCE(a_matrix_that_does_not_fit_is_refused)},
    {0},
};
