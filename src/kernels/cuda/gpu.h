/* The host's side of the CUDA back end. */
#ifndef KRY_GPU_H
#define KRY_GPU_H

#include <cuda_runtime_api.h>

#include "kernels/cuda/kernels.h"
#include "runtime/arena.h"
#include "solvers/work.h"

typedef struct kry_vendor kry_vendor;

typedef struct kry_gpu {
    kry_buffer self;
    int device, callers_device;
    int processors, l2_bytes, shared_bytes; /* the last is the most that a block may have */
    int cooperates, has_clusters;
    cudaStream_t stream;     /* of the call under way */
    cudaStream_t own_stream; /* for destroying, when the caller's may be gone */
    cudaMemPool_t pool;      /* NULL where the device has none */
    int64_t high_bytes;      /* the most held since the pool was last trimmed */
    kry_arena arena;
    int32_t *notes; /* pinned: the running count at each of two events */
    cudaEvent_t noted[2];
    kry_vendor *vendor;
} kry_gpu;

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

/* ---- memory.c ---- */

/* For a device that has pools. Without this, memory comes from cudaMalloc. */
krylith_status kry_cuda_open_memory(krylith_context *context);
void kry_cuda_close_memory(krylith_context *context);
void *kry_cuda_allocate(krylith_context *context, size_t bytes);
void kry_cuda_release(krylith_context *context, void *pointer);
/* Gives the driver back what has fallen idle, if that is much. */
void kry_cuda_trim_memory(krylith_context *context);
double kry_cuda_available_bytes(krylith_context *context);

/* ---- setup.c ---- */

krylith_status kry_cuda_map(krylith_context *context, kry_map map, const void *args, int64_t count,
                            int64_t rhs_count, kry_tally tally);
krylith_status kry_cuda_sort(krylith_context *context, kry_sort *sort);
krylith_status kry_cuda_scan(krylith_context *context, int64_t *values, int64_t count);
krylith_status kry_cuda_pack(krylith_context *context, krylith_type type, const kry_csr *csr,
                             kry_sliced *sliced);
krylith_status kry_cuda_unpack(krylith_context *context, const kry_sliced *sliced, int32_t *rows,
                               int32_t *columns);

/* ---- plan.c: the choices of kernel and shape. They follow from sizes alone. ---- */

static inline int64_t kry_clamp(int64_t value, int64_t least, int64_t most)
{
    return KRY_MAX(least, KRY_MIN(value, most));
}

static inline int kry_power_of_two_from(int64_t value)
{
    int power = 1;
    while (power < value && power < 1 << 30)
        power *= 2;
    return power;
}

/* How a stepwise kernel divides its work; see kry_launch. */
typedef struct kry_shape {
    int blocks, lanes, crew, parts, team;
    int slices_per_warp, batches_per_thread, columns_per_part, entries_per_thread;
    bool deep;
    bool apart; /* the right-hand sides go one after another */
} kry_shape;

/* The kernel that does a step of dense least squares, and the next step's product too. */
typedef struct kry_read_once {
    krylith_operation operation;
    int kind;        /* of row */
    kry_shape shape; /* without blocks if no such kernel suits */
    kry_grid grid;   /* all but its size */
    int64_t slots;   /* of the mailbox in which its teams meet */
} kry_read_once;

typedef struct kry_plan {
    kry_kernels kernels;
    bool clusters;                          /* the kernels can use them, and can overlap */
    double *sums, *pieces, *panels, *teams; /* mailboxes */
    void *parts, *interleaved[2];
    kry_read_once read_once;
    bool primed; /* the last pass left the next one its first product, or its interleaved x */
    struct kry_vendor_plan *vendor;
} kry_plan;

static inline kry_plan *kry_plan_of(const kry_work *work)
{
    return work->plan.data;
}

krylith_status kry_cuda_plan(kry_work *work);
void kry_cuda_unplan(kry_work *work);
kry_pace kry_cuda_pace(const kry_work *work);

kry_slices kry_slices_of(const kry_work *work, krylith_operation operation);
kry_dense kry_dense_of(const kry_work *work, krylith_operation operation);
kry_shape kry_vector_shape(const kry_work *work, kry_step step, int parts);
kry_shape kry_sparse_shape(const kry_work *work, kry_step step);
kry_shape kry_many_rhs_shape(const kry_work *work, kry_step step);
kry_shape kry_dense_shape(const kry_work *work, krylith_operation operation);
/* No blocks if the kernel does not suit the matrix. */
kry_shape kry_symmetric_shape(const kry_work *work);
int64_t kry_rhs_groups(const kry_work *work, int64_t rhs_count);
bool kry_uses_many_rhs(const kry_work *work, int64_t rhs_count);
bool kry_uses_vendor(const kry_work *work, int64_t rhs_count);

/* ---- read_once.c ---- */

krylith_status kry_plan_read_once(const kry_work *work, kry_read_once *plan);

/* ---- resident.c ---- */

/* 0 where no team will meet in global memory. */
int64_t kry_team_mailbox_bytes(const kry_work *work);
bool kry_is_resident(const kry_work *work);
krylith_status kry_iterate_resident(kry_work *work, int64_t passes);

/* ---- stepwise.c ---- */

krylith_status kry_cuda_step(kry_work *work, kry_step step, const kry_given *given);
krylith_status kry_cuda_iterate(kry_work *work, int64_t passes);

/* ---- vendor.c: products by cuSPARSE and cuBLAS ---- */

krylith_status kry_vendor_plan(kry_work *work);
void kry_vendor_unplan(kry_work *work);
krylith_status kry_vendor_open(krylith_context *context); /* loads nothing yet */
void kry_vendor_close(krylith_context *context);
krylith_status kry_vendor_product(kry_work *work, kry_step step, kry_given *product);

#endif
