// Builds the sliced layout (slices.h) from compressed rows, and reads its coordinates back.
#include "kernels/cuda/device/cursor.cuh"

#define KRY_PACK_KERNEL(name)                                                                      \
    static __global__ void __launch_bounds__(KRY_BLOCK) name(const __grid_constant__ kry_packing a)

namespace krylith::layout
{

struct range {
    int64_t first;
    int length;
};

// The entries of a row that lie in a panel.
KRY_INLINE range entries_of(const kry_packing &a, int panel, int64_t row)
{
    int64_t first = a.offsets[row];
    int64_t end = a.offsets[row + 1];
    if (panel > 0)
        first = kry_lower_bound(a.indices, first, end, int64_t(panel) * a.panel_width);
    if (panel + 1 < a.panels)
        end = kry_lower_bound(a.indices, first, end, int64_t(panel + 1) * a.panel_width);
    return {first, int(end - first)};
}

KRY_INLINE int lanes_for(int length, int depth)
{
    return length <= depth ? 1 : (length - 1) / depth + 1;
}

// Marks the lengths of run that the rows do not have, with a byte each in `counts`.
KRY_PACK_KERNEL(break_runs)
{
    const int64_t entries = a.offsets[a.rows];
    bool broken[KRY_LONGEST_RUN + 1] = {};
    for (int64_t k = int64_t(blockIdx.x) * KRY_BLOCK + threadIdx.x;
         k < KRY_MAX(entries, a.rows + 1LL) && !(broken[2] && broken[3]);
         k += gridDim.x * KRY_BLOCK) {
        const bool gap = k > 0 && k < entries && a.indices[k] != a.indices[k - 1] + 1;
        const int64_t row_begins = k <= a.rows ? a.offsets[k] : 0;
#pragma unroll
        for (int run = 2; run <= KRY_LONGEST_RUN; run++)
            broken[run] |= row_begins % run != 0 || (gap && k % run != 0);
    }
#pragma unroll
    for (int run = 2; run <= KRY_LONGEST_RUN; run++)
        if (__syncthreads_count(broken[run]) > 0 && threadIdx.x == 0)
            reinterpret_cast<uint8_t *>(a.counts)[run] = true;
}

KRY_INLINE int64_t own_slice()
{
    return int64_t(blockIdx.x) * KRY_BLOCK_WARPS + warp_number();
}

// The sum of this lane's number and those before it.
KRY_INLINE int sum_so_far(int value)
{
    for (int distance = 1; distance < KRY_WARP; distance *= 2) {
        const int before = from_lane(value, lane_number() - distance);
        value += lane_number() >= distance ? before : 0;
    }
    return value;
}

// A warp cuts a group of rows into slices. Until a slice is filled, its span is its rows.
template <bool WRITES>
KRY_INLINE void cut_group(const kry_packing &a)
{
    const int64_t group = own_slice();
    if (group >= a.groups * a.panels) {
        if (!WRITES && group == a.groups * a.panels && lane_number() == 0)
            a.counts[group] = 0;
        return;
    }
    const int panel = int(group / a.groups);
    const int64_t first = group % a.groups * KRY_PACK_GROUP;
    const int end = int(KRY_MIN(first + KRY_PACK_GROUP, a.rows));
    int slices = WRITES ? int(a.counts[group] & UINT32_MAX) : 0;
    int pieces = WRITES ? int(a.counts[group] >> 32) : 0;
    const auto add = [&](int row, int rows, int earlier) {
        if (WRITES && lane_number() == 0)
            a.slices[slices] = {0, 0, row,           pieces,         earlier,
                                0, 0, uint8_t(rows), uint8_t(panel), {}};
        slices++;
    };

    __shared__ int all_lengths[KRY_BLOCK_WARPS][KRY_PACK_GROUP];
    int *lengths = all_lengths[warp_number()];
#pragma unroll
    for (int k = lane_number(); k < KRY_PACK_GROUP; k += KRY_WARP)
        lengths[k] = first + k < end ? entries_of(a, panel, first + k).length : 0;
    __syncwarp();

    for (int row = int(first); row < end;) {
        const bool present = lane_number() < end - row;
        const int lanes = present ? lanes_for(lengths[row - first + lane_number()], a.depth) : 0;
        const int taken = sum_so_far(KRY_MIN(lanes, KRY_WARP + 1));
        const int rows = __popc(__ballot_sync(ALL_LANES, present && taken <= KRY_WARP));
        const int earlier = rows > 0 ? 0 : (lengths[row - first] - 1) / (KRY_WARP * a.piece_depth);
        for (int k = 0; k < earlier; k++, pieces++)
            add(row, 1, -1 - k);
        add(row, KRY_MAX(rows, 1), earlier);
        row += KRY_MAX(rows, 1);
    }
    if (!WRITES && lane_number() == 0)
        a.counts[group] = int64_t(pieces) << 32 | slices;
}

KRY_PACK_KERNEL(count_slices)
{
    cut_group<false>(a);
}

KRY_PACK_KERNEL(cut_slices)
{
    cut_group<true>(a);
}

// A lane's entries of the compressed rows: `length` of them, in runs that are `stride` runs apart.
struct lane_entries {
    int64_t first;
    int length, stride, run;
    bool begins_row;
    int depth, total; // of the slice

