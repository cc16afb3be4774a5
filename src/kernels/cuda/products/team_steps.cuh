// Any step on one right-hand side, by a team of blocks that all run at once. Each block has its own
// copy of the scalars, and works out the same numbers.
#pragma once

#include "kernels/cuda/products/dense.cuh"
#include "kernels/cuda/products/sparse.cuh"

namespace krylith::KRY_NAMESPACE
{

struct team_memory {
    kry_resident a;
    kry_state state;
    kry_rhs known;
    double sums[KRY_MAX_SUMS][KRY_WARP]; // by warp; then the team's, in the first place
    kry_verdict verdict;
    bool answer;
    int rhs, rank, meetings;
};

static_assert(sizeof(team_memory) <= KRY_PILOT_BYTES);

// It holds only addresses that the compiler knows. The functions that are not inlined make their
// own, as one that was passed to them would lie in local memory, and so would much else.
template <bool DENSE>
struct team {
    team_memory &own = *reinterpret_cast<team_memory *>(dynamic_shared());
    const kry_resident &a = own.a;
    const int &rhs = own.rhs, &rank = own.rank;

    // Has one thread of each block change the scalars.
    template <class F>
    KRY_MEMBER void once(F change) const
    {
        __syncthreads();
        if (threadIdx.x == 0)
            change();
        __syncthreads();
    }

    template <class F>
    KRY_MEMBER bool decide(F question) const
    {
        once([&] { own.answer = question(); });
        return own.answer;
    }

    static __device__ __noinline__ void barrier()
    {
        const team self;
        const kry_resident &a = self.a;
        if (a.clustered)
            return cluster_barrier();
        __syncthreads();
        if (a.team == 1)
            return;
        if (threadIdx.x == 0) {
            kry_berth &first = a.berths[self.rhs * a.team];
            const uint32_t round = load_live(&first.round);
            release();
            if (atomicAdd(&first.arrived, 1) == a.team - 1) {
                atomicSub(&first.arrived, a.team);
                release();
                atomicAdd(&first.round, 1);
            }
            while (load_live(&first.round) == round)
                continue;
            acquire();
        }
        __syncthreads();
    }

    // Combines the threads' numbers in a fixed order, for the block's first thread.
    template <int COUNT, class F>
    KRY_MEMBER void meet(double *sums, F combine) const
    {
        kry_berth *berths = a.berths + rhs * a.team;
        const int turn = own.meetings % 2;
        const auto over_lanes = [&](auto part_of, int parts) {
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                sums[k] = 0;
#pragma unroll 1
            for (int part = lane_number(); part < parts; part += KRY_WARP)
#pragma unroll
                for (int k = 0; k < COUNT; k++)
                    sums[k] = combine(sums[k], part_of(part, k));
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                sums[k] = across_lanes(sums[k], combine);
        };
#pragma unroll
        for (int k = 0; k < COUNT; k++) {
            const double sum = across_lanes(sums[k], combine);
            if (lane_number() == 0)
                own.sums[k][warp_number()] = sum;
        }
        __syncthreads();
        if (warp_number() == 0)
            over_lanes([&](int warp, int k) { return own.sums[k][warp]; }, blockDim.x / KRY_WARP);
        if (a.team == 1)
            return;
        if (threadIdx.x == 0) {
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                berths[rank].sums[turn][k] = sums[k];
            own.meetings++;
        }
        barrier();
        if (warp_number() == 0)
            over_lanes([&](int block, int k) { return berths[block].sums[turn][k]; }, a.team);
    }

    template <class F>
    KRY_MEMBER void each_of(int64_t count, F function) const
    {
        const int stride = a.team * blockDim.x;
#pragma unroll 1
        for (int64_t i = rank * blockDim.x + threadIdx.x; i < count; i += stride)
            function(i);
    }

    KRY_MEMBER kry_block block_of(int place) const
    {
        return {a.frame.vector[place], 1, a.frame.ld[a.on_side_1 >> place & 1],
                krylith_type(KRY_TYPE)};
    }

