/* The CUDA runtime: devices, streams, copies, launches and waits. */
#include "kernels/cuda/device/gpu.h"

enum { DEFAULT_SHARED_BYTES = 40 << 10 };

krylith_status kry_cuda_status(krylith_context *context, cudaError_t error, const char *what)
{
    if (error == cudaSuccess)
        return KRYLITH_OK;
    cudaGetLastError();
    return KRY_FAIL(
        context, error == cudaErrorMemoryAllocation ? KRYLITH_ERROR_MEMORY : KRYLITH_ERROR_DEVICE,
        "CUDA failed in %.*s: %s", (int)strcspn(what, "("), what, cudaGetErrorString(error));
}

typedef struct configuration {
    cudaLaunchConfig_t launch;
    cudaLaunchAttribute attributes[3];
} configuration;

static krylith_status configure(krylith_context *context, const void *kernel, kry_grid grid,
                                configuration *c)
{
    const kry_gpu *gpu = context->gpu;
    unsigned count = 0;
    if (grid.blocks > INT32_MAX)
        return KRY_FAIL(context, KRYLITH_ERROR_LIMIT,
                        "too many right-hand sides: a kernel would need %lld blocks",
                        (long long)grid.blocks);
    if (grid.cooperative)
        c->attributes[count++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
    if (grid.cluster > 1)
        c->attributes[count++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeClusterDimension,
                                  .val.clusterDim = {(unsigned)grid.cluster, 1, 1}};
    if (grid.overlaps)
        c->attributes[count++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1};
    c->launch = (cudaLaunchConfig_t){
        .gridDim = {(unsigned)KRY_MAX(grid.blocks, 1), (unsigned)KRY_MAX(grid.layers, 1), 1},
        .blockDim = {(unsigned)grid.threads, 1, 1},
        .dynamicSmemBytes = (size_t)grid.shared_bytes,
        .stream = gpu->stream,
        .attrs = c->attributes,
        .numAttrs = count};
    /* Always the same limit, as other threads may be launching the same kernel. */
    if (grid.shared_bytes > DEFAULT_SHARED_BYTES)
        KRY_CUDA(context, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               gpu->shared_bytes));
    return KRYLITH_OK;
}

krylith_status kry_cuda_launch(krylith_context *context, const void *kernel, const void *arguments,
                               kry_grid grid)
{
    configuration c;
    void *list[] = {(void *)arguments};
    KRY_TRY(configure(context, kernel, grid, &c));
    context->launches++;
    KRY_CUDA(context, cudaLaunchKernelExC(&c.launch, kernel, list));
    return KRYLITH_OK;
}

krylith_status kry_cuda_count_at_once(krylith_context *context, const void *kernel, kry_grid grid,
                                      int *count)
{
    configuration c;
    KRY_TRY(configure(context, kernel, grid, &c));
    if (grid.cluster > 1) {
        KRY_CUDA(context, cudaOccupancyMaxActiveClusters(count, kernel, &c.launch));
        return KRYLITH_OK;
    }
    KRY_CUDA(context, cudaOccupancyMaxActiveBlocksPerMultiprocessor(count, kernel, grid.threads,
                                                                    c.launch.dynamicSmemBytes));
    *count *= context->gpu->processors;
    return KRYLITH_OK;
}

krylith_status kry_cuda_check_pointer(krylith_context *context, const char *name,
                                      const void *pointer, krylith_memory memory)
{
    struct cudaPointerAttributes found;
    KRY_CUDA(context, cudaPointerGetAttributes(&found, pointer));
    if (found.type == cudaMemoryTypeManaged)
        return KRYLITH_OK;
    const bool on_device = found.type == cudaMemoryTypeDevice;
    KRY_REQUIRE(context, on_device == (memory == KRYLITH_DEVICE),
                "%s is declared as %s memory, but is a %s pointer", name,
                on_device ? "host" : "device", on_device ? "device" : "host");
    KRY_REQUIRE(context, !on_device || found.device == context->gpu->device,
                "%s is on CUDA device %d, but the context is on device %d", name, found.device,
                context->gpu->device);
    return KRYLITH_OK;
}

