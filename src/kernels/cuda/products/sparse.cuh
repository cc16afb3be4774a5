// Products with the sliced layout.
#pragma once

#include "kernels/cuda/device/cursor.cuh"
#include "kernels/cuda/products/dress.cuh"
#include "kernels/cuda/products/partial_sums.cuh"

namespace krylith::KRY_NAMESPACE
{

// A slice's values: themselves, or their codes in a table. Each is fetched first, and read later.
template <bool CODED>
struct slice_values {
    using stored = either<CODED, uint8_t, scalar>;
    using fetched = either<CODED, int, scalar>;
    const stored *first;
    const scalar *table;
    int mask;

    KRY_MEMBER slice_values(const kry_slices &layout, int64_t start)
        : first(opaque(static_cast<const stored *>(CODED ? layout.codes : layout.values) +
                       (CODED ? start & layout.code_mask : start))),
          table(static_cast<const scalar *>(layout.table)), mask(CODED ? layout.code_mask : -1)
    {
    }

    template <from FROM>
    KRY_MEMBER fetched fetch(int at) const
    {
        return load<FROM>(first + (at & mask));
    }

    KRY_MEMBER scalar read(fetched value) const
    {
        if constexpr (CODED)
            return load<from::global>(table + value);
        else
            return value;
    }
};

// A few levels of a slice, with all their loads under way before the first is used.
template <int LEVELS, int WIDTH, from FROM, bool PLAIN, class Values>
KRY_INLINE void add_levels(cursor<FROM> &entries, const Values &values, int bases, int level,
                           int row, const terms<PLAIN> &term, typename terms<PLAIN>::sum &sum)
{
    constexpr from X_FROM = FROM == from::anywhere ? FROM : from::global;
    typename Values::fetched fetched[LEVELS];
    scalar entry[LEVELS];
    scalar factor[LEVELS];
    int column[LEVELS];
    int base[LEVELS];
#pragma unroll
    for (int k = 0; k < LEVELS; k++) {
        const int at = entries.advance(level + k);
        base[k] = WIDTH == ANY_WIDTH ? entries.base(level + k)
                  : WIDTH == 4       ? 0
                                     : from_lane(bases, level + k);
        column[k] = entries.template offset<WIDTH>(at);
        fetched[k] = values.template fetch<FROM>(at);
    }
    __syncwarp(); // keeps the assembler from putting a gather, which must wait, before a load
#pragma unroll
    for (int k = 0; k < LEVELS; k++) {
        column[k] = entries.template column<WIDTH>(level + k, base[k], column[k], 0);
        if (!PLAIN && term.former)
            column[k] = term.former[column[k]];
        factor[k] = load<X_FROM>(term.x + column[k]);
        entry[k] = values.read(fetched[k]);
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < LEVELS; k++)
        if (entries.has(level + k))
            sum = sum + term(entry[k], factor[k], row, column[k]);
}

template <int LEVELS, int WIDTH, from FROM, bool PLAIN, class Values>
KRY_INLINE auto add_entries(cursor<FROM> &entries, const Values &values, int bases, int row,
                            const terms<PLAIN> &term)
{
    typename terms<PLAIN>::sum sum = {};
    const int later_bases =
        WIDTH == 2 ? load_bases<FROM>(entries.words, entries.depth, KRY_WARP) : 0;
    int level = 0;
#pragma unroll 1
    while (level + (LEVELS > 4 ? 0 : 2) < entries.depth) {
        add_levels<LEVELS, WIDTH>(entries, values, bases, level, row, term, sum);
        level += LEVELS;
        if (WIDTH == 2 && level == KRY_WARP)
            bases = later_bases;
    }
    if (LEVELS <= 4 && level < entries.depth)
        add_levels<2, WIDTH>(entries, values, bases, level, row, term, sum);
    return sum;
}

// The same with one column for each run of RUN entries.
template <int RUN, int WIDTH>
KRY_INLINE scalar add_runs(const kry_slices &layout, const kry_slice &slice, const scalar *x)
{
    constexpr from FROM = from::global_once;
    constexpr int RUNS = 9 / RUN; // under way at once
    cursor<FROM> runs(slice, layout.run_words, RUN);
    const scalar *values = opaque(static_cast<const scalar *>(layout.values) + slice.value);
    const int bases = WIDTH == 2 ? load_bases<FROM>(runs.words, runs.depth) : 0;
    scalar sum = {};
#pragma unroll 1
    for (int level = 0; level < runs.depth; level += RUNS) {
        scalar entry[RUNS][RUN], factor[RUNS][RUN];
        int offset[RUNS];
#pragma unroll
        for (int k = 0; k < RUNS; k++) {
            const int before = runs.taken, at = runs.advance(level + k);
            offset[k] = runs.template offset<WIDTH>(at);
#pragma unroll
            for (int j = 0; j < RUN; j++)
                entry[k][j] =
                    load<FROM>(values + (at + (RUN - 1) * before + j * (runs.taken - before)));
        }
        __syncwarp(); // as in add_levels
#pragma unroll
        for (int k = 0; k < RUNS; k++) {
            const scalar *first = x + runs.template column<WIDTH>(
                                          level + k, from_lane(bases, level + k), offset[k], 0);
#pragma unroll
            for (int j = 0; j < RUN; j++)
                factor[k][j] = load<from::global>(first + j);
        }
        __syncwarp();
#pragma unroll
        for (int k = 0; k < RUNS * RUN; k++)
            if (runs.has(level + k / RUN))
                sum = sum + entry[k / RUN][k % RUN] * factor[k / RUN][k % RUN];
    }
    return sum;
}

// Up to LEVELS levels of a regular slice, in which a lane has a whole row and nothing needs
// counting.
template <int LEVELS, class Values>
KRY_INLINE void add_diagonals(const Values &values, const scalar *x, int bases, int level,
                              int depth, scalar &sum)
{
    typename Values::fetched entry[LEVELS];
    scalar factor[LEVELS];
    const int last = KRY_MIN(level + LEVELS, depth) - 1; // the last level may be missing
#pragma unroll
    for (int k = 0; k < LEVELS; k++)
        entry[k] = values.template fetch<from::global_once>((k < LEVELS - 1 ? level + k : last) *
                                                            KRY_WARP);
#pragma unroll
    for (int k = 0; k < LEVELS; k++)
        factor[k] = load<from::global>(x + from_lane(bases, k < LEVELS - 1 ? level + k : last));
    __syncwarp(); // as in add_levels
    scalar value[LEVELS];
#pragma unroll
    for (int k = 0; k < LEVELS; k++)
        value[k] = values.read(entry[k]);
#pragma unroll
    for (int k = 0; k < LEVELS; k++)
        if (k < LEVELS - 1 || level + k == last)
            sum = sum + value[k] * factor[k];
}

template <class Values>
KRY_INLINE scalar add_diagonals(const Values &values, const scalar *x, int bases, int depth)
{
    scalar sum = {};
    int level = 0;
#pragma unroll 1
    for (; level + 2 < depth; level += 4)
        add_diagonals<4>(values, x, bases, level, depth, sum);
    if (level < depth)
        add_diagonals<2>(values, x, bases, level, depth, sum);
    return sum;
}

// Brings the lanes' sums together in the first lane of each row.
template <class T>
KRY_INLINE T add_lanes(const kry_slice &slice, unsigned heads, T sum)
{
    if (slice.span > 1) {
        const int lane = lane_number();
        const int following = __ffs(heads >> lane >> 1 | 0x80000000U >> lane) - 1;
        for (int distance = 1; distance < slice.span; distance *= 2) {
            const T other = from_lane(sum, lane + distance);
            if (distance <= following)
                sum = sum + other;
        }
    }
    return sum;
}

// The same, and then the pieces' sums in the last piece.
template <class T>
KRY_INLINE T add_lanes(const kry_slice &slice, unsigned heads, const piece_slots &pieces, T sum)
{
    sum = add_lanes(slice, heads, sum);
    if (slice.earlier == 0)
        return sum;
    if (slice.earlier < 0) {
        if (lane_number() == 0)
            pieces.post(slice.piece, widen(sum));
        return sum;
    }
    return add_posted(sum, warp_sum(pieces.receive(slice.piece - slice.earlier, lane_number(),
                                                   slice.earlier, KRY_WARP)));
}

KRY_INLINE bool ends_row(const kry_slice &slice, unsigned heads)
{
    return (heads >> lane_number() & 1) && slice.earlier >= 0;
}

template <from FROM, int LEVELS = 4, bool CODED = false, int RUN = 1, bool PLAIN, class Taker>
KRY_INLINE void multiply_slice(const kry_slices &layout, const kry_slice &slice, int bases,
                               const piece_slots &pieces, const terms<PLAIN> &term, Taker &taker)
{
    slice_values<CODED> values(layout, slice.value);
    operands in;
    // The resident kernel has no registers to spare for this short cut.
    if (PLAIN && FROM != from::anywhere && slice.width == 0) {
        const int row = slice.row + lane_number();
        taker.load(row, in);
        values.first += lane_number();
        taker.take(row, add_diagonals(values, opaque(term.x + lane_number()), bases, slice.depth),
                   in);
        return;
    }

    cursor<FROM> entries(slice, layout.words);
    const unsigned heads = heads_of(slice);
    int row = row_of(slice, heads);
    if (!PLAIN && term.former)
        row = term.former[row];
    const bool takes = ends_row(slice, heads);
    if (takes)
        taker.load(row, in);
    typename terms<PLAIN>::sum sum;
    if constexpr (!PLAIN)
        sum = add_entries<4, ANY_WIDTH>(entries, values, bases, row, term);
    else if constexpr (RUN > 1)
        sum = entries.width == 2 ? add_runs<RUN, 2>(layout, slice, term.x)
                                 : add_runs<RUN, 4>(layout, slice, term.x);
    else if (FROM == from::anywhere && entries.width == 0)
        sum = add_entries<LEVELS, 0>(entries, values, bases, row, term);
    else if (entries.width == 2)
        sum = add_entries<LEVELS, 2>(entries, values, bases, row, term);
    else
        sum = add_entries<LEVELS, 4>(entries, values, bases, row, term);
    sum = add_lanes(slice, heads, pieces, sum);
    if (FROM == from::anywhere && slice.earlier > 0)
        release(); // the resident kernel uses the emptied slots again
    if (takes)
        taker.take(row, sum, in);
}

// Starts to copy a block's slices to shared memory, and returns how many there are.
KRY_INLINE int stage_slices(const kry_launch &a, int block, kry_slice *slices)
{
    const int tiles =
        KRY_CEIL_DIV(unsigned(a.sparse.count), unsigned(a.slices_per_warp * KRY_BLOCK_WARPS));
    int tile = a.backwards && block < tiles ? tiles - 1 - block : block;
    if (a.sparse.order && block < tiles)
        tile = a.sparse.order[tile];
    const int64_t first = int64_t(tile) * a.slices_per_warp * KRY_BLOCK_WARPS;
    const int count =
        KRY_MAX(0, KRY_MIN(a.sparse.count - first, a.slices_per_warp * KRY_BLOCK_WARPS));
    copy_units<uint4>(slices, a.sparse.slices + first, count * sizeof(kry_slice));
    return count;
}

KRY_INLINE int slice_in_turn(int turn)
{
    return warp_number() + turn % KRY_MAX_SLICES_PER_WARP * KRY_BLOCK_WARPS;
}

// A bit for each turn in which this warp has one of a block's slices. Those that wait for others go
// last, or each block would wait for the one before it.
template <bool PANELS>
KRY_INLINE unsigned turns_of(const kry_launch &a, const kry_slice *slices, int count)
{
    static_assert(2 * KRY_MAX_SLICES_PER_WARP <= KRY_WARP);
    const auto waits = [&](const kry_slice &slice) {
        return slice.earlier > 0 || (PANELS && slice.earlier == 0 && slice.panel > 0 &&
                                     slice.panel == a.sparse.last_panel);
    };
    const int own = slice_in_turn(lane_number());
    return __ballot_sync(ALL_LANES, own < count && waits(slices[own]) ==
                                                       (lane_number() >= KRY_MAX_SLICES_PER_WARP));
}

// A warp's part of a block's slices. The bases come one slice ahead, as the gathers need them.
template <int LEVELS, bool PANELS, bool CODED, int RUN, bool PLAIN, class Taker>
KRY_INLINE void multiply_slices(const kry_launch &a, const kry_slice *slices, int count, int rhs,
                                const terms<PLAIN> &term, Taker &taker)
{
    constexpr from FROM = from::global_once;
    const piece_slots pieces(a.pieces, a.sparse.piece_count, rhs);
    unsigned turns = turns_of<PANELS>(a, slices, count);
    if (turns == 0)
        return;
    int next = slice_in_turn(__ffs(turns) - 1);
    int next_bases = load_bases<FROM>(slices[next], a.sparse.words);
    while (turns != 0) {
        const kry_slice &slice = slices[next];
        const int bases = next_bases;
        turns &= turns - 1;
        next = turns != 0 ? slice_in_turn(__ffs(turns) - 1) : next;
        next_bases = load_bases<FROM>(slices[next], a.sparse.words);
        if constexpr (PANELS) {
            const auto slots = [&] { return panel_slots(a, taker.step, taker.rhs); };
            panel_taker<Taker, decltype(slots)> of_panel = {slots, taker, slice.panel,
                                                            a.sparse.last_panel};
            multiply_slice<FROM, LEVELS, CODED, RUN>(a.sparse, slice, bases, pieces, term,
                                                     of_panel);
        } else {
            multiply_slice<FROM, LEVELS, CODED, RUN>(a.sparse, slice, bases, pieces, term, taker);
        }
    }
}

enum class attire { bare, dressed, marked };

// LEVELS of a slice are under way at once. More need more registers, and pay in deep slices.
template <kry_step STEP, int LEVELS = 4, bool PANELS = false, attire ATTIRE = attire::bare,
          bool CODED = false, int RUN = 1>
KRY_INLINE void sparse_step(const kry_launch &a)
{
    static_assert(KRY_MAX_SLICES_PER_WARP * KRY_BLOCK_WARPS <= KRY_BLOCK);
    __shared__ stepwise::memory shared;
    kry_slice *slices = reinterpret_cast<kry_slice *>(dynamic_shared());
    stepwise block(a, shared);
    const int count = stage_slices(a, block.number, slices);
    if (!block.begin())
        return;
    if (a.frame.batch_stride != 0) { // here it takes no register from the products
        if (threadIdx.x < count)
            slices[threadIdx.x].value += block.rhs * a.frame.batch_stride;
        __syncthreads();
    }
    step_taker<STEP> taker(&a.frame, block.weights(), a.step, block.rhs);
    terms<STEP != ANY_STEP> term(&a.frame, block.weights(), taker.step, block.rhs, a.sparse.former);
    if constexpr (ATTIRE == attire::dressed) {
        dressing_taker<step_taker<STEP>> dressing = {taker, a.dress};
        term.x = opaque(dressed_x(a, block.rhs, term.x));
        multiply_slices<LEVELS, PANELS, CODED, RUN>(a, slices, count, block.rhs, term, dressing);
    } else if constexpr (ATTIRE == attire::marked) {
        marked_taker<step_taker<STEP>> adding = {taker, a.dress};
        multiply_slices<LEVELS, PANELS, CODED, RUN>(a, slices, count, block.rhs, term, adding);
    } else {
        multiply_slices<LEVELS, PANELS, CODED, RUN>(a, slices, count, block.rhs, term, taker);
    }
    block.end(taker);
}

template <kry_step STEP>
KRY_INLINE void long_rows_step(const kry_launch &a)
{
    sparse_step<STEP, 8>(a);
}

template <kry_step STEP>
KRY_INLINE void dressed_step(const kry_launch &a)
{
    sparse_step<STEP, 4, false, attire::dressed>(a);
}

template <kry_step STEP>
KRY_INLINE void marked_step(const kry_launch &a)
{
    sparse_step<STEP, 4, false, attire::marked>(a);
}

template <kry_step STEP>
KRY_INLINE void panels_step(const kry_launch &a)
{
    sparse_step<STEP, 4, true>(a);
}

template <kry_step STEP>
KRY_INLINE void coded_step(const kry_launch &a)
{
    sparse_step<STEP, 4, false, attire::bare, true>(a);
}

template <kry_step STEP>
KRY_INLINE void coded_panels_step(const kry_launch &a)
{
    sparse_step<STEP, 4, true, attire::bare, true>(a);
}

template <kry_step STEP, int RUN>
KRY_INLINE void runs_step(const kry_launch &a)
{
    sparse_step<STEP, 4, false, attire::bare, false, RUN>(a);
}

} // namespace krylith::KRY_NAMESPACE