    // to <- factor from, where no factor means 1. A thread takes the same rows in every such copy,
    // so only a step needs a barrier before it. Returns the thread's largest magnitude.
    static __device__ __noinline__ uint64_t copy(kry_block to, kry_block from, int side,
                                                 const kry_factor *factor = nullptr)
    {
        const team self;
        to.type = from.type = krylith_type(KRY_TYPE);
        const kry_rescale_args args = {to, from, nullptr, factor, 0};
        uint64_t largest = 0;
        self.each_of(self.a.frame.length[side], [&](int64_t i) {
            const uint64_t magnitude = kry_rescale(&args, i, self.rhs);
            largest = KRY_MAX(largest, magnitude);
        });
        return largest;
    }

    KRY_MEMBER void copy(int to, int from, const kry_factor *factor = nullptr) const
    {
        copy(block_of(to), block_of(from), a.on_side_1 >> to & 1, factor);
    }

    // Of a vector as long as x, if the solve has it.
    KRY_MEMBER void clear(int place) const
    {
        scalar *vector = static_cast<scalar *>(a.frame.vector[place]);
        each_of(vector ? a.frame.length[1] : 0,
                [&](int64_t i) { vector[rhs * a.frame.ld[1] + i] = scalar{}; });
    }

    template <kry_step STEP>
    KRY_MEMBER void multiply(step_taker<STEP> &taker) const
    {
        const int operation = kry_describe(taker.step).operation;
        const int warps = blockDim.x / KRY_WARP;
        const terms<false> term(&a.frame, &own.state.weights, taker.step, rhs,
                                a.matrix.sparse[operation].former);
        if constexpr (DENSE) {
            const kry_dense &dense = a.matrix.dense[operation];
            const crew crew(a.lanes[operation], dense.by_rows);
            for (int64_t row = (rank * warps + warp_number()) * crew.count(); row < dense.rows;
                 row += a.team * warps * crew.count())
                multiply_rows<from::anywhere>(dense, crew, row, 0, dense.columns, term, taker);
            return;
        }
        const kry_slices &layout = a.matrix.sparse[operation];
        const piece_slots pieces(
            a.pieces, KRY_MAX(a.matrix.sparse[0].piece_count, a.matrix.sparse[1].piece_count), rhs);
        const auto slots = [&] {
            return panel_slots(wide_slots<int64_t>(a.panels, a.panel_rows, rhs).slots,
                               a.frame.ld[operation], layout.last_panel, 0);
        };
        // A slice waits only for earlier ones, which no warp leaves until later.
        for (int64_t s = rank * warps + warp_number(); s < layout.count; s += a.team * warps) {
            const kry_slice &slice = layout.slices[s];
            panel_taker<step_taker<STEP>, decltype(slots)> of_panel = {slots, taker, slice.panel,
                                                                       layout.last_panel};
            multiply_slice<from::anywhere>(layout, slice, 0, pieces, term, of_panel);
        }
    }

    // With `from_zero`, the product is known to be zero.
    template <kry_step STEP>
    static __device__ __noinline__ void take(bool from_zero = false)
    {
        team().template run<STEP>(from_zero);
    }

    template <kry_step STEP>
    KRY_MEMBER void run(bool from_zero) const
    {
        const kry_step_info info = kry_describe(STEP);
        step_taker<STEP> taker(&a.frame, &own.state.weights, STEP, rhs);
        if (from_zero || info.term == KRY_TERM_NONE)
            each_of(a.frame.length[info.operation], [&](int64_t row) {
                operands in;
                taker.load(row, in);
                taker.take(row, wide{}, in);
            });
        else
            multiply(taker);
        taker.take_part_of_tail(rank, a.team, threadIdx.x, blockDim.x);
        meet<SUM_COUNT[STEP]>(taker.sums, [](double x, double y) { return x + y; });
        if (threadIdx.x == 0) {
            kry_advance(STEP, &own.state, taker.sums);
            kry_conclude(STEP, &own.state);
            if (rank == 0)
                kry_record(STEP, &a.frame, rhs, &own.state);
        }
        __syncthreads();
    }
};

} // namespace krylith::KRY_NAMESPACE
