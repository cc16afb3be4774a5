/* The same bits on every run, and for any number of threads. */
#include "support/support.h"

/* Large enough to be shared out, so that the order of the sums could vary. */
static const struct shape {
    krylith_method method;
    int rows, columns, width, right_hand_sides, layout;
} SHAPES[] = {
    {KRYLITH_LSMR, 9001, 3001, 5, 1, PLAIN_CSR},
    {KRYLITH_MINRES, 7001, 7001, 6, 1, MESSY_COO},
    {KRYLITH_LSMR, 1201, 211, 30, 1, PLAIN_DENSE},
    {KRYLITH_MINRES, 521, 521, 40, 1, PLAIN_DENSE},
    {KRYLITH_LSQR, 1501, 4001, 12, 5, MESSY_COO},
    {KRYLITH_LSQR, 1201, 211, 30, 2, DENSE_BY_COLUMNS},
    {KRYLITH_LSMR, 30001, 501, 12, 2, PLAIN_CSR},
};

static struct task task_of(const struct shape *shape, krylith_type type)
{
    struct task task =
        task_new(shape->method, generate_skewed(type, shape->rows, shape->columns, shape->width),
                 shape->right_hand_sides);
    task.layout = LAYOUTS[shape->layout];
    task.options.max_iterations = 6;
    if (one_in(2))
        task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    if (one_in(2))
        set_parameter(&task, 0.125);
    note_task(&task, "repeated");
    return task;
}

/* Every tenth run sets up afresh. */
static void every_run_gives_the_same_bits(krylith_type type)
{
    for (int s = 0; s < COUNT(SHAPES); s++) {
        if (left_out(harness.forced ? 3 : 2, 1))
            continue;
        size_t scope = scope_begin();
        struct task task = task_of(&SHAPES[s], type);
        krylith_matrix_desc desc = describe(task.a, task.layout);
        krylith_solver *solver =
            open_solver(harness.context, open_matrix(harness.context, desc), task.method);
        const struct call *call = prepare(&task);
        OK(call_solver(solver, call));
        struct outcome first = outcome_of(&task, call);
        verify(&task, first);
        for (int run = 1; run < effort(3, 100, 3); run++) {
            size_t inner = scope_begin();
            OK(run % 10 == 1 ? krylith_solve(harness.context, task.method, &desc, &call->b,
                                             &call->x, &call->options, call->results, NULL)
                             : call_solver(solver, call));
            CHECK_IDENTICAL(&task, first, outcome_of(&task, call));
            scope_end(inner);
        }
        scope_end(scope);
    }
}

static struct outcome solve_on_threads(const struct task *task, int threads)
{
    krylith_context_options options = harness.options;
    options.threads = threads;
    krylith_context *context = open_context(options);
    return solve_with(context, open_task(context, task), task);
}

static void any_number_of_threads_gives_the_same_bits(krylith_type type)
{
    for (int s = 0; s < COUNT(SHAPES); s++) {
        size_t scope = scope_begin();
        struct task task = task_of(&SHAPES[s], type);
        struct outcome alone = solve_on_threads(&task, 1);
        CHECK_IDENTICAL(&task, alone, solve_on_threads(&task, 2));
        CHECK_IDENTICAL(&task, alone, solve_on_threads(&task, 5));
        scope_end(scope);
    }
}

const struct test repeat_tests[] = {
    {EACH_TYPE(every_run_gives_the_same_bits), .slow = true},
    {EACH_TYPE(any_number_of_threads_gives_the_same_bits), .only = KRYLITH_BACKEND_CPU,
     .slow = true},
    {0},
};
