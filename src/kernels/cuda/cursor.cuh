// Reads a slice (slices.h), one step at a time.
#pragma once

#include "kernels/cuda/warp.cuh"

namespace krylith
{

constexpr int ANY_WIDTH = -1;

// A template's WIDTH is the slice's, or ANY_WIDTH.
template <from FROM>
struct cursor {
    const int32_t *offsets;
    int length; // this lane's entries
    int width;
    int base; // of the step with this lane's number
    int taken = 0;

    KRY_MEMBER cursor(const kry_slice &slice, const int32_t *words)
        : length(slice.lanes[lane_number()] % KRY_LANE_BEGINS_ROW), width(slice.width)
    {
        const int bases = width == 4 ? 0 : slice.depth;
        words = opaque(words + slice.word);
        base = load_if<FROM>(lane_number() < bases, words + lane_number());
        offsets = opaque(words + bases);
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
    KRY_MEMBER int offset(int step, int at) const
    {
        const int bytes = WIDTH == ANY_WIDTH ? width : WIDTH;
        if (bytes == 4)
            return load_if<FROM>(has(step), offsets + at);
        if (bytes == 2)
            return load_if<FROM>(has(step), reinterpret_cast<const uint16_t *>(offsets) + at);
        return lane_number();
    }

    template <int WIDTH = ANY_WIDTH>
    KRY_MEMBER int column(int step, int offset) const
    {
        return WIDTH == 4 ? offset : from_lane(base, step) + offset;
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
