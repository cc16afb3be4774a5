// A step of the bidiagonalisation, and the next step's product too, in one pass over a dense
// matrix. The threads that hold row i learn its new entry, and add that multiple of the row to
// their share of the adjoint product. A thread holds ENTRIES of a row; a row takes a crew of lanes,
// a gang of warps, or a cluster of blocks; and each block or cluster leaves one part.
#pragma once

#include "kernels/cuda/step.cuh"

namespace krylith::KRY_NAMESPACE
{

struct one_pass_memory {
    stepwise::memory step;
    scalar warp_dots[KRY_MAX_CLUSTER * KRY_ONE_PASS_BLOCK / KRY_WARP];
    scalar new_entries[KRY_ONE_PASS_BLOCK / KRY_WARP];
    inbox box;
};

static_assert(sizeof(one_pass_memory) <= KRY_ONE_PASS_HEADER);

// A thread's place among those that share a row.
template <bool CLUSTER>
struct row_sharers {
    one_pass_memory &shared;
    krylith::crew crew;
    int team, rank;
    int gang_warps, gang, member;
    int rounds = 0;

    KRY_MEMBER row_sharers(const kry_launch &a, one_pass_memory &shared)
        : shared(shared),
          crew(CLUSTER ? KRY_WARP : KRY_MIN(a.lanes, KRY_WARP), CLUSTER || a.dense.by_rows),
          team(CLUSTER ? a.team : 1), rank(blockIdx.x % team),
          gang_warps(KRY_CEIL_DIV(a.lanes, KRY_WARP)), gang(warp_number() / gang_warps),
          member(warp_number() % gang_warps * KRY_WARP + crew.member)
    {
    }

    KRY_MEMBER bool leads() const
    {
        return member == 0 && rank == 0;
    }

    // The leader gets the sum.
    KRY_MEMBER scalar gather(scalar dot)
    {
        dot = crew.sum(dot);
        if (gang_warps == 1)
            return dot;
        scalar *slot = &shared.warp_dots[rank * gang_warps + warp_number()];
        if (lane_number() == 0 && rank == 0)
            *slot = dot;
        else if (lane_number() == 0)
            shared.box.send(0, slot, dot);
        if (CLUSTER && threadIdx.x == 0)
            shared.box.expect((rank == 0 ? (team - 1) * gang_warps : 1) * sizeof(scalar));
        __syncthreads();
        if (rank > 0 || warp_number() != gang * gang_warps)
            return dot;
        if (CLUSTER)
            shared.box.wait(rounds);
        dot = {};
        for (int warp = lane_number(); warp < team * gang_warps; warp += KRY_WARP)
            dot = dot + slot[warp];
        return warp_sum(dot);
    }

