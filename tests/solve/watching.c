/* The history, the progress callback, and the counts of launches and waits. */
#include "support/support.h"

enum { CAPACITY = 200, MOST_CALLS = 64, UNWRITTEN = -7 };

static krylith_record *with_history(struct task *task, int capacity)
{
    krylith_record *history = NEW(krylith_record, capacity * task->columns);
    for (int k = 0; k < capacity * task->columns; k++)
        history[k] = (krylith_record){UNWRITTEN, UNWRITTEN};
    task->options.history = history;
    task->options.history_capacity = capacity;
    return history;
}

/* Early on, the estimates are the true norms of the iterate. */
static void check_record(const struct task *task, int column, krylith_record record,
                         const scalar *x)
{
    struct truth truth = measure(task, column, x);
    CHECK(fabsl(record.residual_norm - truth.damped_residual) <= 16 * truth.residual_rounding,
          "column %d: |r| is recorded as %.17g but is %.17Lg", column, record.residual_norm,
          truth.damped_residual);
    /* MINRES learns |A r| only from the next Lanczos step. */
    if (task->method != KRYLITH_MINRES)
        CHECK(fabsl(record.normal_residual_norm - truth.normal_residual) <=
                  16 * truth.normal_rounding,
              "column %d: |A^H r| is recorded as %.17g but is %.17Lg", column,
              record.normal_residual_norm, truth.normal_residual);
}

static void the_history_follows_the_iterates(struct task task)
{
    int n = task.a->columns;
    set_parameter(&task, 0.125);
    set_tolerance(&task, 1e-3);
    if (one_in(2))
        task.x0 = random_scalars(task.a->type, (int64_t)n * task.columns);
    task = task_rescaled(&task, 9, -20);
    struct outcome unwatched = solve(&task);
    const krylith_record *history = with_history(&task, CAPACITY);
    struct outcome outcome = solve(&task);
    CHECK_IDENTICAL(&task, unwatched, outcome);

    for (int c = 0; c < task.columns; c++, history += CAPACITY) {
        check_record(&task, c, history[0], task.x0 ? task_column(&task, c).x0 : NEW(scalar, n));
        for (int k = 1; k <= 3; k++)
            check_record(&task, c, history[k], krylov_optimum(&task, c, k));
        int64_t last = outcome.results[c].iterations;
        REQUIRE(last < CAPACITY, "%lld iterations", (long long)last);
        check_record(&task, c, history[last], outcome.x + (int64_t)c * n);
        for (int k = 1; k <= last; k++)
            CHECK(history[k].residual_norm > 0 && history[k].normal_residual_norm >= 0 &&
                      history[k].residual_norm <= history[k - 1].residual_norm * (1 + 1e-5),
                  "column %d: |r| goes from %g to %g at iteration %d", c,
                  history[k - 1].residual_norm, history[k].residual_norm, k);
    }
}

static void a_short_history_keeps_the_first_records(struct task task)
{
    enum { SHORT = 3 };
    task.options.max_iterations = 8;
    krylith_solver *solver = open_task(harness.context, &task);
    const krylith_record *whole = with_history(&task, 9);
    solve_with(harness.context, solver, &task);
    const krylith_record *part = with_history(&task, SHORT);
    solve_with(harness.context, solver, &task);
    for (int c = 0; c < task.columns; c++)
        for (int k = 0; k < SHORT; k++)
            CHECK(part[c * SHORT + k].residual_norm == whole[c * 9 + k].residual_norm &&
                      part[c * SHORT + k].residual_norm > 0,
                  "column %d, record %d differs", c, k);
}

/* What the progress callback saw of the last column. */
struct observer {
    const struct task *task;
    int stop_at_call;
    int calls;
    struct sighting {
        int64_t iteration;
        int64_t running;
        krylith_record record;
        const scalar *x;
    } seen[MOST_CALLS];
};

