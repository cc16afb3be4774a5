/* Being a guest in the caller's CUDA program: its current context, its captures, and the part of
 * the GPU that its stream may use. */
#include <stdatomic.h>

#include "kernels/cuda/device/gpu.h"

#define FORKED "CUDA was started before this process was forked, so only the CPU can be used"

/* A function that an older driver lacks stays NULL. */
static void find(const char *name, void *function)
{
    void *address = NULL;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableDefault, NULL);
#else
    cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
#endif
    cudaGetLastError();
    memcpy(function, &address, sizeof address);
}

krylith_status kry_cuda_start(krylith_context *context)
{
    static _Atomic pid_t started_by;
    pid_t first = 0;
    if (!atomic_compare_exchange_strong(&started_by, &first, getpid()) && first != getpid())
        return KRY_FAIL(context, KRYLITH_ERROR_NO_DEVICE, FORKED);
    return KRYLITH_OK;
}

void kry_cuda_meet_driver(kry_gpu *gpu)
{
    gpu->process = getpid();
    find("cuCtxGetCurrent", &gpu->driver.get_current);
    find("cuCtxSetCurrent", &gpu->driver.set_current);
    find("cuStreamGetGreenCtx", &gpu->driver.green_context_of);
    find("cuGreenCtxGetDevResource", &gpu->driver.resource_of);
}

krylith_status kry_cuda_select_device(krylith_context *context)
{
    kry_gpu *gpu = context->gpu;
    if (gpu->process != getpid())
        return KRY_FAIL(context, KRYLITH_ERROR_NO_DEVICE, FORKED);
    gpu->callers_context = NULL;
    if (gpu->driver.get_current)
        gpu->driver.get_current(&gpu->callers_context);
    KRY_CUDA(context, cudaGetDevice(&gpu->callers_device));
    /* Otherwise an allocation or a wait would break a capture on any other stream. */
    gpu->callers_mode = cudaStreamCaptureModeRelaxed;
    KRY_CUDA(context, cudaThreadExchangeStreamCaptureMode(&gpu->callers_mode));
    const krylith_status status =
        kry_cuda_status(context, cudaSetDevice(gpu->device), "cudaSetDevice");
    if (status != KRYLITH_OK)
        kry_cuda_restore_device(gpu);
    return status;
}

void kry_cuda_restore_device(kry_gpu *gpu)
{
    if (gpu->callers_context)
        gpu->driver.set_current(gpu->callers_context);
    else if (gpu->callers_device != gpu->device)
        cudaSetDevice(gpu->callers_device);
    cudaThreadExchangeStreamCaptureMode(&gpu->callers_mode);
}

/* The stream of a green context has only some of the multiprocessors. */
static int processors_of_stream(const kry_gpu *gpu)
{
#if CUDA_VERSION >= 12040
    CUgreenCtx green = NULL;
    CUdevResource resource;
    if (gpu->stream && gpu->driver.green_context_of &&
        gpu->driver.green_context_of(gpu->stream, &green) == CUDA_SUCCESS && green &&
        gpu->driver.resource_of(green, &resource, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS)
        return (int)resource.sm.smCount;
#endif
    return gpu->all_processors;
}

krylith_status kry_cuda_use_stream(krylith_context *context, cudaStream_t stream)
{
    kry_gpu *gpu = context->gpu;
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t error = cudaStreamIsCapturing(stream, &capture);
    if (error == cudaErrorStreamCaptureImplicit)
        cudaGetLastError();
    context->capturing = context->queues && capture == cudaStreamCaptureStatusActive;
    KRY_REQUIRE(context,
                error != cudaErrorStreamCaptureImplicit &&
                    (capture == cudaStreamCaptureStatusNone || context->capturing),
                "the stream is being captured into a CUDA graph, and this call must wait for its "
                "work: make it outside the capture");
    KRY_TRY(kry_cuda_status(context, error, "cudaStreamIsCapturing"));
    gpu->stream = stream;
    const int processors = processors_of_stream(gpu);
    context->epoch += processors != gpu->processors;
    gpu->processors = processors;
    return KRYLITH_OK;
}
