/* When a solve stops and why, and what x0 does and does not change. */
#include "support/support.h"

static struct task hard_task(struct task easy, double condition)
{
    bool minres = easy.method == KRYLITH_MINRES;
    struct recipe recipe = {minres ? 40 : 50, 40, condition,
                            .symmetry = minres ? INDEFINITE : GENERAL};
    struct task task = task_new(easy.method, generate(easy.a->type, recipe), 1);
    task.layout = easy.layout;
    return task;
}

static struct outcome check_stop(const struct task *task, krylith_stop stop)
{
    struct outcome outcome = solve(task);
    verify(task, outcome);
    CHECK_STOP(*outcome.results, stop);
    return outcome;
}

static void consistent_or_not(struct task task)
{
    check_stop(&task,
               task.method == KRYLITH_MINRES ? KRYLITH_STOP_CONVERGED : KRYLITH_STOP_LEAST_SQUARES);
    make_consistent(&task);
    check_stop(&task, KRYLITH_STOP_CONVERGED);
}

/* Iterations that were queued behind the stop would move x, or the count. */
static void nothing_runs_past_the_end(struct task task)
{
    set_tolerance(&task, 1e-3);
    krylith_solver *solver = open_task(harness.context, &task);
    struct outcome stopped = solve_with(harness.context, solver, &task);
    verify_solved(&task, stopped);
    int64_t iterations = stopped.results->iterations;

    struct task fixed = task;
    fixed.options.fixed_iterations = iterations;
    CHECK_IDENTICAL(&task, stopped, solve_with(harness.context, solver, &fixed));
    task.options.max_iterations = iterations;
    CHECK_IDENTICAL(&task, stopped, solve_with(harness.context, solver, &task));

    task.options.max_iterations = iterations / 2;
    struct outcome early = solve_with(harness.context, solver, &task);
    verify(&task, early);
    CHECK_STOP(*early.results, KRYLITH_STOP_ITERATION_LIMIT);
}

static void fixed_iterations_go_on_past_the_tolerance(struct task task)
{
    task = hard_task(task, 10);
    set_tolerance(&task, 0.1);
    int64_t needed = solve(&task).results->iterations;
    task.options.fixed_iterations = needed + 7;
    struct outcome outcome = solve(&task);
    verify_solved(&task, outcome);
    CHECK_EQUAL(outcome.results->iterations, needed + 7);
}

/* The recurrences' residuals fall by some factor each iteration, and underflow in the end. */
static void many_fixed_iterations_leave_x_solved(struct task task)
{
    task.options.fixed_iterations = task.layout.format == KRYLITH_OPERATOR ? 100 : 1200;
    struct outcome outcome = solve(&task);
    verify_with_reference(&task, outcome);
    CHECK_EQUAL(outcome.results->iterations, task.options.fixed_iterations);
}

/* Left to the recurrences, x would drift into the null space until it is of size 1 / eps. */
static void fixed_iterations_do_not_spoil_a_rank_deficient_answer(struct task task)
{
    bool minres = task.method == KRYLITH_MINRES;
    task.a =
        generate(task.a->type, (struct recipe){task.a->rows, task.a->columns, 3,
                                               minres ? INDEFINITE : GENERAL, .deficiency = 4});
    if (minres)
        make_consistent(&task);
    task.options.fixed_iterations = 200;
    struct outcome outcome = solve(&task);
    verify_solved(&task, outcome);
    CHECK_EQUAL(outcome.results->iterations, 200);
    CHECK_CLOSE(outcome.x, direct_solution(&task, 0).x, task.a->columns,
                1000 * epsilon(task.a->type));
}

static void default_iteration_limit(void)
{
    const struct matrix *a = generate(KRYLITH_DOUBLE, (struct recipe){60, 60, .condition = 1e7});
    struct task task = task_new(KRYLITH_LSMR, a, 1);
    set_tolerance(&task, 1e-14);
    task.options.conlim = 0;
    CHECK_EQUAL(check_stop(&task, KRYLITH_STOP_ITERATION_LIMIT).results->iterations, 1200);
}

static void condition_limit(krylith_type type)
{
    for (int m = 0; m < 2; m++) {
        struct task task = hard_task(task_easy(METHODS[m], type, 1), 100);
        note_task(&task, "condition 100");
        task.options.conlim = 3;
        check_stop(&task, KRYLITH_STOP_ILL_CONDITIONED);
        if (harness.quick)
            return;
        task.options.conlim = 0;
        verify_solved(&task, solve(&task));
    }
}

/* eps |A| |x| is far above rtol |b|, so no x of this type can meet the tolerance. */
static void unreachable_tolerance_stagnates(krylith_type type)
{
    int order = effort(30, 30, 4);
    struct recipe recipe = {order, order, 300, .symmetry = INDEFINITE};
    struct task task = task_new(KRYLITH_MINRES, generate(type, recipe), 1);
    task.options.rtol = epsilon(type);
    task.options.max_iterations = 100000;
    struct outcome outcome = check_stop(&task, KRYLITH_STOP_STAGNATED);
    CHECK(outcome.results->restarts >= 1, "it gave up without a restart");
    struct truth truth = measure(&task, 0, outcome.x);
    CHECK(truth.residual <= truth.residual_rounding, "it gave up at |r| = %Lg, above %Lg",
          truth.residual, truth.residual_rounding);
}