    KRY_MEMBER lane_entries(const kry_packing &a, const kry_slice &slice) : run(a.run)
    {
        const int lane = lane_number();
        const bool has_row = lane < slice.span;
        range row = has_row ? entries_of(a, slice.panel, slice.row + lane) : range{0, 0};
        if (has_row && slice.earlier != 0) {
            const int skipped =
                (slice.earlier < 0 ? -1 - slice.earlier : slice.earlier) * KRY_WARP * a.piece_depth;
            row = {row.first + skipped, KRY_MIN(row.length - skipped, KRY_WARP * a.piece_depth)};
        }

        // The least depth at which the rows fit in the warp.
        total = warp_sum(row.length);
        int limit = run * KRY_MAX(1, KRY_CEIL_DIV(total, KRY_WARP * run));
        while (warp_sum(has_row ? lanes_for(row.length, limit) : 0) > KRY_WARP)
            limit += run;
        const int lanes = has_row ? lanes_for(row.length, limit) : 0;
        const int end = sum_so_far(lanes);

        const unsigned heads = warp_sum(has_row ? 1U << (end - lanes) : 0U);
        const int owner = row_of(slice, heads) - slice.row;
        const int member = lane - from_lane(end - lanes, owner);
        const int row_length = from_lane(row.length, owner);
        stride = from_lane(lanes, owner);
        first = from_lane(row.first, owner) + member * run;
        length = member < stride ? run * KRY_CEIL_DIV(row_length / run - member, stride) : 0;
        begins_row = member == 0;
        depth = warp_max(length);
    }

