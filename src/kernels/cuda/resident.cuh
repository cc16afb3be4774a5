// Many iterations in one kernel, for problems whose cost would otherwise be launches.
//
// A team of blocks takes each column, and each block keeps its rows from pass to pass. Every block
// holds the state in shared memory, adds up the team's sums in the same order, and runs the
// recurrence for itself. What fits of its share of the matrix lies in shared memory too.
//
// A single block or a cluster also keeps the vectors there, and a block writes its new entries of
// the next product's x straight into the others' copies. A larger team meets in global memory.
#pragma once

#include "kernels/cuda/dense.cuh"
#include "kernels/cuda/sparse.cuh"

namespace krylith::KRY_NAMESPACE
{

#define KRY_LIST_SUMS(name, operation, term, source, sums, ...) sums,
constexpr int SUM_COUNT[] = {KRY_STEPS(KRY_LIST_SUMS)};
#define KRY_LIST_TERM(name, operation, term, ...) KRY_TERM_##term,
constexpr kry_term TERM[] = {KRY_STEPS(KRY_LIST_TERM)};

// A block's share of one step: slices, or runs of dense rows, and the rows that they end.
struct portion {
    kry_slices sparse;
    int first, end;
    int first_row, end_row;
};

struct resident_memory {
    kry_state state;
    kry_frame frame; // of this column alone
    portion portions[2];
    inbox inboxes[2];
    // By sum, those of the first step first, and by warp of the cluster.
    double sums[KRY_MAX_SUMS][KRY_MAX_CLUSTER * KRY_WARP];
};

static_assert(sizeof(resident_memory) <= KRY_RESIDENT_HEADER);

// Takes rows for a step, and hands the entries that the next product reads to the whole cluster.
template <kry_step STEP>
struct sharing_taker : step_taker<STEP> {
    scalar *next_x = nullptr;
    inbox *box = nullptr;
    int team = 0, rank = 0;

    using step_taker<STEP>::step_taker;

    template <class T>
    KRY_MEMBER void take(int64_t row, T t, const operands &in)
    {
        step_taker<STEP>::take(row, t, in);
        if (!next_x)
            return;
        const scalar entry = next_x[row];
#pragma unroll
        for (int other = 0; other < KRY_MAX_CLUSTER; other++)
            if (other < team && other != rank)
                box->send(other, next_x + row, entry);
    }
};

template <kry_step FIRST, kry_step SECOND, bool DENSE>
struct resident_block {
    const kry_resident &a;
    resident_memory &shared;
    int column, rank;
    int pass = 0;

    KRY_MEMBER explicit resident_block(const kry_resident &a)
        : a(a), shared(*reinterpret_cast<resident_memory *>(dynamic_shared())),
          column(blockIdx.x / a.team), rank(blockIdx.x % a.team)
    {
    }

    // ---- Moving in and out ----

    KRY_MEMBER portion portion_of(int which) const
    {
        const int rows_at_once = DENSE ? KRY_WARP / a.lanes[which] : 1;
        const int64_t units =
            DENSE ? KRY_CEIL_DIV(a.dense[which].rows, rows_at_once) : a.sparse[which].count;
        portion own = {a.sparse[which], int(units * rank / a.team),
                       int(units * (rank + 1) / a.team)};
        own.first_row = DENSE ? own.first * rows_at_once : own.sparse.slices[own.first].row;
        own.end_row = DENSE ? KRY_MIN(own.end * rows_at_once, a.dense[which].rows)
                            : own.sparse.slices[own.end].row;
        return own;
    }

    // Copies items `first` up to `end` to shared memory if they fit, and returns the array to use.
    template <class Unit, class T>
    KRY_MEMBER const T *stage(const T *array, int64_t first, int64_t end, int &used) const
    {
        const int64_t bytes = (end - first) * sizeof(T);
        if (used + bytes > a.free_to)
            return array;
        T *copy = reinterpret_cast<T *>(dynamic_shared() + used);
        copy_units<Unit>(copy, array + first, bytes);
        used += KRY_CEIL_DIV(bytes, 16) * 16;
        return opaque(copy) - first;
    }

