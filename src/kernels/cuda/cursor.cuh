// Reads a slice (slices.h), one step at a time.
#pragma once

#include "kernels/cuda/warp.cuh"

namespace krylith
{

constexpr int ANY_WIDTH = -1;

// The bases of 32 steps from `first` on, one to a lane.
template <from FROM>
KRY_INLINE int load_bases(const kry_slice &slice, const int32_t *words, int first = 0)
{
    return load<FROM>(words + slice.word + KRY_MIN(first + lane_number(), slice.depth));
}

// Every lane loads at every step, as a conditional load holds up the loads after it. A lane without
// an entry reads its neighbour's, or the padding after the last.
//
// A template's WIDTH is the slice's, or ANY_WIDTH.
template <from FROM>
struct cursor {
    const int32_t *offsets;
    int length; // this lane's entries
    int width, depth;
    int bases;
    int taken = 0;

    KRY_MEMBER cursor(const kry_slice &slice, const int32_t *words, int first_bases)
        : length(slice.lanes[lane_number()] % KRY_LANE_BEGINS_ROW), width(slice.width),
          depth(slice.depth), bases(first_bases)
    {
        offsets = opaque(words + slice.word + (width == 4 ? 0 : depth));
    }

    KRY_MEMBER bool has(int step) const
    {
        return step < length;
    }

    // The place of this lane's entry within the slice. Call it once a step, in order.
    KRY_MEMBER int advance(int step)
    {
        const unsigned present = __ballot_sync(ALL_LANES, has(step));
        const int at = taken + count_before(present);
        taken += __popc(present);
        return at;
    }

    template <int WIDTH = ANY_WIDTH>
    KRY_MEMBER int offset(int at) const
    {
        const int bytes = WIDTH == ANY_WIDTH ? width : WIDTH;
        if (bytes == 4)
            return load<FROM>(offsets + at);
        if (bytes == 2)
            return load<FROM>(reinterpret_cast<const uint16_t *>(offsets) + at);
        return lane_number();
    }

    // Call it before the column of each step that is a multiple of 32.
    template <int WIDTH = ANY_WIDTH>
    KRY_MEMBER void renew_bases(int step)
    {
        if (WIDTH != 4 && step % KRY_WARP == 0 && step > 0)
            bases =
                load<FROM>(offsets + (width == 4 ? 0 : KRY_MIN(step + lane_number() - depth, 0)));
    }

    template <int WIDTH = ANY_WIDTH>
    KRY_MEMBER int column(int step, int offset, int otherwise = 0) const
    {
        const int base = WIDTH == 4 ? 0 : from_lane(bases, step);
        const int found = WIDTH == ANY_WIDTH && width == 4 ? offset : base + offset;
        return has(step) ? found : otherwise;
    }
};

// The lanes that begin a row.
KRY_INLINE unsigned heads_of(const kry_slice &slice)
{
    return __ballot_sync(ALL_LANES, slice.lanes[lane_number()] >= KRY_LANE_BEGINS_ROW);
}

KRY_INLINE int row_of(const kry_slice &slice, unsigned heads)
{
    return slice.row + __popc(heads << (KRY_WARP - 1 - lane_number())) - 1;
}

} // namespace krylith
