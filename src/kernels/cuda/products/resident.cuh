// Many iterations in one kernel, for problems whose cost would otherwise be launches.
//
// A team of blocks takes each right-hand side, and each block keeps its rows from pass to pass.
// Every block holds the state in shared memory, adds up the team's sums in the same order, and runs
// the recurrence for itself. What fits of its rows of the vectors and the matrix lies there too.
//
// A single block or a cluster also keeps there the whole of each x that a product reads, and a
// block sends its new entries straight to the others' copies. A larger team meets in global memory.
#pragma once

#include "kernels/cuda/products/pilot.cuh"

namespace krylith::KRY_NAMESPACE
{

// A block's part of one step: slices, or runs of dense rows, and the rows that they end.
struct portion {
    kry_slices sparse; // of a dense matrix, only the values
    int first, end;
    int first_row, end_row;
};

struct resident_memory {
    kry_state state;
    kry_frame frame; // of this right-hand side alone
    portion portions[2];
    inbox inboxes[2];
    int rhs, rank, passes; // here they take no registers from the products
};

static_assert(sizeof(resident_memory) <= KRY_RESIDENT_HEADER);

// Takes rows for a step, and hands the entries that the next product reads to the whole cluster.
template <kry_step STEP>
struct sending_taker : step_taker<STEP> {
    scalar *next_x = nullptr;
    inbox *box = nullptr;
    const int *rank = nullptr;
    int team = 0;

    using step_taker<STEP>::step_taker;

    // There are no registers to hold this step's operands during its product.
    static constexpr bool LOADS_LATE = STEP == KRY_STEP_bidiagonal_v;

    KRY_MEMBER void load(int64_t row, operands &in) const
    {
        if (!LOADS_LATE)
            step_taker<STEP>::load(row, in);
    }

    template <class T>
    KRY_MEMBER void take(int64_t row, T t, operands in)
    {
        if (LOADS_LATE)
            step_taker<STEP>::load(row, in);
        step_taker<STEP>::take(row, t, in);
        if (!next_x)
            return;
        const scalar entry = next_x[row];
#pragma unroll
        for (int other = 0; other < KRY_MAX_CLUSTER; other++)
            if (other < team && other != *rank)
                box->send(other, next_x + row, entry);
    }
};

template <kry_step FIRST, kry_step SECOND, bool DENSE>
struct resident_block {
    const kry_resident &a;
    resident_memory &shared;
    const int &rhs = shared.rhs, &rank = shared.rank;
    int pass = 0;

    KRY_MEMBER explicit resident_block(const kry_resident &a)
        : a(a), shared(*reinterpret_cast<resident_memory *>(dynamic_shared()))
    {
    }

    // In a batch, its values are those of the first right-hand side's.
    KRY_MEMBER const kry_resident_matrix &matrix() const
    {
        return a.matrix;
    }

    // ---- Moving in and out ----

    KRY_MEMBER portion portion_of(int which) const
    {
        const int rows_at_once = DENSE ? KRY_WARP / a.lanes[which] : 1;
        const int64_t units = DENSE ? KRY_CEIL_DIV(matrix().dense[which].rows, rows_at_once)
                                    : matrix().sparse[which].count;
        portion own = {matrix().sparse[which], int(units * rank / a.team),
                       int(units * (rank + 1) / a.team)};
        if (DENSE)
            own.sparse.values = matrix().dense[which].values;
        move_in_batch(own.sparse.values, a.frame, rhs);
        own.first_row = DENSE ? own.first * rows_at_once : own.sparse.slices[own.first].row;
        own.end_row = DENSE ? KRY_MIN(own.end * rows_at_once, matrix().dense[which].rows)
                            : own.sparse.slices[own.end].row;
        return own;
    }

