/* MINRES on arrays in GPU memory, in the order of the program's own stream.
 *
 * A is the second difference (-1, 2, -1), and A - shift I is indefinite: a Helmholtz problem. */
#include <cuda_runtime_api.h>
#include <krylith.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 500, EXIT_NO_GPU = 77 };

static void check_cuda(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static void *upload(const void *host, size_t bytes, cudaStream_t stream)
{
    void *device = NULL;
    check_cuda(cudaMalloc(&device, bytes));
    check_cuda(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream));
    return device;
}

int main(void)
{
    const krylith_context_options on_gpu = {.size = sizeof on_gpu, .backend = KRYLITH_BACKEND_CUDA};
    krylith_context *context = NULL;
    krylith_error error;
    krylith_status status = krylith_context_create(&on_gpu, &context, &error);
    if (status != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return status == KRYLITH_ERROR_NO_DEVICE ? EXIT_NO_GPU : 1;
    }

    /* A in CSR, and b = (A - shift I) exact. */
    const double shift = 0.5;
    static int32_t offsets[N + 1], columns[3 * N];
    static double values[3 * N], rhs[N], exact[N], solution[N];
    int32_t entries = 0;
    for (int i = 0; i < N; i++)
        exact[i] = sin(1e-3 * i * i);
    for (int i = 0; i < N; i++) {
        rhs[i] = -shift * exact[i];
        for (int j = i > 0 ? i - 1 : 0; j <= i + 1 && j < N; j++) {
            columns[entries] = j;
            values[entries] = i == j ? 2 : -1;
            rhs[i] += values[entries++] * exact[j];
        }
        offsets[i + 1] = entries;
    }

    /* Krylith works on the same stream, so nothing has to wait for these copies. */
    cudaStream_t stream = NULL;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    krylith_context_set_stream(context, stream);
    void *device_offsets = upload(offsets, sizeof offsets, stream);
    void *device_columns = upload(columns, sizeof columns, stream);
    void *device_values = upload(values, sizeof values, stream);
    void *device_b = upload(rhs, sizeof rhs, stream);
    void *device_x = upload(solution, sizeof solution, stream);

    const krylith_matrix_desc A = {.size = sizeof A,
                                   .format = KRYLITH_CSR,
                                   .type = KRYLITH_DOUBLE,
                                   .rows = N,
                                   .columns = N,
                                   .entries = entries,
                                   .offsets = device_offsets,
                                   .column_indices = device_columns,
                                   .values = device_values,
                                   .memory = KRYLITH_DEVICE};
    const krylith_vectors b = krylith_vector(device_b, N, KRYLITH_DEVICE);
    const krylith_vectors x = krylith_vector(device_x, N, KRYLITH_DEVICE);
    krylith_options options;
    krylith_options_init(&options, sizeof options, KRYLITH_MINRES, KRYLITH_DOUBLE);
    options.shift = shift;
    options.rtol = 1e-10;
    krylith_result result = {.size = sizeof result};

    status = krylith_solve(context, KRYLITH_MINRES, &A, &b, &x, &options, &result, &error);
    if (status != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    check_cuda(
        cudaMemcpyAsync(solution, device_x, sizeof solution, cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));

    double distance = 0;
    for (int i = 0; i < N; i++)
        distance = hypot(distance, solution[i] - exact[i]);
    printf("%s after %lld iterations and %lld kernel launches, |x - exact| = %.1e\n",
           krylith_stop_name(result.stop), (long long)result.iterations,
           (long long)result.kernel_launches, distance);

    krylith_context_destroy(context);
    check_cuda(cudaFree(device_offsets));
    check_cuda(cudaFree(device_columns));
    check_cuda(cudaFree(device_values));
    check_cuda(cudaFree(device_b));
    check_cuda(cudaFree(device_x));
    check_cuda(cudaStreamDestroy(stream));
    return result.solved && distance < 1e-5 ? 0 : 1;
}