    KRY_MEMBER void stage_matrix(portion &own, int &used) const
    {
        kry_slices &layout = own.sparse;
        const kry_slice &first = layout.slices[own.first];
        const kry_slice &end = layout.slices[own.end];
        layout.slices = stage<uint4>(layout.slices, own.first, own.end, used);
        layout.words = stage<int32_t>(layout.words, first.word, end.word + 1, used);
        layout.values =
            stage<scalar>(static_cast<const scalar *>(layout.values), first.value, end.value + 1, used);
    }

    KRY_INLINE int entry_bytes(int place)
    {
        return place == KRY_DIAGONAL || place == KRY_SCALING ? sizeof(real) : sizeof(scalar);
    }

    KRY_MEMBER char *home_of(int place) const
    {
        return static_cast<char *>(a.frame.vector[place]) +
               column * a.frame.ld[kry_side(place)] * entry_bytes(place);
    }

    KRY_MEMBER void move_in()
    {
        copy_units<uint64_t>(&shared.state, a.frame.states + column, sizeof(kry_state));
        copy_units<uint64_t>(&shared.frame, &a.frame, sizeof(kry_frame));
        __syncthreads();
        for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
            char *copy = dynamic_shared() + a.staged[place];
            if (a.staged[place] != 0)
                copy_units<real>(copy, home_of(place),
                                 a.frame.length[kry_side(place)] * entry_bytes(place));
            if (threadIdx.x == 0 && a.frame.vector[place])
                shared.frame.vector[place] = a.staged[place] != 0 ? copy : home_of(place);
        }
        int used = a.free_from;
        for (int which = 0; which < 2; which++) {
            const bool multiplies = which == 0 || kry_describe(SECOND).term != KRY_TERM_NONE;
            portion own = portion_of(multiplies ? which : 0);
            if (multiplies && !DENSE)
                stage_matrix(own, used);
            if (threadIdx.x == 0) {
                shared.portions[which] = own;
                shared.inboxes[which].open();
            }
        }
        if (a.clustered)
            cluster_barrier();
        __syncthreads();
    }

