/* MINRES on singular and nearly singular matrices. */
#include "support/support.h"

/* b has a part in the null space. */
static void check_inconsistent(struct task task)
{
    size_t scope = scope_begin();
    int n = task.a->columns;
    krylith_solver *solver = open_task(harness.context, &task);
    struct direct direct = direct_solution(&task, 0);
    struct truth best = measure(&task, 0, direct.x);

    struct outcome kept = solve_with(harness.context, solver, &task);
    verify(&task, kept);
    CHECK_STOP(*kept.results, KRYLITH_STOP_LEAST_SQUARES);
    struct truth truth = measure(&task, 0, kept.x);
    CHECK(truth.residual <= 1.01 * best.residual, "|r| is %Lg, and the least is %Lg",
          truth.residual, best.residual);
    /* x = p(A) b, whose null part is |r| p(0): a sum of reciprocal harmonic Ritz values. */
    CHECK(truth.x <= best.x + n * best.residual / direct.spectrum.smallest,
          "x blew up to %Lg; the shortest has %Lg", truth.x, best.x);

    task.options.min_length = 1;
    struct outcome shortest = solve_with(harness.context, solver, &task);
    verify(&task, shortest);
    CHECK_STOP(*shortest.results, KRYLITH_STOP_LEAST_SQUARES);
    check_against(&task, shortest, 0, direct);
    scope_end(scope);
}

static void diagonal_with_a_zero(krylith_type type)
{
    double diagonal[11] = {0};
    scalar ones[11];
    scalar expected[11] = {0};
    for (int i = 0; i < 11; i++)
        ones[i] = 1;
    for (int i = 0; i < 10; i++) {
        diagonal[i] = i + 1;
        expected[i] = 1 / diagonal[i];
    }
    struct task task = task_new(KRYLITH_MINRES, generate_diagonal(type, 11, diagonal), 1);
    task.b = ones;
    note_task(&task, "diag(1, ..., 10, 0)");
    check_inconsistent(task);
    task.options.min_length = 1;
    CHECK_CLOSE(solve(&task).x, expected, 11, is_single(type) ? 1e-3 : 1e-7);
}

static void laplacians(krylith_type type)
{
    static const int grids[][2] = {{6, 1}, {5, 4}, {30, 1}, {12, 11}};
    for (int g = 0; g < effort(COUNT(grids), COUNT(grids), 1); g++) {
        struct matrix *a = generate_laplacian(type, grids[g][0], grids[g][1], 0);
        struct task task = task_new(KRYLITH_MINRES, a, 1);
        task.layout = LAYOUTS[g % BASIC_LAYOUTS];
        note_task(&task, "Laplacian");
        check_inconsistent(task);
    }
}

static void random_singular_matrices(krylith_type type)
{
    for (int k = 0; k < effort(2 * ALL_LAYOUTS, 6, 1); k++) {
        int order = random_int(8, 40);
        struct recipe recipe = {order, order, 5, k % 2 ? DEFINITE : INDEFINITE, 2 + k % 4, k % 3};
        struct task task = task_new(KRYLITH_MINRES, generate(type, recipe), 1);
        task.layout = LAYOUTS[random_int(0, ALL_LAYOUTS - 1)];
        note_task(&task, "random");
        check_inconsistent(task);
    }
}

static void singular_through_the_shift(krylith_type type)
{
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(type, 4, 3, 2), 1);
    task.options.shift = 2;
    check_inconsistent(task);
}

static void min_length_changes_nothing_where_b_is_in_the_range(krylith_type type)
{
    for (int deficiency = 0; deficiency < 4; deficiency += 3) {
        struct recipe recipe = {20, 20, 5, INDEFINITE, .deficiency = deficiency};
        struct task task = task_new(KRYLITH_MINRES, generate(type, recipe), 1);
        make_consistent(&task);
        struct outcome plain = solve(&task);
        task.options.min_length = 1;
        struct outcome shortest = solve(&task);
        verify_with_reference(&task, shortest);
        CHECK_STOP(*shortest.results, KRYLITH_STOP_CONVERGED);
        CHECK_IDENTICAL(&task, plain, shortest);
    }
}

/* The ratio |Ar| / (|A| |r|) falls below 2 sqrt(eps) on the way, yet there is a solution. */
static void merely_ill_conditioned_is_solved(krylith_type type)
{
    double diagonal[] = {1, 2, 3, 4, 5, 6, 7, 8, sqrt(epsilon(type)) / 4};
    struct task task = task_new(KRYLITH_MINRES, generate_diagonal(type, 9, diagonal), 1);
    for (int min_length = 0; min_length < 2; min_length++) {
        task.options.min_length = min_length;
        struct outcome outcome = solve(&task);
        verify(&task, outcome);
        CHECK_STOP(*outcome.results, KRYLITH_STOP_CONVERGED);
    }
}

