/* The caller's allocator, running out of memory, and solves that need no more. */
#include <stdlib.h>

#include "support/support.h"

enum { HISTORY = 8 };

static void each_allocation_of_a_context_fails(void)
{
    krylith_context *context = NULL;
    for (int k = 1; !context; k++) {
        struct ledger *ledger = NEW(struct ledger, 1);
        ledger->fail_at = k;
        krylith_context_options options = with_ledger(ledger);
        krylith_error error = {""};
        krylith_status status = krylith_context_create(&options, &context, &error);
        if (ledger->calls >= k)
            check_refused_at(__FILE__, __LINE__, status, KRYLITH_ERROR_MEMORY, error.text,
                             "memory|bytes");
        else
            REQUIRE(status == KRYLITH_OK && k > 1, "at call %d: %s", k, error.text);
        OK(krylith_context_destroy(context));
        CHECK_EQUAL(ledger->live + ledger->mismatches, 0);
    }
}

/* Everything that can be done with one matrix. */
struct life {
    struct task task;
    krylith_context *context;
    krylith_matrix_desc desc;
    const struct call *call;
    krylith_vectors product;
    krylith_matrix *matrix;
    krylith_solver *solver;
};

enum stage { MATRIX, SOLVER, UPDATE, SOLVE, PRODUCT, ADJOINT_CHECK, STAGES };

static krylith_status run_stage(struct life *life, enum stage stage)
{
    const krylith_matrix_desc *desc = &life->desc;
    switch (stage) {
    case MATRIX:
        return krylith_matrix_create(life->context, desc, &life->matrix);
    case SOLVER:
        return krylith_solver_create(life->matrix, life->task.method, NULL, &life->solver);
    case UPDATE:
        return desc->updatable ? krylith_matrix_update(life->matrix, desc->values, desc->memory)
                               : KRYLITH_OK;
    case SOLVE:
        return call_solver(life->solver, life->call);
    case PRODUCT:
        return krylith_matrix_apply(life->matrix, KRYLITH_ADJOINT, &life->call->b, &life->product);
    default:
        return krylith_matrix_check_adjoint(life->matrix, NULL);
    }
}

/* The call in which the allocation fails is simply made again. */
static struct outcome live_through(struct life *life, const struct ledger *ledger)
{
    krylith_type type = life->task.a->type;
    life->call = prepare(&life->task);
    for (enum stage stage = MATRIX; stage < STAGES; stage++) {
        bool pending = ledger->calls < ledger->fail_at;
        krylith_status status = run_stage(life, stage);
        if (pending && ledger->calls >= ledger->fail_at) {
            check_refused_at(__FILE__, __LINE__, status, KRYLITH_ERROR_MEMORY,
                             krylith_context_error(life->context), "memory|bytes");
            CHECK(stage != SOLVE || is_untouched(type, &life->call->x), "x changed");
            status = run_stage(life, stage);
        }
        OK_IN(life->context, status);
    }
    OK(krylith_solver_destroy(life->solver));
    OK(krylith_matrix_destroy(life->matrix));
    return outcome_of(&life->task, life->call);
}

static struct task demanding_task(krylith_type type, int layout)
{
    bool minres = layout >= FULL_LAYOUTS || one_in(2);
    struct task task = task_easy(minres ? KRYLITH_MINRES : KRYLITH_LSMR, type, 3);
    task.layout = LAYOUTS[layout];
    task.layout.updatable = layout != CALLBACKS;
    task.scaling = random_reals(task.a->columns, 0.5, 1.5);
    task.options.max_iterations = 2;
    task.options.history = NEW(krylith_record, HISTORY * task.columns);
    task.options.history_capacity = HISTORY;
    return task;
}

static void fail_each_allocation(struct task task, krylith_context *context, struct ledger *ledger)
{
    struct life life = {task, context, describe(task.a, task.layout)};
    life.product = place_block(task.a->type, NULL, task.a->columns, task.columns, task.x_place);
    struct outcome expected = solve(&task);
    int live = ledger->live;
    for (int k = 1; k == 1 || ledger->calls >= ledger->fail_at; k += effort(1, 1, 11)) {
        size_t scope = scope_begin();
        char what[32];
        snprintf(what, sizeof what, "allocation %d fails", k);
        note_task(&task, what);
        ledger->fail_at = ledger->calls + k;
        CHECK_IDENTICAL(&task, expected, live_through(&life, ledger));
        CHECK_EQUAL(ledger->live, live);
        CHECK_EQUAL(ledger->mismatches, 0);
        scope_end(scope);
    }
    ledger->fail_at = 0;
}

static void each_allocation_fails_in_turn(krylith_type type)
{
    struct ledger *ledger = NEW(struct ledger, 1);
    krylith_context *context = open_context(with_ledger(ledger));
    for (int k = 0; k < ALL_LAYOUTS; k++)
        if (!left_out(harness.forced ? ALL_LAYOUTS : 5, ALL_LAYOUTS))
            fail_each_allocation(demanding_task(type, k), context, ledger);
}

/* Even the first solve needs nothing beyond the room reserved, whatever its options. */
static void a_solve_allocates_nothing(struct task task)
{
    struct ledger *ledger = NEW(struct ledger, 1);
    krylith_context *context = open_context(with_ledger(ledger));
    krylith_matrix *matrix = open_matrix(context, describe(task.a, task.layout));
    krylith_solver_options room = {sizeof room, task.columns, HISTORY};
    krylith_solver *solver = NULL;
    OK_IN(context, krylith_solver_create(matrix, task.method, &room, &solver));
    int calls = ledger->calls;
    CHECK_EQUAL(context_info(context).allocations, calls);

    int n = task.a->columns;
    task.options.max_iterations = 4;
    verify(&task, solve_with(context, solver, &task));
    task.x0 = random_scalars(task.a->type, (int64_t)n * task.columns);
    task.diagonal = random_reals(n, 0, 0.125);
    task.preconditioner = generate_preconditioner(task.a->type, task.method, n);
    task.options.history = NEW(krylith_record, HISTORY * task.columns);
    task.options.history_capacity = HISTORY;
    task.options.progress = go_on;
    task.options.progress_interval = task.options.progress_x = 1;
    verify(&task, solve_with(context, solver, &task));
    task.columns = 1;
    verify(&task, solve_with(context, solver, &task));
    CHECK_EQUAL(ledger->calls, calls);
    OK(krylith_solver_destroy(solver));
}

