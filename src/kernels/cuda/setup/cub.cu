// Set-up's sorts and scans.
#define CCCL_DISABLE_NVTX
#define CUB_WRAPPED_NAMESPACE krylith_cub
#define THRUST_WRAPPED_NAMESPACE krylith_cub
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/cuda/device/kernels.h"

namespace cub = krylith_cub::cub;

template <class Index>
static int sort(void *scratch, size_t *bytes, int32_t *const keys[2], const kry_indices order[2],
                int64_t count, int bits, bool *swapped, void *stream)
{
    cub::DoubleBuffer<uint32_t> key(reinterpret_cast<uint32_t *>(keys[0]),
                                    reinterpret_cast<uint32_t *>(keys[1]));
    cub::DoubleBuffer<Index> value(static_cast<Index *>(order[0].data),
                                   static_cast<Index *>(order[1].data));
    const cudaError_t error = cub::DeviceRadixSort::SortPairs(
        scratch, *bytes, key, value, count, 0, bits, static_cast<cudaStream_t>(stream));
    *swapped = key.selector != 0;
    return error;
}

int kry_cub_sort(void *scratch, size_t *bytes, int32_t *const keys[2], const kry_indices order[2],
                 int64_t count, int bits, bool *swapped, void *stream)
{
    return (order[0].is_64 ? sort<uint64_t> : sort<uint32_t>)(scratch, bytes, keys, order, count,
                                                              bits, swapped, stream);
}

int kry_cub_scan(void *scratch, size_t *bytes, int64_t *values, int64_t count, void *stream)
{
    return cub::DeviceScan::ExclusiveSum(scratch, *bytes, values, count,
                                         static_cast<cudaStream_t>(stream));
}
