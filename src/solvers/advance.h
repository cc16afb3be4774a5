/* Hands a step's sums to the recurrence that follows it. An all-reduce over several devices would
 * go just before this call. */
#ifndef KRY_ADVANCE_H
#define KRY_ADVANCE_H

#include "kernels/steps.h"
#include "solvers/bidiagonal.h"
#include "solvers/minres.h"

/* All that the next step needs: its weights, and whether to halt. */
KRY_INLINE void kry_advance(kry_step step, kry_state *state, const double *sums)
{
    kry_squares *squares = &state->squares;
    switch (step) {
    case KRY_STEP_bidiagonal_u:
        kry_bidiagonal_after_u(state, sums[0]);
        break;
    case KRY_STEP_bidiagonal_v:
        kry_bidiagonal_after_v(state, sums[0], sums[1]);
        break;
    case KRY_STEP_lanczos_product:
        kry_minres_after_product(state, sums[0]);
        break;
    case KRY_STEP_lanczos_update:
        squares->x = sums[1];
        squares->q = sums[2];
        if (!state->deferred)
            kry_minres_after_update(state, sums[0], sums[2], sums[1]);
        break;
    case KRY_STEP_lanczos_weigh:
        if (state->phase != KRY_PHASE_START)
            kry_minres_after_update(state, sums[0], squares->q, squares->x);
        squares->qz = sums[0];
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

/* The rest, which only the step after the next needs. It follows each kry_advance, but may run
 * beside the next step. */
KRY_INLINE void kry_rotate(kry_step step, kry_state *state)
{
    const bool lanczos = step == KRY_STEP_lanczos_update || step == KRY_STEP_lanczos_weigh;
    if (!(lanczos || step == KRY_STEP_bidiagonal_v) || !state->rotation_due)
        return;
    state->rotation_due = 0;
    if (lanczos)
        kry_minres_rotate(state);
    else
        kry_bidiagonal_rotate(state);
}

/* Records the history after a step that may have ended an iteration. */
KRY_INLINE void kry_record(kry_step step, const kry_frame *frame, int64_t column,
                           const kry_state *state)
{
    const bool ends = step == KRY_STEP_bidiagonal_v || step == KRY_STEP_lanczos_update ||
                      step == KRY_STEP_lanczos_weigh;
    if (ends && state->iteration < frame->history_capacity)
        frame->history[column * frame->history_capacity + state->iteration] = state->record;
}

#endif