    // Starts to copy items `first` up to `end` to shared memory if they fit, and returns the array
    // to use.
    template <class Unit, class T>
    KRY_MEMBER const T *stage(const T *array, int64_t first, int64_t end, int &used) const
    {
        const int64_t bytes = (end - first) * sizeof(T);
        if (used + bytes > a.shared_bytes)
            return array;
        T *copy = reinterpret_cast<T *>(dynamic_shared() + used);
#pragma unroll 1
        for (int k = threadIdx.x; k < int(bytes / sizeof(Unit)); k += blockDim.x)
            start_copy(reinterpret_cast<Unit *>(copy) + k,
                       reinterpret_cast<const Unit *>(array + first) + k);
        used += KRY_CEIL_DIV(bytes, 16) * 16;
        return opaque(copy) - first;
    }

    KRY_MEMBER void stage_matrix(portion &own, int &used) const
    {
        kry_slices &layout = own.sparse;
        const kry_slice &first = layout.slices[own.first];
        const kry_slice &end = layout.slices[own.end];
        layout.slices = stage<uint4>(layout.slices, own.first, own.end, used);
        layout.words = stage<int32_t>(layout.words, first.word, end.word + KRY_WORD_PADDING, used);
        layout.values = stage<scalar>(static_cast<const scalar *>(layout.values), first.value,
                                      end.value + 1, used);
    }

    KRY_MEMBER int side_of(int place) const
    {
        return a.on_side_1 >> place & 1;
    }

    KRY_MEMBER int entry_bytes(int place) const
    {
        return a.reals >> place & 1 ? sizeof(real) : sizeof(scalar);
    }

    KRY_MEMBER char *home_of(int place) const
    {
        return static_cast<char *>(a.frame.vector[place]) +
               rhs * a.frame.ld[side_of(place)] * entry_bytes(place);
    }

    // Whole vectors come first, so that they lie at the same place in every block.
    KRY_MEMBER void stage_vectors(int &used)
    {
        if (threadIdx.x < KRY_VECTOR_COUNT && a.frame.vector[threadIdx.x] &&
            !((a.staged[0] | a.staged[1]) >> threadIdx.x & 1))
            shared.frame.vector[threadIdx.x] = home_of(threadIdx.x);
#pragma unroll 1
        for (uint64_t left = uint64_t(a.staged[1]) << 32 | a.staged[0]; left; left &= left - 1) {
            const int bit = __ffsll(left) - 1, place = bit % 32;
            const portion &own = shared.portions[side_of(place)];
            const int reals = entry_bytes(place) / sizeof(real);
            const int first = bit >= 32 ? own.first_row : 0;
            const int end = bit >= 32 ? own.end_row : a.frame.length[side_of(place)];
            const real *vector = stage<real>(reinterpret_cast<const real *>(home_of(place)),
                                             first * reals, end * reals, used);
            if (threadIdx.x == 0)
                shared.frame.vector[place] = const_cast<real *>(vector);
        }
    }

    // A dense A follows all else.
    KRY_MEMBER scalar *staged_dense() const
    {
        return reinterpret_cast<scalar *>(dynamic_shared() + a.shared_bytes);
    }

    KRY_MEMBER void stage_dense() const
    {
        const kry_dense &dense = matrix().dense[0];
        const int lines = dense.by_rows ? dense.rows : dense.columns;
        const int line = dense.by_rows ? dense.columns : dense.rows;
        const int64_t ld = dense.by_rows ? dense.row_stride : dense.column_stride;
        const scalar *values = static_cast<const scalar *>(shared.portions[0].sparse.values);
        for (int i = warp_number(); i < lines; i += blockDim.x / KRY_WARP)
#pragma unroll 1
            for (int j = lane_number(); j < line; j += KRY_WARP)
                start_copy(staged_dense() + i * a.staged_ld + j, values + i * ld + j);
    }

