// A pilot (workspace/flight.h). It orders the steps for one right-hand side as the host's drivers
// do for many, and asks the same judges. It leaves the passes to its kernel.
#pragma once

#include "kernels/cuda/products/team_steps.cuh"
#include "methods/bidiagonal/verdicts.h"
#include "methods/lanczos/blocks.h"
#include "methods/lanczos/verdicts.h"

namespace krylith::KRY_NAMESPACE
{

template <bool MINRES, bool DENSE>
struct pilot : team<DENSE> {
    using base = team<DENSE>;
    using base::a, base::own, base::rhs, base::rank, base::barrier, base::block_of, base::clear,
        base::copy, base::decide, base::each_of, base::once;

    const kry_flight &flight = a.flight;
    const kry_goal *goal = &a.flight.goal;
    kry_state *state = &own.state;
    kry_rhs *known = &own.known;

    template <kry_step STEP>
    KRY_MEMBER void take(bool from_zero = false) const
    {
        base::template take<STEP>(from_zero);
    }

    // Fills the shared memory, which the passes may have used.
    KRY_MEMBER void board(const kry_resident &launch) const
    {
        __syncthreads();
        copy_units<uint64_t>(&own.a, &launch, sizeof launch);
        once([&] {
            own.rhs = blockIdx.x / a.team;
            own.rank = blockIdx.x % a.team;
            own.meetings = 0;
            for (int k = 0; k < 2; k++)
                move_in_batch(DENSE ? own.a.matrix.dense[k].values : own.a.matrix.sparse[k].values,
                              a.frame, rhs);
        });
    }

    KRY_MEMBER const kry_factor *factor(int slot) const
    {
        return &state->factor[slot];
    }

    // Takes b and x0, in scaled units.
    KRY_MEMBER void load() const
    {
        const double each = flight.each ? a.frame.states[rhs].weights.damp_or_shift : 0;
        uint64_t of_a = __double_as_longlong(flight.value_count > 0 ? 0 : flight.largest);
        each_of(flight.value_count, [&](int64_t i) {
            const uint64_t magnitude = kry_largest_entry(&flight.values, i, rhs);
            of_a = KRY_MAX(of_a, magnitude);
        });
        double largest[] = {kry_magnitude(of_a), kry_magnitude(copy(block_of(KRY_B), flight.b, 0)),
                            flight.x0.data ? kry_magnitude(copy(block_of(KRY_X), flight.x0, 1))
                                           : 0};
        for (int k = threadIdx.x; k < sizeof *state / sizeof(uint64_t); k += blockDim.x)
            reinterpret_cast<uint64_t *>(state)[k] = 0;
        base::template meet<3>(largest, [](double x, double y) {
            return __double_as_longlong(x) > __double_as_longlong(y) ? x : y;
        });
        once([&] {
            kry_scales scales = flight.scales;
            if (flight.each)
                scales.damp_or_shift = scales.sizing = each;
            state->largest[KRY_IO_OPERATOR] = __double_as_longlong(largest[0]);
            state->largest[KRY_IO_B] = __double_as_longlong(largest[1]);
            state->largest[KRY_IO_X0] = __double_as_longlong(largest[2]);
            state->method = flight.method;
            state->tests = flight.tests;
            kry_choose_units(&scales, known, state);
        });
        copy(KRY_B, KRY_B, factor(KRY_IO_B));
        if (flight.x0.data)
            copy(KRY_X, KRY_X, factor(KRY_IO_X0));
        else
            clear(KRY_X);
        if (!MINRES && a.frame.vector[KRY_ANCHOR])
            copy(KRY_ANCHOR, KRY_X);
        barrier();
    }

    KRY_MEMBER void build_jacobi() const
    {
        once([&] { own.a.frame.builds_scaling = true; });
        take<KRY_STEP_line_norms>();
        if (MINRES)
            take<KRY_STEP_invert_diagonal>();
        if (MINRES && decide([&] { return kry_find_blocks(state, a.frame.length[0]); })) {
            take<KRY_STEP_mark_first_block>();
            take<KRY_STEP_invert_complement>();
        }
    }

