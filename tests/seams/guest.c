/* Inside a CUDA program: its captures, its own contexts, and a green context's few processors. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "support/support.h"

#define CUDA(call) REQUIRE((call) == 0, "%s failed", #call)
/* The names in cuda.h are macros for those of the current versions. */
#define SPELT(name) #name
#define DRIVER(name, ...)                                                                          \
    CUDA(((union {                                                                                 \
             void *address;                                                                        \
             __typeof__(name) *call;                                                               \
         }){driver(SPELT(name))})                                                                  \
             .call(__VA_ARGS__))

static void *driver(const char *name)
{
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
    REQUIRE(address, "the driver has no %s", name);
    return address;
}

/* The graph must hold the one node of the caller's. */
static void end_capture(cudaStream_t stream, void *word)
{
    cudaGraph_t graph;
    size_t nodes;
    CUDA(cudaMemsetAsync(word, 0, 1, stream));
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphGetNodes(graph, NULL, &nodes));
    CUDA(cudaGraphDestroy(graph));
    CHECK_EQUAL(nodes, 1);
}

static void a_captured_stream_is_refused(void)
{
    void *stream = open_stream(), *word = place_bytes("", 1, KRYLITH_DEVICE);
    krylith_context *context = context_on(stream);
    struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 1);
    task.layout.updatable = true;
    const krylith_matrix_desc desc = describe(task.a, task.layout);
    krylith_matrix *matrix = open_matrix(context, desc), *another;
    krylith_solver *solver = open_solver(context, matrix, task.method), *spare;
    const struct outcome before = solve_with(context, solver, &task);
    const struct call *call = prepare(&task);
    OK_IN(context, krylith_solver_create(matrix, task.method, NULL, &spare));

    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const krylith_status statuses[] = {
        call_solver(solver, call), krylith_matrix_update(matrix, desc.values, desc.memory),
        krylith_matrix_apply(matrix, KRYLITH_ADJOINT, &call->b, &call->x),
        krylith_matrix_create(context, &desc, &another)};
    for (int k = 0; k < COUNT(statuses); k++)
        check_refused_at(__FILE__, __LINE__, statuses[k], KRYLITH_ERROR_ARGUMENT,
                         krylith_context_error(context), "captured");
    krylith_solver_destroy(spare); /* as a garbage collector might */
    end_capture(stream, word);
    CHECK(is_untouched(KRYLITH_DOUBLE, &call->x), "x changed");
    CHECK_IDENTICAL(&task, before, solve_with(context, solver, &task));
}

static void a_capture_of_another_stream_goes_on(void)
{
    void *captured = open_stream(), *word = place_bytes("", 1, KRYLITH_DEVICE);
    krylith_context *context = context_on(open_stream());
    const struct task task = task_easy(KRYLITH_MINRES, KRYLITH_DOUBLE, 1);
    const struct outcome expected = solve(&task);
    const krylith_matrix_desc desc = describe(task.a, task.layout);
    const struct call *call = prepare(&task);
    CUDA(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    const krylith_status status =
        call_solver(open_solver(context, open_matrix(context, desc), task.method), call);
    end_capture(captured, word);
    OK_IN(context, status);
    CHECK_IDENTICAL(&task, expected, outcome_of(&task, call));
}

static void the_callers_context_stays_current(void)
{
    const struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 1);
    const krylith_matrix_desc desc = describe(task.a, task.layout);
    const struct call *call = prepare(&task);
    CUcontext own, current;
#if CUDA_VERSION >= 13000
    DRIVER(cuCtxCreate, &own, NULL, 0, 0);
#else
    DRIVER(cuCtxCreate, &own, 0, 0);
#endif
    const krylith_status status = krylith_solve(NULL, task.method, &desc, &call->b, &call->x,
                                                &call->options, call->results, NULL);
    DRIVER(cuCtxGetCurrent, &current);
    DRIVER(cuCtxDestroy, own);
    CHECK(current == own, "another context is current");
    CHECK(status == KRYLITH_OK && call->results->backend == KRYLITH_BACKEND_CUDA,
          "no solve on the GPU");
    verify_solved(&task, outcome_of(&task, call));
}

#if CUDA_VERSION >= 12050
static void close_green(void *green)
{
    DRIVER(cuGreenCtxDestroy, green);
}

static void *green_stream(unsigned processors)
{
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    unsigned parts = 1;
    DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &all, NULL, 0, processors);
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    defer(close_green, green);
    DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    defer(device_stream_destroy, stream);
    return stream;
}

/* On the whole GPU these take a cooperative grid, a cluster, a chain, and teams for dense rows. One
 * solver moves between the two streams. */
static void a_green_context_gets_grids_that_fit(void)
{
    void *streams[] = {green_stream(8), open_stream()};
    krylith_context *context = context_on(streams[0]);
    struct task tasks[] = {
        task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_DOUBLE, 300, 300, 1), 1),
        task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_DOUBLE, 40, 40, 1), 2),
        task_new(KRYLITH_MINRES, generate_laplacian(KRYLITH_DOUBLE, 90, 90, 0.125), 1),
        task_new(KRYLITH_LSMR, generate_skewed(KRYLITH_DOUBLE, 1500, 1000, 4), 1)};
    tasks[2].options.preconditioner = KRYLITH_PRECONDITIONER_MULTIGRID;
    tasks[3].layout = LAYOUTS[PLAIN_DENSE];
    for (int k = 0; k < COUNT(tasks); k++) {
        krylith_solver *solver = open_task(context, &tasks[k]);
        for (int turn = 0; turn < 3; turn++) {
            note("task %d, turn %d", k, turn);
            OK_IN(context, krylith_context_set_stream(context, streams[turn % 2]));
            verify_solved(&tasks[k], solve_with(context, solver, &tasks[k]));
        }
    }
}
#endif

const struct test guest_tests[] = {
    {ONCE(a_captured_stream_is_refused), .only = KRYLITH_BACKEND_CUDA},
    {ONCE(a_capture_of_another_stream_goes_on), .only = KRYLITH_BACKEND_CUDA},
    {ONCE(the_callers_context_stays_current), .only = KRYLITH_BACKEND_CUDA},
#if CUDA_VERSION >= 12050
    {ONCE(a_green_context_gets_grids_that_fit), .only = KRYLITH_BACKEND_CUDA, .slow = true},
#endif
    {0},
};
