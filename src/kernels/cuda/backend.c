/* The CUDA back end's tables, and its opening and closing. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

#include "kernels/cuda/launch/launch.h"
#include "kernels/cuda/launch/nccl.h"
#include "kernels/cuda/products/chain.h"
#include "kernels/cuda/setup/setup.h"
#include "kernels/open.h"

int krylith_has_cuda(void)
{
    return 1;
}

/* A call's work must follow what an earlier one has left, as they share memory. */
static krylith_status await_pending(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    if (!gpu->pending.any || (gpu->pending.stream == gpu->stream && !context->capturing))
        return KRYLITH_OK;
    KRY_CUDA(context, cudaEventSynchronize(gpu->pending.ended));
    gpu->pending.any = false;
    return KRYLITH_OK;
}

static krylith_status enter(krylith_context *context, bool destroying)
{
    kry_gpu *gpu = context->gpu;
    KRY_TRY(kry_cuda_select_device(context));
    gpu->stream = gpu->own_stream;
    krylith_status status =
        destroying ? KRYLITH_OK : kry_cuda_use_stream(context, context->options.stream);
    if (status == KRYLITH_OK)
        status = await_pending(context);
    if (status == KRYLITH_OK || destroying)
        return KRYLITH_OK;
    kry_cuda_restore_device(gpu);
    return status;
}

static void leave(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    if (!context->queues) {
        kry_cuda_trim_memory(context);
    } else if (!context->capturing) {
        gpu->pending.any = cudaEventRecord(gpu->pending.ended, gpu->stream) == cudaSuccess;
        gpu->pending.stream = gpu->stream;
        if (!gpu->pending.any)
            cudaStreamSynchronize(gpu->stream);
    }
    kry_cuda_restore_device(gpu);
}

static void mark(const char *range)
{
    if (range)
        nvtxRangePushA(range);
    else
        nvtxRangePop();
}

static void close_gpu(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    const krylith_error error = context->error;
    const bool selected = kry_cuda_select_device(context) == KRYLITH_OK;
    kry_nccl_close(context);
    kry_vendor_close(context);
    if (gpu->own_stream) {
        cudaStreamSynchronize(gpu->own_stream);
        cudaStreamDestroy(gpu->own_stream);
    }
    for (int slot = 0; slot < 2; slot++)
        if (gpu->noted[slot])
            cudaEventDestroy(gpu->noted[slot]);
    if (gpu->pending.ended)
        cudaEventDestroy(gpu->pending.ended);
    if (gpu->aside.reached)
        cudaEventDestroy(gpu->aside.reached);
    if (gpu->pinned)
        cudaFreeHost(gpu->pinned);
    kry_cuda_close_ferry(gpu);
    kry_cuda_close_memory(context);
    if (selected)
        kry_cuda_restore_device(gpu);
    kry_release_host(context, &gpu->self);
    context->gpu = NULL;
    context->error = error;
}

static krylith_status equip(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    struct cudaDeviceProp device;
    KRY_CUDA(context, cudaGetDeviceProperties(&device, gpu->device));
    if (device.major * 10 + device.minor < 75)
        return KRY_FAIL(context, KRYLITH_ERROR_NO_DEVICE,
                        "CUDA device %d has compute capability %d.%d, and Krylith needs 7.5",
                        gpu->device, device.major, device.minor);
    struct cudaFuncAttributes built; /* which also shows whether any kernel can be loaded */
    KRY_CUDA(context, cudaFuncGetAttributes(&built, kry_chain_kernel(KRYLITH_FLOAT)));
    gpu->processors = gpu->all_processors = device.multiProcessorCount;
    context->cache_bytes = gpu->l2_bytes = device.l2CacheSize;
    gpu->shared_bytes = (int)device.sharedMemPerBlockOptin;
    gpu->cooperates = device.cooperativeLaunch;
    gpu->overlaps = device.clusterLaunch && built.ptxVersion >= 90;
    context->info.device = gpu->device;
    (void)snprintf(context->info.name, sizeof context->info.name, "%.127s", device.name);

    KRY_TRY(kry_vendor_open(context));
    KRY_CUDA(context, cudaStreamCreateWithFlags(&gpu->own_stream, cudaStreamNonBlocking));
    KRY_CUDA(context,
             cudaHostAlloc((void **)&gpu->pinned, sizeof *gpu->pinned, cudaHostAllocDefault));
    context->in_reach = (kry_buffer){gpu->pinned->fetched, sizeof gpu->pinned->fetched};
    for (int slot = 0; slot < 2; slot++)
        KRY_CUDA(context, cudaEventCreateWithFlags(&gpu->noted[slot], cudaEventDisableTiming));
    KRY_CUDA(context, cudaEventCreateWithFlags(&gpu->pending.ended, cudaEventDisableTiming));
    KRY_CUDA(context, cudaEventCreateWithFlags(&gpu->aside.reached, cudaEventDisableTiming));
    return device.memoryPoolsSupported && !context->options.allocate ? kry_cuda_open_memory(context)
                                                                     : KRYLITH_OK;
}