enum extra { PLAIN, JACOBI, SCALING, CALLBACK, DIAGONAL, TOWARD_X0, PROGRESS_X, EXTRAS };

static struct task with_extra(struct task task, enum extra extra)
{
    int n = task.a->columns;
    task.options.max_iterations = 3;
    if (extra == JACOBI && task.layout.format != KRYLITH_OPERATOR)
        task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    if (extra == SCALING)
        task.scaling = random_reals(n, 0.5, 1.5);
    if (extra == CALLBACK)
        task.preconditioner = generate_preconditioner(task.a->type, task.method, n);
    if (extra == DIAGONAL)
        task.diagonal = random_reals(n, 0, 0.125);
    if (extra == TOWARD_X0) {
        task.x0 = random_scalars(task.a->type, (int64_t)n * task.columns);
        task.options.damp_toward_x0 = task.method != KRYLITH_MINRES;
        set_parameter(&task, 0.25);
    }
    if (extra == PROGRESS_X) {
        task.options.progress = go_on;
        task.options.progress_interval = task.options.progress_x = 1;
    }
    return task;
}

static void a_lean_solver_adds_what_an_option_needs(struct task plain)
{
    struct ledger *ledger = NEW(struct ledger, 1);
    krylith_context *context = open_context(with_ledger(ledger));
    krylith_matrix *matrix = open_matrix(context, describe(plain.a, plain.layout));
    krylith_solver_options room = {sizeof room, plain.columns, .lean = 1};
    struct task first = with_extra(plain, PLAIN);
    for (enum extra extra = PLAIN; extra < EXTRAS; extra++) {
        struct task task = with_extra(plain, extra);
        struct outcome expected = solve(&task);
        krylith_solver *solver = NULL;
        OK_IN(context, krylith_solver_create(matrix, task.method, &room, &solver));

        const struct call *call = prepare(&task);
        ledger->fail_at = ledger->calls + 1;
        krylith_status status = call_solver(solver, call);
        bool failed = ledger->calls == ledger->fail_at;
        CHECK_EQUAL(status, failed ? KRYLITH_ERROR_MEMORY : KRYLITH_OK);
        CHECK(!failed || is_untouched(task.a->type, &call->x), "x changed");
        ledger->fail_at = 0;

        CHECK_IDENTICAL(&task, expected, solve_with(context, solver, &task));
        int calls = ledger->calls;
        verify(&first, solve_with(context, solver, &first));
        CHECK_IDENTICAL(&task, expected, solve_with(context, solver, &task));
        CHECK_EQUAL(ledger->calls, calls);
        OK(krylith_solver_destroy(solver));
    }
    CHECK_EQUAL(ledger->mismatches, 0);
}

/* The largest number in the message must be about the bytes that are needed. */
static void check_too_large(krylith_status status, double least_bytes, double start)
{
    CHECK(seconds_now() - start < 2, "the refusal took %g s", seconds_now() - start);
    CHECK_REFUSED(status, KRYLITH_ERROR_MEMORY,
                  harness.gpu ? "device memory|bytes" : "host memory|bytes");
    const char *message = krylith_context_error(harness.context);
    double bytes = 0;
    for (const char *blank = message; blank; blank = strchr(blank + 1, ' '))
        bytes = fmax(bytes, strtod(blank, NULL));
    CHECK(bytes >= least_bytes && bytes <= 100 * least_bytes, "%g bytes or more are needed: %s",
          least_bytes, message);
}

/* The arrays are tiny: what is refused at once is never read. */
static void too_large_a_problem_is_refused_at_once(void)
{
    struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 1);
    krylith_matrix *matrix = NULL;
    krylith_solver *solver = NULL;
    krylith_matrix_desc desc = describe(task.a, task.layout);
    desc.entries = 1LL << 42;
    double start = seconds_now();
    check_too_large(krylith_matrix_create(harness.context, &desc, &matrix), 0x1p45, start);

    desc.format = KRYLITH_DENSE;
    desc.ownership = KRYLITH_COPY;
    desc.rows = desc.columns = 1 << 21;
    start = seconds_now();
    check_too_large(krylith_matrix_create(harness.context, &desc, &matrix), 0x1p45, start);

    desc = describe(task.a, LAYOUTS[CALLBACKS]);
    desc.rows = desc.columns = INT32_MAX;
    krylith_solver_options room = {sizeof room, .columns = 1 << 12};
    matrix = open_matrix(harness.context, desc);
    start = seconds_now();
    check_too_large(krylith_solver_create(matrix, task.method, &room, &solver), 0x1p46, start);
    verify_solved(&task, solve(&task));
}

const struct test allocation_tests[] = {
    {ONCE(each_allocation_of_a_context_fails)},
    {EACH_TYPE(each_allocation_fails_in_turn)},
    {EACH_TASK(a_solve_allocates_nothing), .columns = 5},
    {EACH_TASK(a_lean_solver_adds_what_an_option_needs), .columns = 2},
    {ONCE(too_large_a_problem_is_refused_at_once), .slow = true},
    {0},
};
