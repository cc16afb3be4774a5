/* Matrices given as callbacks, and callbacks that fail. */
#include "support/support.h"

/* A solver on callbacks, one of which is watched: the operator, or a preconditioner. */
struct watched {
    struct task task;
    krylith_solver *solver;
    struct callback *callback;
    bool is_preconditioner;
};

static struct watched watch(krylith_type type, int variant)
{
    struct watched w = {task_easy(METHODS[variant % 3], type, 1),
                        .is_preconditioner = variant >= 3};
    int n = w.task.a->columns;
    w.task.layout = LAYOUTS[w.is_preconditioner ? PLAIN_CSR : CALLBACKS];
    w.task.x_place.memory = variant % 2 ? KRYLITH_DEVICE : KRYLITH_HOST;
    note_task(&w.task, w.is_preconditioner ? "preconditioner" : "operator");
    krylith_matrix_desc desc = describe(w.task.a, w.task.layout);
    w.solver = open_solver(harness.context, open_matrix(harness.context, desc), w.task.method);
    w.callback = desc.user;
    if (w.is_preconditioner) {
        w.task.preconditioner = generate_diagonal(type, n, random_reals(n, 0.75, 1.25));
        w.callback = callback_new(w.task.preconditioner);
    }
    return w;
}

enum { VARIANTS = 6 };

static const struct call *prepare_watched(const struct watched *w)
{
    struct call *call = prepare(&w->task);
    if (w->is_preconditioner)
        call->options.preconditioner_user = w->callback;
    w->callback->calls = 0;
    return call;
}

static struct outcome solve_watched(const struct watched *w)
{
    const struct call *call = prepare_watched(w);
    OK(call_solver(w->solver, call));
    return outcome_of(&w->task, call);
}

static int calls_an_iteration(const struct watched *w)
{
    return w->task.method == KRYLITH_MINRES ? 1 : 2;
}

static void an_error_at_any_call_ends_the_solve_cleanly(krylith_type type)
{
    for (int variant = 0; variant < VARIANTS; variant++) {
        if (left_out(2, 4))
            continue;
        struct watched w = watch(type, variant);
        w.task.options.max_iterations = 3;
        struct outcome good = solve_watched(&w);
        int calls = w.callback->calls;
        for (int k = 1; k <= calls; k += effort(1, 1, 4)) {
            w.callback->fail_at = k;
            const struct call *call = prepare_watched(&w);
            CHECK_EQUAL(call_solver(w.solver, call), KRYLITH_ERROR_CALLBACK);
            const char *message = krylith_context_error(harness.context);
            CHECK(strstr(message, "42"), "the message lacks the callback's status: %s", message);
            CHECK_EQUAL(w.callback->calls, k);
            CHECK(is_untouched(type, &call->x), "x changed, with an error at call %d", k);
        }
        w.callback->fail_at = 0;
        CHECK_IDENTICAL(&w.task, good, solve_watched(&w));
    }
}

static void non_finite_output_stops_at_once(krylith_type type)
{
    for (int variant = 0; variant < 2 * VARIANTS; variant++) {
        if (left_out(3, 7))
            continue;
        struct watched w = watch(type, variant % VARIANTS);
        struct outcome good = solve_watched(&w);
        int first = variant < VARIANTS ? 1 : w.callback->calls / 2;
        w.callback->poison = variant % 2 ? NAN : INFINITY;
        w.callback->poison_at = first;
        const krylith_result *result = solve_watched(&w).results;
        CHECK_STOP(*result, KRYLITH_STOP_NON_FINITE);
        CHECK(result->iterations <= first / calls_an_iteration(&w) + 1,
              "%lld iterations, with bad output from call %d", (long long)result->iterations,
              first);
        /* The rest of this iteration, two more, and the true residual. */
        CHECK(w.callback->calls <= first + 3 * calls_an_iteration(&w) + 2,
              "%d calls, with bad output from call %d", w.callback->calls, first);
        w.callback->poison_at = 0;
        CHECK_IDENTICAL(&w.task, good, solve_watched(&w));
    }
}

/* A solve of one fixed iteration shows the calls that starting and checking take. */
static void at_most_two_iterations_of_callbacks_follow_the_stop(krylith_type type)
{
    for (int variant = 0; variant < VARIANTS; variant++) {
        if (left_out(1, 5))
            continue;
        struct watched w = watch(type, variant);
        set_tolerance(&w.task, 1e-3);
        struct outcome outcome = solve_watched(&w);
        verify_solved(&w.task, outcome);
        int calls = w.callback->calls;
        w.task.options.fixed_iterations = 1;
        solve_watched(&w);
        int64_t passes = outcome.results->restarts + 1;
        int64_t allowed = passes * (w.callback->calls + calls_an_iteration(&w)) +
                          outcome.results->iterations * calls_an_iteration(&w);
        CHECK(calls <= allowed, "%d calls for %lld iterations; at most %lld may run", calls,
              (long long)outcome.results->iterations, (long long)allowed);
        CHECK(w.callback->calls <= 24, "one iteration took %d calls", w.callback->calls);
    }
}

static void minres_needs_no_adjoint(krylith_type type)
{
    struct task task = task_easy(KRYLITH_MINRES, type, 3);
    krylith_matrix_desc desc = describe(task.a, LAYOUTS[CALLBACKS]);
    desc.apply_adjoint = NULL;
    krylith_matrix *matrix = open_matrix(harness.context, desc);
    OK(krylith_matrix_check_adjoint(matrix, NULL));
    krylith_solver *solver = open_solver(harness.context, matrix, task.method);
    verify_with_reference(&task, solve_with(harness.context, solver, &task));
    CHECK_EQUAL(((const struct callback *)desc.user)->most_columns, 3);
}