    KRY_MEMBER void move_out() const
    {
        __syncthreads();
        for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
            const portion &own = shared.portions[kry_side(place)];
            const int first = own.first_row * entry_bytes(place);
            if (a.staged[place] != 0)
                copy_units<real>(home_of(place) + first, dynamic_shared() + a.staged[place] + first,
                                 own.end_row * entry_bytes(place) - first);
        }
        if (rank == 0)
            copy_units<uint64_t>(a.frame.states + column, &shared.state, sizeof(kry_state));
    }

    // ---- Meeting ----

    // The first warp turns the block's sums into the team's. Two mailboxes take turns from pass to
    // pass, and at the end of one a block empties its slots in the other, which all have read by
    // then. The fences carry that, and the vectors.
    template <int WHICH, int COUNT, int SKIPPED, bool FENCES>
    KRY_MEMBER void meet_in_global_memory(double *sums)
    {
        const int size = KRY_MAX_SUMS * a.team;
        double *mailboxes = a.sums + column * KRY_TEAM_MAILBOXES * size * a.copies;
        double *now = mailboxes + pass % 2 * size + SKIPPED * a.team;
        if (lane_number() < a.copies) {
            const int copy = lane_number() * KRY_TEAM_MAILBOXES * size;
            for (int k = 0; WHICH == 1 && k < SKIPPED + COUNT; k++)
                store_live(mailboxes + copy + (1 - pass % 2) * size + k * a.team + rank, EMPTY_SLOT);
            if (FENCES)
                release();
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                post(now + copy + k * a.team + rank, sums[k]);
        }
        now += (rank & (a.copies - 1)) * KRY_TEAM_MAILBOXES * size;
        __syncwarp();
        receive<COUNT, 5, false>(now, a.team, lane_number(), a.team, KRY_WARP, sums);
        if (FENCES)
            acquire();
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            sums[k] = warp_sum(sums[k]);
    }

    // SHARES says that the step wrote the x of the next step's product.
    template <kry_step STEP, int WHICH, bool SHARES>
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
            double *slot = &shared.sums[SKIPPED + k][here * warps + warp_number()];
            if (lane_number() == here)
                *slot = sums[k];
            else if (lane_number() < blocks)
                box.send(lane_number(), slot, sums[k]);
        }
        if (a.clustered && threadIdx.x == 0) {
            const portion &own = shared.portions[WHICH];
            const int rows = SHARES ? a.frame.length[WHICH] - (own.end_row - own.first_row) : 0;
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
                    sums[k] += shared.sums[SKIPPED + k][warp];
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                sums[k] = warp_sum(sums[k]);
            if (blocks < a.team)
                meet_in_global_memory<WHICH, COUNT, SKIPPED, SHARES>(sums);
            if (lane_number() == 0)
                conclude(STEP, &a.frame, column, &shared.state, sums, rank == 0);
        }
        __syncthreads();
        // The first warp is the last to get rows, so that this runs beside the next product.
        if (threadIdx.x == 0)
            kry_rotate(STEP, &shared.state);
    }

    // ---- Iterating ----

    template <kry_step STEP, kry_step NEXT, int WHICH>
    KRY_MEMBER void step()
    {
        constexpr bool SHARES = TERM[NEXT] != KRY_TERM_NONE;
        const kry_frame *frame = &shared.frame;
        const kry_weights *weights = &shared.state.weights;
        const portion &own = shared.portions[WHICH];
        const int warps = blockDim.x / KRY_WARP;
        const int first = own.first + warps - 1 - warp_number();
        sharing_taker<STEP> taker(frame, weights, STEP, 0);
        if (a.clustered && SHARES) {
            kry_weights later;
            later.flip = 1 - weights->flip;
            taker.next_x = static_cast<scalar *>(
                frame->vector[kry_source(frame, &later, kry_describe(NEXT).source)]);
            taker.box = &shared.inboxes[WHICH];
            taker.team = a.team;
            taker.rank = rank;
        }

        if (kry_describe(STEP).term == KRY_TERM_NONE) {
            for (int row = own.first_row + threadIdx.x; row < own.end_row; row += blockDim.x) {
                operands in;
                taker.load(row, in);
                taker.take(row, scalar{}, in);
            }
        } else if constexpr (DENSE) {
            const kry_dense &matrix = a.dense[WHICH];
            const terms<true> term(frame, weights, STEP, 0);
            const crew crew(a.lanes[WHICH], matrix.by_rows);
            for (int unit = first; unit < own.end; unit += warps)
                multiply_rows<from::global>(matrix, crew, unit * crew.count(), 0, matrix.columns, term, taker);
        } else {
            const terms<true> term(frame, weights, STEP, 0);
            const piece_slots pieces(
                a.pieces, KRY_MAX(a.sparse[0].piece_count, a.sparse[1].piece_count), column);
            for (int s = first; s < own.end; s += warps)
                multiply_slice<from::anywhere>(own.sparse, own.sparse.slices[s], load_bases<from::anywhere>(own.sparse.slices[s], own.sparse.words), pieces, term,
                                               taker);
        }
        if (kry_has_tail(STEP, weights))
            taker.take_tail(shared.portions[1].first_row, shared.portions[1].end_row);
        meet<STEP, WHICH, SHARES>(taker.sums);
    }

    KRY_MEMBER void run()
    {
        move_in();
        if (shared.state.halt != KRY_RUNNING)
            return;
        for (; pass < a.passes && shared.state.halt == KRY_RUNNING; pass++) {
            step<FIRST, SECOND, 0>();
            step<SECOND, FIRST, 1>();
        }
        move_out();
    }
};

} // namespace krylith::KRY_NAMESPACE