static int observe(void *user, const krylith_progress *progress)
{
    struct observer *observer = user;
    const struct task *task = observer->task;
    CHECK_EQUAL(progress->size, sizeof *progress);
    CHECK_EQUAL(progress->columns, task->columns);
    CHECK_EQUAL(progress->x != NULL, task->options.progress_x);
    if (observer->calls < MOST_CALLS)
        observer->seen[observer->calls] = (struct sighting){
            progress->iteration, progress->running, progress->records[task->columns - 1],
            progress->x ? read_block(task->a->type, progress->x) : NULL};
    return ++observer->calls == observer->stop_at_call;
}

static struct observer *with_observer(struct task *task, int interval)
{
    struct observer *observer = NEW(struct observer, 1);
    observer->task = task;
    task->options.progress = observe;
    task->options.progress_user = observer;
    task->options.progress_interval = interval;
    return observer;
}

static void progress_comes_at_its_interval_and_sees_x(struct task task)
{
    enum { INTERVAL = 2 };
    int64_t n = task.a->columns;
    int last = task.columns - 1;
    task.x_place = (struct placement){random_int(0, 1), random_int(0, 1), .padding = 2};
    task.x0 = random_scalars(task.a->type, n * task.columns);
    task.x0_in_x = true;
    task.options.max_iterations = 7;
    struct outcome unwatched = solve(&task);
    const struct observer *observer = with_observer(&task, INTERVAL);
    const krylith_record *history = with_history(&task, CAPACITY) + (int64_t)last * CAPACITY;
    task.options.progress_x = 1;
    CHECK_IDENTICAL(&task, unwatched, solve(&task));

    REQUIRE(observer->calls == 3, "%d calls in 7 iterations", observer->calls);
    for (int k = 0; k < observer->calls; k++) {
        const struct sighting *seen = &observer->seen[k];
        int iteration = (k + 1) * INTERVAL;
        CHECK_EQUAL(seen->iteration, iteration);
        CHECK_EQUAL(seen->running, task.columns);
        CHECK(seen->record.residual_norm == history[iteration].residual_norm,
              "progress and history disagree at iteration %d", iteration);
        check_record(&task, last, seen->record, seen->x + last * n);
    }
}

/* On the GPU, x then reaches the host through a vector that the iteration also uses. */
static void showing_x_spares_a_preconditioned_solve(struct task task)
{
    task.scaling = random_reals(task.a->columns, 0.5, 1.5);
    task.x_place = (struct placement){0};
    task.options.max_iterations = 7;
    struct outcome unwatched = solve(&task);
    with_observer(&task, 2);
    task.options.progress_x = 1;
    CHECK_IDENTICAL(&task, unwatched, solve(&task));
}

static void progress_can_stop_the_solve(struct task task)
{
    int64_t n = task.a->columns;
    scalar *b = scaled(task.a->type, task.b, (int64_t)task.a->rows * task.columns, 1);
    memset((void *)b, 0, task.a->rows * sizeof *b);
    task.b = b;
    task.scaling = one_in(2) ? random_reals(n, 0.5, 1.5) : NULL;
    krylith_solver *solver = open_task(harness.context, &task);
    struct task plain = task;
    struct observer *observer = with_observer(&task, 1);
    observer->stop_at_call = 3;
    struct outcome outcome = solve_with(harness.context, solver, &task);
    verify(&task, outcome);
    CHECK_EQUAL(observer->calls, 3);
    CHECK_EQUAL(observer->seen[2].running, 1);
    CHECK_STOP(outcome.results[0], KRYLITH_STOP_CONVERGED);
    CHECK_STOP(outcome.results[1], KRYLITH_STOP_INTERRUPTED);
    CHECK_EQUAL(outcome.results[1].iterations, 3);
    CHECK_CLOSE(outcome.x + n, krylov_optimum(&task, 1, 3), n, 200 * epsilon(task.a->type));
    if (!harness.quick)
        verify_solved(&plain, solve_with(harness.context, solver, &plain));
}

