// Products with the sliced layout.
#pragma once

#include "kernels/cuda/cursor.cuh"
#include "kernels/cuda/step.cuh"

#ifndef KRY_X_EIGHT
#define KRY_X_EIGHT false
#endif
namespace krylith::KRY_NAMESPACE
{

// A few steps of a slice, with all their loads under way before the first is used.
template <int STEPS, int WIDTH, from FROM, bool PLAIN>
KRY_INLINE void add_steps(cursor<FROM> &entries, const scalar *values, int bases, int step, int row,
                          const terms<PLAIN> &term, typename terms<PLAIN>::sum &sum)
{
    constexpr from X_FROM = FROM == from::anywhere ? FROM : from::global;
    scalar entry[STEPS];
    scalar factor[STEPS];
    int column[STEPS];
    int base[STEPS];
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
        const int at = entries.advance(step + k);
        base[k] = WIDTH == ANY_WIDTH ? entries.base(step + k) : WIDTH == 4 ? 0 : from_lane(bases, step + k);
        column[k] = entries.template offset<WIDTH>(at);
        entry[k] = load<FROM>(values + at);
    }
    __syncwarp(); // keeps the assembler from putting a gather, which must wait, before a load
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
        column[k] = entries.template column<WIDTH>(step + k, base[k], column[k], 0);
#ifdef KRY_X_HOT
        if constexpr (WIDTH == 4 && FROM != from::anywhere && sizeof(scalar) == 4) asm volatile("{.reg .pred p; setp.lt.s32 p, %2, 40000; @p ld.global.L1::evict_last.f32 %0, [%1]; @!p ld.global.L1::evict_first.f32 %0, [%1];}" : "=f"(factor[k]) : "l"(term.x + column[k]), "r"(column[k]));
        else
#endif
        factor[k] = load<X_FROM>(term.x + column[k]);
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < STEPS; k++)
        if (entries.has(step + k))
            sum = sum + term(entry[k], factor[k], row, column[k]);
}

template <int WIDTH, from FROM, bool PLAIN>
KRY_INLINE auto add_entries(cursor<FROM> &entries, const scalar *values, int bases, int row,
                            const terms<PLAIN> &term)
{
    typename terms<PLAIN>::sum sum = {};
    const int later_bases = WIDTH == 2 ? load_bases<FROM>(entries.words, entries.depth, KRY_WARP) : 0;
    int step = 0;
    const auto move_on = [&](int steps) {
        step += steps;
        if (WIDTH == 2 && step == KRY_WARP)
            bases = later_bases;
    };
#pragma unroll 1
    for (; PLAIN && (KRY_X_EIGHT) && step + 4 < entries.depth; move_on(8))
        add_steps<8, WIDTH>(entries, values, bases, step, row, term, sum);
#pragma unroll 1
    for (; step + 2 < entries.depth; move_on(4))
        add_steps<4, WIDTH>(entries, values, bases, step, row, term, sum);
    if (step < entries.depth)
        add_steps<2, WIDTH>(entries, values, bases, step, row, term, sum);
    return sum;
}

// One column's slots in the mailbox of pieces: all real parts, and then all imaginary ones.
struct piece_slots {
    double *slots;
    int count;

    KRY_MEMBER piece_slots(double *mailbox, int count, int64_t column)
        : slots(mailbox + column * count * (sizeof(wide) / sizeof(double))), count(count)
    {
    }

    KRY_MEMBER void post(int piece, wide sum) const
    {
        double *slot = slots + piece;
        by_parts(sum, [&](double part) {
            krylith::post(slot, part);
            slot += count;
            return part;
        });
    }

    KRY_MEMBER wide receive(int piece, int earlier) const
    {
        constexpr int PARTS = sizeof(wide) / sizeof(double);
        double parts[PARTS];
        wide sum;
        krylith::receive<PARTS, 8 / PARTS, true>(slots + piece - earlier, count, lane_number(),
                                                 earlier, KRY_WARP, parts);
        memcpy(&sum, parts, sizeof sum);
        return warp_sum(sum);
    }
};

// Brings the lanes' sums together in the first lane of each row.
template <class T>
KRY_INLINE T add_lanes(const kry_slice &slice, unsigned heads, const piece_slots &pieces, T sum)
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
    if (slice.earlier == 0)
        return sum;
    if (slice.earlier < 0) {
        if (lane_number() == 0)
            pieces.post(slice.piece, widen(sum));
        return sum;
    }
    const wide whole = widen(sum) + pieces.receive(slice.piece, slice.earlier);
    if constexpr (sizeof(T) == sizeof(wide))
        return whole;
    else
        return narrow(whole);
}

KRY_INLINE bool ends_row(const kry_slice &slice, unsigned heads)
{
    return (heads >> lane_number() & 1) && slice.earlier >= 0;
}

