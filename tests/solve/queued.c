/* Solves that do not wait, or wait once, and solves in the caller's CUDA graph. */
#include <stdlib.h>

#include "support/support.h"

static struct task on_device(struct task task)
{
    task.b_place.memory = task.x_place.memory = task.x0_place.memory = KRYLITH_DEVICE;
    task.layout.place.memory = KRYLITH_DEVICE;
    task.layout.updatable = true;
    return task;
}

static krylith_status queue(krylith_solver *solver, const void *values, const struct call *call)
{
    return krylith_solver_queue(solver, values, &call->b, &call->x, &call->options);
}

static struct outcome collect(krylith_solver *solver, const struct task *task,
                              const struct call *call)
{
    OK(krylith_solver_result(solver, call->results));
    return outcome_of(task, call);
}

static bool is_small_for_the_kernels(void)
{
    const char *tuning = getenv("KRYLITH_TUNING");
    return harness.gpu && !harness.vendor && !(tuning && strstr(tuning, "stepwise"));
}

static void a_queued_solve_gives_the_answer_of_one_that_waits(struct task task)
{
    task = on_device(task);
    task.layout.updatable = false;
    task.x0 = random_scalars(task.a->type, (int64_t)task.a->columns * task.columns);
    task.x0_in_x = random_int(0, 1);
    set_parameter(&task, 0.25 * random_int(0, 1));
    krylith_solver *solver = open_task(harness.context, &task);
    const struct call *call = prepare(&task);
    OK(queue(solver, NULL, call));
    struct task other = task_rescaled(&task, 0, 5); /* must not disturb the first one's result */
    const struct outcome waited = solve_with(harness.context, solver, &task);
    verify_solved(&other, solve_with(harness.context, solver, &other));
    const struct outcome queued = collect(solver, &task, call);
    verify_with_reference(&task, queued);
    CHECK_IDENTICAL(&task, waited, queued);
}

/* Tight tolerances make restarts, and rows in other units make the scale-free check miss. */
static void a_small_solve_is_one_launch_and_one_wait(krylith_type type)
{
    for (int k = 0; k < 2 * COUNT(METHODS); k++) {
        struct task task = on_device(task_easy(METHODS[k / 2], type, 1 + k % 2));
        task.options.preconditioner = k % 2 ? KRYLITH_PRECONDITIONER_JACOBI : 0;
        set_tolerance(&task, 4 * epsilon(type));
        krylith_solver *solver = open_task(harness.context, &task);
        const krylith_result *result = solve_with(harness.context, solver, &task).results;
        const struct call *call = prepare(&task);
        OK(queue(solver, NULL, call));
        CHECK_EQUAL(collect(solver, &task, call).results->iterations, result->iterations);
        if (!is_small_for_the_kernels())
            continue;
        CHECK_EQUAL(result->kernel_launches, 1);
        CHECK_EQUAL(result->host_waits, 1);
        CHECK_EQUAL(call->results->kernel_launches, 1);
        CHECK_EQUAL(call->results->host_waits, 0);
    }
}

static void new_values_reach_this_solve_and_later_ones(krylith_type type)
{
    for (int k = 0; k < 4; k++) {
        struct task task = task_easy(k / 2 ? KRYLITH_MINRES : KRYLITH_LSMR, type, 1);
        task.layout = LAYOUTS[k % 2 ? PLAIN_DENSE : MESSY_COO];
        task = on_device(task);
        const struct task later = task_rescaled(&task, widest_exponent(type), 0);
        krylith_solver *solver = open_task(harness.context, &task);
        const struct call *call = prepare(&later);
        OK(queue(solver, describe(later.a, later.layout).values, call));
        verify_with_reference(&later, collect(solver, &later, call));
        verify_with_reference(&later, solve_with(harness.context, solver, &later));
    }
}

static void overwrite(const void *to, const void *from, size_t bytes, void *stream)
{
    REQUIRE(copy_bytes((void *)to, from, bytes, KRYLITH_DEVICE, stream), "no copy");
}

