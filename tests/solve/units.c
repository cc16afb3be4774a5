/* The units of A and b change neither the stop nor the iteration count. */
#include "support/support.h"

static void check_extremes(const struct task *task)
{
    static const int signs[][2] = {{1, -1}, {-1, 1}, {1, 1}, {-1, -1}, {1, 0}, {-1, 0}};
    struct outcome outcome = solve(task);
    verify_solved(task, outcome);
    int widest = widest_exponent(task->a->type);
    int first = random_int(0, COUNT(signs) - 1);
    for (int k = 0; k < effort(COUNT(signs), 2, 1); k++) {
        const int *sign = signs[(first + k) % COUNT(signs)];
        check_rescaled(task, outcome, sign[0] * widest, sign[1] * widest);
    }
}

static void plain(struct task task)
{
    check_extremes(&task);
}

static void with_damp_or_shift_and_x0(struct task task)
{
    set_parameter(&task, 0.125);
    task.x0 = random_scalars(task.a->type, task.a->columns);
    if (task.method == KRYLITH_MINRES)
        task.options.atol = 0x1p-10;
    check_extremes(&task);
}

/* Scaling a preconditioner along with A, or not, is a matter of units too. */
static void with_a_diagonal_preconditioner(struct task task)
{
    int n = task.a->columns;
    task.scaling = random_reals(n, 0.5, 1.5);
    check_extremes(&task);

    int exponent = (one_in(2) ? 1 : -1) * widest_exponent(task.a->type);
    struct task rescaled = task_rescaled(&task, exponent, 0);
    double *scaling = NEW(double, n);
    for (int j = 0; j < n; j++)
        scaling[j] = ldexp(task.scaling[j], -exponent);
    rescaled.scaling = scaling;
    check_rescaled(&rescaled, solve(&task), 0, 0);
}

/* Whatever stands in for a zero on Jacobi's diagonal must scale with the matrix. */
static void jacobi_with_zeros_on_its_diagonal(krylith_type type)
{
    const scalar kkt[] = {4, 1, 0, 1, 0, 1, 3, 0, 1, 1, 0, 0, 2,
                          0, 1, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0};
    const scalar hollow[] = {0, 1, 2, 1, 0, 3, 2, 3, 0};
    const scalar empty_column[] = {1, 0, 9, 2, 0, -7, 0, 0, 5, 3, 0, 1};
    struct task tasks[] = {
        task_new(KRYLITH_MINRES, matrix_from_rows(type, 5, 5, kkt), 1),
        task_new(KRYLITH_MINRES, matrix_from_rows(type, 3, 3, hollow), 1),
        task_new(KRYLITH_LSMR, matrix_from_rows(type, 4, 3, empty_column), 1),
    };
    for (int k = 0; k < COUNT(tasks); k++) {
        tasks[k].layout = LAYOUTS[one_in(2) ? PLAIN_CSR : PLAIN_DENSE];
        tasks[k].options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
        note_task(&tasks[k], "Jacobi");
        check_extremes(&tasks[k]);
    }
}

/* |b|^2 overflows or underflows here, in the vectors' precision and, for double, in any. */
static void b_of_any_size(struct task task)
{
    int exponent = is_single(task.a->type) ? 120 : 1015;
    struct outcome outcome = solve(&task);
    check_rescaled(&task, outcome, 0, exponent);
    check_rescaled(&task, outcome, 0, -exponent + 25);
}

static void b_at_the_ends_of_the_range(struct task task)
{
    krylith_type type = task.a->type;
    const double diagonal[] = {2, 2, 2, 2};
    const scalar signs[] = {1, -1, 1, 1};
    task.a = generate_diagonal(type, 4, diagonal);
    for (int subnormal = 0; subnormal < 2; subnormal++) {
        int largest = is_single(type) ? 127 : 1023;
        double size = ldexp(1, subnormal ? -largest - 15 : largest);
        task.b = scaled(type, signs, 4, size);
        note_task(&task, subnormal ? "subnormal b" : "|b| overflows");
        struct outcome outcome = solve(&task);
        CHECK_STOP(*outcome.results, KRYLITH_STOP_CONVERGED);
        CHECK_CLOSE(outcome.x, scaled(type, signs, 4, size / 2), 4, 4 * epsilon(type));
    }
}

static void an_x_that_overflows_is_no_success(struct task task)
{
    task = task_rescaled(&task, -30, is_single(task.a->type) ? 120 : 1015);
    const krylith_result *result = solve(&task).results;
    CHECK_STOP(*result, KRYLITH_STOP_NON_FINITE);
    CHECK_EQUAL(result->solved, 0);
}

const struct test units_tests[] = {
    {EACH_TASK(plain)},
    {EACH_TASK(with_damp_or_shift_and_x0), .slow = true},
    {EACH_TASK(with_a_diagonal_preconditioner), .slow = true},
    {EACH_TYPE(jacobi_with_zeros_on_its_diagonal)},
    {EACH_TASK(b_of_any_size), .slow = true},
    {EACH_TASK(b_at_the_ends_of_the_range)},
    {EACH_TASK(an_x_that_overflows_is_no_success)},
    {0},
};
