// Steps on many right-hand sides, for sparse matrices whose entries outweigh their vectors.
//
// A block has some rows of one group of right-hand sides, which pass through shared memory. It
// forms their product, a few lanes take them for each right-hand side, and the block then
// interleaves the x that they give the next product. One more block for each right-hand side
// collects its sums.
#pragma once

#include "kernels/cuda/products/interleaved.cuh"

namespace krylith::KRY_NAMESPACE
{

// READERS lanes read the factors of one entry, 16 bytes each.
template <kry_step STEP, int READERS>
struct group_block {
    static constexpr int GROUP = READERS * factors::COUNT;
    static constexpr int TAKERS = KRY_BLOCK / GROUP; // threads that take one right-hand side
    static constexpr int TAKING_WARPS = KRY_CEIL_DIV(TAKERS, KRY_WARP);

    struct group_memory {
        factors lines[KRY_BLOCK][READERS + 1]; // one to a thread, padded to spread over the banks
        kry_weights weights[GROUP];
        double sums[KRY_MAX_SUMS][KRY_BLOCK_WARPS];
        uint8_t owner[KRY_BLOCK]; // the thread whose line holds each row
    };

    static constexpr bool PRODUCT = TERM[STEP] != KRY_TERM_NONE;
    const kry_launch &a;
    group_memory &shared;
    int number, group;
    unsigned running; // a bit for each right-hand side of the group
    int first_row, rows;

    KRY_MEMBER group_block(const kry_launch &a, group_memory &shared)
        : a(a), shared(shared), number(blockIdx.x % a.blocks), group(blockIdx.x / a.blocks)
    {
        const int own = group * GROUP + lane_number();
        running = __ballot_sync(ALL_LANES, lane_number() < GROUP && own < a.frame.rhs_count &&
                                               a.frame.states[own].halt == KRY_RUNNING);
    }

    KRY_MEMBER scalar *line_of(int thread) const
    {
        return reinterpret_cast<scalar *>(shared.lines[thread]);
    }

    KRY_MEMBER scalar &entry(int row, int c) const
    {
        return line_of(PRODUCT ? shared.owner[row] : row)[c];
    }

    // Says whether this lane is left with a row for the step.
    KRY_MEMBER bool multiply(const kry_slice &slice) const
    {
        factors sums[READERS] = {};
        multiply_lines(a.sparse, slice, interleaved(a, STEP, group), sums);
#pragma unroll
        for (int k = 0; k < READERS; k++)
            shared.lines[threadIdx.x / READERS * READERS + k][threadIdx.x % READERS] = sums[k];
        __syncwarp();

        scalar *line = line_of(threadIdx.x);
        const unsigned heads = heads_of(slice);
        const int row = row_of(slice, heads);
        const bool last = slice.panel == a.sparse.last_panel;
        for (unsigned left = running; left != 0; left &= left - 1) {
            const int c = __ffs(left) - 1;
            const int rhs = group * GROUP + c;
            const piece_slots pieces(a.pieces, a.sparse.piece_count, rhs);
            line[c] = add_lanes(slice, heads, pieces, line[c]);
            if (ends_row(slice, heads) && !last)
                panel_slots(a, STEP, rhs).post(slice.panel, row, widen(line[c]));
        }
        if (ends_row(slice, heads) && last)
            shared.owner[row - first_row] = threadIdx.x;
        return ends_row(slice, heads) && last;
    }

    // A barrier too, so that every warp has seen which right-hand sides run before any of them can
    // end.
    KRY_MEMBER void find_rows()
    {
        if constexpr (PRODUCT) {
            const int64_t first = int64_t(number) * KRY_BLOCK_WARPS;
            const kry_slice &leading = a.sparse.slices[KRY_MIN(first, a.sparse.count)];
            first_row = leading.panel == a.sparse.last_panel ? leading.row : 0;
            rows = __syncthreads_count(first + warp_number() < a.sparse.count &&
                                       multiply(a.sparse.slices[first + warp_number()]));
        } else {
            first_row = number * KRY_BLOCK;
            rows = __syncthreads_count(first_row + threadIdx.x < a.frame.length[0]);
        }
    }

