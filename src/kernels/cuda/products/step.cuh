// What surrounds a product: its terms, what takes its rows, and the beginning and end of a kernel.
#pragma once

#include "kernels/cuda/products/scalar.cuh"
#include "methods/advance.h"

namespace krylith::KRY_NAMESPACE
{

// As a template's step: whichever the launch names. The steps outside the iteration share kernels.
constexpr kry_step ANY_STEP = KRY_STEP_COUNT;

#define KRY_LIST_TERM(name, operation, term, ...) KRY_TERM_##term,
constexpr kry_term TERM[] = {KRY_STEPS(KRY_LIST_TERM)};
#define KRY_LIST_SUMS(name, operation, term, source, sums, ...) sums,
constexpr int SUM_COUNT[] = {KRY_STEPS(KRY_LIST_SUMS)};

// The terms of a product: if PLAIN, a_ij x_j in the vectors' precision; otherwise any, in double.
template <bool PLAIN>
struct terms {
    using sum = either<PLAIN, scalar, wide>;
    const scalar *x;
    kry_term term;
    double a_scale;
    const int32_t *former; // as in kry_slices; not for PLAIN

    KRY_MEMBER terms(const kry_frame *frame, const kry_weights *weights, kry_step step, int64_t rhs,
                     const int32_t *former = nullptr)
        : term(kry_describe(step).term), a_scale(weights->a_scale), former(former)
    {
        const kry_step_info info = kry_describe(step);
        x = opaque(
            static_cast<const scalar *>(frame->vector[kry_source(frame, weights, info.source)]) +
            rhs * frame->ld[1 - info.operation]);
    }

    KRY_MEMBER sum operator()(scalar entry, scalar factor, int64_t row, int64_t column) const
    {
        if constexpr (PLAIN)
            return entry * factor;
        else if (kry_is_product(term))
            return widen(entry) * widen(factor);
        else
            return other_term(term, a_scale, widen(entry), widen(factor), row, column);
    }
};

// The x of the next step's product, which the step under way writes.
KRY_INLINE scalar *next_source(const kry_frame *frame, const kry_weights *weights, kry_step next)
{
    kry_weights later;
    later.flip = 1 - weights->flip;
    return static_cast<scalar *>(
        frame->vector[kry_source(frame, &later, kry_describe(next).source)]);
}

// Hands the rows of a product to a step, and gathers this thread's sums.
template <kry_step STEP>
struct step_taker {
    const kry_frame *frame;
    const kry_weights *weights;
    kry_step step;
    int64_t rhs, offset;
    double sums[KRY_MAX_SUMS] = {};

