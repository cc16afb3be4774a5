// The product with a dense matrix of any shape.
#pragma once

#include "kernels/cuda/products/step.cuh"

namespace krylith::KRY_NAMESPACE
{

// A warp's rows, from `first_row` on, over the columns from `first` up to `end`.
template <from FROM, bool PLAIN, class Taker>
KRY_INLINE void multiply_rows(const kry_dense &matrix, const crew &crew, int64_t first_row,
                              int64_t first, int64_t end, const terms<PLAIN> &term, Taker &taker)
{
    constexpr int BATCH = KRY_DENSE_BATCH(KRY_TYPE) / (PLAIN || FROM != from::anywhere ? 1 : 2);
    constexpr from X_FROM = FROM == from::anywhere ? FROM : from::global;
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
                factor[k] = load_if<X_FROM>(k < left, x + k * crew.size);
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

// From the first right-hand side's values to another's.
KRY_INLINE void move_in_batch(const void *&values, const kry_frame &frame, int64_t rhs)
{
    values = static_cast<const scalar *>(values) + rhs * frame.batch_stride;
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
    const terms<PLAIN> term(&a.frame, block.weights(), a.step, block.rhs);
    part_taker taker(a.parts, block.rhs, part);
    kry_dense dense = a.dense;
    move_in_batch(dense.values, a.frame, block.rhs);
    multiply_rows<from::global_once>(
        dense, crew, int64_t(warp % units) * crew.count(), part * a.columns_per_part,
        KRY_MIN((part + 1) * a.columns_per_part, a.dense.columns), term, taker);
}

} // namespace krylith::KRY_NAMESPACE