    KRY_MEMBER void move_in()
    {
        constexpr int PRODUCTS = TERM[SECOND] == KRY_TERM_NONE ? 1 : 2;
        __syncthreads(); // the pilot has done with this memory
        if (threadIdx.x == 0) {
            shared.rhs = blockIdx.x / a.team;
            shared.rank = blockIdx.x % a.team;
        }
        __syncthreads();
        copy_units<uint64_t>(&shared.state, a.frame.states + rhs, sizeof(kry_state));
        copy_units<uint64_t>(&shared.frame, &a.frame, sizeof(kry_frame));
        if (threadIdx.x < 2) {
            shared.portions[threadIdx.x] = portion_of(threadIdx.x % PRODUCTS);
            shared.inboxes[threadIdx.x].open();
        }
        __syncthreads();
        if (threadIdx.x == 0)
            shared.passes = int(KRY_MIN(a.passes, kry_passes_left(&shared.state)));
        if (DENSE && a.staged_ld > 0)
            stage_dense();
        int used = KRY_RESIDENT_HEADER + KRY_MAX_SUMS * a.meeting_warps * sizeof(double);
        stage_vectors(used);
#pragma unroll 1
        for (int which = 0; which < PRODUCTS && !DENSE; which++) {
            portion own = shared.portions[which];
            stage_matrix(own, used);
            __syncthreads();
            if (threadIdx.x == 0)
                shared.portions[which].sparse = own.sparse;
        }
        wait_for_copies();
        if (a.clustered)
            cluster_barrier();
        __syncthreads();
    }

    KRY_MEMBER void move_out() const
    {
        __syncthreads();
        if (threadIdx.x < 2)
            shared.inboxes[threadIdx.x].close();
#pragma unroll 1
        for (unsigned left = a.staged[0] | a.staged[1]; left; left &= left - 1) {
            const int place = __ffs(left) - 1;
            const portion &own = shared.portions[side_of(place)];
            const int first = own.first_row * entry_bytes(place);
            const char *copy = static_cast<const char *>(shared.frame.vector[place]);
            if (copy != home_of(place))
                copy_units<real>(home_of(place) + first, copy + first,
                                 own.end_row * entry_bytes(place) - first);
        }
        if (rank == 0)
            copy_units<uint64_t>(a.frame.states + rhs, &shared.state, sizeof(kry_state));
    }

    // ---- Meeting ----

    // Its slots follow the header, by warp of the cluster. The first step's sums come first.
    KRY_MEMBER double *slots_of(int sum) const
    {
        return reinterpret_cast<double *>(dynamic_shared() + KRY_RESIDENT_HEADER) +
               sum * a.meeting_warps;
    }

    // A warp posts COUNT numbers to the team, and each lane adds up some of the team's. The mailbox
    // is kept in a few copies, so that fewer blocks poll each, and two such take turns by pass.
    template <int COUNT>
    KRY_MEMBER void exchange(int first_slot, double *sums) const
    {
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            if (lane_number() < KRY_TEAM_COPIES)
                post(mailbox(pass, lane_number()) + (first_slot + k) * a.team + rank, sums[k]);
        receive<COUNT, 5, false>(mailbox(pass, rank % KRY_TEAM_COPIES) + first_slot * a.team,
                                 a.team, lane_number(), a.team, int(KRY_WARP), sums);
    }

    KRY_MEMBER double *mailbox(int turn, int copy) const
    {
        return a.sums + ((rhs * 2 + turn % 2) * KRY_TEAM_COPIES + copy) * KRY_TEAM_SLOTS * a.team;
    }

    // Makes the block's stores visible to the team, and waits for the team's. At the end of a pass
    // it also empties the block's slots for the next, which all have read by now.
    template <int WHICH>
    KRY_MEMBER void publish_vectors() const
    {
        double nothing = 0;
        for (int slot = 0; WHICH == 1 && slot < KRY_TEAM_SLOTS && lane_number() < KRY_TEAM_COPIES;
             slot++)
            store_live(mailbox(pass + 1, lane_number()) + slot * a.team + rank, EMPTY_SLOT);
        release();
        exchange<1>(KRY_MAX_SUMS + WHICH, &nothing);
        acquire();
    }