static void a_graph_is_replayed_with_new_b_and_values(krylith_type type)
{
    for (int k = 0; k < 6; k++) {
        void *stream = open_stream();
        krylith_context *context = context_on(stream);
        struct task task = task_easy(METHODS[k / 2], type, 1);
        task.layout = LAYOUTS[k % 2 ? PLAIN_DENSE : PLAIN_CSR];
        task = on_device(task);
        task.options.preconditioner = k % 3 == 0 ? KRYLITH_PRECONDITIONER_JACOBI : 0;
        if (!is_small_for_the_kernels() || k == 2)
            task.options.fixed_iterations = 100;
        note_task(&task, "captured");
        const krylith_matrix_desc desc = describe(task.a, task.layout);
        krylith_solver *solver = open_task(context, &task);
        const struct call *call = prepare(&task);

        REQUIRE(device_begin_capture(stream), "no capture");
        const krylith_status status = queue(solver, desc.values, call);
        void *graph = device_end_capture(stream);
        REQUIRE(graph, "no graph");
        if (harness.vendor) {
            CHECK_REFUSED_IN(context, status, KRYLITH_ERROR_ARGUMENT, "the vendor kernels");
            device_graph_destroy(graph);
            continue;
        }
        OK_IN(context, status);
        CHECK(is_untouched(type, &call->x), "the capture has run the solve");
        CHECK_REFUSED_IN(context, krylith_solver_result(solver, call->results),
                         KRYLITH_ERROR_ARGUMENT, "has not run");
        for (int round = 1; round <= 2; round++) {
            struct task next = task_rescaled(&task, round * widest_exponent(type) / 2, 0);
            next.b = random_scalars(type, task.a->rows);
            const size_t bytes =
                scalar_size(type) * (k % 2 ? desc.rows * desc.columns : desc.entries);
            overwrite(desc.values, describe(next.a, next.layout).values, bytes, stream);
            overwrite(call->b.data, prepare(&next)->b.data, block_bytes(type, &call->b), stream);
            REQUIRE(device_replay(graph, stream), "no replay");
            verify_with_reference(&next, collect(solver, &next, call));
            verify_with_reference(&next, solve_with(context, solver, &next));
        }
        device_graph_destroy(graph);
        const struct task wider = on_device(task_new(task.method, task.a, 2));
        CHECK_REFUSED_IN(context, call_solver(solver, prepare(&wider)), KRYLITH_ERROR_ARGUMENT,
                         "graph|2 columns");
    }
}

static void what_needs_the_host_is_refused_in_a_capture(void)
{
    static const char *const causes[] = {"on the host", "radius", "Jacobi", "2 columns"};
    void *stream = open_stream();
    krylith_context *context = context_on(stream);
    const struct task plain = on_device(task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 1));
    krylith_solver *solver = open_task(context, &plain);
    for (int k = 0; k < COUNT(causes); k++) {
        struct task task = k == 3 ? on_device(task_new(plain.method, plain.a, 2)) : plain;
        task.b_place.memory = k == 0 ? KRYLITH_HOST : KRYLITH_DEVICE;
        task.options.radius = k == 1;
        task.options.preconditioner = k == 2 ? KRYLITH_PRECONDITIONER_FACTOR : 0;
        const struct call *call = prepare(&task);
        REQUIRE(device_begin_capture(stream), "no capture");
        const krylith_status status = queue(solver, NULL, call);
        void *graph = device_end_capture(stream);
        CHECK_REFUSED_IN(context, status, KRYLITH_ERROR_ARGUMENT,
                         harness.vendor && k < 3 ? "vendor" : causes[k]);
        REQUIRE(graph, "the capture is broken");
        device_graph_destroy(graph);
    }
    verify_with_reference(&plain, solve_with(context, solver, &plain));
}

static void what_cannot_be_queued_is_refused(void)
{
    const krylith_status bad = KRYLITH_ERROR_ARGUMENT;
    struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 1);
    const struct call *call = prepare(&task);
    krylith_solver *solver = open_task(harness.context, &task);
    CHECK_REFUSED(krylith_solver_result(solver, call->results), bad, "no solve was queued");
    CHECK_REFUSED(queue(solver, call->b.data, call), bad, "updatable");
    task.method = KRYLITH_AUTO;
    CHECK_REFUSED(queue(open_task(harness.context, &task), NULL, call), bad, "automatic");
    CHECK(is_untouched(KRYLITH_DOUBLE, &call->x), "x changed");
}

const struct test queued_tests[] = {
    {EACH_TASK(a_queued_solve_gives_the_answer_of_one_that_waits), .columns = 3},
    {EACH_TYPE(a_small_solve_is_one_launch_and_one_wait)},
    {EACH_TYPE(new_values_reach_this_solve_and_later_ones)},
    {EACH_TYPE(a_graph_is_replayed_with_new_b_and_values), .only = KRYLITH_BACKEND_CUDA},
    {ONCE(what_needs_the_host_is_refused_in_a_capture), .only = KRYLITH_BACKEND_CUDA},
    {ONCE(what_cannot_be_queued_is_refused)},
    {0},
};
