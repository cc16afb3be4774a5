// Reads a slice (slices.h), one step at a time.
#pragma once

#include "kernels/cuda/warp.cuh"

namespace krylith
{

// ONCE says that the layout lies in global memory, and is not read again soon.
template <bool ONCE>
struct cursor {
    const int32_t *offsets;
    int length; // this lane's entries
    int width;
    int base; // of the step with this lane's number
    int taken = 0;

    template <class T>
    KRY_INLINE T load(const T *from)
    {
        if constexpr (ONCE)
            return load_once(from);
        else
            return *from;
    }

    KRY_MEMBER cursor(const kry_slice &slice, const int32_t *words)
        : length(slice.lanes[lane_number()] % KRY_LANE_BEGINS_ROW), width(slice.width)
    {
        const int bases = width == 4 ? 0 : slice.depth;
        base = lane_number() < bases ? load(words + slice.word + lane_number()) : 0;
        offsets = words + slice.word + bases;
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

    KRY_MEMBER int offset(int step, int at) const
    {
        int value = lane_number();
        if (has(step) && width == 4)
            value = load(offsets + at);
        if (has(step) && width == 2)
            value = load(reinterpret_cast<const uint16_t *>(offsets) + at);
        return value;
    }

    KRY_MEMBER int column(int step, int offset) const
    {
        return from_lane(base, step) + offset;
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
