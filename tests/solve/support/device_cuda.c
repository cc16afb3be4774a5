#include "device.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

static bool succeeded(cudaError_t error)
{
    if (error != cudaSuccess)
        fprintf(stderr, "a test's own CUDA call failed with error %d\n", (int)error);
    return error == cudaSuccess;
}

void *device_allocate(size_t bytes)
{
    void *pointer = NULL;
    return succeeded(cudaMalloc(&pointer, bytes ? bytes : 1)) ? pointer : NULL;
}

void device_free(void *pointer)
{
    succeeded(cudaFree(pointer));
}

bool device_copy_async(void *to, const void *from, size_t bytes, void *stream)
{
    return bytes == 0 || succeeded(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

bool device_wait(void *stream)
{
    return succeeded(cudaStreamSynchronize(stream));
}

void *device_stream_create(void)
{
    cudaStream_t stream = NULL;
    return succeeded(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) ? stream : NULL;
}

void device_stream_destroy(void *stream)
{
    succeeded(cudaStreamDestroy(stream));
}

bool device_queue_call(void *stream, void (*function)(void *), void *user)
{
    return succeeded(cudaLaunchHostFunc(stream, function, user));
}

bool device_begin_capture(void *stream)
{
    return succeeded(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

void *device_end_capture(void *stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready = NULL;
    if (succeeded(cudaStreamEndCapture(stream, &graph))) {
        succeeded(cudaGraphInstantiate(&ready, graph, 0));
        succeeded(cudaGraphDestroy(graph));
    }
    return ready;
}

bool device_replay(void *graph, void *stream)
{
    return succeeded(cudaGraphLaunch(graph, stream));
}

void device_graph_destroy(void *graph)
{
    succeeded(cudaGraphExecDestroy(graph));
}

size_t device_free_bytes(void)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    return succeeded(cudaMemGetInfo(&free_bytes, &total_bytes)) ? free_bytes : 0;
}

int device_current(void)
{
    int device = -1;
    return succeeded(cudaGetDevice(&device)) ? device : -1;
}
