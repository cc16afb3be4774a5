// Products with a dense matrix: of any shape; both of an iteration in one pass; and symmetric.
#pragma once

#include "kernels/cuda/step.cuh"

namespace krylith::KRY_NAMESPACE
{

// A warp's rows, from `first_row` on, over the columns from `first` up to `end`. A matrix that
// is read more than once is small, and its x may lie in shared memory.
template <from FROM, bool PLAIN, class Taker>
KRY_INLINE void multiply_rows(const kry_dense &matrix, const crew &crew, int64_t first_row,
                              int64_t first, int64_t end, const terms<PLAIN> &term, Taker &taker)
{
    constexpr int BATCH = sizeof(scalar) == 16 ? 4 : 8;
    const int64_t row = first_row + crew.number;
    const bool takes = row < matrix.rows && crew.member == 0;
    operands in;
    if (takes)
        taker.load(row, in);

    typename terms<PLAIN>::sum sum = {};
    int64_t column = row < matrix.rows ? first + crew.member : end;
    if (matrix.triangle == KRYLITH_FULL) {
        const int64_t stride = crew.size * matrix.column_stride;
        const scalar *next = static_cast<const scalar *>(matrix.values) + row * matrix.row_stride +
                             column * matrix.column_stride;
        const auto add_batch = [&](int left) {
            const scalar *x = opaque(term.x + column);
            scalar entry[BATCH];
            scalar factor[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++, next += stride) {
                entry[k] = load_if<FROM>(k < left, next);
                factor[k] = load_if<FROM == from::global ? from::anywhere : from::global>(k < left, x + k * crew.size);
            }
#pragma unroll
            for (int k = 0; k < BATCH; k++, column += crew.size)
                sum = sum + term(conjugate_if(matrix.conjugate, entry[k]), factor[k], row, column);
        };
#pragma unroll 1
        while (column + (BATCH - 1) * crew.size < end)
            add_batch(BATCH);
        if (column < end)
            add_batch((int(end - column) + crew.size - 1) >> (__ffs(crew.size) - 1));
    }
    for (; column < end; column += crew.size)
        sum = sum + term(narrow(dense_entry(&matrix, row, column)), term.x[column], row, column);
    sum = crew.sum(sum);
    if (takes)
        taker.take(row, sum, in);
}

// Leaves a part for each range of columns.
template <bool PLAIN>
KRY_INLINE void dense_parts(const kry_launch &a)
{
    __shared__ stepwise::memory shared;
    stepwise block(a, shared);
    if (!block.begin())
        return;
    const crew crew(a.lanes, a.dense.by_rows);
    const unsigned units =
        KRY_MAX(1U, KRY_CEIL_DIV(unsigned(a.dense.rows), unsigned(crew.count())));
    const unsigned warp = unsigned(block.number) * KRY_BLOCK_WARPS + warp_number();
    const int64_t part = warp / units;
    if (part >= a.parts.parts)
        return;
    const terms<PLAIN> term(&a.frame, block.weights(), a.step, block.column);
    part_taker taker(a.parts, block.column, part);
    multiply_rows<from::global_once>(a.dense, crew, int64_t(warp % units) * crew.count(), part * a.share,
                  KRY_MIN((part + 1) * a.share, a.dense.columns), term, taker);
}

// A step of the bidiagonalisation, and the next step's product too: the threads that hold row i
// learn its new entry, and add that multiple of the row to their share of the adjoint product. A
// thread holds ENTRIES of a row, and a block leaves one part.
template <kry_step STEP, int ENTRIES>
KRY_INLINE void dense_one_pass(const kry_launch &a)
{
    __shared__ stepwise::memory shared;
    __shared__ scalar warp_dots[KRY_ONE_PASS_BLOCK / KRY_WARP];
    __shared__ scalar new_entries[KRY_ONE_PASS_BLOCK / KRY_WARP];
    scalar *line = reinterpret_cast<scalar *>(dynamic_shared()); // x, and at the end the part
    stepwise block(a, shared);
    if (!block.begin())
        return;
    step_taker<STEP> taker(&a.frame, block.weights(), STEP, block.column);
    if (block.collects())
        return block.end(taker);

    const kry_dense &matrix = a.dense;
    const scalar *x = terms<true>(&a.frame, block.weights(), STEP, block.column).x;
    for (int j = threadIdx.x; j < ENTRIES * a.lanes; j += blockDim.x)
        line[j] = j < matrix.columns ? x[j] : scalar{};
    __syncthreads();

    // A row may take several warps, which are then a gang.
    const crew crew(KRY_MIN(a.lanes, KRY_WARP), matrix.by_rows);
    const int gang_warps = KRY_CEIL_DIV(a.lanes, KRY_WARP);
    const int gang = warp_number() / gang_warps;
    const int member = warp_number() % gang_warps * KRY_WARP + crew.member;
    const int rows_at_once = blockDim.x / a.lanes;
    const int held = KRY_MAX(0, KRY_CEIL_DIV(matrix.columns - member, a.lanes));
    const int64_t stride = a.lanes * matrix.column_stride;
    scalar share[ENTRIES] = {};

    for (int64_t first = int64_t(block.number) * rows_at_once; first < matrix.rows;
         first += int64_t(a.blocks) * rows_at_once) {
        const int64_t row = first + gang * crew.count() + crew.number;
        const int count = row < matrix.rows ? held : 0;
        const bool takes = row < matrix.rows && member == 0;
        const scalar *next = static_cast<const scalar *>(matrix.values) + row * matrix.row_stride +
                             member * matrix.column_stride;
        scalar entry[ENTRIES];
#pragma unroll
        for (int k = 0; k < ENTRIES; k++, next += stride)
            entry[k] = load_if<from::global>(k < count, next);
        operands in;
        if (takes)
            taker.load(row, in);

        scalar dot = {};
#pragma unroll
        for (int k = 0; k < ENTRIES; k++)
            dot = dot + conjugate_if(matrix.conjugate, entry[k]) * line[k * a.lanes + member];
        dot = crew.sum(dot);
        if (gang_warps > 1) {
            if (lane_number() == 0)
                warp_dots[warp_number()] = dot;
            __syncthreads();
            for (int warp = 1; takes && warp < gang_warps; warp++)
                dot = dot + warp_dots[warp_number() + warp];
        }

        scalar fresh = {};
        if (takes && STEP == KRY_STEP_bidiagonal_u)
            fresh =
                bidiagonal_u(&a.frame, block.weights(), taker.offset + row, dot, &in, taker.sums);
        else if (takes)
            fresh =
                bidiagonal_v(&a.frame, block.weights(), taker.offset + row, dot, &in, taker.sums);
        if (gang_warps > 1) {
            if (member == 0)
                new_entries[gang] = fresh;
            __syncthreads();
            fresh = new_entries[gang];
        } else {
            fresh = from_lane(fresh, crew.leader());
        }
#pragma unroll
        for (int k = 0; k < ENTRIES; k++)
            share[k] = share[k] + conjugate_if(!matrix.conjugate, entry[k]) * fresh;
    }

#pragma unroll
    for (int k = 0; k < ENTRIES; k++)
        share[k] = crew.sum_across(share[k]);
    for (int turn = 0; turn < blockDim.x / KRY_WARP / gang_warps; turn++) {
        __syncthreads();
        if (turn != gang || crew.number != 0)
            continue;
#pragma unroll
        for (int k = 0; k < ENTRIES; k++) {
            scalar &sum = line[k * a.lanes + member];
            sum = turn == 0 ? share[k] : sum + share[k];
        }
    }
    __syncthreads();
    for (int j = threadIdx.x; j < matrix.columns; j += blockDim.x)
        part_taker(a.parts, block.column, block.number).take(j, line[j], {});
    block.end(taker);
}

constexpr int TILE = KRY_SYMMETRIC_TILE(KRY_TYPE);

// A tile of a stored triangle, in terms of the lines of the storage and the places along them.
struct triangle_tile {
    int64_t first_line, first_place;
    bool before_diagonal; // a line holds the places up to its own number, or else from it on

    KRY_MEMBER triangle_tile(const kry_dense &matrix, int64_t number)
        : before_diagonal((matrix.triangle == KRYLITH_LOWER) == (matrix.by_rows != 0))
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
KRY_KERNEL(dense_symmetric_product, KRY_BLOCK, 2, kry_launch)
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
    const scalar *x = terms<true>(&a.frame, block.weights(), a.step, block.column).x;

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
        part_taker(a.parts, block.column, tile.first_line / TILE)
            .take(tile.first_place + own, sum, {});
    }
    if (own < lines && !on_diagonal)
        part_taker(a.parts, block.column, tile.first_place / TILE)
            .take(tile.first_line + own, line_sums[own], {});
}

} // namespace krylith::KRY_NAMESPACE
