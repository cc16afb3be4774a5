// Reads a slice (slices.h), one level at a time.
#pragma once

#include "kernels/cuda/device/warp.cuh"

namespace krylith
{

constexpr int ANY_WIDTH = -1;

// The bases of 32 levels, one to a lane.
template <from FROM>
KRY_INLINE int load_bases(const int32_t *words, int depth, int first = 0)
{
    return load<FROM>(words + KRY_MIN(first + lane_number(), depth));
}

template <from FROM>
KRY_INLINE int load_bases(const kry_slice &slice, const int32_t *all_words)
{
    return load_bases<FROM>(all_words + slice.word, slice.depth);
}

// Every lane loads at every level, as a conditional load holds up the loads after it. A lane
// without an entry reads its neighbour's, or the padding after the last.
//
// A template's WIDTH is the slice's, or ANY_WIDTH.
template <from FROM>
struct cursor {
    const int32_t *words;
    int length; // this lane's entries
    int width, depth;
    int taken = 0;

    // On the words of the runs, it takes each run for one entry.
    KRY_MEMBER cursor(const kry_slice &slice, const int32_t *all_words, int run = 1)
        : words(opaque(all_words + slice.word / run)),
          length(slice.lanes[lane_number()] % KRY_LANE_BEGINS_ROW / run), width(slice.width),
          depth(slice.depth / run)
    {
    }

    KRY_MEMBER bool has(int level) const
    {
        return level < length;
    }

    // The place of this lane's entry within the slice. Call it once a level, in order.
    KRY_MEMBER int advance(int level)
    {
        const unsigned present = __ballot_sync(ALL_LANES, has(level));
        const int at = taken + count_before(present);
        taken += __popc(present);
        return at;
    }

    KRY_MEMBER int base(int level) const
    {
        return load<FROM>(words + level);
    }

    template <int WIDTH = ANY_WIDTH>
    KRY_MEMBER int offset(int at) const
    {
        const int bytes = WIDTH == ANY_WIDTH ? width : WIDTH;
        if (bytes == 4)
            return load<FROM>(words + at);
        if (bytes == 2)
            return load<FROM>(reinterpret_cast<const uint16_t *>(words) + (2 * depth + at));
        return lane_number();
    }

    template <int WIDTH = ANY_WIDTH>
    KRY_MEMBER int column(int level, int base, int offset, int otherwise) const
    {
        const int bytes = WIDTH == ANY_WIDTH ? width : WIDTH;
        return !has(level) ? otherwise : bytes == 4 ? offset : base + offset;
    }

    KRY_MEMBER int column(int level, int at, int otherwise) const
    {
        return column(level, base(level), offset(at), otherwise);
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
