/* Many threads at once, and many solves in a row. */
#include <malloc.h>
#include <pthread.h>

#include "support/support.h"

enum { THREADS = 8, ROUNDS = 6 };

/* The harness serves one thread, so a worker gets its calls ready-made and checks nothing. */
struct worker {
    struct task task;
    krylith_context_options options;
    krylith_matrix_desc desc;
    const struct call *calls[ROUNDS];
    pthread_barrier_t *start;
    krylith_status status;
    krylith_error error;
};

static void *work(void *user)
{
    struct worker *worker = user;
    krylith_context *context = NULL;
    pthread_barrier_wait(worker->start);
    worker->status = krylith_context_create(&worker->options, &context, &worker->error);
    for (int round = 0; round < ROUNDS && worker->status == KRYLITH_OK; round++) {
        const struct call *call = worker->calls[round];
        worker->status = krylith_solve(context, worker->task.method, &worker->desc, &call->b,
                                       &call->x, &call->options, call->results, &worker->error);
    }
    krylith_context_destroy(context);
    return NULL;
}

static struct worker hire(int k)
{
    static const int layouts[] = {PLAIN_CSR, PLAIN_DENSE, MESSY_COO, CALLBACKS, PLAIN_CSR};
    krylith_method method = METHODS[k % COUNT(METHODS)];
    int layout = layouts[k % COUNT(layouts)];
    int n = layout == PLAIN_CSR ? 2000 : 200;
    const struct matrix *a =
        generate_skewed(TYPES[k % COUNT(TYPES)], method == KRYLITH_MINRES ? n : 2 * n, n, 4);
    struct worker worker = {task_new(method, a, 1 + k % 2), harness.options};
    worker.task.layout = LAYOUTS[layout];
    worker.options.stream = k < THREADS - 2 ? open_stream() : NULL;
    worker.options.threads = 1 + k % 2;
    worker.desc = describe(a, worker.task.layout);
    for (int round = 0; round < ROUNDS; round++)
        worker.calls[round] = prepare(&worker.task);
    return worker;
}

static void eight_threads_get_the_answers_that_they_get_alone(void)
{
    struct worker *workers = NEW(struct worker, THREADS);
    pthread_t threads[THREADS];
    pthread_barrier_t start;
    REQUIRE(pthread_barrier_init(&start, NULL, THREADS) == 0, "no barrier");
    for (int k = 0; k < THREADS; k++) {
        workers[k] = hire(k);
        workers[k].start = &start;
    }
    for (int k = 0; k < THREADS; k++)
        REQUIRE(pthread_create(&threads[k], NULL, work, &workers[k]) == 0, "no thread");
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    pthread_barrier_destroy(&start);

    for (const struct worker *worker = workers; worker < workers + THREADS; worker++) {
        const struct task *task = &worker->task;
        note_task(task, "one of eight");
        REQUIRE(worker->status == KRYLITH_OK, "%s", worker->error.text);
        struct outcome alone = solve(task);
        verify_solved(task, alone);
        for (int round = 0; round < ROUNDS; round++)
            CHECK_IDENTICAL(task, alone, outcome_of(task, worker->calls[round]));
    }
}

struct usage {
    int64_t held, heap, device;
};

/* AddressSanitizer hides the heap from mallinfo2, and looks for leaks itself. */
static struct usage usage_now(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (struct usage){context_info(harness.context).bytes,
                          (int64_t)(heap.uordblks + heap.hblkhd),
                          harness.gpu ? -(int64_t)device_free_bytes() : 0};
}

/* A GPU's context is costly, so only one cycle in a hundred has its own. */
static void run_cycles(const struct worker *jobs, int job_count, int cycles)
{
    for (int cycle = 0; cycle < cycles; cycle++) {
        const struct worker *job = &jobs[cycle % job_count];
        const struct call *call = job->calls[0];
        krylith_context *own = NULL;
        krylith_error error = {""};
        if (!harness.gpu || cycle % 101 == 0)
            OK(krylith_context_create(&harness.options, &own, NULL));
        krylith_status status =
            krylith_solve(own ? own : harness.context, job->task.method, &job->desc, &call->b,
                          &call->x, &call->options, call->results, &error);
        OK(krylith_context_destroy(own));
        REQUIRE(status == KRYLITH_OK && call->results->iterations == 2, "cycle %d: %s", cycle,
                error.text);
    }
}

static void memory_stays_flat(void)
{
    enum { JOBS = 6 };
    struct worker *jobs = NEW(struct worker, JOBS);
    for (int k = 0; k < JOBS; k++) {
        struct task *task = &jobs[k].task;
        *task = task_new(METHODS[k % 3], generate_easy(TYPES[k % 4], METHODS[k % 3], 8), 1);
        task->options.max_iterations = 2;
        jobs[k].desc = describe(task->a, LAYOUTS[k % 2 ? PLAIN_DENSE : PLAIN_CSR]);
        jobs[k].calls[0] = prepare(task);
    }
    run_cycles(jobs, JOBS, 120);
    struct usage before = usage_now();
    run_cycles(jobs, JOBS, harness.forced ? 300 : 10000);
    struct usage after = usage_now();

    /* The least that malloc and cudaMalloc can leak in each cycle is 32 and 512 bytes. */
    CHECK_EQUAL(after.held, before.held);
    CHECK(after.heap - before.heap < 256000, "the heap grew by %lld bytes",
          (long long)(after.heap - before.heap));
    CHECK(after.device - before.device < 4000000, "the GPU lost %lld bytes",
          (long long)(after.device - before.device));
}

const struct test load_tests[] = {
    {ONCE(eight_threads_get_the_answers_that_they_get_alone), .slow = true},
    {ONCE(memory_stays_flat), .slow = true},
    {0},
};