/* Two matrices, of which the second gives the adjoint. */
struct pair {
    struct callback forward;
    struct callback adjoint;
};

static int adjoint_of_second(void *user, void *stream, int64_t columns, const void *x, int64_t ldx,
                             void *y, int64_t ldy)
{
    return callback_adjoint(&((struct pair *)user)->adjoint, stream, columns, x, ldx, y, ldy);
}

static void check_pair(const struct matrix *a, const struct matrix *second, bool adjoint)
{
    struct pair *pair = NEW(struct pair, 1);
    pair->forward.a = a;
    pair->adjoint.a = second;
    krylith_matrix_desc desc = describe(a, LAYOUTS[CALLBACKS]);
    desc.apply_adjoint = second ? adjoint_of_second : NULL;
    desc.user = pair;
    double mismatch = -1;
    krylith_status status =
        krylith_matrix_check_adjoint(open_matrix(harness.context, desc), &mismatch);
    CHECK_EQUAL(status, adjoint ? KRYLITH_OK : KRYLITH_ERROR_ARGUMENT);
    CHECK(adjoint ? mismatch >= 0 && mismatch < 100 * epsilon(a->type) : mismatch > 1e-4,
          "the mismatch is %g", mismatch);
}

static void the_adjoint_check_finds_common_mistakes(krylith_type type)
{
    const struct matrix *a = generate(type, (struct recipe){20, 20, .condition = 3});
    struct matrix *transposed = matrix_new(type, 20, 20, a->count);
    struct matrix *conjugated = matrix_new(type, 20, 20, a->count);
    for (const struct entry *e = a->entries; e < a->entries + a->count; e++) {
        matrix_add(transposed, e->column, e->row, conj(e->value));
        matrix_add(conjugated, e->row, e->column, conj(e->value));
    }
    for (int sign = -1; sign <= 1; sign++) {
        note("in units of 2^%d", sign * widest_exponent(type));
        double unit = ldexp(1, sign * widest_exponent(type));
        check_pair(matrix_scaled(a, unit), matrix_scaled(a, unit), true);
        check_pair(matrix_scaled(a, unit), matrix_scaled(a, 1.125 * unit), false);
    }
    note("the forward product twice");
    check_pair(a, transposed, false);
    note("the transpose without the conjugate");
    check_pair(a, conjugated, !is_complex(type));
    note("not Hermitian, and no adjoint");
    check_pair(a, NULL, false);
    note("a stored matrix");
    const struct matrix *tall = generate_skewed(type, 300, 70, 5);
    OK(krylith_matrix_check_adjoint(open_matrix(harness.context, describe(tall, LAYOUTS[0])),
                                    NULL));
}

/* An operator that stays in the context's memory: a stored matrix in a second context. */
struct inner {
    krylith_context *context;
    krylith_matrix *matrix;
    const struct matrix *a;
};

static int apply_inner(const struct inner *inner, krylith_operation operation, void *stream,
                       int64_t columns, const void *x, int64_t ldx, void *y, int64_t ldy)
{
    bool forward = operation == KRYLITH_FORWARD;
    krylith_memory memory = usable(KRYLITH_DEVICE);
    krylith_vectors in = krylith_vector(x, forward ? inner->a->columns : inner->a->rows, memory);
    krylith_vectors out = krylith_vector(y, forward ? inner->a->rows : inner->a->columns, memory);
    in.columns = out.columns = columns;
    in.ld = ldx;
    out.ld = ldy;
    return krylith_context_set_stream(inner->context, stream) ||
           krylith_matrix_apply(inner->matrix, operation, &in, &out);
}

static int inner_forward(void *user, void *stream, int64_t columns, const void *x, int64_t ldx,
                         void *y, int64_t ldy)
{
    return apply_inner(user, KRYLITH_FORWARD, stream, columns, x, ldx, y, ldy);
}

static int inner_adjoint(void *user, void *stream, int64_t columns, const void *x, int64_t ldx,
                         void *y, int64_t ldy)
{
    return apply_inner(user, KRYLITH_ADJOINT, stream, columns, x, ldx, y, ldy);
}

static void a_callback_may_use_another_context(krylith_type type)
{
    struct task task = task_easy(KRYLITH_LSMR, type, 2);
    struct inner *inner = NEW(struct inner, 1);
    inner->context = open_context(harness.options);
    inner->matrix = open_matrix(inner->context, describe(task.a, task.layout));
    inner->a = task.a;
    krylith_matrix_desc desc = describe(task.a, LAYOUTS[CALLBACKS]);
    desc.apply = inner_forward;
    desc.apply_adjoint = inner_adjoint;
    desc.user = inner;
    krylith_solver *solver =
        open_solver(harness.context, open_matrix(harness.context, desc), task.method);
    verify_with_reference(&task, solve_with(harness.context, solver, &task));
}

const struct test operators_tests[] = {
    {EACH_TYPE(an_error_at_any_call_ends_the_solve_cleanly)},
    {EACH_TYPE(non_finite_output_stops_at_once)},
    {EACH_TYPE(at_most_two_iterations_of_callbacks_follow_the_stop), .slow = true},
    {EACH_TYPE(minres_needs_no_adjoint)},
    {EACH_TYPE(the_adjoint_check_finds_common_mistakes)},
    {EACH_TYPE(a_callback_may_use_another_context), .slow = true},
    {0},
};