static void x_stays_bounded_with_x0_or_a_preconditioner(krylith_type type)
{
    for (int k = 0; k < 3; k++) {
        struct task task = task_new(KRYLITH_MINRES, generate_laplacian(type, 5, 3, 0), 1);
        if (k != 1)
            task.x0 = random_scalars(type, 15);
        if (k != 0)
            task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
        note("x0: %d, Jacobi: %d", k != 1, k != 0);
        struct outcome outcome = solve(&task);
        verify(&task, outcome);
        CHECK_STOP(*outcome.results, KRYLITH_STOP_LEAST_SQUARES);
        CHECK(norm(outcome.x, 15) <= 100, "x blew up to %Lg", norm(outcome.x, 15));
    }
}

static void check_minimiser(const struct task *task)
{
    struct outcome outcome = solve(task);
    verify(task, outcome);
    CHECK_STOP(*outcome.results, KRYLITH_STOP_LEAST_SQUARES);
    CHECK(outcome.results->solution_norm <= 1e4, "x blew up to %g", outcome.results->solution_norm);
}

/* With few unknowns, an exploded x often has a smaller residual by luck. */
static void tiny_systems_never_blow_up(krylith_type type)
{
    for (int k = 0; k < effort(300, 12, 1); k++) {
        size_t scope = scope_begin();
        int order = random_int(2, 5);
        struct task task = task_new(
            KRYLITH_MINRES, generate(type, (struct recipe){order, order, 5, INDEFINITE, 1}), 1);
        if (k % 2)
            task.scaling = random_reals(order, 0.1, 10);
        note("case %d", k);
        check_minimiser(&task);
        scope_end(scope);
    }
}

static void fixed_iterations_do_not_blow_up(krylith_type type)
{
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(type, 5, 4, 0), 1);
    struct outcome kept = solve(&task);
    task.options.fixed_iterations = 150;
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    CHECK_STOP(*outcome.results, KRYLITH_STOP_ITERATION_LIMIT);
    CHECK_EQUAL(outcome.results->iterations, 150);
    CHECK_CLOSE(outcome.x, kept.x, 20, 0);
}

/* The first cycle's estimates are far from the truth here: its kept x is worse than x = 0. */
static void a_kept_x_is_checked_on_its_true_residual(void)
{
    enum { ORDER = 500 };
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_FLOAT, ORDER, 1, 0), 3);
    scalar *b = NEW(scalar, ORDER * task.columns);
    for (int i = 0; i < ORDER * task.columns; i++)
        b[i] = rounded(KRYLITH_FLOAT, task.b[i] + 0.03125);
    task.b = b;
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    for (int c = 0; c < task.columns; c++) {
        scalar sum = 0;
        for (int i = 0; i < ORDER; i++)
            sum += b[c * ORDER + i];
        double least = cabs(sum) / sqrt(ORDER);
        CHECK(outcome.results[c].residual_norm <= 1.1 * least, "|r| is %g, and the least is %g",
              outcome.results[c].residual_norm, least);
    }
}

static void b_nearly_in_the_null_space(krylith_type type)
{
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(type, 4, 3, 0), 1);
    scalar *b = NEW(scalar, 12);
    for (int i = 0; i < 12; i++)
        b[i] = rounded(type, 1 + task.b[i] * sqrt(epsilon(type)));
    task.b = b;
    task.options.min_length = 1;
    verify_with_reference(&task, solve(&task));
}

static void columns_in_and_out_of_the_range(krylith_type type)
{
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(type, 3, 3, 0), 4);
    scalar *b = matrix_times(task.a, KRYLITH_FORWARD, task.b, 4);
    for (int i = 0; i < 9; i++) {
        b[i] += 1;
        b[18 + i] = 1;
    }
    task.b = b;
    task.options.min_length = 1;
    struct outcome outcome = solve(&task);
    verify_with_reference(&task, outcome);
    for (int c = 0; c < 4; c++)
        CHECK_STOP(outcome.results[c], c % 2 ? KRYLITH_STOP_CONVERGED : KRYLITH_STOP_LEAST_SQUARES);
}

/* The error of min_length's x on a grid's Laplacian, as a share of the answer. That is chosen
 * first, in whole numbers, so that b = A x + level is exact. */
static double error_on_a_grid(krylith_type type, int width, int height, double level, bool *solved)
{
    int n = width * height;
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(type, width, height, 0), 1);
    scalar *x = NEW(scalar, n);
    scalar mean = 0;
    for (int i = 0; i < n; i++) {
        x[i] = round(width * width * cos(acos(-1) * (i % width + 0.5) / width) / 100) +
               random_int(-2, 2);
        mean += x[i] / n;
    }
    scalar *b = matrix_times(task.a, KRYLITH_FORWARD, x, 1);
    for (int i = 0; i < n; i++) {
        b[i] += level;
        x[i] -= mean;
    }
    task.b = b;
    task.options.min_length = 1;
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    *solved = outcome.results->solved;
    return (double)(distance(outcome.x, x, n) / norm(x, n));
}