/* The first pass leaves an error of eps |x0|, which only the true residual shows. */
static void a_miss_restarts_from_the_true_residual(struct task task)
{
    krylith_type type = task.a->type;
    task.x0 = scaled(type, random_scalars(type, task.a->columns), task.a->columns,
                     is_single(type) ? 0x1p12 : 0x1p36);
    struct outcome outcome = solve(&task);
    verify_solved(&task, outcome);
    CHECK(outcome.results->restarts >= 1, "no restart");
}

static void tolerances_are_raised_to_epsilon(struct task task)
{
    krylith_type type = task.a->type;
    bool minres = task.method == KRYLITH_MINRES;
    task.a = generate(type, (struct recipe){task.a->rows, task.a->columns, 3,
                                            minres ? INDEFINITE : GENERAL, .deficiency = 4});
    if (minres)
        make_consistent(&task);
    task.options.conlim = 0;
    set_tolerance(&task, 0);
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    /* Without the floor, rounding errors in the null space grow without bound. */
    CHECK_CLOSE(outcome.x, direct_solution(&task, 0).x, task.a->columns, 1000 * epsilon(type));
    set_tolerance(&task, epsilon(type));
    CHECK_IDENTICAL(&task, outcome, solve(&task));
}

static void minres_absolute_tolerance(krylith_type type)
{
    struct task task = task_easy(KRYLITH_MINRES, type, 1);
    task.options.atol = 0.125;
    struct outcome outcome = check_stop(&task, KRYLITH_STOP_CONVERGED);
    task.options.max_iterations = outcome.results->iterations - 1;
    check_stop(&task, KRYLITH_STOP_ITERATION_LIMIT);
}

/* A test relative to |A| |x| would pass here long before |r| <= rtol |b|. */
static void minres_meets_rtol_on_a_poisson_problem(void)
{
    struct task task =
        task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_DOUBLE, 64, 64, 1e-4), 1);
    task.options.rtol = 1e-5;
    check_stop(&task, KRYLITH_STOP_CONVERGED);
}

static void x0_leaves_the_problem_as_it_is(struct task task)
{
    set_parameter(&task, task.method == KRYLITH_MINRES ? 0.125 : 0.75);
    struct direct cold = direct_solution(&task, 0);
    task.x0 = random_scalars(task.a->type, task.a->columns);
    task.x0_place.memory = KRYLITH_DEVICE;
    struct outcome apart = solve(&task);
    verify(&task, apart);
    check_against(&task, apart, 0, cold);
    task.x0_in_x = true;
    CHECK_IDENTICAL(&task, apart, solve(&task));
}

static void a_good_x0_saves_iterations(struct task task)
{
    struct outcome cold = solve(&task);
    task.x0 = scaled(task.a->type, cold.x, task.a->columns, 1 + 0x1p-13);
    struct outcome warm = solve(&task);
    verify_solved(&task, warm);
    CHECK(warm.results->iterations < cold.results->iterations,
          "%lld iterations, and %lld from zero", (long long)warm.results->iterations,
          (long long)cold.results->iterations);
}

static void x0_picks_among_many_solutions(krylith_type type)
{
    for (int m = 0; m < COUNT(METHODS); m++) {
        struct recipe recipe = {12, 12, 3, INDEFINITE, .deficiency = 4};
        struct task task = task_new(METHODS[m], generate(type, recipe), 1);
        note_task(&task, "rank 8");
        make_consistent(&task);
        task.x0 = random_scalars(type, 12);
        verify_with_reference(&task, solve(&task));
    }
}

static void damp_toward_x0(krylith_type type)
{
    for (int k = 0; k < 4; k++) {
        if (left_out(1, 2))
            continue;
        struct task task = task_easy(METHODS[k % 2], type, 1);
        note_task(&task, k < 2 ? "one damp" : "diagonal damp");
        task.x0 = random_scalars(type, task.a->columns);
        task.options.damp_toward_x0 = 1;
        if (k < 2)
            task.options.damp = 0.75;
        else
            task.diagonal = random_reals(task.a->columns, 0, 1);
        verify_with_reference(&task, solve(&task));
    }
}

const struct test stops_tests[] = {
    {EACH_TASK(consistent_or_not), .slow = true},
    {EACH_TASK(nothing_runs_past_the_end)},
    {EACH_TASK(fixed_iterations_go_on_past_the_tolerance), .slow = true},
    {EACH_TASK(many_fixed_iterations_leave_x_solved), .slow = true},
    {EACH_TASK(fixed_iterations_do_not_spoil_a_rank_deficient_answer), .slow = true},
    {ONCE(default_iteration_limit), .slow = true},
    {EACH_TYPE(condition_limit)},
    {EACH_TYPE(unreachable_tolerance_stagnates)},
    {EACH_TASK(a_miss_restarts_from_the_true_residual)},
    {EACH_TASK(tolerances_are_raised_to_epsilon), .slow = true},
    {EACH_TYPE(minres_absolute_tolerance)},
    {ONCE(minres_meets_rtol_on_a_poisson_problem), .slow = true},
    {EACH_TASK(x0_leaves_the_problem_as_it_is)},
    {EACH_TASK(a_good_x0_saves_iterations), .slow = true},
    {EACH_TYPE(x0_picks_among_many_solutions), .slow = true},
    {EACH_TYPE(damp_toward_x0)},
    {0},
};
