// The instructions beyond plain CUDA C++ that the kernels need. <cuda/ptx> has several of them, but
// only from CUDA 12.5.
#pragma once

#include "base/portable.h"

namespace krylith
{

template <class R>
struct alignas(2 * sizeof(R)) complex {
    R re, im;
};

// Where a load goes, and whether the caches should keep what it reads.
enum class from { anywhere, global, global_once };

// load_if loads if `wanted`, and otherwise gives zero. Written in C++, such loads are interleaved
// with the uses of the earlier ones, and so wait for each other.
#define KRY_LOAD_IF(space, instruction, ...)                                                       \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " instruction(space) "; }"                        \
                 : __VA_ARGS__                                                                     \
                 : "r"(int(wanted)), "l"(address))
#define KRY_DEFINE_LOAD(type, result, instruction, ...)                                            \
    template <from FROM>                                                                           \
    KRY_INLINE result load_if(bool wanted, const type *address)                                    \
    {                                                                                              \
        result value = {};                                                                         \
        if constexpr (FROM == from::anywhere)                                                      \
            KRY_LOAD_IF("", instruction, __VA_ARGS__);                                             \
        else if constexpr (FROM == from::global)                                                   \
            KRY_LOAD_IF(".global", instruction, __VA_ARGS__);                                      \
        else                                                                                       \
            KRY_LOAD_IF(".global.cs", instruction, __VA_ARGS__);                                   \
        return value;                                                                              \
    }
#define KRY_U8(space) "%1, 0; @p ld" space ".u8 %0, [%2]"
#define KRY_U16(space) "%1, 0; @p ld" space ".u16 %0, [%2]"
#define KRY_S32(space) "%1, 0; @p ld" space ".s32 %0, [%2]"
#define KRY_F32(space) "%1, 0; @p ld" space ".f32 %0, [%2]"
#define KRY_F64(space) "%1, 0; @p ld" space ".f64 %0, [%2]"
#define KRY_C32(space) "%2, 0; @p ld" space ".v2.f32 {%0, %1}, [%3]"
#define KRY_C64(space) "%2, 0; @p ld" space ".v2.f64 {%0, %1}, [%3]"
KRY_DEFINE_LOAD(uint8_t, int, KRY_U8, "+r"(value))
KRY_DEFINE_LOAD(uint16_t, int, KRY_U16, "+r"(value))
KRY_DEFINE_LOAD(int32_t, int, KRY_S32, "+r"(value))
KRY_DEFINE_LOAD(float, float, KRY_F32, "+f"(value))
KRY_DEFINE_LOAD(double, double, KRY_F64, "+d"(value))
KRY_DEFINE_LOAD(complex<float>, complex<float>, KRY_C32, "+f"(value.re), "+f"(value.im))
KRY_DEFINE_LOAD(complex<double>, complex<double>, KRY_C64, "+d"(value.re), "+d"(value.im))

// Loads and stores that other blocks see while the kernel runs.
KRY_INLINE uint64_t load_live(const double *from)
{
    uint64_t bits;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(bits) : "l"(from));
    return bits;
}

KRY_INLINE uint32_t load_live(const uint32_t *from)
{
    uint32_t value;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(from));
    return value;
}

KRY_INLINE void store_live(double *to, uint64_t bits)
{
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(bits));
}

// Between ordinary stores and the live store that announces them.
KRY_INLINE void release()
{
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

// Between a live load and the ordinary loads of what it announced.
KRY_INLINE void acquire()
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 13
    asm volatile("fence.acquire.gpu;" ::: "memory");
#else
    release();
#endif
}

KRY_INLINE void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// From global to shared memory. The thread goes on, until it waits for all such copies.
template <class Unit>
KRY_INLINE void start_copy(Unit *to, const Unit *from)
{
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(unsigned(__cvta_generic_to_shared(to))),
        "l"(from), "n"(sizeof(Unit))
        : "memory");
#else
    *to = *from;
#endif
}

KRY_INLINE void wait_for_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

KRY_INLINE char *dynamic_shared()
{
    extern __shared__ uint4 memory[];
    return reinterpret_cast<char *>(memory);
}

// Hides how a pointer or an offset came about. The compiler then keeps it, and does not work it out
// again at each use; nor does it assume that a pointer stays within the range of shared memory.
template <class T>
KRY_INLINE T opaque(T value)
{
    asm("" : "+l"(value));
    return value;
}

// Clusters and overlapping launches exist from compute capability 9.0. The host asks for neither
// from code built for less.
#if __CUDA_ARCH__ >= 900
#define KRY_FROM_90(...) __VA_ARGS__
#else
#define KRY_FROM_90(...)
#endif

// Lets the next kernel's blocks take the room that this one's leave, and waits for the end of the
// kernel before, which may have done the same.
KRY_INLINE void follow_previous_kernel()
{
    KRY_FROM_90(cudaTriggerProgrammaticLaunchCompletion(); cudaGridDependencySynchronize());
}

KRY_INLINE void cluster_barrier()
{
    KRY_FROM_90(asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"));
}

// Counts the bytes that other blocks of the cluster send to this block's shared memory. Unlike a
// barrier it needs no fence, which would cost more than all the rest of a small step.
struct inbox {
    uint64_t barrier;

    KRY_INLINE unsigned address_of(const void *shared)
    {
        return unsigned(__cvta_generic_to_shared(shared));
    }

    __device__ __forceinline__ void open()
    {
        KRY_FROM_90(asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(this))
                                 : "memory"));
    }

    __device__ __forceinline__ void close()
    {
        KRY_FROM_90(asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(address_of(this))
                                 : "memory"));
    }

// Stores to the same place in another block, and tells the same inbox there.
#define KRY_DEFINE_SEND(type, shape, constraint)                                                   \
    __device__ __forceinline__ void send(int rank, type *to, type value)                           \
    {                                                                                              \
        KRY_FROM_90(asm volatile("{ .reg .b32 to, box; mapa.shared::cluster.u32 to, %0, %2;"       \
                                 "mapa.shared::cluster.u32 box, %1, %2;"                           \
                                 "st.async.shared::cluster.mbarrier::complete_tx::bytes" shape     \
                                 " [to], %3, [box]; }" ::"r"(address_of(to)),                      \
                                 "r"(address_of(this)), "r"(rank), constraint(value)));            \
    }
    KRY_DEFINE_SEND(float, ".f32", "f")
    KRY_DEFINE_SEND(double, ".f64", "d")

    template <class R>
    __device__ __forceinline__ void send(int rank, complex<R> *to, complex<R> value)
    {
        send(rank, &to->re, value.re);
        send(rank, &to->im, value.im);
    }

    // Once a round, by one thread.
    __device__ __forceinline__ void expect(int bytes)
    {
        KRY_FROM_90(asm volatile(
            "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address_of(this)), "r"(bytes)
            : "memory"));
    }

    // What it waits for was stored by other blocks, so it acquires at the cluster's scope.
    __device__ __forceinline__ void wait(int round)
    {
        KRY_FROM_90(
            asm volatile("{ .reg .pred done; again:"
                         "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;"
                         "@!done bra again; }" ::"r"(address_of(this)),
                         "r"(round & 1)
                         : "memory"));
    }
};

} // namespace krylith