/* A minimiser's residual still holds the smooth part of b, which is most of x. */
static void min_length_keeps_the_small_eigenvalues(krylith_type type)
{
    bool solved;
    double error = error_on_a_grid(type, 40, 40, 16, &solved);
    CHECK(solved && error <= (is_single(type) ? 1e-3 : 1e-6), "solved: %d, with an error of %g",
          solved, error);
}

static void min_length_is_right_or_unsolved(void)
{
    static const int cases[][2] = {{100, 64}, {300, 1024}, {1000, 4}, {1000, 256}};
    for (int k = 0; k < effort(COUNT(cases), 2, 1); k++) {
        bool solved;
        double error = error_on_a_grid(KRYLITH_FLOAT, cases[k][0], 1, cases[k][1], &solved);
        CHECK(!solved || error <= 0.02, "case %d is solved, with an error of %g", k, error);
        /* The first has a condition number of 4e3, well within single precision's reach. */
        CHECK(solved || k > 0, "case 0 is not solved, and has an error of %g", error);
    }
}

/* Wherever the limit falls, x is an iterate for b, and never the null vector on the way to it. */
static void min_length_can_be_cut_short(krylith_type type)
{
    struct task task = task_new(KRYLITH_MINRES, generate_laplacian(type, 4, 3, 0), 1);
    krylith_solver *solver = open_task(harness.context, &task);
    task.options.min_length = 1;
    int64_t needed = solve_with(harness.context, solver, &task).results->iterations;
    for (int64_t limit = 1; limit < needed; limit += effort(1, 3, 9)) {
        task.options.max_iterations = limit;
        note("a limit of %d", (int)limit);
        struct outcome outcome = solve_with(harness.context, solver, &task);
        verify(&task, outcome);
        CHECK(outcome.results->residual_norm <= 1.001 * norm(task.b, 12), "|r| is %g",
              outcome.results->residual_norm);
    }
}

/* In these two, the Krylov space ends to rounding, and yet x does not explode. */
static void a_spent_krylov_space_gives_the_minimiser(void)
{
    struct task task =
        task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_COMPLEX_DOUBLE, 2, 1, 0), 1);
    task.b = (scalar[]){-0x1.79eba3d76842p-5 - 0x1.6a0a1e347fe88p-1 * I,
                        -0x1.0ef7b8d81194p-2 - 0x1.39fe9f831172p-3 * I};
    check_minimiser(&task);

    struct matrix *a = matrix_new(KRYLITH_DOUBLE, 2, 2, 4);
    matrix_add(a, 0, 0, 0x1.ba7db77324db1p-3);
    matrix_add_pair(a, 1, 0, 0x1.09aa56e7d55f6p-3);
    matrix_add(a, 1, 1, 0x1.3f00e47c2231ap-4);
    task = task_new(KRYLITH_MINRES, a, 1);
    task.b = (scalar[]){0x1.e88b335204fa1p-2, -0x1.a6a5f8cff0bd6p+0};
    task.scaling = (double[]){0x1.1709d6ced3d79p+3, 0x1.b9a25336e781bp-3};
    check_minimiser(&task);
}

const struct test singular_tests[] = {
    {EACH_TYPE(diagonal_with_a_zero), .slow = true},
    {EACH_TYPE(laplacians)},
    {EACH_TYPE(random_singular_matrices), .slow = true},
    {EACH_TYPE(singular_through_the_shift), .slow = true},
    {EACH_TYPE(min_length_changes_nothing_where_b_is_in_the_range), .slow = true},
    {EACH_TYPE(merely_ill_conditioned_is_solved)},
    {EACH_TYPE(x_stays_bounded_with_x0_or_a_preconditioner), .slow = true},
    {EACH_TYPE(tiny_systems_never_blow_up)},
    {EACH_TYPE(fixed_iterations_do_not_blow_up), .slow = true},
    {ONCE(a_kept_x_is_checked_on_its_true_residual), .slow = true},
    {EACH_TYPE(b_nearly_in_the_null_space), .slow = true},
    {EACH_TYPE(columns_in_and_out_of_the_range)},
    {EACH_TYPE(min_length_keeps_the_small_eigenvalues), .slow = true},
    {ONCE(min_length_is_right_or_unsolved), .slow = true},
    {EACH_TYPE(min_length_can_be_cut_short), .slow = true},
    {ONCE(a_spent_krylov_space_gives_the_minimiser), .slow = true},
    {0},
};
