// A sparse product with many right-hand sides. They are interleaved in groups, so that an entry
// finds all its factors in one cache line.
#pragma once

#include "kernels/cuda/products/sparse.cuh"

namespace krylith::KRY_NAMESPACE
{

struct alignas(16) factors {
    static constexpr int COUNT = 16 / sizeof(scalar);
    scalar of[COUNT];
};

KRY_INLINE int group_count(const kry_launch &a)
{
    return KRY_CEIL_DIV(a.frame.rhs_count, a.group);
}

// One group of the x of a step's product. Zeros come before it, for the lanes without an entry.
struct interleaved {
    int length;
    scalar *entries;

    KRY_MEMBER interleaved(const kry_launch &a, kry_step step, int group)
    {
        const int side = 1 - kry_describe(step).operation;
        length = a.frame.length[side];
        entries = static_cast<scalar *>(a.interleaved[side]) + KRY_LINE_BYTES / sizeof(scalar) +
                  group * (length + 1LL) * a.group;
    }
};

// Also copies the right-hand sides that have halted, as a paused one will go on.
KRY_INLINE void interleave_x(const kry_launch &a)
{
    const int group = blockIdx.x % group_count(a);
    const int rhs = group * a.group + threadIdx.x % a.group;
    if (rhs >= a.frame.rhs_count)
        return;
    const interleaved to(a, a.step, group);
    const scalar *x = terms<true>(&a.frame, &a.frame.states[rhs].weights, a.step, rhs).x;
    for (int64_t k = int64_t(blockIdx.x / group_count(a)) * KRY_BLOCK + threadIdx.x;
         k < int64_t(to.length) * a.group; k += int64_t(a.blocks) * KRY_BLOCK)
        to.entries[k] = x[k >> (__ffs(a.group) - 1)];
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
template <int READERS>
KRY_INLINE void multiply_lines(const kry_slices &layout, const kry_slice &slice,
                               const interleaved &group, factors (&sums)[READERS])
{
    struct line {
        complex<double> part[READERS];
    };
    const auto *lines = opaque(reinterpret_cast<const line *>(
        reinterpret_cast<const factors *>(group.entries) + lane_number() % READERS));
    cursor<from::global_once> entries(slice, layout.words);
    const scalar *values = opaque(static_cast<const scalar *>(layout.values) + slice.value);
    const int first = lane_number() / READERS * READERS;
    constexpr int LEVELS = 8 / READERS; // so that eight loads of x are under way
    placed_entry next[LEVELS];
#pragma unroll
    for (int l = 0; l < LEVELS; l++)
        next[l] = fetch_entry(entries, values, l);
    for (int level = 0; level < entries.depth; level += LEVELS) {
        int column[LEVELS];
        scalar entry[LEVELS];
        factors x[LEVELS][READERS];
#pragma unroll
        for (int l = 0; l < LEVELS; l++) {
            column[l] = entries.column(level + l, next[l].base, next[l].offset, -1);
            entry[l] = entries.has(level + l) ? next[l].value : scalar{};
            next[l] = fetch_entry(entries, values, level + LEVELS + l);
        }
#pragma unroll
        for (int k = 0; k < LEVELS * READERS; k++) {
            const int wanted = from_lane(column[k / READERS], first + k % READERS);
            const complex<double> bits = load<from::global>(lines[wanted].part);
            memcpy(&x[k / READERS][k % READERS], &bits, sizeof bits);
        }
        __syncwarp(); // as in add_levels
#pragma unroll
        for (int k = 0; k < LEVELS * READERS; k++) {
            const scalar value = from_lane(entry[k / READERS], first + k % READERS);
            factors &sum = sums[k % READERS];
#pragma unroll
            for (int c = 0; c < factors::COUNT; c++)
                sum.of[c] = sum.of[c] + value * x[k / READERS][k % READERS].of[c];
        }
    }
}

} // namespace krylith::KRY_NAMESPACE
