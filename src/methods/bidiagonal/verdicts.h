/* How LSMR and LSQR begin a cycle, and judge its x on the true residuals. See methods/verdict.h. */
#ifndef KRY_BIDIAGONAL_VERDICTS_H
#define KRY_BIDIAGONAL_VERDICTS_H

#include "methods/bidiagonal/recurrence.h"
#include "methods/verdict.h"

KRY_INLINE double kry_residual_tolerance(const kry_goal *goal, const kry_rhs *rhs)
{
    return goal->btol * rhs->norms.b + goal->atol * rhs->matrix_norm * rhs->norms.x;
}

/* The second term allows for the rounding of x. */
KRY_INLINE double kry_normal_tolerance(const kry_goal *goal, const kry_rhs *rhs)
{
    const kry_norms *norms = &rhs->norms;
    const double a = rhs->matrix_norm;
    return goal->atol * a * norms->damped_r + goal->epsilon * a * (norms->b + a * norms->x);
}

KRY_INLINE double kry_bidiagonal_excess(const kry_goal *goal, const kry_rhs *rhs)
{
    return fmin(rhs->norms.damped_r / kry_residual_tolerance(goal, rhs),
                rhs->norms.normal / kry_normal_tolerance(goal, rhs));
}

/* With a preconditioner, the first stage has found the norm of the matrix without it. */
KRY_INLINE void kry_bidiagonal_begin_stage(const kry_goal *goal, kry_rhs *rhs, kry_state *state,
                                           bool first)
{
    kry_tests *tests = &state->tests;
    if (first)
        tests->plain_norm =
            goal->preconditioned ? hypot(tests->plain_norm, sqrt(state->squares.matrix)) : 0;
    rhs->matrix_norm = fmax(rhs->matrix_norm, fmax(tests->plain_norm, tests->norm_floor));
}

/* Sets the tests of a cycle, whose first residual is in u. `diagonal` says that damp is one. */
KRY_INLINE void kry_bidiagonal_begin(const kry_goal *goal, const kry_rhs *rhs, kry_state *state,
                                     bool diagonal)
{
    const bool first = rhs->cycles == 0;
    const double fraction = first ? 1 : 0.5;
    state->tests.residual = fraction * goal->btol * rhs->norms.b;
    state->tests.atol = fraction * goal->atol;
    /* The plain |A^H r| lags behind the preconditioned one by an unknown factor, so each restart
     * allows more for that. */
    if (!first && goal->preconditioned)
        state->tests.normal_drop = kry_normal_tolerance(goal, rhs) / rhs->norms.normal *
                                   pow(fraction, (double)KRY_MIN(3 * rhs->restarts - 2, 50));

    /* Rotations handle one damp for all unknowns, as long as the damping rows of u start at 0. */
    const bool rotates = !diagonal && !goal->preconditioned && state->squares.tail == 0;
    state->rotated = rotates ? state->weights.damp_or_shift : 0;
    state->weights.tail = diagonal || (!rotates && state->weights.damp_or_shift != 0);
    kry_bidiagonal_restart(state, state->squares.r + state->squares.tail);
}

/* After a direct step. With an exact M, A M^(1/2) has the norm 1, and its normal residual is the
 * running one. So these are the tests that an iteration and then the check would make. */
KRY_INLINE bool kry_solves_equations(const kry_goal *goal, const kry_rhs *rhs)
{
    return rhs->norms.damped_r <= goal->btol * rhs->norms.b;
}

KRY_INLINE kry_verdict kry_bidiagonal_judge_direct(const kry_goal *goal, kry_rhs *rhs,
                                                   kry_state *state)
{
    if (!isfinite(rhs->norms.damped_r + rhs->norms.normal + rhs->norms.x))
        return KRY_LEAVE_X;
    if (kry_solves_equations(goal, rhs))
        kry_stop(rhs, KRYLITH_STOP_CONVERGED, true);
    else if (rhs->norms.normal <= kry_normal_tolerance(goal, rhs) && state->squares.qz >= 0 &&
             state->normal_residual <= goal->atol * rhs->norms.damped_r)
        kry_stop(rhs, KRYLITH_STOP_LEAST_SQUARES, true);
    return KRY_LEAVE_X;
}

/* Stops a right-hand side whose x passes a test, or has reached the boundary. */
KRY_INLINE bool kry_bidiagonal_is_done(const kry_goal *goal, kry_rhs *rhs)
{
    const kry_norms *norms = &rhs->norms;
    if (rhs->halt == KRY_HALT_INTERRUPTED || rhs->halt == KRY_HALT_NON_FINITE ||
        !isfinite(norms->damped_r + norms->normal + norms->x))
        return false;
    if (rhs->halt == KRY_HALT_BOUNDARY)
        kry_stop(rhs, KRYLITH_STOP_ON_BOUNDARY, false);
    else if (norms->damped_r <= kry_residual_tolerance(goal, rhs))
        kry_stop(rhs, KRYLITH_STOP_CONVERGED, true);
    else if (norms->normal <= kry_normal_tolerance(goal, rhs))
        kry_stop(rhs, KRYLITH_STOP_LEAST_SQUARES, true);
    return rhs->task == KRY_TASK_NONE;
}

KRY_INLINE kry_verdict kry_bidiagonal_judge(const kry_goal *goal, kry_rhs *rhs, kry_state *state)
{
    if (!goal->preconditioned && isfinite(state->norm_squared))
        rhs->matrix_norm = fmax(rhs->matrix_norm, sqrt(state->norm_squared));
    if (kry_bidiagonal_is_done(goal, rhs))
        return KRY_LEAVE_X;

    /* A negative v^H M v ends a cycle as a breakdown does. */
    if (rhs->halt == KRY_HALT_TOLERANCE && state->squares.qz < 0)
        rhs->halt = KRY_HALT_INDEFINITE;
    const double excess = kry_bidiagonal_excess(goal, rhs);
    bool gained = false;
    kry_verdict verdict = kry_judge_miss(goal, rhs, state, excess, &gained);
    if (rhs->task != KRY_TASK_CYCLE)
        return verdict;
    if (!gained && !goal->preconditioned) {
        verdict.next_x = kry_give_up(goal, rhs, KRYLITH_STOP_STAGNATED, excess);
    } else {
        rhs->doubtful = !gained;
        rhs->restarts++;
    }
    return verdict;
}

/* With a preconditioner the plain norms need not fall from cycle to cycle. A right-hand side that
 * showed no gain in them goes on if the norm that the method minimises did fall, which the first
 * step of its next cycle tells. */
KRY_INLINE kry_verdict kry_bidiagonal_judge_doubt(const kry_goal *goal, kry_rhs *rhs,
                                                  kry_state *state)
{
    const bool fell = state->normal_residual < KRY_WORTHWHILE * rhs->start_gradient;
    rhs->start_gradient = state->normal_residual;
    if (fell || !rhs->doubtful)
        return KRY_LEAVE_X;
    rhs->restarts--;
    state->halt = KRY_HALT_IDLE;
    return kry_go_on(
        false, kry_give_up(goal, rhs, KRYLITH_STOP_STAGNATED, kry_bidiagonal_excess(goal, rhs)));
}

#endif