krylith_status kry_cuda_open(krylith_context *context, int device)
{
    static const kry_backend backend = {.kind = KRYLITH_BACKEND_CUDA,
                                        .close = close_gpu,
                                        .enter = enter,
                                        .leave = leave,
                                        .mark = mark,
                                        .allocate = kry_cuda_allocate,
                                        .release = kry_cuda_release,
                                        .available_bytes = kry_cuda_available_bytes,
                                        .check_pointer = kry_cuda_check_pointer,
                                        .copy = kry_cuda_copy,
                                        .fill = kry_cuda_fill,
                                        .wait = kry_cuda_wait,
                                        .fetch = kry_cuda_fetch,
                                        .map = kry_cuda_map,
                                        .sort = kry_cuda_sort,
                                        .scan = kry_cuda_scan,
                                        .pack = kry_cuda_pack,
                                        .unpack = kry_cuda_unpack,
                                        .join_ranks = kry_nccl_join,
                                        .pin = kry_cuda_pin,
                                        .branch = kry_cuda_branch,
                                        .run_chain = kry_cuda_run_chain};
    static const kry_stepper stepper = {.plan = kry_cuda_plan,
                                        .unplan = kry_cuda_unplan,
                                        .step = kry_cuda_step,
                                        .advance = kry_cuda_advance,
                                        .iterate = kry_cuda_iterate,
                                        .rest = kry_cuda_rest,
                                        .pace = kry_cuda_pace,
                                        .fly = kry_cuda_fly,
                                        .is_resident = kry_is_resident,
                                        .post = kry_cuda_post,
                                        .collect = kry_cuda_collect};
    int count = 0;
    KRY_TRY(kry_cuda_start(context));
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess) {
        cudaGetLastError();
        return KRY_FAIL(
            context, KRYLITH_ERROR_NO_DEVICE, "CUDA device %d is not available: %s", device,
            error == cudaErrorInsufficientDriver ? "there is no NVIDIA driver, or it is too old"
                                                 : cudaGetErrorString(error));
    }
    if (device >= count)
        return KRY_FAIL(context, KRYLITH_ERROR_NO_DEVICE,
                        "CUDA device %d is not available: this machine has %d", device, count);
    device = (device + context->ranks.given.node_rank % count) % count;

    kry_buffer self;
    context->backend = &backend;
    context->stepper = &stepper;
    context->algebra = &kry_cuda_algebra;
    krylith_status status = kry_allocate_host(context, &self, 1, sizeof(kry_gpu));
    if (status == KRYLITH_OK) {
        context->gpu = self.data;
        *context->gpu = (kry_gpu){.self = self, .device = device};
        kry_cuda_meet_driver(context->gpu);
        status = kry_cuda_select_device(context);
        if (status == KRYLITH_OK) {
            status = equip(context);
            kry_cuda_restore_device(context->gpu);
        }
        if (status != KRYLITH_OK)
            close_gpu(context);
    }
    if (status != KRYLITH_OK)
        context->backend = NULL;
    return status;
}
