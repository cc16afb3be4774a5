/* Work runs on the caller's stream, and waits for no other. */
#include <stdatomic.h>
#include <time.h>

#include "support/support.h"

static void callbacks_get_the_current_stream(krylith_type type)
{
    void *streams[] = {open_stream(), open_stream(), NULL};
    krylith_context_options options = harness.options;
    options.stream = streams[0];
    krylith_context *context = open_context(options);
    struct task task = task_easy(METHODS[random_int(0, 2)], type, 1);
    task.options.max_iterations = 3;
    task.layout = LAYOUTS[CALLBACKS];
    krylith_matrix_desc desc = describe(task.a, task.layout);
    krylith_solver *solver = open_solver(context, open_matrix(context, desc), task.method);
    struct outcome expected = solve(&task);
    for (int k = 0; k < COUNT(streams); k++) {
        struct callback *callback = desc.user;
        *callback = (struct callback){.a = task.a};
        if (k > 0)
            OK_IN(context, krylith_context_set_stream(context, streams[k]));
        CHECK_IDENTICAL(&task, expected, solve_with(context, solver, &task));
        CHECK(callback->calls > 0 && callback->stream == streams[k] && !callback->stream_changed,
              "a callback did not get stream %d", k);
    }
}

/* Holds a stream up until it is opened, or for so many milliseconds. */
struct gate {
    int milliseconds;
    atomic_bool open;
    atomic_bool passed;
};

static void wait_at(void *user)
{
    struct gate *gate = user;
    const struct timespec millisecond = {0, 1000000};
    for (int k = 0; k < gate->milliseconds && !gate->open; k++)
        nanosleep(&millisecond, NULL);
    gate->passed = true;
}

static struct gate *hold_up(void *stream, int milliseconds)
{
    static struct gate gate; /* outlives a test that ends early */
    gate.milliseconds = milliseconds;
    gate.open = gate.passed = false;
    REQUIRE(device_queue_call(stream, wait_at, &gate), "the stream took no call");
    return &gate;
}

static struct task task_on_the_device(krylith_type type, int k)
{
    struct task task = task_easy(METHODS[k % 3], type, 1);
    task.layout = LAYOUTS[k % 2 ? PLAIN_DENSE : PLAIN_CSR];
    task.layout.place.memory = task.b_place.memory = task.x_place.memory = KRYLITH_DEVICE;
    note_task(&task, "streams");
    return task;
}

/* Spoils an array now, and queues its repair behind a delay. */
static void deliver_late(const void *array, size_t bytes, void *stream)
{
    void *copy = place_bytes(memset(NEW(char, bytes), 0xff, bytes), bytes, KRYLITH_DEVICE);
    const void *spoilt = memset(NEW(char, bytes), 0xff, bytes);
    REQUIRE(copy_bytes(copy, array, bytes, KRYLITH_DEVICE, NULL) &&
                copy_bytes((void *)array, spoilt, bytes, KRYLITH_DEVICE, NULL),
            "a copy failed");
    hold_up(stream, 10);
    REQUIRE(device_copy_async((void *)array, copy, bytes, stream), "the copy failed");
}

static void input_may_still_be_under_way_on_the_stream(krylith_type type)
{
    void *streams[] = {open_stream(), open_stream()};
    krylith_context *context = open_context(harness.options);
    for (int k = 0; k < 2; k++) {
        struct task task = task_on_the_device(type, (int)type + k);
        struct outcome expected = solve(&task);
        krylith_matrix_desc desc = describe(task.a, task.layout);
        size_t values = desc.format == KRYLITH_DENSE ? desc.rows * desc.columns : desc.entries;
        OK_IN(context, krylith_context_set_stream(context, streams[0]));
        deliver_late(desc.values, values * scalar_size(type), streams[0]);
        krylith_solver *solver = open_solver(context, open_matrix(context, desc), task.method);

        const struct call *call = prepare(&task);
        OK_IN(context, krylith_context_set_stream(context, streams[1]));
        deliver_late(call->b.data, block_bytes(type, &call->b), streams[1]);
        OK_IN(context, call_solver(solver, call));
        CHECK_IDENTICAL(&task, expected, outcome_of(&task, call));
        CHECK_EQUAL(device_current(), 0);
    }
}

/* The first solve loads the kernels, for which CUDA itself may wait for the device. */
static void a_solve_waits_for_no_other_stream(krylith_type type)
{
    krylith_context_options options = harness.options;
    options.stream = open_stream();
    void *other = open_stream();
    krylith_context *context = open_context(options);
    struct task task = task_on_the_device(type, (int)type);
    krylith_solver *solver = open_task(context, &task);
    struct outcome first = solve_with(context, solver, &task);
    const struct call *call = prepare(&task);

    struct gate *gate = hold_up(other, 1000);
    krylith_status status = call_solver(solver, call);
    CHECK(!gate->passed, "the solve waited for another stream");
    gate->open = true;
    REQUIRE(device_wait(other), "the other stream failed");
    OK_IN(context, status);
    CHECK_IDENTICAL(&task, first, outcome_of(&task, call));
}

const struct test streams_tests[] = {
    {EACH_TYPE(callbacks_get_the_current_stream)},
    {EACH_TYPE(input_may_still_be_under_way_on_the_stream), .only = KRYLITH_BACKEND_CUDA,
     .slow = true},
    {EACH_TYPE(a_solve_waits_for_no_other_stream), .only = KRYLITH_BACKEND_CUDA, .slow = true},
    {0},
};
