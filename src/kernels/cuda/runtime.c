/* The CUDA runtime: devices, streams, copies, launches and waits. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

#include "kernels/cuda/gpu.h"

enum { DEFAULT_SHARED_BYTES = 40 << 10 };

int krylith_has_cuda(void)
{
    return 1;
}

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

static krylith_status select_device(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    gpu->callers_device = gpu->device;
    KRY_CUDA(context, cudaGetDevice(&gpu->callers_device));
    KRY_CUDA(context, cudaSetDevice(gpu->device));
    return KRYLITH_OK;
}

static void restore_device(const kry_gpu *gpu)
{
    if (gpu->callers_device != gpu->device)
        cudaSetDevice(gpu->callers_device);
}

static krylith_status enter(krylith_context *context, bool destroying)
{
    kry_gpu *gpu = context->gpu;
    gpu->stream = destroying ? gpu->own_stream : context->options.stream;
    return select_device(context);
}

static void leave(krylith_context *context)
{
    kry_cuda_trim_memory(context);
    restore_device(context->gpu);
}

static void mark(const char *range)
{
    if (range)
        nvtxRangePushA(range);
    else
        nvtxRangePop();
}

static krylith_status check_pointer(krylith_context *context, const char *name, const void *pointer,
                                    krylith_memory memory)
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

static krylith_status copy(krylith_context *context, const kry_copy *c)
{
    cudaStream_t stream = context->gpu->stream;
    if (c->bytes == 0 || c->lines == 0)
        return KRYLITH_OK;
    if (c->lines == 1 || (c->to_pitch == c->bytes && c->from_pitch == c->bytes)) {
        KRY_CUDA(context,
                 cudaMemcpyAsync(c->to, c->from, c->bytes * c->lines, cudaMemcpyDefault, stream));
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

static krylith_status fill(krylith_context *context, void *to, int byte, size_t bytes)
{
    KRY_CUDA(context, cudaMemsetAsync(to, byte, bytes, context->gpu->stream));
    return KRYLITH_OK;
}

static krylith_status wait_for_stream(krylith_context *context)
{
    context->waits++;
    KRY_CUDA(context, cudaStreamSynchronize(context->gpu->stream));
    return KRYLITH_OK;
}

static krylith_status post(kry_work *work, int slot)
{
    const kry_gpu *gpu = work->context->gpu;
    KRY_TRY(
        kry_copy_bytes(work->context, gpu->notes + slot, work->frame.running, sizeof *gpu->notes));
    KRY_CUDA(work->context, cudaEventRecord(gpu->noted[slot], gpu->stream));
    return KRYLITH_OK;
}

static krylith_status collect(kry_work *work, int slot, int32_t *running)
{
    const kry_gpu *gpu = work->context->gpu;
    work->context->waits++;
    KRY_CUDA(work->context, cudaEventSynchronize(gpu->noted[slot]));
    *running = gpu->notes[slot];
    return KRYLITH_OK;
}

static void close_gpu(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    const krylith_error error = context->error;
    select_device(context);
    kry_vendor_close(context);
    if (gpu->own_stream) {
        cudaStreamSynchronize(gpu->own_stream);
        cudaStreamDestroy(gpu->own_stream);
    }
    for (int slot = 0; slot < 2; slot++)
        if (gpu->noted[slot])
            cudaEventDestroy(gpu->noted[slot]);
    if (gpu->notes)
        cudaFreeHost(gpu->notes);
    kry_cuda_close_memory(context);
    restore_device(gpu);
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
    gpu->processors = device.multiProcessorCount;
    gpu->l2_bytes = device.l2CacheSize;
    gpu->shared_bytes = (int)device.sharedMemPerBlockOptin;
    gpu->cooperates = device.cooperativeLaunch;
    gpu->has_clusters = device.clusterLaunch;
    context->info.device = gpu->device;
    (void)snprintf(context->info.name, sizeof context->info.name, "%.127s", device.name);

    KRY_TRY(kry_vendor_open(context));
    KRY_CUDA(context, cudaStreamCreateWithFlags(&gpu->own_stream, cudaStreamNonBlocking));
    KRY_CUDA(context,
             cudaHostAlloc((void **)&gpu->notes, 2 * sizeof *gpu->notes, cudaHostAllocDefault));
    for (int slot = 0; slot < 2; slot++)
        KRY_CUDA(context, cudaEventCreateWithFlags(&gpu->noted[slot], cudaEventDisableTiming));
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
                                        .check_pointer = check_pointer,
                                        .copy = copy,
                                        .fill = fill,
                                        .wait = wait_for_stream,
                                        .map = kry_cuda_map,
                                        .sort = kry_cuda_sort,
                                        .scan = kry_cuda_scan,
                                        .pack = kry_cuda_pack,
                                        .unpack = kry_cuda_unpack,
                                        .plan = kry_cuda_plan,
                                        .unplan = kry_cuda_unplan,
                                        .step = kry_cuda_step,
                                        .iterate = kry_cuda_iterate,
                                        .pace = kry_cuda_pace,
                                        .post = post,
                                        .collect = collect};
    int count = 0;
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

    kry_buffer self;
    context->backend = &backend;
    krylith_status status = kry_allocate_host(context, &self, 1, sizeof(kry_gpu));
    if (status == KRYLITH_OK) {
        context->gpu = self.data;
        *context->gpu = (kry_gpu){.self = self, .device = device};
        status = select_device(context);
        if (status == KRYLITH_OK)
            status = equip(context);
        restore_device(context->gpu);
        if (status != KRYLITH_OK)
            close_gpu(context);
    }
    if (status != KRYLITH_OK)
        context->backend = NULL;
    return status;
}