    KRY_MEMBER step_taker(const kry_frame *frame, const kry_weights *weights, kry_step named,
                          int64_t rhs)
        : frame(frame), weights(weights), step(STEP == ANY_STEP ? named : STEP), rhs(rhs),
          offset(opaque(rhs * frame->ld[kry_describe(step).operation]))
    {
    }

#define KRY_IF_STEP(name)                                                                          \
    if constexpr (STEP == ANY_STEP || STEP == KRY_STEP_##name)                                     \
        if (step == KRY_STEP_##name)

    KRY_MEMBER void load(int64_t row, operands &in) const
    {
#define KRY_LOAD(name, operation, term, source, sum_count, load_operands, tail, when)              \
    KRY_IF_STEP(name) load_operands(frame, weights, offset + row, &in);
        KRY_STEPS(KRY_LOAD)
    }

    template <class T>
    KRY_MEMBER void take(int64_t row, T t, const operands &in){
#define KRY_TAKE(name, operation, term, ...)                                                       \
    KRY_IF_STEP(name)                                                                              \
    {                                                                                              \
        if constexpr (KRY_TERM_##term == KRY_TERM_PRODUCT || KRY_TERM_##term == KRY_TERM_NONE)     \
            name(frame, weights, offset + row, narrow(t), &in, sums);                              \
        else                                                                                       \
            name(frame, weights, offset + row, widen(t), &in, sums);                               \
    }
        KRY_STEPS(KRY_TAKE)}

    // The damping rows first, first + stride, ... below `end`.
    KRY_MEMBER void take_tail(int64_t first, int64_t end, int stride)
    {
        for (int64_t row = first; row < end; row += stride) {
#define KRY_TAKE_TAIL(name, operation, term, source, sum_count, load_operands, tail, when)         \
    KRY_IF_STEP(name) tail(frame, weights, rhs * frame->ld[1] + row, sums);
            KRY_STEPS(KRY_TAKE_TAIL)
        }
    }

    // The part of them that falls to one of `blocks`, for one of the `size` threads that take it.
    KRY_MEMBER void take_part_of_tail(int block, int blocks, int member, int size)
    {
        if (!kry_has_tail(step, weights) || frame->skips_tail)
            return;
        const int64_t rows = KRY_CEIL_DIV(unsigned(frame->length[1]), unsigned(blocks));
        double before[KRY_MAX_SUMS];
        memcpy(before, sums, sizeof sums);
        take_tail(block * rows + member, KRY_MIN((block + 1) * rows, frame->length[1]), size);
        if (frame->omits_tail)
            memcpy(sums, before, sizeof sums);
    }
};

// Leaves the rows of a product as one of its parts, for a later kernel to take.
struct part_taker {
    wide *part;

    KRY_MEMBER part_taker(const kry_given &parts, int64_t rhs, int64_t number)
        : part(static_cast<wide *>(parts.data) + rhs * parts.rhs_stride +
               number * parts.part_stride)
    {
    }

    KRY_MEMBER void load(int64_t, operands &) const
    {
    }

    template <class T>
    KRY_MEMBER void take(int64_t row, T t, const operands &) const
    {
        part[row] = widen(t);
    }
};

// After kry_conclude: the history, and the count of running right-hand sides.
KRY_INLINE void report(kry_step step, const kry_frame *frame, int64_t rhs, const kry_state *state)
{
    kry_record(step, frame, rhs, state);
    if (state->halt != KRY_RUNNING)
        atomicSub(frame->running, 1);
}

// Where the blocks of a stepwise kernel post a right-hand side's k-th sum.
KRY_INLINE double *sum_slots(const kry_launch &a, int64_t rhs, int k)
{
    return a.sums + (rhs * KRY_MAX_SUMS + k) * a.blocks;
}

// A block of a kernel that does one step or one product.
struct stepwise {
    struct memory {
        kry_state state;
        double sums[KRY_MAX_SUMS][KRY_READ_ONCE_BLOCK / KRY_WARP];
    };

    const kry_launch &a;
    memory &shared;
    int number, rhs;

    KRY_MEMBER stepwise(const kry_launch &a, memory &shared, int team = 1) : a(a), shared(shared)
    {
        number = blockIdx.x / team / a.together;
        rhs = blockIdx.x / team - number * a.together + blockIdx.y;
    }

    KRY_MEMBER stepwise(const kry_launch &a, memory &shared, int number, int rhs)
        : a(a), shared(shared), number(number), rhs(rhs)
    {
    }

    KRY_MEMBER const kry_weights *weights() const
    {
        return &shared.state.weights;
    }

    KRY_MEMBER bool collects() const
    {
        return number == a.blocks;
    }

    // Reads the state, and says whether the right-hand side is running. This is a barrier.
    KRY_MEMBER bool begin()
    {
        follow_previous_kernel();
        copy_units<uint64_t>(&shared.state, a.frame.states + rhs,
                             collects() ? sizeof(kry_state) : offsetof(kry_state, tests));
        __syncthreads();
        return shared.state.halt == KRY_RUNNING;
    }

    // Does the damping rows and posts the block's sums, or in the last block ends the step.
    template <kry_step STEP>
    KRY_MEMBER void end(step_taker<STEP> &taker)
    {
        const int count = kry_describe(taker.step).sums;
        if (!collects())
            taker.take_part_of_tail(number, a.blocks, threadIdx.x, blockDim.x);
#pragma unroll
        for (int k = 0; k < KRY_MAX_SUMS; k++) {
            if (k >= count)
                break;
            if (collects())
                receive<1, 8, true>(sum_slots(a, rhs, k), 0, int(threadIdx.x), a.blocks,
                                    int(blockDim.x), taker.sums + k);
            const double sum = warp_sum(taker.sums[k]);
            if (lane_number() == 0)
                shared.sums[k][warp_number()] = sum;
        }
        __syncthreads();
        if (!collects()) {
            if (threadIdx.x < count)
                post(sum_slots(a, rhs, threadIdx.x) + number, total(threadIdx.x));
            return;
        }
        const double *earlier = a.frame.earlier_sums;
        conclude(taker.step, a.frame.sums, [&](int k) {
            return k >= count ? 0 : total(k) + (earlier ? earlier[rhs * KRY_MAX_SUMS + k] : 0);
        });
    }

    // Runs the recurrence on the sums that `sum` gives, or leaves them for a reduction in
    // `unreduced`.
    template <class F>
    KRY_MEMBER void conclude(kry_step step, double *unreduced, F sum)
    {
        if (threadIdx.x == 0) {
            double sums[KRY_MAX_SUMS];
#pragma unroll
            for (int k = 0; k < KRY_MAX_SUMS; k++)
                sums[k] = sum(k);
            if (unreduced) {
#pragma unroll
                for (int k = 0; k < KRY_MAX_SUMS; k++)
                    unreduced[rhs * int64_t(KRY_MAX_SUMS) + k] = sums[k];
            } else {
                kry_advance(step, &shared.state, sums);
                kry_conclude(step, &shared.state);
                report(step, &a.frame, rhs, &shared.state);
            }
        }
        __syncthreads();
        copy_units<uint64_t>(a.frame.states + rhs, &shared.state, sizeof(kry_state));
    }

    KRY_MEMBER double total(int k) const
    {
        double sum = 0;
        for (int warp = 0; warp < blockDim.x / KRY_WARP; warp++)
            sum += shared.sums[k][warp];
        return sum;
    }
};

// Where a block works for a group of right-hand sides, those that collect their sums end the grid.
// Says whether this is one.
template <kry_step STEP>
KRY_INLINE bool collect_at_end(const kry_launch &a, stepwise::memory &shared, int groups)
{
    const int64_t rhs = blockIdx.x - int64_t(a.blocks) * groups;
    if (rhs < 0)
        return false;
    stepwise collector(a, shared, a.blocks, int(rhs));
    if (collector.begin()) {
        step_taker<STEP> taker(&a.frame, collector.weights(), a.step, rhs);
        collector.end(taker);
    }
    return true;
}

// Ends a step whose sums have been through a reduction.
KRY_INLINE void advance_after_reduction(const kry_launch &a)
{
    __shared__ stepwise::memory shared;
    stepwise block(a, shared, a.blocks, blockIdx.x);
    if (!block.begin())
        return;
    __syncthreads(); // every thread has read the halt before it changes
    block.conclude(a.step, nullptr,
                   [&](int k) { return a.frame.sums[block.rhs * int64_t(KRY_MAX_SUMS) + k]; });
}

} // namespace krylith::KRY_NAMESPACE
