/* Many right-hand sides in one solve. */
#include "support/support.h"

static void check_iterates_and_solution(struct task task)
{
    enum { STEPS = 3 };
    int64_t n = task.a->columns;
    krylith_solver *solver = open_task(harness.context, &task);
    if (!harness.quick)
        verify_solved(&task, solve_with(harness.context, solver, &task));
    task.options.fixed_iterations = STEPS;
    struct outcome outcome = solve_with(harness.context, solver, &task);
    for (int c = 0; c < task.columns; c++) {
        size_t scope = scope_begin();
        CHECK_CLOSE(outcome.x + c * n, krylov_optimum(&task, c, STEPS), n,
                    200 * epsilon(task.a->type));
        scope_end(scope);
    }
}

static void any_number_of_columns(krylith_type type)
{
    static const int counts[] = {2, 3, 4, 7, 8, 9, 16, 17, 33, 150};
    for (int k = 0; k < 2 * effort(COUNT(counts), COUNT(counts), 8); k++) {
        if (left_out(3, 5))
            continue;
        size_t scope = scope_begin();
        struct task task = task_easy(METHODS[random_int(0, 2)], type, counts[k / 2]);
        task.layout = LAYOUTS[k % 2 ? PLAIN_CSR : PLAIN_DENSE];
        note_task(&task, "many columns");
        check_iterates_and_solution(task);
        scope_end(scope);
    }
}

/* Each bit of k sets one trait. */
static struct placement placement_number(unsigned k)
{
    return (struct placement){k & 1U, k >> 1U & 1U, k & 4U ? 3 : 0, k & 8U};
}

static void the_placement_of_blocks_changes_no_bit(krylith_type type)
{
    for (int columns = 1; columns <= 3; columns += 2) {
        struct task task = task_easy(METHODS[random_int(0, 2)], type, columns);
        task.x0 = random_scalars(type, (int64_t)task.a->columns * columns);
        task.options.max_iterations = 3;
        krylith_solver *solver = open_task(harness.context, &task);
        struct outcome packed = solve_with(harness.context, solver, &task);
        verify(&task, packed);
        for (unsigned k = 1; k < 16; k++) {
            if (left_out(1, 4))
                continue;
            note("%d columns, placement %u", columns, k);
            task.b_place = placement_number(k);
            task.x_place = placement_number(7 * k % 16);
            task.x0_place = placement_number(11 * k % 16);
            task.x0_in_x = k % 3 == 0;
            const struct call *call = prepare(&task);
            OK(call_solver(solver, call));
            CHECK_IDENTICAL(&task, packed, outcome_of(&task, call));
            CHECK(same_bits(read_block(type, &call->b), task.b, (int64_t)task.a->rows * columns),
                  "b changed");
        }
    }
}

/* Column c reaches c eigenvalues, and so takes c iterations. */
static void each_column_stops_on_its_own(struct task task)
{
    enum { ORDER = 12 };
    const double diagonal[ORDER] = {1, 1, 1, -1.5, -1.5, -1.5, 2, 2, 2, 2.5, 2.5, 2.5};
    task.a = generate_diagonal(task.a->type, ORDER, diagonal);
    scalar *b = NEW(scalar, ORDER * task.columns);
    for (int c = 0; c < task.columns; c++)
        for (int i = 0; i < 3 * c; i++)
            b[c * ORDER + i] = ldexp(1, 10 * c - 20);
    task.b = b;
    set_tolerance(&task, 1e-4);
    task.options.max_iterations = 3;
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    for (int c = 0; c < task.columns; c++) {
        CHECK_EQUAL(outcome.results[c].iterations, c < 3 ? c : 3);
        CHECK_STOP(outcome.results[c],
                   c <= 3 ? KRYLITH_STOP_CONVERGED : KRYLITH_STOP_ITERATION_LIMIT);
    }
}

/* Column 1 gets a NaN, column 2 other units, and column 3 an x0 that forces a restart. */
static void a_column_does_not_depend_on_the_others(struct task task)
{
    krylith_type type = task.a->type;
    int64_t m = task.a->rows;
    int64_t n = task.a->columns;
    scalar *x0 = NEW(scalar, n * task.columns);
    task.x0 = x0;
    krylith_solver *solver = open_task(harness.context, &task);
    struct outcome before = solve_with(harness.context, solver, &task);

    scalar *b = scaled(type, task.b, m * task.columns, 1);
    b[m + 2] = NAN;
    for (int i = 0; i < m; i++)
        b[2 * m + i] *= ldexp(1, 2 * widest_exponent(type));
    x0[3 * n] = is_single(type) ? 0x1p12 : 0x1p36;
    task.b = b;
    struct outcome after = solve_with(harness.context, solver, &task);
    CHECK_STOP(after.results[1], KRYLITH_STOP_NON_FINITE);
    CHECK_EQUAL(after.results[2].iterations, before.results[2].iterations);
    for (int c = 2; c <= 3; c++) {
        verify_column(&task, after, c);
        CHECK_EQUAL(after.results[c].solved, 1);
    }
    for (int c = 0; c < task.columns; c += 4) {
        struct task one = task_column(&task, c);
        CHECK_IDENTICAL(&one, ((struct outcome){before.x + c * n, before.results + c}),
                        ((struct outcome){after.x + c * n, after.results + c}));
    }
}

static void damp_or_shift_for_each_column(struct task task)
{
    static const double damps[] = {0.5, 0, 3, 0x1p-6};
    static const double shifts[] = {0.125, 0, 3, -1.5};
    set_parameter_per_column(&task, task.method == KRYLITH_MINRES ? shifts : damps);
    verify_with_reference(&task, solve(&task));
    task.x0 = random_scalars(task.a->type, (int64_t)task.a->columns * task.columns);
    verify_with_reference(&task, solve(&task));
}

static void jacobi_for_each_column(krylith_type type)
{
    static const double parameters[] = {0.5, 0, 1};
    for (int m = 0; m < COUNT(METHODS); m++) {
        bool minres = METHODS[m] == KRYLITH_MINRES;
        struct task task = task_new(METHODS[m], generate_skewed(type, minres ? 30 : 40, 30, 3), 3);
        note_task(&task, "Jacobi");
        set_parameter_per_column(&task, parameters);
        task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
        check_iterates_and_solution(task);
    }
}

static void one_solver_takes_more_and_fewer_columns(struct task task)
{
    static const int counts[] = {1, 9, 2};
    krylith_solver *solver = open_task(harness.context, &task);
    task.options.max_iterations = 5;
    for (int k = 0; k < COUNT(counts); k++) {
        task.columns = counts[k];
        CHECK_IDENTICAL(&task, solve_with(harness.context, solver, &task), solve(&task));
    }
}

const struct test columns_tests[] = {
    {EACH_TYPE(any_number_of_columns), .thorough = true},
    {EACH_TYPE(the_placement_of_blocks_changes_no_bit)},
    {EACH_TASK(each_column_stops_on_its_own), .columns = 5},
    {EACH_TASK(a_column_does_not_depend_on_the_others), .columns = 5},
    {EACH_TASK(damp_or_shift_for_each_column), .columns = 4},
    {EACH_TYPE(jacobi_for_each_column)},
    {EACH_TASK(one_solver_takes_more_and_fewer_columns), .columns = 9, .slow = true},
    {0},
};
