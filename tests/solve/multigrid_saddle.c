/* The block preconditioner for saddle points, and Ruiz's scaling. */
#include "multigrid_problems.h"

#define SADDLE KRYLITH_PRECONDITIONER_SADDLE
#define RUIZ KRYLITH_PRECONDITIONER_RUIZ

/* With exact blocks and C = 0, M A has three eigenvalues. The fourth step is for rounding. */
static void exact_blocks_leave_three_eigenvalues(krylith_type type)
{
    for (int k = 0; k < 2 * DISGUISES; k++) {
        if (left_out(2, 5))
            continue;
        const struct matrix *a = flow(type, 6, k % 2 ? 16 : 0, false, 0);
        struct task task = disguised(task_with(SADDLE, KRYLITH_MINRES, a, 2), k / 2);
        note("%s H in disguise %d, %s", k % 2 ? "a stiff" : "a diagonal", k / 2, type_name(type));
        CHECK_EQUAL(solve_within(&task, 4).results->preconditioner, SADDLE);
    }
}

static void saddle_agrees_with_the_reference(krylith_type type)
{
    for (int k = 0; k < 3; k++) {
        struct task task =
            task_with(SADDLE, KRYLITH_MINRES, flow(type, 6, 0.125, true, k ? 0 : 0.25), 2);
        if (k == 1)
            set_parameter(&task, 0.125);
        if (k == 2)
            task.diagonal = random_reals(task.a->rows, 0.0625, 0.125);
        note_task(&task, "quasi-definite");
        verify_with_reference(&task, solve_within(&task, 40));
    }
}

/* Multigrid for S as in Darcy flow, and for H as in Stokes flow. The pressure is singular. */
static void large_blocks_take_multigrid(krylith_type type)
{
    for (int k = 0; k < 2 * DISGUISES; k++) {
        if (left_out(3, 1))
            continue;
        size_t scope = scope_begin();
        const struct matrix *a = flow(type, 66, k % 2 ? 4096 : 0.125, true, 0);
        struct task task = disguised(task_with(SADDLE, KRYLITH_MINRES, a, 1), k / 2);
        note("%s in disguise %d, %s", k % 2 ? "Stokes" : "Darcy", k / 2, type_name(type));
        struct outcome outcome = solve(&task);
        verify_solved(&task, outcome);
        CHECK(outcome.results->iterations <= 100, "%lld", (long long)outcome.results->iterations);
        scope_end(scope);
    }
}

static void what_is_no_saddle_point_is_refused(krylith_type type)
{
    static const scalar hollow[] = {1, 1, 0, 1, 0, 1, 0, 1, 0};
    struct task task = task_with(SADDLE, KRYLITH_MINRES, matrix_from_rows(type, 3, 3, hollow), 1);
    check_task_refused(&task, "saddle point|second block");
    task = task_with(SADDLE, KRYLITH_MINRES, generate_laplacian(type, 3, 3, 1), 1);
    check_task_refused(&task, "saddle point|one sign");
    task.layout = LAYOUTS[PLAIN_DENSE];
    check_task_refused(&task, "sparse");
    task = task_with(SADDLE, KRYLITH_LSMR, task.a, 1);
    check_task_refused(&task, "saddle|MINRES");
    task.options.preconditioner = RUIZ;
    check_task_refused(&task, "ruiz|MINRES");
}

/* Blocks [0 c; conj(c) 0] of any sizes become ones with the eigenvalues 1 and -1. An empty row
 * comes last, and the shift takes away the diagonal that is stored. */
static void ruiz_balances_what_jacobi_cannot(krylith_type type)
{
    enum { ORDER = 41 };
    struct matrix *a = matrix_new(type, ORDER, ORDER, 2 * ORDER);
    for (int i = 0; i + 1 < ORDER; i += 2)
        matrix_add_pair(a, i, i + 1, random_between(1, 100) * (is_complex(type) ? I : -1));
    struct task task = task_with(RUIZ, KRYLITH_MINRES, matrix_scaled(a, 1), 2);
    for (int i = 0; i < ORDER; i++)
        matrix_add(a, i, i, 8);
    task.a = a;
    set_parameter(&task, 8);
    for (int k = 0; k < ALL_LAYOUTS; k++) {
        if (k == CALLBACKS || left_out(3, 9))
            continue;
        task.layout = LAYOUTS[k];
        note_task(&task, "pairs");
        struct outcome outcome = solve_within(&task, 2);
        verify_with_reference(&task, outcome);
        CHECK_EQUAL(outcome.results->preconditioner, RUIZ);
    }
}

/* The largest entry of the one long row lies in its middle. The plain loop is Ruiz's. */
static void ruiz_reads_all_of_a_long_row(krylith_type type)
{
    enum { ORDER = 2000, STEPS = 3 };
    struct matrix *a = matrix_new(type, ORDER, ORDER, 3 * ORDER);
    for (int i = 1; i < ORDER; i++) {
        matrix_add(a, i, i, i == ORDER / 2 ? 0 : random_between(1, 2));
        matrix_add_pair(a, 0, i, (i == ORDER / 2 ? 256 : 0.0078125) * random_phase(type));
    }
    double *s = random_reals(ORDER, 1, 1);
    for (int sweep = 0; sweep < 10; sweep++) {
        double *largest = NEW(double, ORDER);
        for (const struct entry *e = a->entries; e < a->entries + a->count; e++)
            largest[e->row] =
                fmax(largest[e->row], cabs(e->value) * sqrt(s[e->row] * s[e->column]));
        for (int i = 0; i < ORDER; i++)
            s[i] /= largest[i];
    }
    struct task task = task_with(RUIZ, KRYLITH_MINRES, a, 1);
    task.options.fixed_iterations = STEPS;
    struct outcome outcome = solve(&task);
    task.scaling = s;
    CHECK_CLOSE(outcome.x, krylov_optimum(&task, 0, STEPS), ORDER, 1000 * epsilon(type));
}

const struct test multigrid_saddle_tests[] = {
    {EACH_TYPE(exact_blocks_leave_three_eigenvalues)},
    {EACH_TYPE(saddle_agrees_with_the_reference)},
    {EACH_TYPE(large_blocks_take_multigrid), .slow = true},
    {EACH_TYPE(what_is_no_saddle_point_is_refused)},
    {EACH_TYPE(ruiz_balances_what_jacobi_cannot)},
    {EACH_TYPE(ruiz_reads_all_of_a_long_row)},
    {0},
};
