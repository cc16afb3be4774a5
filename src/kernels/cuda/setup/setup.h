/* The GPU's part of set-up; see kry_backend. */
#ifndef KRY_CUDA_SETUP_SETUP_H
#define KRY_CUDA_SETUP_SETUP_H

#include "kernels/cuda/device/gpu.h"

krylith_status kry_cuda_map(krylith_context *context, kry_map map, const void *args, int64_t count,
                            int64_t rhs_count, kry_tally tally);
krylith_status kry_cuda_sort(krylith_context *context, kry_sort *sort);
krylith_status kry_cuda_scan(krylith_context *context, int64_t *values, int64_t count);
krylith_status kry_cuda_pack(krylith_context *context, krylith_type type, const kry_csr *csr,
                             bool may_renumber, kry_sliced *sliced);
krylith_status kry_cuda_unpack(krylith_context *context, const kry_sliced *sliced, int32_t *rows,
                               int32_t *columns);

/* renumber.c. Leaves `former` empty if the new order is no better. The caller releases both. */
krylith_status kry_renumber(krylith_context *context, krylith_type type, const kry_csr *csr,
                            kry_csr *renumbered, kry_buffer *former);

#endif
