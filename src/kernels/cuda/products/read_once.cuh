// A step of the bidiagonalisation, and the next step's product too, in one pass over a dense
// matrix. The threads that hold row i learn its new entry, and add that multiple of the row to
// their part of the adjoint product. A thread holds ENTRIES of a row; a row takes a crew of lanes,
// a gang of warps, or a team of blocks; and each block or team leaves one part.
#pragma once

#include "kernels/cuda/products/dress.cuh"
#include "kernels/cuda/products/partial_sums.cuh"

namespace krylith::KRY_NAMESPACE
{

// A gang holds one contiguous row, or as many rows as share a cache line.
constexpr int GANG_ROWS = KRY_LINE_BYTES / sizeof(scalar);

struct read_once_memory {
    stepwise::memory step;
    scalar warp_dots[KRY_READ_ONCE_BLOCK / KRY_WARP * GANG_ROWS];
    scalar block_dots[KRY_MAX_CLUSTER * GANG_ROWS];
    scalar new_entries[KRY_BLOCK_WARPS / 2 * GANG_ROWS];
    scalar w[GANG_ROWS], g[GANG_ROWS], c[GANG_ROWS]; // a team's dress
    inbox box;
};

static_assert(sizeof(read_once_memory) <= KRY_READ_ONCE_HEADER);

// A thread's place among those that share a row.
template <int KIND>
struct row_holders {
    static constexpr bool ALONE = KIND == KRY_SHORT_ROWS || KIND == KRY_MEDIUM_ROWS;
    static constexpr bool GRID = KIND == KRY_LONGEST_ROWS;
    static constexpr bool CLUSTER = !ALONE && !GRID;
    // A team's shape is known to the compiler, which leaves its registers to the row.
    static constexpr bool ACROSS = KIND == KRY_LONG_ROWS_ACROSS;
    static constexpr int TEAM_CREW = ACROSS ? KRY_WARP / GANG_ROWS : KRY_WARP;

    read_once_memory &shared;
    krylith::crew crew;
    int team, rank;
    int threads, lanes, gang_warps, gang, member;
    wide_slots<int64_t> slots; // for each row: the blocks' dot products, then their new entries
    int rounds = 0;

    KRY_MEMBER row_holders(const kry_launch &a, read_once_memory &shared)
        : shared(shared), crew(ALONE ? a.crew : TEAM_CREW, ALONE ? a.dense.by_rows : !ACROSS),
          team(ALONE ? 1 : a.team), rank(blockIdx.x % team),
          threads(ALONE ? blockDim.x : KRY_READ_ONCE_BLOCK),
          lanes(ALONE ? a.lanes : threads / KRY_WARP * TEAM_CREW),
          gang_warps(KIND == KRY_SHORT_ROWS ? 1 : lanes / crew.size),
          gang(ALONE ? warp_number() / gang_warps : 0),
          member((warp_number() - gang * gang_warps) * crew.size + crew.member),
          slots(a.pieces, 2 * int64_t(a.dense.rows) * team, 0)
    {
    }

    KRY_MEMBER bool leads() const
    {
        return member == 0 && rank == 0;
    }

    // Among the rows that the block holds at a time.
    KRY_MEMBER int own_row() const
    {
        return gang * crew.count() + crew.number;
    }

    // The sum of the crews' numbers in `dots`, from the crew `first` up to `end`.
    KRY_MEMBER scalar add_up(const scalar *dots, int first, int end) const
    {
        scalar sum = {};
        for (int k = first + crew.member; k < end; k += crew.size)
            sum = sum + dots[k * crew.count() + crew.number];
        return crew.sum(sum);
    }

    // By the first warp of each block of a team, with that block's sum.
    KRY_MEMBER scalar gather_team(int64_t row, scalar dot)
    {
        if (CLUSTER && threadIdx.x == 0)
            shared.box.expect((rank == 0 ? team - 1 : 1) * crew.count() * sizeof(scalar));
        if (CLUSTER && rank > 0 && member == 0)
            shared.box.send(0, &shared.block_dots[rank * crew.count() + crew.number], dot);
        if (GRID && rank > 0 && member == 0)
            slots.post(2 * row * team + rank, widen(dot));
        if (rank > 0)
            return dot;
        if (GRID)
            return add_posted(dot,
                              warp_sum(slots.receive(2 * row * team, 1 + member, team, KRY_WARP)));
        shared.box.wait(rounds);
        return dot + add_up(shared.block_dots, 1, team);
    }

