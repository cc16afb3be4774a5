/* Solves across ranks, against the reference and the solve on one device. */
#include "support/job.h"
#include "support/support.h"

static const int SHARES[][MOST_RANKS + 1] = {{1, -1}, {1, 1, -1}, {0, 9, 1, -1}, {2, 0, 1, 3, -1}};
static const int *const HALVES = SHARES[1];

static struct job *random_job(const struct task *task, int turn)
{
    const bool minres = task->method == KRYLITH_MINRES;
    const krylith_layout layout = minres ? 2 * random_int(0, 1) : 1 + turn / COUNT(SHARES) % 2;
    return job_new(task, layout, SHARES[turn % COUNT(SHARES)]);
}

static struct task with_random_options(struct task task)
{
    const int n = task.a->columns;
    if (one_in(3))
        set_parameter(&task, 0.125);
    else if (one_in(2))
        task.diagonal = random_reals(n, 0.05, 0.1);
    if (one_in(3))
        task.x0 = random_scalars(task.a->type, (int64_t)n * task.columns);
    if (one_in(3))
        task.scaling = random_reals(n, 0.5, 1.5);
    else if (one_in(2) && task.layout.format != KRYLITH_OPERATOR)
        task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    return task;
}

static void every_layout_agrees_with_one_device(krylith_type type)
{
    for (int k = 0; k < effort(COUNT(METHODS) * FULL_LAYOUTS * 2, 20, 4); k++) {
        const size_t scope = scope_begin();
        struct task task = task_easy(METHODS[k % 3], type, random_int(1, 3));
        task.layout = LAYOUTS[k % FULL_LAYOUTS];
        task = with_random_options(task);
        if (one_in(3))
            task = task_rescaled(&task, random_int(-1, 1) * widest_exponent(type), 0);
        note_task(&task, "across ranks");
        const int turn = random_int(0, 7);
        verify_with_reference(&task, solve_job(random_job(&task, turn)));

        task.options.fixed_iterations = 3;
        const struct outcome across = solve_job(random_job(&task, turn));
        CHECK_CLOSE(across.x, solve(&task).x, (int64_t)task.a->columns * task.columns,
                    200 * epsilon(type));
        CHECK_IDENTICAL(&task, across, solve_job(random_job(&task, turn)));
        scope_end(scope);
    }
}

/* b is A x0 rounded, so a product in single precision would be all error. */
static void the_check_adds_up_in_double_precision(void)
{
    for (int k = 0; k < effort(COUNT(METHODS) * FULL_LAYOUTS * 2, 20, 4); k++) {
        const size_t scope = scope_begin();
        struct task task =
            task_easy(METHODS[k % 3], one_in(2) ? KRYLITH_FLOAT : KRYLITH_COMPLEX_FLOAT, 2);
        task.layout = LAYOUTS[k % FULL_LAYOUTS == CALLBACKS ? PLAIN_CSR : k % FULL_LAYOUTS];
        task.x0 = make_consistent(&task);
        task.options.max_iterations = 0;
        note_task(&task, "a residual that cancels");
        const struct outcome across = solve_job(random_job(&task, random_int(0, 7)));
        for (int c = 0; c < task.columns; c++) {
            const double exact =
                (double)measure(&task, c, across.x + (int64_t)c * task.a->columns).residual;
            CHECK(fabs(across.results[c].residual_norm - exact) <= 1e-5 * exact,
                  "|r| is %g, not %g", across.results[c].residual_norm, exact);
        }
        scope_end(scope);
    }
}

static void an_update_reaches_every_part(krylith_type type)
{
    for (int k = 0; k < effort(FULL_LAYOUTS, FULL_LAYOUTS, 2); k++) {
        struct task task = task_easy(METHODS[k % 3], type, 1);
        task.layout = LAYOUTS[k == CALLBACKS ? PLAIN_CSR : k];
        task.layout.updatable = true;
        task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
        note_task(&task, "an update");
        const struct task later = task_rescaled(&task, 9, 0);
        struct job *job = random_job(&task, k + 1);
        const struct job *source = random_job(&later, k + 1);
        for (int r = 0; r < job->count; r++)
            job->ranks[r].values = source->ranks[r].desc.values;
        verify_with_reference(&later, solve_job(job));
    }
}

