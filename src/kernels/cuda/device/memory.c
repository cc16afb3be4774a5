/* Device memory, where the caller brings no allocator: from a stream-ordered pool, and before that
 * from a small arena. A process's first allocation from a pool takes longer than a small problem's
 * whole solve. The arena needs no ordering, as each call has one stream, and follows
 * the work of the call before. */
#include "kernels/cuda/device/gpu.h"

enum {
    ARENA_BYTES = 4 << 20,
    POOL_SLACK = 64 << 20 /* kept beyond what is in use, so that small problems never wait */
};

krylith_status kry_cuda_open_memory(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {cudaMemLocationTypeDevice, gpu->device}};
    uint64_t keep_all = UINT64_MAX;
    KRY_CUDA(context, cudaMemPoolCreate(&gpu->pool, &properties));
    KRY_CUDA(context,
             cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    if (context->tuning.pool)
        return KRYLITH_OK;
    KRY_CUDA(context, cudaMalloc((void **)&gpu->arena.base, ARENA_BYTES));
    gpu->arena.bytes = ARENA_BYTES;
    return KRYLITH_OK;
}

void kry_cuda_close_memory(krylith_context *context)
{
    const kry_gpu *gpu = context->gpu;
    if (gpu->arena.base)
        cudaFree(gpu->arena.base);
    if (gpu->pool)
        cudaMemPoolDestroy(gpu->pool);
}

void *kry_cuda_allocate(krylith_context *context, size_t bytes)
{
    kry_gpu *gpu = context->gpu;
    void *pointer = kry_arena_take(&gpu->arena, bytes);
    if (pointer)
        return pointer;
    const cudaError_t error = gpu->pool
                                  ? cudaMallocFromPoolAsync(&pointer, bytes, gpu->pool, gpu->stream)
                                  : cudaMalloc(&pointer, bytes);
    if (error != cudaSuccess) {
        cudaGetLastError();
        gpu->high_bytes = INT64_MAX;
        return NULL;
    }
    gpu->high_bytes = KRY_MAX(gpu->high_bytes, context->info.bytes + (int64_t)bytes);
    return pointer;
}

void kry_cuda_release(krylith_context *context, void *pointer)
{
    kry_gpu *gpu = context->gpu;
    if (kry_arena_give_back(&gpu->arena, pointer))
        return;
    if (gpu->pool)
        cudaFreeAsync(pointer, gpu->stream);
    else
        cudaFree(pointer);
}

void kry_cuda_trim_memory(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    if (!gpu->pool || context->keeps_idle || gpu->high_bytes - context->info.bytes <= POOL_SLACK)
        return;
    cudaStreamSynchronize(gpu->stream);
    cudaStreamSynchronize(gpu->own_stream);
    cudaMemPoolTrimTo(gpu->pool, (size_t)context->info.bytes + POOL_SLACK / 2);
    gpu->high_bytes = context->info.bytes;
}

double kry_cuda_available_bytes(krylith_context *context)
{
    size_t unused = 0;
    size_t total = 0;
    uint64_t reserved = 0;
    if (cudaMemGetInfo(&unused, &total) != cudaSuccess)
        return INFINITY;
    if (context->gpu->pool)
        cudaMemPoolGetAttribute(context->gpu->pool, cudaMemPoolAttrReservedMemCurrent, &reserved);
    return (double)unused + fmax(0, (double)reserved - (double)context->info.bytes);
}