template <from FROM, bool PLAIN, class Taker>
KRY_INLINE void multiply_slice(const kry_slices &layout, const kry_slice &slice, int bases,
                               const piece_slots &pieces, const terms<PLAIN> &term, Taker &taker)
{
    cursor<FROM> entries(slice, layout.words);
    const scalar *values = opaque(static_cast<const scalar *>(layout.values) + slice.value);
    const unsigned heads = heads_of(slice);
    const int row = row_of(slice, heads);
    const bool takes = ends_row(slice, heads);
    operands in;
    if (takes)
        taker.load(row, in);

    typename terms<PLAIN>::sum sum;
    if constexpr (!PLAIN)
        sum = add_entries<ANY_WIDTH>(entries, values, bases, row, term);
    else if (entries.width == 0)
        sum = add_entries<0>(entries, values, bases, row, term);
    else if (entries.width == 2)
        sum = add_entries<2>(entries, values, bases, row, term);
    else
        sum = add_entries<4>(entries, values, bases, row, term);
    sum = add_lanes(slice, heads, pieces, sum);
    if (FROM == from::anywhere && slice.earlier > 0)
        release(); // the resident kernel uses the emptied slots again
    if (takes)
        taker.take(row, sum, in);
}

// Starts to copy a block's slices to shared memory, and returns how many there are.
KRY_INLINE int stage_slices(const kry_launch &a, int block, kry_slice *slices)
{
    const int tiles = KRY_CEIL_DIV(unsigned(a.sparse.count), unsigned(a.share * KRY_BLOCK_WARPS));
    const int tile = a.sparse.order && block < tiles ? a.sparse.order[block] : block;
    const int64_t first = int64_t(tile) * a.share * KRY_BLOCK_WARPS;
    const int count = KRY_MAX(0, KRY_MIN(a.sparse.count - first, a.share * KRY_BLOCK_WARPS));
    copy_units<uint4>(slices, a.sparse.slices + first, count * sizeof(kry_slice));
    return count;
}

// A warp's share of a block's slices. Those that wait for pieces go last, or each block would wait
// for the one before it. The bases come one slice ahead, as the gathers need them.
template <bool PLAIN, class Taker>
KRY_INLINE void multiply_slices(const kry_launch &a, const kry_slice *slices, int count, int column,
                                const terms<PLAIN> &term, Taker &taker)
{
    static_assert(2 * KRY_MAX_SHARE <= KRY_WARP);
    constexpr from FROM = from::global_once;
    const piece_slots pieces(a.pieces, a.sparse.piece_count, column);
    const auto numbered = [&](int turn) {
        return warp_number() + turn % KRY_MAX_SHARE * KRY_BLOCK_WARPS;
    };
    const int own = numbered(lane_number());
    unsigned turns = __ballot_sync(ALL_LANES, own < count && (slices[own].earlier > 0) ==
                                                                 (lane_number() >= KRY_MAX_SHARE));
    if (turns == 0)
        return;
    int next = numbered(__ffs(turns) - 1);
    int next_bases = load_bases<FROM>(slices[next], a.sparse.words);
    while (turns != 0) {
        const kry_slice &slice = slices[next];
        const int bases = next_bases;
        turns &= turns - 1;
        next = turns != 0 ? numbered(__ffs(turns) - 1) : next;
        next_bases = load_bases<FROM>(slices[next], a.sparse.words);
        taker.choose_part(slice.panel);
        multiply_slice<FROM>(a.sparse, slice, bases, pieces, term, taker);
    }
}

template <kry_step STEP>
KRY_INLINE void sparse_step(const kry_launch &a)
{
    __shared__ stepwise::memory shared;
    kry_slice *slices = reinterpret_cast<kry_slice *>(dynamic_shared());
    stepwise block(a, shared);
    const int count = stage_slices(a, block.number, slices);
    if (!block.begin())
        return;
    step_taker<STEP> taker(&a.frame, block.weights(), a.step, block.column);
    const terms<STEP != ANY_STEP> term(&a.frame, block.weights(), taker.step, block.column);
    multiply_slices(a, slices, count, block.column, term, taker);
    block.end(taker);
}

// Leaves a part for each panel.
template <bool PLAIN>
KRY_INLINE void sparse_parts(const kry_launch &a)
{
    __shared__ stepwise::memory shared;
    kry_slice *slices = reinterpret_cast<kry_slice *>(dynamic_shared());
    stepwise block(a, shared);
    const int count = stage_slices(a, block.number, slices);
    if (!block.begin())
        return;
    const terms<PLAIN> term(&a.frame, block.weights(), a.step, block.column);
    part_taker taker(a.parts, block.column, 0);
    multiply_slices(a, slices, count, block.column, term, taker);
}

} // namespace krylith::KRY_NAMESPACE