    // The leader gets the sum.
    KRY_MEMBER scalar gather(int64_t row, scalar dot)
    {
        dot = crew.sum(dot);
        if (gang_warps == 1)
            return dot;
        if (crew.member == 0)
            shared.warp_dots[warp_number() * crew.count() + crew.number] = dot;
        __syncthreads();
        if (warp_number() != gang * gang_warps)
            return dot;
        dot = add_up(shared.warp_dots, warp_number(), warp_number() + gang_warps);
        return ALONE ? dot : gather_team(row, dot);
    }

    // By the same warps. Leaves the leader's entry in each block's shared memory.
    KRY_MEMBER void spread_team(int64_t row, scalar entry)
    {
        entry = from_lane(entry, crew.leader());
        for (int other = 1 + crew.member; rank == 0 && other < team; other += crew.size) {
            if (CLUSTER)
                shared.box.send(other, &shared.new_entries[crew.number], entry);
            else
                slots.post((2 * row + 1) * team + other, widen(entry));
        }
        if (GRID && rank > 0 && member == 0)
            shared.new_entries[0] = narrow(slots.receive((2 * row + 1) * team + rank, 0, 1, 1));
    }

    // All get the leader's entry.
    KRY_MEMBER scalar spread(int64_t row, scalar entry)
    {
        if (gang_warps == 1)
            return from_lane(entry, crew.leader());
        if (leads())
            shared.new_entries[own_row()] = entry;
        if (!ALONE && warp_number() == 0)
            spread_team(row, entry);
        if (CLUSTER && rank > 0)
            shared.box.wait(rounds);
        rounds++;
        __syncthreads();
        return shared.new_entries[own_row()];
    }
};

// Adds up the threads' sums in `line`, in a fixed order.
template <int ENTRIES, int KIND>
KRY_INLINE void add_own_sums(const row_holders<KIND> &place, scalar (&own_sum)[ENTRIES],
                             scalar *line)
{
#pragma unroll
    for (int k = 0; k < ENTRIES; k++)
        own_sum[k] = place.crew.sum_across(own_sum[k]);
    for (int turn = 0; turn < place.threads / KRY_WARP / place.gang_warps; turn++) {
        __syncthreads();
        if (turn != place.gang || place.crew.number != 0)
            continue;
#pragma unroll
        for (int k = 0; k < ENTRIES; k++) {
            scalar &sum = line[k * place.lanes + place.member];
            sum = turn == 0 ? own_sum[k] : sum + own_sum[k];
        }
    }
    __syncthreads();
}

// A whole team waits for its leader, which has no registers to load these ahead.
KRY_INLINE void fetch_dress(const kry_dress &d, int64_t rhs, int64_t row, read_once_memory &to,
                            int k)
{
    if (d.w)
        start_copy(to.w + k, w_of(d, row));
    if (d.g)
        start_copy(to.g + k, g_of(d, rhs, row));
    if (d.c)
        start_copy(to.c + k, c_of(d, rhs));
}

// A whole grid waits on each instruction of its leader, so it has a kernel that looks for no dress.
template <kry_step STEP, int KIND, bool DRESSED = KIND != KRY_LONGEST_ROWS>
KRY_INLINE void dense_read_once(const kry_launch &a)
{
    constexpr int ENTRIES = KRY_READ_ONCE_BYTES / sizeof(scalar) / (KIND == KRY_SHORT_ROWS ? 2 : 1);
    constexpr bool TEAM = !row_holders<KIND>::ALONE;
    constexpr bool CLUSTER = row_holders<KIND>::CLUSTER;
    read_once_memory &shared = *reinterpret_cast<read_once_memory *>(dynamic_shared());
    scalar *line = reinterpret_cast<scalar *>(dynamic_shared() +
                                              KRY_READ_ONCE_HEADER); // x, and at the end the part
    row_holders<KIND> place(a, shared);
    stepwise block(a, shared.step, CLUSTER ? place.team : 1);
    const bool counts = !CLUSTER || place.rank == 0; // a cluster is one block to the step
    if ((block.collects() && !counts) || !block.begin())
        return;
    step_taker<STEP> taker(&a.frame, block.weights(), STEP, block.rhs);
    if (block.collects())
        return block.end(taker);

    kry_dense matrix = a.dense;
    if (TEAM)
        (place.ACROSS ? matrix.row_stride : matrix.column_stride) = 1;
    const int span =
        TEAM ? KRY_CEIL_DIV(matrix.columns, place.team * KRY_WARP) * KRY_WARP : matrix.columns;
    const int first_column = place.rank * span;
    const int columns = KRY_MIN(span, matrix.columns - first_column);
    const scalar *x =
        dressed_x(a, block.rhs, terms<true>(&a.frame, block.weights(), STEP, block.rhs).x) +
        first_column;
    for (int j = threadIdx.x; j < ENTRIES * place.lanes; j += blockDim.x)
        line[j] = j < columns ? x[j] : scalar{};
    if (CLUSTER) {
        if (threadIdx.x == 0)
            shared.box.open();
        cluster_barrier();
    }
    __syncthreads();

    const int part = block.number / (CLUSTER ? 1 : place.team);
    const int rows_at_once = place.threads / place.lanes;
    const int held = KRY_MAX(0, KRY_CEIL_DIV(columns - place.member, place.lanes));
    const int64_t stride = place.lanes * matrix.column_stride;
    const int64_t rows_a_round = int64_t(a.parts.parts) * rows_at_once;
    const scalar *own = static_cast<const scalar *>(matrix.values) +
                        (first_column + place.member) * matrix.column_stride;
    const bool fetches_ahead = TEAM || (place.gang_warps > 1 && !matrix.by_rows);
    scalar own_sum[ENTRIES] = {};

    for (int64_t first = int64_t(part) * rows_at_once; first < matrix.rows; first += rows_a_round) {
        const int64_t row = first + place.own_row();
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
        if (DRESSED && TEAM && takes)
            fetch_dress(a.dress, block.rhs, opaque(row), shared, place.crew.number);

        scalar dot = {};
#pragma unroll
        for (int k = 0; k < ENTRIES; k++)
            dot = dot +
                  conjugate_if(matrix.conjugate, entry[k]) * line[k * place.lanes + place.member];
        // Keeps the memory busy while the warps confer: each thread asks for one cache line.
        const int64_t row_ahead = row - place.crew.number + rows_a_round;
        const int column_ahead = place.member * ENTRIES + place.crew.number;
        if (fetches_ahead && row_ahead < matrix.rows && column_ahead < columns)
            prefetch(own + row_ahead * matrix.row_stride +
                     (column_ahead - place.member) * matrix.column_stride);
        dot = place.gather(row, dot);

        scalar fresh = {};
        if (DRESSED && takes && (a.dress.w || a.dress.g)) {
            const int k = place.crew.number;
            wait_for_copies();
            dot = TEAM ? dressed(a.dress, dot, shared.w[k], shared.g[k], shared.c + k)
                       : dress_row(a.dress, block.rhs, opaque(row)).on(a.dress, block.rhs, dot);
        }
        if (takes && STEP == KRY_STEP_bidiagonal_u)
            fresh =
                bidiagonal_u(&a.frame, block.weights(), taker.offset + row, dot, &in, taker.sums);
        else if (takes)
            fresh =
                bidiagonal_v(&a.frame, block.weights(), taker.offset + row, dot, &in, taker.sums);
        if (DRESSED && takes && a.dress.w) // what the part's adjoint multiplies
            fresh = conjugate_if(!a.dress.conjugates_w,
                                 TEAM ? shared.w[place.crew.number] : *w_of(a.dress, opaque(row))) *
                    fresh;
        fresh = place.spread(row, fresh);
#pragma unroll
        for (int k = 0; k < ENTRIES; k++)
            own_sum[k] = own_sum[k] + conjugate_if(!matrix.conjugate, entry[k]) * fresh;
    }

    add_own_sums(place, own_sum, line);
    for (int j = threadIdx.x; j < columns; j += blockDim.x)
        part_taker(a.parts, block.rhs, part).take(first_column + j, line[j], {});
    if (counts)
        block.end(taker);
}

} // namespace krylith::KRY_NAMESPACE
