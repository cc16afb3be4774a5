/* Large copies to and from pageable memory. CUDA stages those through pinned memory on one thread.
 * Here several threads fill or empty one pinned buffer, while the other is on its way. */
#include "kernels/cuda/device/gpu.h"
#include "kernels/team.h"

enum {
    LOAD_BYTES = 16 << 20, /* half this is a fifth slower, and twice takes long to pin */
    CHUNK_BYTES = 1 << 20,
    WORTH_USING = 4 << 20,
    WORTH_PINNING = 32 << 20 /* which takes as long as a plain copy of several times its size */
};

typedef struct span {
    char *to;
    const char *from;
    size_t bytes;
} span;

static uint64_t copy_chunk(const void *job, int64_t chunk)
{
    const span *s = job;
    const size_t first = (size_t)chunk * CHUNK_BYTES;
    memcpy(s->to + first, s->from + first, KRY_MIN(CHUNK_BYTES, s->bytes - first));
    return 0;
}

static void copy_on_host(const krylith_context *context, span s)
{
    kry_parallel_for(context, &(kry_team){0}, copy_chunk, &s,
                     (int64_t)KRY_CEIL_DIV(s.bytes, CHUNK_BYTES), 1);
}

static krylith_status send(krylith_context *context, span s, int buffer)
{
    const kry_gpu *gpu = context->gpu;
    KRY_CUDA(context, cudaMemcpyAsync(s.to, s.from, s.bytes, cudaMemcpyDefault, gpu->stream));
    KRY_CUDA(context, cudaEventRecord(gpu->ferry.arrived[buffer], gpu->stream));
    return KRYLITH_OK;
}

/* Load k of a copy, from its source to its buffer or else from there on. */
static span leg(const kry_gpu *gpu, span whole, size_t k, bool to_buffer)
{
    char *buffer = gpu->ferry.buffers + k % 2 * LOAD_BYTES;
    const size_t first = k * LOAD_BYTES;
    return (span){to_buffer ? buffer : whole.to + first, to_buffer ? whole.from + first : buffer,
                  KRY_MIN(LOAD_BYTES, whole.bytes - first)};
}

static krylith_status carry(krylith_context *context, span whole, bool inward)
{
    const kry_gpu *gpu = context->gpu;
    const size_t loads = KRY_CEIL_DIV(whole.bytes, LOAD_BYTES);
    if (!inward)
        KRY_TRY(send(context, leg(gpu, whole, 0, true), 0));
    for (size_t k = 0; k < loads; k++) {
        if (!inward && k + 1 < loads)
            KRY_TRY(send(context, leg(gpu, whole, k + 1, true), (k + 1) % 2));
        KRY_CUDA(context, cudaEventSynchronize(gpu->ferry.arrived[k % 2]));
        copy_on_host(context, leg(gpu, whole, k, inward));
        if (inward)
            KRY_TRY(send(context, leg(gpu, whole, k, false), k % 2));
    }
    return KRYLITH_OK;
}

static krylith_status pin(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    for (int k = 0; k < 2; k++)
        if (!gpu->ferry.arrived[k])
            KRY_CUDA(context,
                     cudaEventCreateWithFlags(&gpu->ferry.arrived[k], cudaEventDisableTiming));
    KRY_CUDA(context, cudaHostAlloc((void **)&gpu->ferry.buffers, 2 * (size_t)LOAD_BYTES,
                                    cudaHostAllocDefault));
    return KRYLITH_OK;
}

krylith_status kry_cuda_ferry(krylith_context *context, void *to, const void *from, size_t bytes)
{
    const kry_gpu *gpu = context->gpu;
    if (bytes >= (gpu->ferry.buffers ? WORTH_USING : WORTH_PINNING)) {
        struct cudaPointerAttributes source, target;
        KRY_CUDA(context, cudaPointerGetAttributes(&source, from));
        KRY_CUDA(context, cudaPointerGetAttributes(&target, to));
        const bool inward = source.type == cudaMemoryTypeUnregistered;
        if (inward || target.type == cudaMemoryTypeUnregistered) {
            if (!gpu->ferry.buffers)
                KRY_TRY(pin(context));
            return carry(context, (span){to, from, bytes}, inward);
        }
    }
    KRY_CUDA(context, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->stream));
    return KRYLITH_OK;
}

void kry_cuda_close_ferry(const kry_gpu *gpu)
{
    for (int k = 0; k < 2; k++)
        if (gpu->ferry.arrived[k])
            cudaEventDestroy(gpu->ferry.arrived[k]);
    if (gpu->ferry.buffers)
        cudaFreeHost(gpu->ferry.buffers);
}
