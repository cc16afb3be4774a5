// A sparse product with many right-hand sides. They are interleaved in groups, so that an entry
// finds all its factors in one cache line.
#pragma once

#include "kernels/cuda/products/sparse.cuh"

namespace krylith::KRY_NAMESPACE
{

constexpr int GROUP = KRY_RHS_GROUP(KRY_TYPE);
constexpr int READERS = KRY_LINE_BYTES / 16; // lanes that read one line

struct alignas(16) factors {
    scalar of[GROUP / READERS];
};

struct cache_line {
    complex<double> part[READERS];
};

KRY_INLINE int group_count(const kry_launch &a)
{
    return KRY_CEIL_DIV(a.frame.rhs_count, GROUP);
}

// One group of the x of a step's product. A line of zeros follows, for the lanes without an entry.
struct interleaved {
    int length;
    scalar *entries;

    KRY_MEMBER interleaved(const kry_launch &a, kry_step step, int group)
    {
        const int side = 1 - kry_describe(step).operation;
        length = a.frame.length[side];
        entries = static_cast<scalar *>(a.interleaved[side]) + group * (length + 1LL) * GROUP;
    }
};

// Also copies the right-hand sides that have halted, as a paused one will go on.
KRY_INLINE void interleave_x(const kry_launch &a)
{
    const int group = blockIdx.x % group_count(a);
    const int rhs = group * GROUP + threadIdx.x % GROUP;
    if (rhs >= a.frame.rhs_count)
        return;
    const interleaved to(a, a.step, group);
    const scalar *x = terms<true>(&a.frame, &a.frame.states[rhs].weights, a.step, rhs).x;
    for (int64_t k = int64_t(blockIdx.x / group_count(a)) * KRY_BLOCK + threadIdx.x;
         k < int64_t(to.length) * GROUP; k += int64_t(a.blocks) * KRY_BLOCK)
        to.entries[k] = x[k / GROUP];
}

// A lane's entry of one level.
struct placed_entry {
    scalar value;
    int base, offset;
};

KRY_INLINE placed_entry fetch_entry(cursor<from::global_once> &entries, const scalar *values,
                                    int level)
{
    const int at = entries.advance(level);
    return {load<from::global_once>(values + at), entries.base(level), entries.offset(at)};
}

// Each run of READERS lanes takes its lanes' entries in turn: sums[k] is for the k-th of them, and
// for the right-hand sides that this lane reads.
KRY_INLINE void multiply_lines(const kry_slices &layout, const kry_slice &slice,
                               const interleaved &group, factors (&sums)[READERS])
{
    const auto *lines = opaque(reinterpret_cast<const cache_line *>(
        reinterpret_cast<const factors *>(group.entries) + lane_number() % READERS));
    cursor<from::global_once> entries(slice, layout.words);
    const scalar *values = opaque(static_cast<const scalar *>(layout.values) + slice.value);
    const int first = lane_number() / READERS * READERS;
    placed_entry next = fetch_entry(entries, values, 0);
    for (int level = 0; level < entries.depth; level++) {
        const int column = entries.column(level, next.base, next.offset, group.length);
        const scalar entry = entries.has(level) ? next.value : scalar{};
        next = fetch_entry(entries, values, level + 1);
        factors x[READERS];
#pragma unroll
        for (int k = 0; k < READERS; k++) {
            const int line = from_lane(column, first + k);
            const complex<double> bits = load<from::global>(lines[line].part);
            memcpy(&x[k], &bits, sizeof bits);
        }
        __syncwarp(); // as in add_levels
#pragma unroll
        for (int k = 0; k < READERS; k++) {
            const scalar value = from_lane(entry, first + k);
#pragma unroll
            for (int c = 0; c < GROUP / READERS; c++)
                sums[k].of[c] = sums[k].of[c] + value * x[k].of[c];
        }
    }
}

} // namespace krylith::KRY_NAMESPACE
