// A sparse product with many columns, for matrices whose entries outweigh their vectors. The
// columns are interleaved in groups, so that an entry finds all its factors in one cache line.
#pragma once

#include "kernels/cuda/sparse.cuh"

namespace krylith::KRY_NAMESPACE
{

constexpr int GROUP = KRY_LINE_BYTES / sizeof(scalar); // columns
constexpr int READERS = KRY_LINE_BYTES / 16;           // lanes that read one line

struct alignas(16) factors {
    scalar of[GROUP / READERS];
};

struct cache_line {
    complex<double> part[READERS];
};

KRY_INLINE int group_count(const kry_launch &a)
{
    return KRY_CEIL_DIV(a.frame.columns, GROUP);
}

// The lines of a group. The last is zero, for the lanes without an entry.
KRY_INLINE int64_t source_length(const kry_launch &a)
{
    return int64_t(a.frame.length[1 - kry_describe(a.step).operation]) + 1;
}

KRY_KERNEL(interleave_columns, KRY_BLOCK, 1, kry_launch)
{
    const int group = blockIdx.x % group_count(a);
    const int column = group * GROUP + threadIdx.x % GROUP;
    const int64_t length = source_length(a);
    const scalar *x = nullptr;
    if (column < a.frame.columns && a.frame.states[column].halt == KRY_RUNNING)
        x = terms<true>(&a.frame, &a.frame.states[column].weights, a.step, column).x;
    scalar *to = static_cast<scalar *>(a.interleaved) + group * length * GROUP;
    for (int64_t k = int64_t(blockIdx.x / group_count(a)) * KRY_BLOCK + threadIdx.x;
         k < length * GROUP; k += int64_t(a.blocks) * KRY_BLOCK)
        to[k] = x && k / GROUP < length - 1 ? x[k / GROUP] : scalar{};
}

// A lane's entry of one step.
struct placed_entry {
    scalar value;
    int base, offset;
};

KRY_INLINE placed_entry fetch_entry(cursor<from::global_once> &entries, const scalar *values,
                                    int step)
{
    const int at = entries.advance(step);
    return {load<from::global_once>(values + at), entries.base(step), entries.offset(at)};
}

// Each run of READERS lanes takes its lanes' entries in turn: sums[k] is for the k-th of them, and
// for the columns that this lane reads.
KRY_INLINE void multiply_lines(const kry_slices &layout, const kry_slice &slice,
                               const factors *group, int zero_line, factors (&sums)[READERS])
{
    const auto *lines =
        opaque(reinterpret_cast<const cache_line *>(group + lane_number() % READERS));
    cursor<from::global_once> entries(slice, layout.words);
    const scalar *values = opaque(static_cast<const scalar *>(layout.values) + slice.value);
    const int first = lane_number() / READERS * READERS;
    placed_entry next = fetch_entry(entries, values, 0);
    for (int step = 0; step < entries.depth; step++) {
        const int column = entries.column(step, next.base, next.offset, zero_line);
        const scalar entry = entries.has(step) ? next.value : scalar{};
        next = fetch_entry(entries, values, step + 1);
        factors x[READERS];
#pragma unroll
        for (int k = 0; k < READERS; k++) {
            const int line = from_lane(column, first + k);
            const complex<double> bits = load<from::global>(lines[line].part);
            memcpy(&x[k], &bits, sizeof bits);
        }
        __syncwarp(); // as in add_steps
#pragma unroll
        for (int k = 0; k < READERS; k++) {
            const scalar value = from_lane(entry, first + k);
#pragma unroll
            for (int c = 0; c < GROUP / READERS; c++)
                sums[k].of[c] = sums[k].of[c] + value * x[k].of[c];
        }
    }
}

KRY_KERNEL(sparse_product_of_many_columns, KRY_BLOCK, 2, kry_launch)
{
    __shared__ factors turned[KRY_BLOCK_WARPS][KRY_WARP][READERS + 1];
    const int group = blockIdx.x % group_count(a);
    const int64_t s = int64_t(blockIdx.x / group_count(a)) * KRY_BLOCK_WARPS + warp_number();
    const int own = group * GROUP + lane_number();
    unsigned running = __ballot_sync(ALL_LANES, lane_number() < GROUP && own < a.frame.columns &&
                                                    a.frame.states[own].halt == KRY_RUNNING);
    if (s >= a.sparse.count || running == 0)
        return;

    const kry_slice &slice = a.sparse.slices[s];
    factors sums[READERS] = {};
    multiply_lines(a.sparse, slice,
                   static_cast<const factors *>(a.interleaved) + group * source_length(a) * READERS,
                   int(source_length(a) - 1), sums);
#pragma unroll
    for (int k = 0; k < READERS; k++)
        turned[warp_number()][lane_number() / READERS * READERS + k][lane_number() % READERS] =
            sums[k];
    __syncwarp();

    const scalar *mine = reinterpret_cast<const scalar *>(turned[warp_number()][lane_number()]);
    const unsigned heads = heads_of(slice);
    for (; running != 0; running &= running - 1) {
        const int c = __ffs(running) - 1;
        const int column = group * GROUP + c;
        const scalar sum =
            add_lanes(slice, heads, piece_slots(a.pieces, a.sparse.piece_count, column), mine[c]);
        if (ends_row(slice, heads))
            part_taker(a.parts, column, slice.panel).take(row_of(slice, heads), sum, {});
    }
}

} // namespace krylith::KRY_NAMESPACE
