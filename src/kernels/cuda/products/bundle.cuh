// A sparse step on a bundle of right-hand sides, for a matrix whose gathers are near each other. A
// lane loads each entry once, and takes its row for all of them. The layout has no pieces or
// panels.
#pragma once

#include "kernels/cuda/products/interleaved.cuh"

namespace krylith::KRY_NAMESPACE
{

struct bundle {
    scalar of[KRY_BUNDLE];
};

KRY_INLINE bundle multiply_bundle(const kry_slices &layout, const kry_slice &slice,
                                  const scalar *const (&x)[KRY_BUNDLE])
{
    constexpr int LEVELS = sizeof(scalar) == 16 ? 2 : 4;
    cursor<from::global_once> entries(slice, layout.words);
    const scalar *values = opaque(static_cast<const scalar *>(layout.values) + slice.value);
    bundle sums = {};
    placed_entry next[LEVELS];
#pragma unroll
    for (int k = 0; k < LEVELS; k++)
        next[k] = fetch_entry(entries, values, k);
#pragma unroll 1
    for (int level = 0; level < entries.depth; level += LEVELS) {
        scalar entry[LEVELS];
        bundle factors[LEVELS];
#pragma unroll
        for (int k = 0; k < LEVELS; k++) {
            const int column = entries.column(level + k, next[k].base, next[k].offset, 0);
#pragma unroll
            for (int c = 0; c < KRY_BUNDLE; c++)
                factors[k].of[c] = load<from::global>(x[c] + column);
            entry[k] = next[k].value;
            next[k] = fetch_entry(entries, values, level + LEVELS + k);
        }
        __syncwarp(); // as in add_levels
#pragma unroll
        for (int k = 0; k < LEVELS; k++)
#pragma unroll
            for (int c = 0; c < KRY_BUNDLE; c++)
                if (entries.has(level + k))
                    sums.of[c] = sums.of[c] + entry[k] * factors[k].of[c];
    }
    return sums;
}

template <kry_step STEP>
struct bundle_block {
    const kry_launch &a;
    stepwise::memory *shared;
    int number, first; // the second is a right-hand side
    unsigned running = 0;
    double totals[KRY_BUNDLE][KRY_MAX_SUMS] = {};

    KRY_MEMBER bundle_block(const kry_launch &a, stepwise::memory *shared)
        : a(a), shared(shared), number(blockIdx.x / group_count(a)),
          first(blockIdx.x % group_count(a) * KRY_BUNDLE)
    {
    }

    KRY_MEMBER int present() const
    {
        return KRY_MIN(KRY_BUNDLE, a.frame.rhs_count - first);
    }

    // Calls the function with the taker of each right-hand side in a set, and its place.
    template <class F>
    KRY_MEMBER void each_of(unsigned set, F function)
    {
#pragma unroll
        for (int c = 0; c < KRY_BUNDLE; c++) {
            if (!(set >> c & 1))
                continue;
            step_taker<STEP> taker(&a.frame, &shared[c].state.weights, STEP, first + c);
            memcpy(taker.sums, totals[c], sizeof taker.sums);
            function(taker, c);
            memcpy(totals[c], taker.sums, sizeof taker.sums);
        }
    }

    KRY_MEMBER bundle multiply(const kry_slice &slice) const
    {
        const scalar *x[KRY_BUNDLE]; // one that has stopped reads what another has brought to L1
#pragma unroll
        for (int c = 0; c < KRY_BUNDLE; c++) {
            const int read = running >> c & 1 ? c : __ffs(running) - 1;
            x[c] = terms<true>(&a.frame, &shared[read].state.weights, STEP, first + read).x;
        }
        return multiply_bundle(a.sparse, slice, x);
    }

    KRY_MEMBER void take(const kry_slice &slice, bundle sums)
    {
        const unsigned heads = heads_of(slice);
        const int row = row_of(slice, heads);
        const unsigned taking = ends_row(slice, heads) ? running : 0;
        operands in[KRY_BUNDLE];
        each_of(taking, [&](auto &taker, int c) { taker.load(row, in[c]); });
        each_of(running, [&](auto &, int c) { sums.of[c] = add_lanes(slice, heads, sums.of[c]); });
        each_of(taking, [&](auto &taker, int c) { taker.take(row, sums.of[c], in[c]); });
    }

    KRY_MEMBER void run()
    {
        kry_slice *slices = reinterpret_cast<kry_slice *>(dynamic_shared());
        const int count = stage_slices(a, number, slices);
        follow_previous_kernel();
        if (warp_number() < present())
            copy_units<uint64_t>(&shared[warp_number()].state,
                                 a.frame.states + first + warp_number(), offsetof(kry_state, tests),
                                 lane_number(), KRY_WARP);
        __syncthreads();
        running = __ballot_sync(ALL_LANES, lane_number() < present() &&
                                               shared[lane_number()].state.halt == KRY_RUNNING);
        if (running == 0)
            return;
        for (int own = warp_number(); own < count; own += KRY_BLOCK_WARPS)
            take(slices[own], multiply(slices[own]));
        each_of(running, [&](auto &taker, int c) {
            stepwise block(a, shared[c], number, first + c);
            __builtin_assume(!block.collects());
            block.end(taker);
        });
    }
};

template <kry_step STEP>
KRY_INLINE void bundle_step(const kry_launch &a)
{
    __shared__ stepwise::memory shared[KRY_BUNDLE];
    if (!collect_at_end<STEP>(a, shared[0], group_count(a)))
        bundle_block<STEP>(a, shared).run();
}

} // namespace krylith::KRY_NAMESPACE
