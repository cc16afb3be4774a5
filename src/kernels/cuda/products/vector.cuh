// Steps without a product, or whose product was done beforehand.
#pragma once

#include "kernels/cuda/products/dress.cuh"

namespace krylith::KRY_NAMESPACE
{

// This member's sum of one row of the parts.
KRY_INLINE wide add_parts(const kry_given &parts, int64_t rhs, int64_t row, const crew &crew)
{
    const int64_t at = rhs * parts.rhs_stride + row * parts.row_stride;
    if (!parts.wide)
        return parts.parts > 0 ? widen(static_cast<const scalar *>(parts.data)[at]) : wide{};
    constexpr int BATCH = 8;
    const wide *next = static_cast<const wide *>(parts.data) + at + crew.member * parts.part_stride;
    wide sum = {};
#pragma unroll 1
    for (int part = crew.member; part < parts.parts; part += BATCH * crew.size) {
        wide terms[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++, next += crew.size * parts.part_stride)
            terms[k] = load_if<from::global>(part + k * crew.size < parts.parts, next);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            sum = sum + terms[k];
    }
    return sum;
}

template <kry_step STEP>
KRY_INLINE void vector_step(const kry_launch &a)
{
    constexpr int BATCH = KRY_VECTOR_BATCH(KRY_TYPE); // rows whose loads are under way together
    __shared__ stepwise::memory shared;
    stepwise block(a, shared);
    if (!block.begin())
        return;
    step_taker<STEP> taker(&a.frame, block.weights(), a.step, block.rhs);
    const bool has_product = kry_describe(taker.step).term != KRY_TERM_NONE;
    const crew crew(has_product ? a.lanes : 1, false);
    const int64_t rows = a.frame.length[kry_describe(taker.step).operation];
    const int stride = KRY_BLOCK_WARPS * crew.count();
    const int batch = KRY_SHARED_BATCH(KRY_TYPE, crew.size);

    int64_t first =
        int64_t(a.backwards && !block.collects() ? a.blocks - 1 - block.number : block.number) *
            a.batches_per_thread * batch * stride +
        warp_number() * crew.count();
    for (int round = 0; round < a.batches_per_thread && first < rows;
         round++, first += batch * stride) {
        operands in[BATCH];
        wide t[BATCH] = {};
#pragma unroll
        for (int k = 0; k < BATCH && k < batch; k++) {
            const int64_t row = first + k * stride + crew.number;
            if (row < rows && crew.member == 0)
                taker.load(row, in[k]);
            if (row < rows && has_product)
                t[k] = add_parts(a.parts, block.rhs, row, crew);
        }
#pragma unroll
        for (int k = 0; k < BATCH && k < batch; k++) {
            const int64_t row = first + k * stride + crew.number;
            t[k] = crew.sum(t[k]);
            if (row >= rows || crew.member != 0)
                continue;
            if (has_product && (a.dress.w || a.dress.g))
                t[k] =
                    widen(dress_row(a.dress, block.rhs, row).on(a.dress, block.rhs, narrow(t[k])));
            taker.take(row, t[k], in[k]);
        }
    }
    block.end(taker);
}

} // namespace krylith::KRY_NAMESPACE