    KRY_MEMBER void begin_stage(bool first) const
    {
        if (goal->preconditioned && first)
            build_jacobi();
        if (MINRES) {
            copy(KRY_BEST, KRY_X);
        } else {
            clear(KRY_V);
            clear(KRY_H);
            clear(KRY_HBAR);
        }
        take<MINRES ? KRY_STEP_shifted_residual : KRY_STEP_damped_residual>(first &&
                                                                            !flight.x0.data);
        once([&] {
            known->norms = kry_norms_of(&state->squares);
            if (MINRES)
                kry_minres_begin_problem(known, state);
            else
                kry_bidiagonal_begin_stage(goal, known, state, first);
        });
    }

    KRY_MEMBER void begin_cycle() const
    {
        once([&] {
            state->halt = KRY_RUNNING;
            state->phase = KRY_PHASE_START;
            state->weights.flip = 0;
            if (!MINRES)
                kry_bidiagonal_begin(goal, known, state, false);
            kry_resume(goal, state);
        });
        take<MINRES ? KRY_STEP_lanczos_start : KRY_STEP_bidiagonal_v>();
        if (MINRES)
            once([&] {
                state->tests.residual = kry_minres_aim(goal, known);
                kry_minres_restart(state);
            });
        else if (known->cycles > 0 && goal->preconditioned)
            obey([&] { return kry_bidiagonal_judge_doubt(goal, known, state); });
    }

    template <class Judge>
    KRY_MEMBER void obey(Judge judge) const
    {
        once([&] { own.verdict = judge(); });
        if (own.verdict.saves_x)
            copy(KRY_BEST, KRY_X);
        if (own.verdict.next_x != KRY_X)
            copy(KRY_X, own.verdict.next_x);
        if (own.verdict.saves_x || own.verdict.next_x != KRY_X)
            barrier();
    }

    // Finds the true norms of the x that the task is about, and has them judged.
    KRY_MEMBER void check() const
    {
        const kry_task task = known->task;
        once([&] {
            own.a.frame.keeps_normal = goal->checks;
            state->weights.tail = !MINRES;
            state->weights.pick = task == KRY_TASK_COMPARE ? KRY_PICK_KEPT : KRY_PICK_CURRENT;
        });
        if (MINRES && task != KRY_TASK_MEASURE && task != KRY_TASK_RETREAT)
            take<KRY_STEP_pick_solution>();
        if (known->extreme) { // see x as the caller will
            copy(KRY_X, KRY_X, factor(KRY_IO_X));
            copy(KRY_X, KRY_X, factor(KRY_IO_X_BACK));
            barrier();
        }
        take<MINRES ? KRY_STEP_shifted_residual : KRY_STEP_damped_residual>();
        take<MINRES ? KRY_STEP_shifted_normal : KRY_STEP_gradient>();
        obey([&] {
            known->norms = kry_norms_of(&state->squares);
            if (task == KRY_TASK_MEASURE) {
                known->task = KRY_TASK_NONE;
                return KRY_LEAVE_X;
            }
            return !MINRES                    ? kry_bidiagonal_judge(goal, known, state)
                   : task == KRY_TASK_CYCLE   ? kry_minres_judge_current(goal, known, state)
                   : task == KRY_TASK_COMPARE ? kry_minres_judge_kept(goal, known, state)
                   : task == KRY_TASK_RETURN  ? kry_minres_judge(goal, known, state)
                                              : kry_minres_accept_minimiser(goal, known, state);
        });
    }

    // The scale-free check. Says whether another stage follows.
    KRY_MEMBER bool confirm() const
    {
        const bool rows_first = kry_checks_rows_first(goal, known);
#pragma unroll 1
        for (int half = 0; half < 2; half++) {
            const bool rows = rows_first != half;
            if (!kry_awaits_check(goal, known, rows))
                continue;
            if (rows) {
                take<KRY_STEP_weigh_residual>();
                take<KRY_STEP_weigh_terms>();
            } else {
                take<KRY_STEP_column_cosines>();
            }
            once([&] { kry_judge_scale_free(goal, known, state, rows); });
        }
        return decide([&] {
            const bool refines =
                flight.tests.obey && kry_can_be_refined(goal, known, state) &&
                kry_refines(&known->refinement, known->scale_free_miss, state->iteration);
            if (refines)
                kry_begin_refining(goal, known, state, known->refinement.iterations);
            return refines;
        });
    }

