// The few instructions that CUDA C++ has no plain name for.
#pragma once

#include "runtime/portable.h"

namespace krylith
{

// Loads and stores that other blocks see while the kernel runs.
KRY_INLINE uint64_t load_live(const double *from)
{
    uint64_t bits;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(bits) : "l"(from));
    return bits;
}

KRY_INLINE void store_live(double *to, uint64_t bits)
{
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(bits));
}

KRY_INLINE void fence()
{
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

KRY_INLINE void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

KRY_INLINE char *dynamic_shared()
{
    extern __shared__ uint4 memory[];
    return reinterpret_cast<char *>(memory);
}

// Hides that a pointer is to shared memory, so that it may be moved out of that memory's range.
template <class T>
KRY_INLINE T *opaque(T *pointer)
{
    asm("" : "+l"(pointer));
    return pointer;
}

// Clusters exist from compute capability 9.0. The host asks for none from code built for less.
KRY_INLINE void cluster_barrier()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.release;\n\tbarrier.cluster.wait.acquire;" ::: "memory");
#endif
}

// The same place in the shared memory of another block of the cluster.
template <class T>
KRY_INLINE T *in_block(T *shared, int rank)
{
#if __CUDA_ARCH__ >= 900
    return static_cast<T *>(__cluster_map_shared_rank(shared, rank));
#else
    return shared;
#endif
}

} // namespace krylith
