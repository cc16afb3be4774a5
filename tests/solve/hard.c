/* The hard cases as they are given, and again in the other layouts, types and methods. */
#include "hard_cases.h"
#include "support/support.h"

static struct task task_of(const struct hard_case *hard, krylith_method method, krylith_type type)
{
    struct task task =
        task_new(method, matrix_from_rows(type, hard->rows, hard->columns, hard->a), 1);
    task.b = scaled(type, hard->b, hard->rows, 1);
    task.x0 = scaled(type, hard->x0, hard->columns, 1);
    task.scaling = hard->preconditioner;
    hard->set_options(&task.options);
    return task;
}

/* A real case in a complex type is turned by i, so that only imaginary parts carry it. */
static void check_case(const struct hard_case *hard, struct task task, double tolerance)
{
    size_t scope = scope_begin();
    krylith_type type = task.a->type;
    scalar turn = is_complex(type) && !is_complex(hard->type) ? I : 1;
    task.b = scaled(type, task.b, hard->rows, turn);
    task.x0 = scaled(type, task.x0, hard->columns, turn);
    note_task(&task, hard->name);
    struct outcome outcome = solve(&task);
    if (hard->stop != KRYLITH_STOP_NON_FINITE)
        verify(&task, outcome);
    if (hard->x) {
        CHECK_CLOSE(outcome.x, scaled(KRYLITH_COMPLEX_DOUBLE, hard->x, hard->columns, turn),
                    hard->columns, tolerance);
        /* Single precision may not reach a tolerance that was chosen for double. */
        bool narrowed = is_single(type) && !is_single(hard->type);
        CHECK(outcome.results->solved ||
                  (narrowed && outcome.results->stop == KRYLITH_STOP_STAGNATED),
              "the stop is %s", krylith_stop_name(outcome.results->stop));
    } else {
        CHECK_STOP(*outcome.results, hard->stop);
        CHECK_EQUAL(outcome.results->solved, 0);
    }
    scope_end(scope);
}

static void as_given(void)
{
    for (const struct hard_case *hard = HARD_CASES; hard->name; hard++)
        if (!left_out(1, 3))
            check_case(hard, task_of(hard, hard->method, hard->type), hard->tolerance);
}

static void in_every_layout(void)
{
    for (const struct hard_case *hard = HARD_CASES; hard->name; hard++) {
        struct task task = task_of(hard, hard->method, hard->type);
        for (int k = PLAIN_CSR + 1; k < layout_count(task.method); k++) {
            task.layout = LAYOUTS[k];
            if (!left_out(5, 1))
                check_case(hard, task, hard->tolerance);
        }
    }
}

static void by_the_other_least_squares_method(void)
{
    for (const struct hard_case *hard = HARD_CASES; hard->name; hard++) {
        krylith_method other = hard->method == KRYLITH_LSMR ? KRYLITH_LSQR : KRYLITH_LSMR;
        if (hard->method != KRYLITH_MINRES)
            check_case(hard, task_of(hard, other, hard->type), hard->tolerance);
    }
}

static void in_another_type(krylith_type type)
{
    for (const struct hard_case *hard = HARD_CASES; hard->name; hard++) {
        if (type == hard->type || (is_complex(hard->type) && !is_complex(type)))
            continue;
        struct task task = task_of(hard, hard->method, type);
        double tolerance = hard->tolerance;
        if (is_single(type) && !is_single(hard->type) && tolerance > 0) {
            /* Rounding the data to single precision alone moves x by eps cond^2 at worst. */
            struct reference_spectrum spectrum = direct_solution(&task, 0).spectrum;
            if (spectrum.largest > 100 * spectrum.smallest)
                continue;
            tolerance = fmax(tolerance, task.options.min_length ? sqrt(epsilon(type)) : 1e-4);
        }
        check_case(hard, task, tolerance);
    }
}

const struct test hard_tests[] = {
    {ONCE(as_given)},
    {ONCE(in_every_layout), .slow = true},
    {ONCE(by_the_other_least_squares_method), .slow = true},
    {EACH_TYPE(in_another_type), .slow = true},
    {0},
};
