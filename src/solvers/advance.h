/* Hands a step's sums to the recurrence that follows it. An all-reduce over several devices would
 * go just before this call. */
#ifndef KRY_ADVANCE_H
#define KRY_ADVANCE_H

#include "kernels/steps.h"
#include "solvers/bidiagonal.h"
#include "solvers/minres.h"

KRY_INLINE bool kry_ends_iteration(kry_step step, const kry_state *state)
{
    if (step == KRY_STEP_lanczos_update)
        return !state->deferred;
    if (step == KRY_STEP_lanczos_weigh)
        return state->phase != KRY_PHASE_START;
    return step == KRY_STEP_bidiagonal_v;
}

/* Gives the next step its weights. */
KRY_INLINE void kry_advance(kry_step step, kry_state *state, const double *sums)
{
    kry_squares *squares = &state->squares;
    switch (step) {
    case KRY_STEP_bidiagonal_u:
        kry_bidiagonal_after_u(state, sums[0]);
        break;
    case KRY_STEP_bidiagonal_v:
        squares->x = sums[1];
        kry_bidiagonal_after_v(state, sums[0]);
        break;
    case KRY_STEP_lanczos_product:
        kry_minres_after_product(state, sums[0]);
        break;
    case KRY_STEP_lanczos_update:
    case KRY_STEP_lanczos_weigh:
        squares->qz = sums[0];
        if (step == KRY_STEP_lanczos_update) {
            squares->x = sums[1];
            squares->q = sums[2];
        }
        if (kry_ends_iteration(step, state))
            kry_minres_after_update(state);
        break;
    case KRY_STEP_lanczos_start:
        squares->qz = sums[0];
        squares->q = sums[1];
        break;
    case KRY_STEP_damped_residual:
    case KRY_STEP_shifted_residual:
        squares->r = sums[0];
        squares->b = sums[1];
        squares->x = sums[2];
        squares->tail = sums[3];
        break;
    case KRY_STEP_gradient:
    case KRY_STEP_shifted_normal:
        squares->normal = sums[0];
        break;
    case KRY_STEP_line_norms:
    case KRY_STEP_forward_product:
    case KRY_STEP_adjoint_product:
        squares->matrix = sums[0];
        break;
    default:
        break;
    }
}

/* The stop tests and the rotations, after kry_advance. Only the step after the next needs them, so
 * they may run beside the next step: that changes no vector which a stopped rhs still needs. */
KRY_INLINE void kry_conclude(kry_step step, kry_state *state)
{
    if (!kry_ends_iteration(step, state))
        return;
    if (step == KRY_STEP_bidiagonal_v)
        kry_bidiagonal_conclude(state);
    else
        kry_minres_conclude(state);
    if (state->halt == KRY_RUNNING && state->iteration >= state->tests.pause_at)
        state->halt = KRY_HALT_PAUSED;
}

KRY_INLINE void kry_record(kry_step step, const kry_frame *frame, int64_t rhs,
                           const kry_state *state)
{
    if (kry_ends_iteration(step, state) && state->iteration < frame->history_capacity)
        frame->history[rhs * frame->history_capacity + state->iteration] = state->record;
}

#endif
