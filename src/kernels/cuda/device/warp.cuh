// Complex numbers, work across a warp, and mailboxes between blocks.
#pragma once

#include "kernels/cuda/device/hardware.cuh"
#include "kernels/cuda/device/kernels.h"

#define KRY_MEMBER __device__ __forceinline__

namespace krylith
{

template <class R>
KRY_INLINE complex<R> operator+(complex<R> a, complex<R> b)
{
    return {a.re + b.re, a.im + b.im};
}

template <class R>
KRY_INLINE complex<R> operator-(complex<R> a, complex<R> b)
{
    return {a.re - b.re, a.im - b.im};
}

template <class R>
KRY_INLINE complex<R> operator*(R a, complex<R> b)
{
    return {a * b.re, a * b.im};
}

template <class R>
KRY_INLINE complex<R> operator*(complex<R> a, complex<R> b)
{
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Applies a function to a real number, or to both parts of a complex one.
template <class R, class F>
KRY_INLINE auto by_parts(R a, F function)
{
    return function(a);
}

template <class R, class F>
KRY_INLINE auto by_parts(complex<R> a, F function)
{
    return complex<decltype(function(a.re))>{function(a.re), function(a.im)};
}

template <class R>
KRY_INLINE R conjugate_if(bool, R a)
{
    return a;
}

template <class R>
KRY_INLINE complex<R> conjugate_if(bool condition, complex<R> a)
{
    return {a.re, condition ? -a.im : a.im};
}

template <from FROM, class T>
KRY_INLINE auto load(const T *address)
{
    return load_if<FROM>(true, address);
}

// Copies as one of `size` threads, by default the whole block.
template <class Unit>
KRY_INLINE void copy_units(void *to, const void *from, int64_t bytes, unsigned member = threadIdx.x,
                           unsigned size = blockDim.x)
{
    for (int k = member; k < int(bytes / sizeof(Unit)); k += size)
        static_cast<Unit *>(to)[k] = static_cast<const Unit *>(from)[k];
}

// A scalar of 4, 8 or 16 bytes.
KRY_INLINE void move_value(int bytes, void *to, int64_t place, const void *from, int64_t origin)
{
    if (bytes == 4)
        static_cast<uint32_t *>(to)[place] = static_cast<const uint32_t *>(from)[origin];
    else if (bytes == 8)
        static_cast<uint64_t *>(to)[place] = static_cast<const uint64_t *>(from)[origin];
    else
        static_cast<uint4 *>(to)[place] = static_cast<const uint4 *>(from)[origin];
}

// ---- Warps ----

constexpr unsigned ALL_LANES = 0xFFFFFFFF;

KRY_INLINE int lane_number()
{
    return threadIdx.x % KRY_WARP;
}

KRY_INLINE int warp_number()
{
    return threadIdx.x / KRY_WARP;
}

KRY_INLINE int count_before(unsigned lanes)
{
    return __popc(lanes & ((1U << lane_number()) - 1));
}

template <class T>
KRY_INLINE T from_lane(T value, int lane)
{
    return by_parts(value, [=](auto part) { return __shfl_sync(ALL_LANES, part, lane); });
}

// Combines the lanes whose numbers differ only in the bits from `first` up to `end`. Each gets the
// same result.
template <class T, class F>
KRY_INLINE T across_lanes(T value, F combine, int first = 1, int end = KRY_WARP)
{
    for (int bit = first; bit < end; bit *= 2)
        value = combine(value, by_parts(value, [=](auto part) {
                            return __shfl_xor_sync(ALL_LANES, part, bit);
                        }));
    return value;
}

template <class T>
KRY_INLINE T warp_sum(T value, int first = 1, int end = KRY_WARP)
{
    return across_lanes(
        value, [](T a, T b) { return a + b; }, first, end);
}

template <class T>
KRY_INLINE T warp_max(T value)
{
    return across_lanes(value, [](T a, T b) { return KRY_MAX(a, b); });
}

#if __CUDA_ARCH__ >= 800
KRY_INLINE int warp_sum(int value)
{
    return __reduce_add_sync(ALL_LANES, value);
}

KRY_INLINE int warp_max(int value)
{
    return __reduce_max_sync(ALL_LANES, value);
}
#endif

// A warp as crews of `size` lanes, one to a row. The lanes of a crew are neighbours if the entries
// of a row are, and otherwise the crews are.
struct crew {
    int size, number, member;
    bool adjacent;

    KRY_MEMBER crew(int lanes, bool by_rows) : size(lanes), adjacent(by_rows)
    {
        const int low = adjacent ? size : count();
        const int shift = __ffs(low) - 1;
        number = adjacent ? lane_number() >> shift : lane_number() & (low - 1);
        member = adjacent ? lane_number() & (low - 1) : lane_number() >> shift;
    }

    KRY_MEMBER int count() const
    {
        return KRY_WARP >> (__ffs(size) - 1);
    }

    KRY_MEMBER int leader() const
    {
        return adjacent ? number * size : number;
    }

    template <class T>
    KRY_MEMBER T sum(T value) const
    {
        return adjacent ? warp_sum(value, 1, size) : warp_sum(value, count(), KRY_WARP);
    }

    // Over the same member of every crew.
    template <class T>
    KRY_MEMBER T sum_across(T value) const
    {
        return adjacent ? warp_sum(value, size, KRY_WARP) : warp_sum(value, 1, count());
    }
};

// ---- Mailboxes ----
//
// An empty slot holds a NaN with every bit set, so a number announces its own arrival, and needs
// neither a fence nor a counter. A thread waits only for blocks that began before its own, or that
// a cooperative launch keeps on the GPU beside it.

constexpr uint64_t EMPTY_SLOT = ~uint64_t(0);

KRY_INLINE void post(double *slot, double value)
{
    const uint64_t bits = __double_as_longlong(value);
    store_live(slot, bits == EMPTY_SLOT ? bits - 1 : bits);
}

// For each of COUNT rows of `count` slots: the sum of the slots first, first + stride, ...
template <int COUNT, int BATCH, bool EMPTIES, class Index>
KRY_INLINE void receive(double *slots, int64_t pitch, Index first, Index count, Index stride,
                        double *sums)
{
#pragma unroll
    for (int row = 0; row < COUNT; row++)
        sums[row] = 0;
#pragma unroll 1
    for (Index at = first; at < count; at += BATCH * stride) {
        uint64_t bits[BATCH * COUNT];
        const auto present = [&](int k) { return at + k / COUNT * stride < count; };
        const auto slot = [&](int k) {
            return slots + at + k / COUNT * stride + k % COUNT * pitch;
        };
        for (bool waiting = true; waiting;) {
            waiting = false;
#pragma unroll
            for (int k = 0; k < BATCH * COUNT; k++)
                bits[k] = present(k) ? load_live(slot(k)) : 0;
#pragma unroll
            for (int k = 0; k < BATCH * COUNT; k++)
                waiting |= bits[k] == EMPTY_SLOT;
        }
#pragma unroll
        for (int k = 0; k < BATCH * COUNT; k++) {
            sums[k % COUNT] += __longlong_as_double(bits[k]);
            if (EMPTIES && present(k))
                store_live(slot(k), EMPTY_SLOT);
        }
    }
}

} // namespace krylith