    // All get the leader's entry.
    KRY_MEMBER scalar spread(scalar entry)
    {
        if (gang_warps == 1)
            return from_lane(entry, crew.leader());
        if (leads()) {
            shared.new_entries[gang] = entry;
            for (int other = 1; other < team; other++)
                shared.box.send(other, shared.new_entries, entry);
        }
        if (rank > 0)
            shared.box.wait(rounds);
        rounds++;
        __syncthreads();
        return shared.new_entries[gang];
    }
};

// Adds up the threads' shares in `line`, in a fixed order.
template <int ENTRIES, bool CLUSTER>
KRY_INLINE void add_shares(const row_sharers<CLUSTER> &place, int lanes, scalar (&share)[ENTRIES],
                           scalar *line)
{
#pragma unroll
    for (int k = 0; k < ENTRIES; k++)
        share[k] = place.crew.sum_across(share[k]);
    for (int turn = 0; turn < blockDim.x / KRY_WARP / place.gang_warps; turn++) {
        __syncthreads();
        if (turn != place.gang || place.crew.number != 0)
            continue;
#pragma unroll
        for (int k = 0; k < ENTRIES; k++) {
            scalar &sum = line[k * lanes + place.member];
            sum = turn == 0 ? share[k] : sum + share[k];
        }
    }
    __syncthreads();
}

template <kry_step STEP, int ENTRIES, bool CLUSTER>
KRY_INLINE void dense_one_pass(const kry_launch &a)
{
    one_pass_memory &shared = *reinterpret_cast<one_pass_memory *>(dynamic_shared());
    scalar *line = reinterpret_cast<scalar *>(dynamic_shared() +
                                              KRY_ONE_PASS_HEADER); // x, and at the end the part
    row_sharers<CLUSTER> place(a, shared);
    stepwise block(a, shared.step, place.team);
    if ((block.collects() && place.rank > 0) || !block.begin())
        return;
    step_taker<STEP> taker(&a.frame, block.weights(), STEP, block.column);
    if (block.collects())
        return block.end(taker);

    const kry_dense &matrix = a.dense;
    const int span =
        CLUSTER ? KRY_CEIL_DIV(matrix.columns, place.team * KRY_WARP) * KRY_WARP : matrix.columns;
    const int first_column = place.rank * span;
    const int columns = KRY_MIN(span, matrix.columns - first_column);
    const scalar *x = terms<true>(&a.frame, block.weights(), STEP, block.column).x + first_column;
    for (int j = threadIdx.x; j < ENTRIES * a.lanes; j += blockDim.x)
        line[j] = j < columns ? x[j] : scalar{};
    if (CLUSTER) {
        if (threadIdx.x == 0)
            shared.box.open();
        cluster_barrier();
    }
    __syncthreads();

    const int rows_at_once = blockDim.x / a.lanes;
    const int held = KRY_MAX(0, KRY_CEIL_DIV(columns - place.member, a.lanes));
    const int64_t stride = a.lanes * matrix.column_stride;
    const int64_t rows_a_round = int64_t(a.blocks) * rows_at_once;
    const scalar *own = static_cast<const scalar *>(matrix.values) +
                        (first_column + place.member) * matrix.column_stride;
    scalar share[ENTRIES] = {};

    for (int64_t first = int64_t(block.number) * rows_at_once; first < matrix.rows;
         first += rows_a_round) {
        const int64_t row = first + place.gang * place.crew.count() + place.crew.number;
        const int count = row < matrix.rows ? held : 0;
        const bool takes = row < matrix.rows && place.leads();
        const scalar *next = own + row * matrix.row_stride;
        scalar entry[ENTRIES];
#pragma unroll
        for (int k = 0; k < ENTRIES; k++, next += stride)
            entry[k] = load_if<from::global>(k < count, next);
        operands in;
        if (takes)
            taker.load(row, in);

        scalar dot = {};
#pragma unroll
        for (int k = 0; k < ENTRIES; k++)
            dot = dot + conjugate_if(matrix.conjugate, entry[k]) * line[k * a.lanes + place.member];
        // Keeps the memory busy while the cluster confers.
        if (CLUSTER && row + rows_a_round < matrix.rows) {
            const scalar *ahead = own - place.member + (row + rows_a_round) * matrix.row_stride;
            if (place.member * ENTRIES < columns)
                prefetch(ahead + place.member * ENTRIES);
        }
        dot = place.gather(dot);

        scalar fresh = {};
        if (takes && STEP == KRY_STEP_bidiagonal_u)
            fresh =
                bidiagonal_u(&a.frame, block.weights(), taker.offset + row, dot, &in, taker.sums);
        else if (takes)
            fresh =
                bidiagonal_v(&a.frame, block.weights(), taker.offset + row, dot, &in, taker.sums);
        fresh = place.spread(fresh);
#pragma unroll
        for (int k = 0; k < ENTRIES; k++)
            share[k] = share[k] + conjugate_if(!matrix.conjugate, entry[k]) * fresh;
    }

    add_shares(place, a.lanes, share, line);
    for (int j = threadIdx.x; j < columns; j += blockDim.x)
        part_taker(a.parts, block.column, block.number).take(first_column + j, line[j], {});
    if (place.rank == 0)
        block.end(taker);
}

} // namespace krylith::KRY_NAMESPACE