static struct task automatic_task(const struct matrix *a)
{
    struct task task = task_new(KRYLITH_AUTO, a, 2);
    task.options.max_iterations = 1000;
    return task;
}

static void check_automatic(struct task task, krylith_layout layout, krylith_method method,
                            krylith_preconditioner preconditioner, int most)
{
    for (int k = 0; k < COUNT(SHARES); k++) {
        if (left_out(2, 4))
            continue;
        /* On so small a problem, `auto` would keep to Jacobi. */
        if (preconditioner == KRYLITH_PRECONDITIONER_MULTIGRID)
            task.options.preconditioner = preconditioner;
        const struct outcome outcome = solve_job(job_new(&task, layout, SHARES[k]));
        struct task named = task;
        named.method = method;
        CHECK_EQUAL(outcome.results->solved, 1);
        CHECK_EQUAL(outcome.results->method, method);
        CHECK_EQUAL(outcome.results->preconditioner, preconditioner);
        CHECK(outcome.results->iterations <= most, "%d iterations",
              (int)outcome.results->iterations);
        CHECK_CLOSE(outcome.x, direct_solution(&named, 0).x, task.a->columns,
                    1000 * task.options.rtol);
    }
}

static void the_summed_gram_matrix_is_an_exact_factor(krylith_type type)
{
    static const int layouts[] = {PLAIN_CSR, PLAIN_DENSE, DENSE_BY_COLUMNS};
    for (int k = 0; k < COUNT(layouts); k++) {
        struct task task = automatic_task(generate(type, (struct recipe){90, 12, 30}));
        task.layout = LAYOUTS[layouts[k]];
        task.options.damp = k * 0.25;
        check_automatic(task, KRYLITH_LAYOUT_BY_SHAPE, KRYLITH_LSMR, KRYLITH_PRECONDITIONER_FACTOR,
                        2);
    }
}

/* The differences along a grid's edges, in the order of their nodes. */
static struct matrix *gradient(krylith_type type, int side)
{
    struct matrix *a = matrix_new(type, 2 * side * side, side * side, 4 * side * side);
    for (int row = 0; row < a->rows; row++) {
        const int node = row / 2, next = row % 2             ? node + side
                                         : (node + 1) % side ? node + 1
                                                             : a->columns;
        matrix_add(a, row, node, 1);
        if (next < a->columns)
            matrix_add(a, row, next, -1);
    }
    return a;
}

/* Least squares fuses its products only if the halo is much shorter than a rank's rows. */
static void a_thin_halo_reaches_the_fused_steps(krylith_type type)
{
    const int side = 41;
    for (int k = 0; k < effort(6, 6, 3); k++) {
        const size_t scope = scope_begin();
        const krylith_method method = METHODS[k % 3];
        const struct matrix *a = method == KRYLITH_MINRES ? generate_laplacian(type, side, side, 1)
                                                          : gradient(type, side);
        struct task task = task_new(method, a, 1 + k / 3 * 4);
        task.options.fixed_iterations = 5;
        note_task(&task, "a thin halo");
        CHECK_CLOSE(solve_job(job_new(&task, KRYLITH_LAYOUT_SPLIT, (int[]){3, 4, 3, -1})).x,
                    solve(&task).x, (int64_t)a->columns * task.columns, 200 * epsilon(type));
        scope_end(scope);
    }
}

static void each_rank_has_multigrid_on_its_block(krylith_type type)
{
    const int side = effort(16, 16, 6);
    struct task task = automatic_task(generate_laplacian(type, side, side, 0.25));
    check_automatic(task, KRYLITH_LAYOUT_BY_SHAPE, KRYLITH_MINRES, KRYLITH_PRECONDITIONER_MULTIGRID,
                    25);
    task = automatic_task(gradient(type, side));
    check_automatic(task, KRYLITH_LAYOUT_SPLIT, KRYLITH_LSMR, KRYLITH_PRECONDITIONER_MULTIGRID, 40);
    task = automatic_task(generate_easy(type, KRYLITH_MINRES, 24));
    check_automatic(task, KRYLITH_LAYOUT_BY_SHAPE, KRYLITH_MINRES, KRYLITH_PRECONDITIONER_JACOBI,
                    1000);
}