    KRY_MEMBER void deliver() const
    {
        once([&] {
            kry_settle_claim(goal, known, state);
            kry_loses_x(known, state);
            state->halt = KRY_HALT_IDLE;
        });
        if (flight.x.data)
            copy(flight.x, block_of(KRY_X), 1, factor(KRY_IO_X));
    }

    // Goes on until a cycle needs passes, or the right-hand side has ended.
    KRY_MEMBER void go_on(bool begins) const
    {
        bool starts_stage = begins;
        bool cycle_has_halted = !begins;
        for (bool first = begins;; first = false) {
            if (starts_stage && known->task == KRY_TASK_CYCLE)
                begin_stage(first);
            starts_stage = false;
            if (cycle_has_halted)
                once([&] { kry_end_cycle(known, state); });
            if (known->task == KRY_TASK_CYCLE && !cycle_has_halted) {
                begin_cycle();
                if (state->halt == KRY_RUNNING || state->halt == KRY_HALT_PAUSED)
                    return;
                cycle_has_halted = known->task == KRY_TASK_CYCLE;
            } else if (known->task == KRY_TASK_PURIFY) { // which is the host's work
                return once([&] { state->halt = KRY_HALT_IDLE; });
            } else if (known->task != KRY_TASK_NONE) {
                check();
                cycle_has_halted = false;
            } else if (!(starts_stage = goal->checks && confirm())) {
                return deliver();
            }
        }
    }

    // The slots in which a team meets during its passes (resident.cuh).
    KRY_MEMBER void empty_mailbox() const
    {
        constexpr int SLOTS = 2 * KRY_TEAM_COPIES * KRY_TEAM_SLOTS;
        if (a.sums && a.team > 1 && !a.clustered && threadIdx.x < SLOTS)
            store_live(a.sums + (rhs * SLOTS + threadIdx.x) * a.team + rank, EMPTY_SLOT);
    }
};

// Says whether passes are to follow.
template <bool MINRES, bool DENSE>
static __device__ __noinline__ bool steer(const kry_resident &launch, bool after_passes)
{
    const pilot<MINRES, DENSE> p;
    const kry_resident &a = p.a;
    p.board(launch);
    const bool begins = a.flight.begins && !after_passes;
    if (after_passes)
        p.barrier(); // the team's blocks have stored what the passes changed
    if (begins) {
        p.load();
    } else {
        copy_units<uint64_t>(p.state, a.frame.states + p.rhs, sizeof(kry_state));
        copy_units<uint64_t>(p.known, a.flight.rhs + p.rhs, sizeof(kry_rhs));
        __syncthreads();
    }
    const int halt = p.state->halt;
    if (begins || (halt != KRY_RUNNING && halt != KRY_HALT_PAUSED && halt != KRY_HALT_IDLE)) {
        p.go_on(begins);
        if (p.rank == 0) {
            copy_units<uint64_t>(a.frame.states + p.rhs, p.state, sizeof(kry_state));
            copy_units<uint64_t>(a.flight.rhs + p.rhs, p.known, sizeof(kry_rhs));
        }
    }
    const bool reports = after_passes && halt == KRY_RUNNING && !a.flight.finishes;
    const bool runs = p.state->halt == KRY_RUNNING && !reports && a.passes > 0;
    if (runs) {
        p.empty_mailbox();
        p.barrier();
    } else if (a.flight.reports && p.rank == 0) {
        copy_units<uint64_t>(a.flight.reports + p.rhs, p.known, sizeof(kry_rhs));
    }
    return runs;
}

} // namespace krylith::KRY_NAMESPACE