    // PUBLISHES says that the step wrote the x of the next step's product.
    template <kry_step STEP, int WHICH, bool PUBLISHES>
    KRY_MEMBER void meet(double *sums)
    {
        constexpr int COUNT = SUM_COUNT[STEP];
        constexpr int SKIPPED = WHICH * SUM_COUNT[FIRST];
        static_assert(SKIPPED + COUNT <= KRY_MAX_SUMS);
        const int warps = blockDim.x / KRY_WARP;
        const int blocks = a.clustered ? a.team : 1;
        const int here = a.clustered ? rank : 0;
        inbox &box = shared.inboxes[WHICH];
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            sums[k] = warp_sum(sums[k]);
#pragma unroll
        for (int k = 0; k < COUNT; k++) {
            double *slot = slots_of(SKIPPED + k) + here * warps + warp_number();
            if (lane_number() == here)
                *slot = sums[k];
            else if (lane_number() < blocks)
                box.send(lane_number(), slot, sums[k]);
        }
        if (a.clustered && threadIdx.x == 0) {
            const portion &own = shared.portions[WHICH];
            const int rows = PUBLISHES ? a.frame.length[WHICH] - (own.end_row - own.first_row) : 0;
            box.expect((blocks - 1) * warps * COUNT * sizeof(double) + rows * sizeof(scalar));
        }
        __syncthreads();
        if (a.clustered)
            box.wait(pass);

        if (warp_number() == 0) {
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                sums[k] = 0;
#pragma unroll 1
            for (int warp = lane_number(); warp < blocks * warps; warp += KRY_WARP)
#pragma unroll
                for (int k = 0; k < COUNT; k++)
                    sums[k] += slots_of(SKIPPED + k)[warp];
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                sums[k] = warp_sum(sums[k]);
            if (blocks < a.team) {
                exchange<COUNT>(SKIPPED, sums);
#pragma unroll
                for (int k = 0; k < COUNT; k++)
                    sums[k] = warp_sum(sums[k]);
            }
            if (lane_number() == 0)
                kry_advance(STEP, &shared.state, sums);
        } else if (PUBLISHES && warp_number() == 1 && blocks < a.team) {
            publish_vectors<WHICH>();
        }
        __syncthreads();
    }

    // ---- Iterating ----

    // Brings all of x into L1 in whole lines, which takes far fewer requests to L2 than gathers at
    // random do. The blocks start at different places.
    KRY_MEMBER void warm(const scalar *x, int length)
    {
        constexpr int BATCH = 6;
        const int sectors = KRY_CEIL_DIV(length * int(sizeof(scalar)), 32);
        const int start = sectors * rank / a.team / 4 * 4;
        for (int first = threadIdx.x; first < sectors; first += BATCH * blockDim.x) {
            int bits = 0;
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const int sector = start + KRY_MIN(first + k * int(blockDim.x), sectors - 1);
                bits ^= load<from::global>(reinterpret_cast<const int32_t *>(x) +
                                           8 * (sector < sectors ? sector : sector - sectors));
            }
            if (bits == a.passes) // harmless; but a load without a use would be dropped
                prefetch(x);
        }
    }

    // With A and x in shared memory, an entry takes a third of the instructions of multiply_rows.
    template <int WHICH, class Taker>
    KRY_MEMBER void multiply_staged(const scalar *staged_x, Taker &taker) const
    {
        const kry_dense &dense = matrix().dense[WHICH];
        const scalar *x = reinterpret_cast<const scalar *>(
            dynamic_shared() + int(reinterpret_cast<const char *>(staged_x) - dynamic_shared()));
        const int down = dense.by_rows ? a.staged_ld : 1, along = dense.by_rows ? 1 : a.staged_ld;
        const int warps = blockDim.x / KRY_WARP;
        const crew crew(a.staged_lanes[WHICH], true);
#pragma unroll 1
        for (int first = (warps - 1 - warp_number()) * crew.count(); first < dense.rows;
             first += warps * crew.count()) {
            const int row = first + crew.number;
            const scalar *entries = staged_dense() + KRY_MIN(row, dense.rows - 1) * down;
            scalar sum = {};
#pragma unroll 4
            for (int j = crew.member; j < dense.columns; j += crew.size)
                sum = sum + conjugate_if(dense.conjugate, entries[j * along]) * x[j];
            sum = crew.sum(sum);
            if (row < dense.rows && crew.member == 0) {
                operands in;
                taker.load(row, in);
                taker.take(row, sum, in);
            }
        }
    }

