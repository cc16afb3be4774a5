/* The choices of stepwise kernel and shape. They follow from sizes alone. */
#ifndef KRY_CUDA_LAUNCH_SHAPES_H
#define KRY_CUDA_LAUNCH_SHAPES_H

#include "kernels/cuda/device/gpu.h"
#include "workspace/stepper.h"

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

enum { KRY_VECTOR_WAVES = 4 }; /* blocks to a multiprocessor, before a thread takes more rows */

/* How a stepwise kernel divides its work; see kry_launch. */
typedef struct kry_shape {
    int blocks, lanes, crew, parts, team;
    int slices_per_warp, batches_per_thread, columns_per_part, entries_per_thread;
    bool deep;
    bool apart; /* the right-hand sides go one after another */
} kry_shape;

const kry_sliced *kry_sliced_of(const kry_work *work, krylith_operation operation);
kry_slices kry_slices_of(const kry_work *work, krylith_operation operation);
kry_dense kry_dense_of(const kry_work *work, krylith_operation operation);
kry_shape kry_vector_shape(const kry_work *work, kry_step step, int parts);
kry_shape kry_sparse_shape(const kry_work *work, kry_step step);
kry_shape kry_many_rhs_shape(const kry_work *work, kry_step step);
kry_shape kry_dense_shape(const kry_work *work, krylith_operation operation);
/* No blocks if the kernel does not suit the matrix. */
kry_shape kry_symmetric_shape(const kry_work *work);

/* How right-hand sides share a sparse product. The numbers are those of the tuning `wide`. */
typedef enum kry_rhs_sharing {
    KRY_IN_LINES = 1, /* many_rhs.cuh */
    KRY_IN_TURN,      /* sparse.cuh */
    KRY_IN_BUNDLES    /* bundle.cuh */
} kry_rhs_sharing;

/* `count` groups of `size`. Lines also have a width. */
typedef struct kry_grouping {
    kry_rhs_sharing sharing;
    int width, size;
    int64_t count;
} kry_grouping;

kry_grouping kry_group_rhs(const kry_work *work, int64_t rhs_count);
kry_shape kry_bundle_shape(const kry_work *work, kry_step step);
bool kry_uses_vendor(const kry_work *work, int64_t rhs_count);

#endif
