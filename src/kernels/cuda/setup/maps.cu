// A kernel for each map.
#include "elementwise/building/maps.h"
#include "kernels/cuda/device/warp.cuh"

namespace krylith::map
{

template <class Args, class F>
KRY_INLINE void run(const kry_map_launch &a, F function)
{
    static_assert(sizeof(Args) <= KRY_MAP_ARGS_BYTES);
    Args args;
    memcpy(&args, a.args, sizeof args);
    for (int64_t rhs = blockIdx.y; rhs < a.rhs_count; rhs += gridDim.y) {
        unsigned long long largest = 0;
        for (int64_t i = int64_t(blockIdx.x) * KRY_BLOCK + threadIdx.x; i < a.count;
             i += int64_t(gridDim.x) * KRY_BLOCK) {
            const unsigned long long value = function(&args, i, rhs);
            largest = KRY_MAX(largest, value);
        }
        if (!a.tally.data)
            continue;
        char *result = static_cast<char *>(a.tally.data) + rhs * a.tally.stride;
        largest = warp_max(largest);
        if (lane_number() == 0 && largest > load_live(reinterpret_cast<double *>(result)))
            atomicMax(reinterpret_cast<unsigned long long *>(result), largest);
    }
}

#define KRY_DEFINE_MAP(name)                                                                       \
    static __global__ void __launch_bounds__(KRY_BLOCK)                                            \
        name(const __grid_constant__ kry_map_launch a)                                             \
    {                                                                                              \
        run<kry_##name##_args>(a, [](auto... arguments) { return kry_##name(arguments...); });     \
    }
KRY_ALL_MAPS(KRY_DEFINE_MAP)

} // namespace krylith::map

const void *kry_map_kernel(kry_map map)
{
#define KRY_LIST_MAP(name) reinterpret_cast<const void *>(krylith::map::name),
    const void *const kernels[] = {KRY_ALL_MAPS(KRY_LIST_MAP)};
    return kernels[map];
}