/* It never converges, and its estimates never underflow. */
static struct task endless_task(krylith_method method, int64_t iterations, int columns)
{
    struct task task = task_new(method, generate_laplacian(KRYLITH_DOUBLE, 2000, 1, 1e-7), columns);
    task.options.fixed_iterations = iterations;
    note_task(&task, "fixed iterations");
    return task;
}

static void a_long_solve_can_be_interrupted_without_an_interval(void)
{
    struct task task = endless_task(KRYLITH_LSMR, 2000000, 1);
    with_observer(&task, 0)->stop_at_call = 1;
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    CHECK_STOP(*outcome.results, KRYLITH_STOP_INTERRUPTED);
    CHECK(outcome.results->iterations < task.options.fixed_iterations / 4,
          "the first call came after %lld iterations", (long long)outcome.results->iterations);
}

/* What 600 more iterations cost. */
static krylith_result extra_cost(krylith_solver *solver, struct task task)
{
    krylith_result few = *solve_with(harness.context, solver, &task).results;
    task.options.fixed_iterations += 600;
    krylith_result many = *solve_with(harness.context, solver, &task).results;
    CHECK_EQUAL(many.iterations - few.iterations, 600);
    CHECK(few.kernel_launches > 0 && few.host_waits > 0, "nothing was counted");
    many.kernel_launches -= few.kernel_launches;
    many.host_waits -= few.host_waits;
    return many;
}

static void the_host_does_not_wait_inside_an_iteration(void)
{
    for (int k = 0; k < 4 * COUNT(METHODS); k++) {
        struct task task = endless_task(METHODS[k / 4], 300, k % 4 < 2 ? 1 : 3);
        if (k % 2) {
            with_history(&task, 1000);
            task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
        }
        krylith_result cost = extra_cost(open_task(harness.context, &task), task);
        CHECK(cost.host_waits <= 600 / 4, "%lld waits in 600 iterations",
              (long long)cost.host_waits);
        /* A tenth on top allows for iterations that are queued behind the stop. */
        int launches = task.method == KRYLITH_MINRES ? 2 : 3;
        if (!harness.vendor)
            CHECK(cost.kernel_launches <= launches * 660LL, "%lld launches in 600 iterations",
                  (long long)cost.kernel_launches);
    }
}

static void every_column_reports_the_whole_solve(void)
{
    struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 2);
    double start = seconds_now();
    const krylith_result *results = solve(&task).results;
    double elapsed = seconds_now() - start;
    CHECK(results->setup_seconds > 0 && results->solve_seconds > 0 &&
              results->setup_seconds + results->solve_seconds <= elapsed,
          "%g s and %g s within %g s", results->setup_seconds, results->solve_seconds, elapsed);
    CHECK(results[1].setup_seconds == results->setup_seconds &&
              results[1].solve_seconds == results->solve_seconds,
          "the columns' times differ");
    CHECK_EQUAL(results[1].kernel_launches, results->kernel_launches);
    CHECK_EQUAL(results[1].host_waits, results->host_waits);
    CHECK_EQUAL(results->kernel_launches > 0, harness.gpu);
    CHECK_EQUAL(results->host_waits > 0, harness.gpu);
}

const struct test watching_tests[] = {
    {EACH_TASK(the_history_follows_the_iterates), .columns = 2},
    {EACH_TASK(a_short_history_keeps_the_first_records), .columns = 3},
    {EACH_TASK(progress_comes_at_its_interval_and_sees_x), .columns = 2},
    {EACH_TASK(showing_x_spares_a_preconditioned_solve), .columns = 2},
    {EACH_TASK(progress_can_stop_the_solve), .columns = 2},
    {ONCE(a_long_solve_can_be_interrupted_without_an_interval), .slow = true},
    {ONCE(the_host_does_not_wait_inside_an_iteration), .only = KRYLITH_BACKEND_CUDA, .slow = true},
    {ONCE(every_column_reports_the_whole_solve), .slow = true},
    {0},
};