    // Leaves the entries of the next x in the place of the product's.
    KRY_MEMBER void take_rows(step_taker<STEP> &taker, int c, int member, bool has_next) const
    {
        constexpr int BATCH = KRY_MIN(2 * KRY_VECTOR_BATCH(KRY_TYPE), GROUP);
        const panel_slots panels(a, STEP, taker.rhs);
        const scalar *next =
            next_source(&a.frame, taker.weights, a.next) + taker.offset + first_row;
        for (int first = member; first < rows; first += BATCH * TAKERS) {
            const auto each_row = [&](auto function) {
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    if (first + k * TAKERS < rows)
                        function(k, first + k * TAKERS);
            };
            operands in[BATCH];
            scalar x[BATCH];
            each_row([&](int k, int row) { taker.load(first_row + row, in[k]); });
            each_row([&](int k, int row) {
                x[k] = PRODUCT ? panels.complete(first_row + row, entry(row, c)) : scalar{};
            });
            each_row([&](int k, int row) { taker.take(first_row + row, x[k], in[k]); });
            if (has_next) {
                each_row([&](int k, int row) { x[k] = next[row]; });
                each_row([&](int k, int row) { entry(row, c) = x[k]; });
            }
        }
    }

    KRY_MEMBER void run()
    {
        const bool has_next = kry_describe(a.next).term != KRY_TERM_NONE;
        const int c = threadIdx.x / TAKERS;
        const int member = threadIdx.x % TAKERS;
        const int rhs = group * GROUP + c;
        if (running == 0)
            return;
        if (running >> c & 1)
            copy_units<uint64_t>(shared.weights + c, &a.frame.states[rhs].weights,
                                 sizeof(kry_weights), member, TAKERS);
        find_rows();
        step_taker<STEP> taker(&a.frame, shared.weights + c, STEP, rhs);
        if (running >> c & 1) {
            take_rows(taker, c, member, has_next);
            taker.take_part_of_tail(number, a.blocks, member, TAKERS);
        }
        const int count = kry_describe(STEP).sums;
#pragma unroll
        for (int k = 0; k < KRY_MAX_SUMS && k < count; k++) {
            taker.sums[k] = warp_sum(taker.sums[k], 1, KRY_MIN(TAKERS, KRY_WARP));
            if (TAKING_WARPS > 1 && lane_number() == 0)
                shared.sums[k][warp_number()] = taker.sums[k];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < KRY_MAX_SUMS && k < count; k++) {
            if (member != 0 || !(running >> c & 1))
                break;
            for (int warp = 1; warp < TAKING_WARPS; warp++)
                taker.sums[k] += shared.sums[k][warp_number() + warp];
            post(sum_slots(a, rhs, k) + number, taker.sums[k]);
        }
        if (!has_next)
            return;
        scalar *to = interleaved(a, a.next, group).entries + int64_t(first_row) * GROUP;
        for (int k = threadIdx.x; k < rows * GROUP; k += KRY_BLOCK)
            if (running >> k % GROUP & 1)
                to[k] = entry(k / GROUP, k % GROUP);
    }
};

template <kry_step STEP, int WIDTH>
KRY_INLINE void many_rhs_step(const kry_launch &a)
{
    using block = group_block<STEP, KRY_RHS_BYTES(WIDTH) / sizeof(factors)>;
    __shared__ typename block::group_memory rows;
    __shared__ stepwise::memory shared;
    if (collect_at_end<STEP>(a, shared, group_count(a)))
        return;
    follow_previous_kernel();
    block(a, rows).run();
}

} // namespace krylith::KRY_NAMESPACE
