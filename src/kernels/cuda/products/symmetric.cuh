// The product with a dense Hermitian matrix, from one triangle.
#pragma once

#include "kernels/cuda/products/step.cuh"

namespace krylith::KRY_NAMESPACE
{

constexpr int TILE = KRY_SYMMETRIC_TILE(KRY_TYPE);

// A tile of a stored triangle, in terms of the lines of the storage and the places along them.
struct triangle_tile {
    int64_t first_line, first_place;
    bool before_diagonal; // a line holds the places up to its own number, or else from it on

    KRY_MEMBER triangle_tile(const kry_dense &matrix, int64_t number)
        : before_diagonal(kry_ends_at_diagonal(&matrix))
    {
        // The tiles off the diagonal come first, as those on it are half as much work.
        const int64_t side = KRY_CEIL_DIV(int64_t(matrix.rows), TILE);
        int64_t far = number - side * (side - 1) / 2;
        int64_t near = far;
        if (far < 0) {
            far = int64_t((1 + sqrt(8.0 * double(number) + 1.5)) / 2);
            near = number - far * (far - 1) / 2;
        }
        first_line = (before_diagonal ? far : near) * TILE;
        first_place = (before_diagonal ? near : far) * TILE;
    }
};

// y = A x from one triangle. A tile serves its rows and, mirrored, its columns; each sum goes to
// the part that is numbered like the tile's other coordinate.
KRY_INLINE void symmetric_parts(const kry_launch &a)
{
    constexpr int ENTRIES = TILE / KRY_WARP;
    constexpr int LINES = 128 / sizeof(scalar) / ENTRIES; // whose loads are under way together
    __shared__ stepwise::memory shared;
    __shared__ scalar x_of_line[TILE];
    __shared__ scalar line_sums[TILE];
    __shared__ scalar place_sums[KRY_BLOCK_WARPS][TILE];
    stepwise block(a, shared);
    if (!block.begin())
        return;
    const kry_dense &matrix = a.dense;
    const triangle_tile tile(matrix, block.number);
    const bool on_diagonal = tile.first_line == tile.first_place;
    const int lines = KRY_MIN(TILE, matrix.rows - tile.first_line);
    const int places = KRY_MIN(TILE, matrix.rows - tile.first_place);
    const int64_t ld = matrix.by_rows ? matrix.row_stride : matrix.column_stride;
    const scalar *corner =
        static_cast<const scalar *>(matrix.values) + tile.first_line * ld + tile.first_place;
    const scalar *x = terms<true>(&a.frame, block.weights(), a.step, block.rhs).x;

    scalar x_of_place[ENTRIES];
    scalar mirrored[ENTRIES] = {};
#pragma unroll
    for (int k = 0; k < ENTRIES; k++) {
        const int place = k * KRY_WARP + lane_number();
        x_of_place[k] = place < places ? x[tile.first_place + place] : scalar{};
    }
    if (threadIdx.x < TILE)
        x_of_line[threadIdx.x] = threadIdx.x < lines ? x[tile.first_line + threadIdx.x] : scalar{};
    __syncthreads();

    for (int first = warp_number() * LINES; first < lines; first += KRY_BLOCK_WARPS * LINES) {
        scalar entry[LINES][ENTRIES];
#pragma unroll
        for (int l = 0; l < LINES; l++) {
            const int line = first + l;
            const scalar *lanes_first = opaque(corner + line * ld + lane_number());
            const int begin = on_diagonal && !tile.before_diagonal ? line + 1 : 0;
            const int end = line >= lines ? 0 : on_diagonal && tile.before_diagonal ? line : places;
#pragma unroll
            for (int k = 0; k < ENTRIES; k++) {
                const int place = k * KRY_WARP + lane_number();
                entry[l][k] = load_if<from::global_once>(place >= begin && place < end,
                                                         lanes_first + k * KRY_WARP);
            }
        }
#pragma unroll
        for (int l = 0; l < LINES; l++) {
            const scalar factor = x_of_line[first + l];
            scalar dot = {};
#pragma unroll
            for (int k = 0; k < ENTRIES; k++) {
                dot = dot + conjugate_if(!matrix.by_rows, entry[l][k]) * x_of_place[k];
                mirrored[k] = mirrored[k] + conjugate_if(matrix.by_rows, entry[l][k]) * factor;
            }
            dot = warp_sum(dot);
            if (lane_number() == 0)
                line_sums[first + l] = dot;
        }
    }
#pragma unroll
    for (int k = 0; k < ENTRIES; k++)
        place_sums[warp_number()][k * KRY_WARP + lane_number()] = mirrored[k];
    __syncthreads();

    const int own = threadIdx.x;
    if (own < places) {
        wide sum = {};
        for (int warp = 0; warp < KRY_BLOCK_WARPS; warp++)
            sum = sum + widen(place_sums[warp][own]);
        if (on_diagonal)
            sum = sum + widen(line_sums[own]) +
                  real_part(widen(corner[own * ld + own])) * widen(x_of_line[own]);
        part_taker(a.parts, block.rhs, tile.first_line / TILE)
            .take(tile.first_place + own, sum, {});
    }
    if (own < lines && !on_diagonal)
        part_taker(a.parts, block.rhs, tile.first_place / TILE)
            .take(tile.first_line + own, line_sums[own], {});
}

} // namespace krylith::KRY_NAMESPACE