krylith_status kry_cuda_copy(krylith_context *context, const kry_copy *c)
{
    cudaStream_t stream = context->gpu->stream;
    if (c->bytes == 0 || c->lines == 0)
        return KRYLITH_OK;
    if (c->lines == 1 || (c->to_pitch == c->bytes && c->from_pitch == c->bytes)) {
        KRY_TRY(kry_cuda_ferry(context, c->to, c->from, c->bytes * c->lines));
    } else if (KRY_MAX(c->to_pitch, c->from_pitch) < INT32_MAX) {
        KRY_CUDA(context, cudaMemcpy2DAsync(c->to, c->to_pitch, c->from, c->from_pitch, c->bytes,
                                            c->lines, cudaMemcpyDefault, stream));
    } else {
        for (size_t line = 0; line < c->lines; line++)
            KRY_CUDA(context, cudaMemcpyAsync((char *)c->to + line * c->to_pitch,
                                              (const char *)c->from + line * c->from_pitch,
                                              c->bytes, cudaMemcpyDefault, stream));
    }
    return KRYLITH_OK;
}

krylith_status kry_cuda_fill(krylith_context *context, void *to, int byte, size_t bytes)
{
    KRY_CUDA(context, cudaMemsetAsync(to, byte, bytes, context->gpu->stream));
    return KRYLITH_OK;
}

krylith_status kry_cuda_wait(krylith_context *context)
{
    context->waits++;
    KRY_CUDA(context, cudaStreamSynchronize(context->gpu->stream));
    return KRYLITH_OK;
}

/* A copy straight to pageable memory would hold up the CUDA calls of other threads until it ends.
 */
krylith_status kry_cuda_fetch(krylith_context *context, void *to, const void *from, size_t bytes)
{
    char *fetched = context->gpu->pinned->fetched;
    const bool small = bytes <= sizeof context->gpu->pinned->fetched;
    KRY_TRY(kry_copy_bytes(context, small ? fetched : to, from, bytes));
    KRY_TRY(kry_cuda_wait(context));
    if (small && bytes > 0)
        memcpy(to, fetched, bytes);
    return KRYLITH_OK;
}

krylith_status kry_cuda_pin(krylith_context *context, kry_buffer *buffer, size_t bytes)
{
    kry_buffer fresh = {NULL, bytes};
    if (bytes > 0)
        KRY_CUDA(context, cudaHostAlloc(&fresh.data, bytes, cudaHostAllocDefault));
    if (buffer->data)
        cudaFreeHost(buffer->data);
    *buffer = fresh;
    return KRYLITH_OK;
}

krylith_status kry_cuda_branch(krylith_context *context, kry_branching branching)
{
    kry_gpu *gpu = context->gpu;
    if (branching == KRY_COME_BACK) {
        gpu->stream = gpu->aside.from;
        return KRYLITH_OK;
    }
    const bool leaves = branching == KRY_GO_ASIDE;
    gpu->aside.from = gpu->stream;
    KRY_CUDA(context, cudaEventRecord(gpu->aside.reached, leaves ? gpu->stream : gpu->own_stream));
    KRY_CUDA(context,
             cudaStreamWaitEvent(leaves ? gpu->own_stream : gpu->stream, gpu->aside.reached, 0));
    if (leaves)
        gpu->stream = gpu->own_stream;
    return KRYLITH_OK;
}

krylith_status kry_cuda_post(krylith_context *context, int slot, const int32_t *running)
{
    const kry_gpu *gpu = context->gpu;
    KRY_TRY(kry_copy_bytes(context, gpu->pinned->notes + slot, running, sizeof *running));
    KRY_CUDA(context, cudaEventRecord(gpu->noted[slot], gpu->stream));
    return KRYLITH_OK;
}

krylith_status kry_cuda_collect(krylith_context *context, int slot, int32_t *running)
{
    const kry_gpu *gpu = context->gpu;
    context->waits++;
    KRY_CUDA(context, cudaEventSynchronize(gpu->noted[slot]));
    *running = gpu->pinned->notes[slot];
    return KRYLITH_OK;
}