    KRY_MEMBER int64_t at(int level) const
    {
        return first + (run == 1 ? level * stride : level / run * run * stride + level % run);
    }
};

// The least of the values of the lanes that are present.
KRY_INLINE int least(bool present, int value)
{
    return -warp_max(present ? -value : -INT32_MAX);
}

KRY_PACK_KERNEL(measure_slices)
{
    const int64_t s = own_slice();
    int64_t *words = a.sizes + a.slice_count + 1;
    if (s >= a.slice_count)
        return;
    const lane_entries own(a, a.slices[s]);
    bool regular = own.depth <= KRY_WARP && own.length == own.depth && own.begins_row &&
                   a.slices[s].earlier == 0;
    int spread = 0;
    int scattered = 0;
    int far = 0;
#pragma unroll 4
    for (int level = 0; level < own.depth; level++) {
        const bool present = level < own.length;
        const int column = present ? a.indices[own.at(level)] : 0;
        const int shifted = column - lane_number();
        const int first = from_lane(shifted, __ffs(__ballot_sync(ALL_LANES, present)) - 1);
        const int reach = warp_max(column) - least(present, column);
        const int gap = column - from_lane(column, lane_number() ^ 1);
        regular &= !present || shifted == first;
        spread = KRY_MAX(spread, reach);
        const bool alone = present && abs(gap) > 2 * KRY_WARP;
        scattered += alone;
        far += alone && reach > a.far;
    }

    const int short_words = own.depth + a.run * KRY_CEIL_DIV(own.total, 2 * a.run);
    int width = spread <= UINT16_MAX && short_words < own.total ? 2 : 4;
    if (__ballot_sync(ALL_LANES, !regular) == 0)
        width = 0;
    scattered = warp_sum(scattered);
    far = warp_sum(far);
    if (lane_number() != 0)
        return;
    a.slices[s].width = uint8_t(width);
    a.sizes[s] = own.total;
    words[s] = width == 0 ? own.depth : width == 2 ? short_words : own.total;
    auto *totals = reinterpret_cast<unsigned long long *>(words + a.slice_count + 1);
    if (scattered > 0)
        atomicAdd(totals, scattered);
    if (far > 0)
        atomicAdd(totals + 1, far);
}

KRY_PACK_KERNEL(fill_slices)
{
    const int64_t s = own_slice();
    if (s > a.slice_count)
        return;
    kry_slice &slice = a.slices[s];
    const int64_t value = a.sizes[s];
    const int64_t word = a.sizes[a.slice_count + 1 + s] - a.sizes[a.slice_count];
    if (s == a.slice_count) {
        if (lane_number() < a.value_bytes)
            static_cast<char *>(a.values)[value * a.value_bytes + lane_number()] = 0;
        if (lane_number() == 0)
            slice = {value, word, a.rows};
        return;
    }

    const lane_entries own(a, slice);
    const int width = slice.width;
    int taken = 0;
    for (int level = 0; level < own.depth; level++) {
        const bool present = level < own.length;
        const unsigned lanes = __ballot_sync(ALL_LANES, present);
        const int before = count_before(lanes), at = taken + before;
        const int column = present ? a.indices[own.at(level)] : 0;
        const int base = least(present, width == 0 ? column - lane_number() : column);
        const auto write_words = [&](int32_t *all_words, int run) {
            int32_t *words = all_words + word / run;
            if (width != 4 && lane_number() == 0)
                words[level / run] = base;
            if (present && width == 4)
                words[taken / run + before] = column;
            if (present && width == 2)
                reinterpret_cast<uint16_t *>(words + own.depth / run)[taken / run + before] =
                    uint16_t(column - base);
        };
        write_words(a.words, 1);
        if (a.run > 1 && level % a.run == 0)
            write_words(a.run_words, a.run);
        taken += __popc(lanes);
        if (!present)
            continue;
        move_value(a.value_bytes, a.values, value + at, a.from_values, own.at(level));
        if (a.origins.data)
            kry_set_index(a.origins, value + at, kry_index(a.from_origins, own.at(level)));
    }

    const int span = warp_max(own.stride);
    __syncwarp();
    slice.lanes[lane_number()] = uint8_t(own.length + (own.begins_row ? KRY_LANE_BEGINS_ROW : 0));
    if (lane_number() == 0) {
        slice.value = value;
        slice.word = word;
        slice.depth = uint8_t(own.depth);
        slice.span = uint8_t(span);
    }
}

// Each tile's number, and the column of its first entry.
KRY_PACK_KERNEL(locate_tiles)
{
    const int64_t tile = own_slice();
    if (tile * a.slices_per_warp * KRY_BLOCK_WARPS >= a.slice_count)
        return;
    const kry_slice &slice = a.slices[tile * a.slices_per_warp * KRY_BLOCK_WARPS];
    cursor<from::global_once> entries(slice, a.words);
    const int column = entries.column(0, entries.advance(0), INT32_MAX);
    const int first = least(true, column);
    if (lane_number() == 0) {
        a.to_columns[tile] = first;
        a.to_rows[tile] = int32_t(tile);
    }
}

KRY_PACK_KERNEL(unpack_slices)
{
    if (own_slice() >= a.slice_count)
        return;
    const kry_slice &slice = a.slices[own_slice()];
    cursor<from::global_once> entries(slice, a.words);
    const int row = row_of(slice, heads_of(slice));
    for (int level = 0; level < slice.depth; level++) {
        const int at = entries.advance(level);
        const int column = entries.column(level, at, 0);
        if (entries.has(level)) {
            a.to_rows[slice.value + at] = a.former ? a.former[row] : row;
            a.to_columns[slice.value + at] = a.former ? a.former[column] : column;
        }
    }
}

// Gives each real value a place in a hash table, unless that comes to be over half full. Which
// place a value gets depends on the threads' order, and changes no result.
KRY_PACK_KERNEL(code_values)
{
    const auto bits_of = [&](int64_t k) {
        uint64_t bits = 0;
        move_value(a.value_bytes, &bits, 0, a.values, k);
        return bits;
    };
    const uint32_t *distinct = reinterpret_cast<const uint32_t *>(a.holders + KRY_TABLE_SIZE);
    for (int64_t k = int64_t(blockIdx.x) * KRY_BLOCK + threadIdx.x; k < a.value_count;
         k += int64_t(gridDim.x) * KRY_BLOCK) {
        const uint64_t bits = bits_of(k);
        unsigned code = bits * UINT64_C(0x9E3779B97F4A7C15) >> 56;
        for (;; code = (code + 1) % KRY_TABLE_SIZE) {
            unsigned long long holder = a.holders[code];
            if (holder == 0 && (holder = atomicCAS(a.holders + code, 0, k + 1)) == 0) {
                move_value(a.value_bytes, a.table, code, a.values, k);
                atomicAdd(a.holders + KRY_TABLE_SIZE, 1);
                break;
            }
            if (bits_of(holder - 1) == bits)
                break;
            if (load_live(distinct) > KRY_TABLE_SIZE / 2)
                return;
        }
        a.codes[k] = uint8_t(code);
    }
}

} // namespace krylith::layout

const void *kry_pack_kernel(kry_pack_stage stage)
{
    using namespace krylith::layout;
    void (*const kernels[])(kry_packing) = {break_runs,     count_slices, cut_slices,
                                            measure_slices, fill_slices,  locate_tiles,
                                            unpack_slices,  code_values};
    return reinterpret_cast<const void *>(kernels[stage]);
}