static void paths_bounds_and_a_radius_agree_with_one_device(void)
{
    static const double damps[] = {0.5, 0, 2};
    for (int k = 0; k < 6; k++) {
        struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 3);
        task.options.radius = k / 2 == 1 ? 1 : 0;
        task.options.lower = k / 2 == 2 ? NEW(double, task.a->columns) : NULL;
        task.options.damps = k / 2 == 0 ? damps : NULL;
        struct job *job = job_new(&task, 1 + k % 2, SHARES[2 + k % 2]);
        struct call *alone = prepare(&task);
        for (int r = 0; task.options.damps && r < job->count; r++)
            alone->b.columns = job->ranks[r].call->b.columns = 1;
        OK(call_solver(open_task(harness.context, &task), alone));
        const struct outcome across = solve_job(job);
        CHECK_STOP(across.results[2], alone->results[2].stop);
        CHECK_CLOSE(across.x, outcome_of(&task, alone).x, 3LL * task.a->columns, 1e-6);
    }
}

/* What rank 0 of two sends in ten more iterations. */
static void check_traffic(struct task task, krylith_layout layout, int sums, int64_t summed_bytes,
                          int64_t sent_bytes)
{
    enum { MORE = 10 };
    const struct rank *ranks[2];
    for (int k = 0; k < 2; k++) {
        task.options.fixed_iterations = 2 + k * MORE;
        struct job *job = job_new(&task, layout, HALVES);
        CHECK_EQUAL(solve_job(job).results->iterations, task.options.fixed_iterations);
        ranks[k] = job->ranks;
    }
    CHECK_EQUAL(ranks[1]->sums - ranks[0]->sums, MORE * sums);
    CHECK_EQUAL(ranks[1]->summed_bytes - ranks[0]->summed_bytes, MORE * summed_bytes);
    CHECK_EQUAL(ranks[1]->sent_bytes - ranks[0]->sent_bytes, MORE * sent_bytes);
}

static void an_iteration_sends_no_more_than_it_must(void)
{
    const int64_t side = 20, sums = 4 * sizeof(double), line = side * sizeof(double);
    struct task squares = task_new(KRYLITH_LSMR, gradient(KRYLITH_DOUBLE, side), 1);
    struct task minres =
        task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_DOUBLE, side, side, 0), 1);
    squares.options.classic_tests = minres.options.classic_tests = 1;
    check_traffic(squares, KRYLITH_LAYOUT_WHOLE, 1, side * line + sums, 0);
    check_traffic(squares, KRYLITH_LAYOUT_SPLIT, 2, 2 * sums, line);
    check_traffic(minres, KRYLITH_LAYOUT_BY_SHAPE, 2, 2 * sums, line);
    squares.options.preconditioner = minres.options.preconditioner =
        KRYLITH_PRECONDITIONER_MULTIGRID;
    check_traffic(squares, KRYLITH_LAYOUT_SPLIT, 2, 3 * sums, line);
    check_traffic(minres, KRYLITH_LAYOUT_BY_SHAPE, 2, 3 * sums, line);
}

static void a_rank_holds_little_more_than_its_share(void)
{
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_DOUBLE, 100, 400, 1), 1);
    struct job *one = job_new(&task, 0, SHARES[0]),
               *four = job_new(&task, 0, (int[]){1, 1, 1, 1, -1});
    solve_job(one);
    solve_job(four);
    CHECK(four->ranks[1].peak_bytes < 0.3 * one->ranks->peak_bytes, "%lld of %lld bytes",
          (long long)four->ranks[1].peak_bytes, (long long)one->ranks->peak_bytes);
}

const struct test ranks_tests[] = {
    {EACH_TYPE(every_layout_agrees_with_one_device)},
    {ONCE(the_check_adds_up_in_double_precision)},
    {EACH_TYPE(an_update_reaches_every_part)},
    {EACH_TYPE(the_summed_gram_matrix_is_an_exact_factor)},
    {EACH_TYPE(a_thin_halo_reaches_the_fused_steps)},
    {EACH_TYPE(each_rank_has_multigrid_on_its_block)},
    {ONCE(paths_bounds_and_a_radius_agree_with_one_device)},
    {ONCE(an_iteration_sends_no_more_than_it_must), .slow = true},
    {ONCE(a_rank_holds_little_more_than_its_share), .slow = true},
    {0},
};
