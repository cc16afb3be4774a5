/* The host's hold on one GPU. */
#ifndef KRY_GPU_H
#define KRY_GPU_H

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include "kernels/cuda/device/kernels.h"
#include "runtime/arena.h"
#include "runtime/context.h"

typedef struct kry_vendor kry_vendor;

typedef struct kry_gpu {
    kry_buffer self;
    int device;
    pid_t process; /* that opened it */
    struct {
        CUresult (*get_current)(CUcontext *);
        CUresult (*set_current)(CUcontext);
        CUresult (*green_context_of)(CUstream, void *);
        CUresult (*resource_of)(void *, void *, int);
    } driver;
    int callers_device; /* these three are put back after each call */
    CUcontext callers_context;
    enum cudaStreamCaptureMode callers_mode;

    int processors, all_processors; /* that the stream may use, and that the device has */
    int l2_bytes, shared_bytes;     /* the last is the most that a block may have */
    bool cooperates;
    bool overlaps;           /* the device and the kernels know clusters and overlapping launches */
    cudaStream_t stream;     /* of the call under way */
    cudaStream_t own_stream; /* for work aside; and for destroying, when the caller's may be gone */
    cudaMemPool_t pool;      /* NULL where the device has none */
    int64_t high_bytes;      /* the most held since the pool was last trimmed */
    kry_arena arena;
    struct {
        int32_t notes[2]; /* the running count at each of two events */
        _Alignas(16) char fetched[1 << 20];
    } * pinned;
    cudaEvent_t noted[2];
    struct {
        bool any;
        cudaStream_t stream;
        cudaEvent_t ended;
    } pending; /* work that a call has left on the device */
    struct {
        cudaStream_t from;
        cudaEvent_t reached;
    } aside;
    struct {
        char *buffers; /* two pinned ones, from the first large copy on */
        cudaEvent_t arrived[2];
    } ferry;
    kry_vendor *vendor;
    kry_buffer nccl; /* on the host */
} kry_gpu;

/* A part of the GPU need not hold a whole cluster. */
static inline bool kry_has_clusters(const kry_gpu *gpu)
{
    return gpu->overlaps && gpu->processors == gpu->all_processors;
}

/* ---- caller.c ---- */

/* Refuses a process whose parent had started CUDA. */
krylith_status kry_cuda_start(krylith_context *context);
void kry_cuda_meet_driver(kry_gpu *gpu);
/* Makes the GPU current, until what the caller had is restored. */
krylith_status kry_cuda_select_device(krylith_context *context);
void kry_cuda_restore_device(kry_gpu *gpu);
/* Refuses a stream that is being captured, unless the call only queues. */
krylith_status kry_cuda_use_stream(krylith_context *context, cudaStream_t stream);

/* ---- runtime.c ---- */

krylith_status kry_cuda_status(krylith_context *context, cudaError_t error, const char *what);
#define KRY_CUDA(context, call) KRY_TRY(kry_cuda_status(context, call, #call))

typedef struct kry_grid {
    int64_t blocks;
    int threads;
    int shared_bytes;
    int layers;       /* of the grid, if more than 1 */
    int cluster;      /* blocks, if more than 1 */
    bool cooperative; /* all blocks must run at once */
    bool overlaps;    /* it may start while the kernel before it ends */
} kry_grid;

krylith_status kry_cuda_launch(krylith_context *context, const void *kernel, const void *arguments,
                               kry_grid grid);

/* How many clusters of this grid can run at once, or without clusters how many blocks. */
krylith_status kry_cuda_count_at_once(krylith_context *context, const void *kernel, kry_grid grid,
                                      int *count);

/* See kry_backend and kry_stepper. */
krylith_status kry_cuda_check_pointer(krylith_context *context, const char *name,
                                      const void *pointer, krylith_memory memory);
krylith_status kry_cuda_copy(krylith_context *context, const kry_copy *c);
krylith_status kry_cuda_fill(krylith_context *context, void *to, int byte, size_t bytes);
krylith_status kry_cuda_wait(krylith_context *context);
krylith_status kry_cuda_fetch(krylith_context *context, void *to, const void *from, size_t bytes);
krylith_status kry_cuda_pin(krylith_context *context, kry_buffer *buffer, size_t bytes);
krylith_status kry_cuda_branch(krylith_context *context, kry_branching branching);
krylith_status kry_cuda_post(krylith_context *context, int slot, const int32_t *running);
krylith_status kry_cuda_collect(krylith_context *context, int slot, int32_t *running);

/* ---- ferry.c ---- */

/* Any copy of consecutive bytes. */
krylith_status kry_cuda_ferry(krylith_context *context, void *to, const void *from, size_t bytes);
void kry_cuda_close_ferry(const kry_gpu *gpu);

/* ---- memory.c ---- */

/* For a device that has pools. Without this, memory comes from cudaMalloc. */
krylith_status kry_cuda_open_memory(krylith_context *context);
void kry_cuda_close_memory(krylith_context *context);
void *kry_cuda_allocate(krylith_context *context, size_t bytes);
void kry_cuda_release(krylith_context *context, void *pointer);
/* Gives the driver back what has fallen idle, if that is much. */
void kry_cuda_trim_memory(krylith_context *context);
double kry_cuda_available_bytes(krylith_context *context);

#endif