    template <kry_step STEP, kry_step NEXT, int WHICH>
    KRY_MEMBER void step()
    {
        constexpr bool PUBLISHES = TERM[NEXT] != KRY_TERM_NONE;
        const kry_frame *frame = &shared.frame;
        const kry_weights *weights = &shared.state.weights;
        const portion &own = shared.portions[WHICH];
        const int warps = blockDim.x / KRY_WARP;
        const int first = own.first + warps - 1 - warp_number();
        sending_taker<STEP> taker(frame, weights, STEP, 0);
        if (a.clustered && PUBLISHES) {
            taker.next_x = next_source(frame, weights, NEXT);
            taker.box = &shared.inboxes[WHICH];
            taker.team = a.team;
            taker.rank = &rank;
        }

        if (kry_describe(STEP).term == KRY_TERM_NONE) {
            for (int row = own.first_row + threadIdx.x; row < own.end_row; row += blockDim.x) {
                operands in;
                taker.load(row, in);
                taker.take(row, scalar{}, in);
            }
        } else if (DENSE && a.staged_ld > 0) {
            multiply_staged<WHICH>(terms<true>(frame, weights, STEP, 0).x, taker);
        } else if constexpr (DENSE) {
            kry_dense dense = matrix().dense[WHICH];
            dense.values = own.sparse.values;
            const terms<true> term(frame, weights, STEP, 0);
            const crew crew(a.lanes[WHICH], dense.by_rows);
            for (int unit = first; unit < own.end; unit += warps)
                multiply_rows<from::anywhere>(dense, crew, unit * crew.count(), 0, dense.columns,
                                              term, taker);
        } else {
            const terms<true> term(frame, weights, STEP, 0);
            const piece_slots pieces(
                a.pieces, KRY_MAX(matrix().sparse[0].piece_count, matrix().sparse[1].piece_count),
                rhs);
            if (a.warms[WHICH])
                warm(term.x, a.frame.length[1 - WHICH]);
            // As in multiply_slices, slices that wait for pieces go last.
            const int sweeps = matrix().sparse[WHICH].piece_count > 0 ? 2 : 1;
#pragma unroll 1
            for (int sweep = 0; sweep < sweeps; sweep++) {
                for (int s = first; s < own.end; s += warps) {
                    const kry_slice &slice = own.sparse.slices[s];
                    if (sweeps == 2 && (slice.earlier > 0) != sweep)
                        continue;
                    multiply_slice<from::anywhere>(
                        own.sparse, slice, load_bases<from::anywhere>(slice, own.sparse.words),
                        pieces, term, taker);
                }
            }
        }
        if (kry_has_tail(STEP, weights))
            taker.take_tail(shared.portions[1].first_row + threadIdx.x, shared.portions[1].end_row,
                            blockDim.x);
        meet<STEP, WHICH, PUBLISHES>(taker.sums);
    }

    KRY_MEMBER void run()
    {
        move_in();
        if (shared.state.halt != KRY_RUNNING)
            return;
        for (; pass < shared.passes; pass++) {
            step<FIRST, SECOND, 0>();
            if (shared.state.halt != KRY_RUNNING)
                break;
            step<SECOND, FIRST, 1>();
            // The first warp is the last to get rows, so this runs beside the next product. That
            // product would spoil a paused right-hand side, but a pause comes only in the last
            // pass.
            if (threadIdx.x == 0) {
                kry_conclude(SECOND, &shared.state);
                if (rank == 0)
                    report(SECOND, &a.frame, rhs, &shared.state);
            }
        }
        move_out();
    }
};

template <kry_step FIRST, kry_step SECOND, bool DENSE>
KRY_INLINE void resident_passes(const kry_resident &a)
{
    constexpr bool MINRES = FIRST == KRY_STEP_lanczos_product;
    // The vote shows the compiler that the threads stay together, which frees registers.
    for (bool again = false;
         a.flight.rhs ? __syncthreads_or(steer<MINRES, DENSE>(a, again)) : !again; again = true)
        resident_block<FIRST, SECOND, DENSE>(a).run();
}

} // namespace krylith::KRY_NAMESPACE
