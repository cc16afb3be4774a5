/* A new preconditioner: a matrix made from the back end's own rows, applied by the prepared
 * product. */
#include "inside.h"
#include "matrix/assemble.h"

static krylith_matrix *stored;

static krylith_status load(kry_preconditioner *p, kry_work *work, krylith_options *options)
{
    if (!p->m.apply)
        p->m = kry_product_of(stored);
    return KRYLITH_OK;
}

static const kry_preconditioner_kind stored_kind = {.load = load};

static void drop(void *matrix)
{
    kry_enter(harness.context, "test");
    kry_matrix_drop(matrix);
    kry_leave(harness.context, harness.context->backend->wait(harness.context));
}

/* As set-up on the device would make it: from compressed rows in the back end's memory. */
static krylith_matrix *from_back_end(const struct matrix *m)
{
    krylith_matrix *source = open_matrix(harness.context, describe(m, LAYOUTS[PLAIN_CSR]));
    krylith_matrix *made = NULL;
    OK(kry_enter(harness.context, "test"));
    OK(kry_leave(harness.context, kry_matrix_from_csr(harness.context, m->type,
                                                      &source->csr[KRYLITH_FORWARD], &made)));
    defer(drop, made);
    return made;
}

/* The task's callbacks apply the same M in the tests' own arithmetic. */
static void it_solves_as_callbacks_do_and_allocates_once(struct task task)
{
    task.preconditioner = generate_preconditioner(task.a->type, task.method, task.a->columns);
    stored = task.layout.format == KRYLITH_DENSE
                 ? open_matrix(harness.context, describe(task.preconditioner, task.layout))
                 : from_back_end(task.preconditioner);
    krylith_matrix *a = open_matrix(harness.context, describe(task.a, task.layout));
    kry_solver *solver = open_inside(task.method, kry_operator_of(a), NULL);
    struct outcome first = solve_inside(solver, &task, &stored_kind);
    verify_with_reference(&task, first);

    const int64_t allocations = context_info(harness.context).allocations;
    CHECK_IDENTICAL(&task, first, solve_inside(solver, &task, &stored_kind));
    task.columns--;
    task.options.fixed_iterations = 3;
    struct outcome early = solve_inside(solver, &task, &stored_kind);
    CHECK_EQUAL(context_info(harness.context).allocations, allocations);
    CHECK_CLOSE(early.x, solve(&task).x, (int64_t)task.a->columns * task.columns,
                100 * epsilon(task.a->type));
}

const struct test stored_m_tests[] = {
    {EACH_TASK(it_solves_as_callbacks_do_and_allocates_once), .columns = 3},

    {0},
};
