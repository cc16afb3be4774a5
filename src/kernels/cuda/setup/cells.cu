// The kernels of renumber.c.
#include "kernels/cuda/device/warp.cuh"

#define KRY_CELL_KERNEL(name)                                                                      \
    static __global__ void __launch_bounds__(KRY_BLOCK)                                            \
        name(const __grid_constant__ kry_renumbering a)

namespace krylith::layout
{

KRY_INLINE int64_t own_thread()
{
    return int64_t(blockIdx.x) * KRY_BLOCK + threadIdx.x;
}

// Calls the function on this lane's entries of a row, if that exists.
template <class F>
KRY_INLINE void each_entry(const kry_renumbering &a, int64_t row, F function)
{
    if (row >= a.rows)
        return;
    const int64_t end = a.offsets[row + 1];
    for (int64_t k = a.offsets[row] + threadIdx.x % KRY_ROW_LANES; k < end; k += KRY_ROW_LANES)
        function(k);
}

KRY_CELL_KERNEL(sow_seeds)
{
    const int64_t row = own_thread();
    if (row < a.rows)
        a.to[row] = (fabs(kry_probe_value(row)) - 0.5) * a.cell_size < 1 ? int(row) : a.rows;
}

// A row that is in no cell joins the first of its neighbours'.
KRY_CELL_KERNEL(grow_cells)
{
    const int64_t row = own_thread() / KRY_ROW_LANES;
    int cell = row < a.rows ? a.cells[row] : 0;
    if (cell == a.rows)
        each_entry(a, row, [&](int64_t k) { cell = KRY_MIN(cell, a.cells[a.indices[k]]); });
    cell = across_lanes(
        cell, [](int x, int y) { return KRY_MIN(x, y); }, 1, KRY_ROW_LANES);
    if (row < a.rows && threadIdx.x % KRY_ROW_LANES == 0)
        a.to[row] = cell;
}

// The first sort is by fine cell. The second is by the coarse cell of that one's seed.
KRY_CELL_KERNEL(key_by_cell)
{
    const int64_t k = own_thread();
    if (k >= a.rows)
        return;
    if (!a.cells)
        a.former[k] = int(k);
    const int row = a.former[k], seed = a.fine[row] < a.rows ? a.fine[row] : row;
    a.to[k] = a.cells ? a.cells[seed] : seed;
}

// Also leaves the rows' lengths, in their new order.
KRY_CELL_KERNEL(invert_order)
{
    const int64_t k = own_thread();
    if (k < a.rows)
        a.fresh[a.former[k]] = int(k);
    if (k <= a.rows)
        a.to_offsets[k] = k < a.rows ? a.offsets[a.former[k] + 1] - a.offsets[a.former[k]] : 0;
}

KRY_CELL_KERNEL(rename_columns)
{
    const int64_t row = own_thread() / KRY_ROW_LANES;
    int near = 0;
    each_entry(a, row, [&](int64_t k) {
        a.renamed[k] = a.fresh[a.indices[k]];
        near += abs(a.renamed[k] - a.fresh[row]) < a.cell_size;
    });
    __shared__ int sums[KRY_BLOCK_WARPS];
    near = warp_sum(near);
    if (lane_number() == 0)
        sums[warp_number()] = near;
    __syncthreads();
    near = warp_sum(lane_number() < KRY_BLOCK_WARPS ? sums[lane_number()] : 0);
    if (threadIdx.x == 0)
        atomicAdd(a.near, near);
}

// The rows are short, so an entry finds its place by counting those that come before it.
KRY_CELL_KERNEL(move_entries)
{
    const int64_t row = own_thread() / KRY_ROW_LANES;
    each_entry(a, row, [&](int64_t from) {
        const int column = a.renamed[from];
        int64_t to = a.to_offsets[a.fresh[row]];
        for (int64_t k = a.offsets[row], end = a.offsets[row + 1]; k < end; k++)
            to += a.renamed[k] < column;
        a.to_indices[to] = column;
        move_value(a.value_bytes, a.to_values, to, a.values, from);
        if (a.origins.data)
            kry_set_index(a.to_origins, to, kry_index(a.origins, from));
    });
}

} // namespace krylith::layout

const void *kry_cell_kernel(kry_cell_stage stage)
{
    using namespace krylith::layout;
    void (*const kernels[])(kry_renumbering) = {sow_seeds,    grow_cells,     key_by_cell,
                                                invert_order, rename_columns, move_entries};
    return reinterpret_cast<const void *>(kernels[stage]);
}
