/* The judges of MINRES with min_length, which gives the pseudo-inverse solution of a singular
 * system. See methods/verdict.h.
 *
 * With n the part of b in the null space, b - n lies in the range of A, and so does the x that
 * MINRES finds for it. A minimiser's residual r is n only to about sqrt(epsilon), and x would lack
 * A^+ r. So r is first purified by solving A n = 0 from n = r, with n in the place of x, while the
 * minimiser waits in KRY_BEST. */
#ifndef KRY_LANCZOS_MIN_LENGTH_H
#define KRY_LANCZOS_MIN_LENGTH_H

#include "methods/lanczos/verdicts.h"

KRY_INLINE kry_verdict kry_begin_purifying(const kry_goal *goal, kry_rhs *rhs, kry_state *state)
{
    const double enough = sqrt(goal->epsilon) * kry_minres_tolerance(goal, rhs) / KRY_NULL_MARGIN;
    const double possible = goal->epsilon * rhs->norms.r / KRY_BELOW_ROUNDING;
    rhs->null_residual = rhs->two_norm * fmax(enough, possible);
    rhs->current = rhs->norms;
    rhs->best_excess = rhs->norms.normal;
    rhs->task = KRY_TASK_CYCLE;
    state->weights.pick = KRY_PICK_CURRENT;
    return KRY_LEAVE_X;
}

KRY_INLINE double kry_aim_at_null_space(const kry_goal *goal, const kry_rhs *rhs)
{
    return rhs->null_residual;
}

/* Why a right-hand side cannot go on purifying, or KRY_NO_STOP. */
KRY_INLINE krylith_stop kry_purifying_stop(const kry_goal *goal, const kry_rhs *rhs,
                                           const kry_state *state)
{
    if (rhs->halt == KRY_HALT_NON_FINITE ||
        (rhs->halt == KRY_HALT_TOLERANCE && !isfinite(rhs->norms.r)))
        return KRYLITH_STOP_NON_FINITE;
    if (goal->interrupted)
        return KRYLITH_STOP_INTERRUPTED;
    return state->iteration >= state->tests.limit ? KRYLITH_STOP_ITERATION_LIMIT : KRY_NO_STOP;
}

/* Whether the cycle met its aim before T became singular. */
KRY_INLINE bool kry_has_arrived(const kry_rhs *rhs, const kry_state *state)
{
    return rhs->halt == KRY_HALT_TOLERANCE &&
           kry_minres_singularity(state) <= KRY_ARRIVED_SINGULARITY;
}

/* Where A is singular only to rounding, too low an aim makes MINRES remove n itself. Just there, T
 * may show an eigenvalue near rounding by chance; one that shows at a second aim is A's own. */
KRY_INLINE bool kry_is_believable(const kry_rhs *rhs, const kry_state *state)
{
    const bool repeated =
        rhs->doubted_inverse > 0 && rhs->norms.x >= KRY_SURVIVING_FRACTION * rhs->current.r;
    return kry_has_arrived(rhs, state) &&
           (kry_minres_singularity(state) <= KRY_CLEAR_SINGULARITY || repeated);
}

KRY_INLINE kry_verdict kry_judge_null_part(const kry_goal *goal, kry_rhs *rhs, kry_state *state)
{
    const kry_minres *m = &state->minres;
    const krylith_stop stop = kry_purifying_stop(goal, rhs, state);
    if (stop != KRY_NO_STOP) {
        kry_stop(rhs, stop, false);
        return kry_go_on(false, KRY_BEST);
    }
    const double inverse = sqrt(m->inverse_squared);
    if (!kry_is_believable(rhs, state)) {
        if (kry_has_arrived(rhs, state))
            rhs->doubted_inverse = inverse;
        rhs->null_residual =
            fmax(KRY_AIM_RAISE * rhs->null_residual, KRY_AIM_CLEARANCE * m->kept_residual);
        return kry_go_on(false, KRY_BASE);
    }

    const double left = rhs->norms.r;
    const bool confirmed =
        left <= KRY_AIM_SLACK * rhs->null_residual || kry_minres_is_noise(goal, rhs);
    if (confirmed || left >= KRY_WORTHWHILE * rhs->best_excess) {
        rhs->null_residual = confirmed ? state->residual : left;
        rhs->task = KRY_TASK_PROJECT;
    }
    rhs->best_excess = left;
    /* An eigenvalue that a lower aim found is A's own, unless it lies far below the others. */
    const double doubted =
        rhs->doubted_inverse < KRY_EIGENVALUE_GAP * inverse ? rhs->doubted_inverse : 0;
    rhs->inverse_norm = fmax(rhs->inverse_norm, fmax(inverse, doubted));
    return KRY_LEAVE_X;
}

/* No residual shows the error that A^+ makes of what is left in n, and of rounding. It must be
 * small beside x, unless x is next to nothing: b may lie wholly in the null space. */
KRY_INLINE bool kry_is_accurate(const kry_goal *goal, const kry_rhs *rhs)
{
    const double inverse = rhs->inverse_norm;
    const double error =
        inverse * (inverse * rhs->null_residual + kry_minres_rounding(goal, rhs, &rhs->norms));
    const double negligible =
        fmax(sqrt(goal->epsilon) * rhs->norms.b, kry_minres_tolerance(goal, rhs));
    return error <= KRY_TRUSTED_ERROR * rhs->norms.x || rhs->two_norm * error <= negligible;
}

/* Judges a solve for b - n against the b that the caller gave. */
KRY_INLINE kry_verdict kry_judge_shortest(const kry_goal *goal, kry_rhs *rhs, kry_state *state)
{
    const bool ended = rhs->stop == KRYLITH_STOP_CONVERGED ||
                       rhs->stop == KRYLITH_STOP_LEAST_SQUARES ||
                       rhs->stop == KRYLITH_STOP_STAGNATED;
    const bool minimal = rhs->norms.r <= rhs->projected_bound &&
                         kry_minres_is_stationary(goal, rhs, kry_minres_tolerance(goal, rhs)) &&
                         kry_is_accurate(goal, rhs);
    if (rhs->projected_bound > 0 && ended)
        kry_stop(rhs, minimal ? KRYLITH_STOP_LEAST_SQUARES : KRYLITH_STOP_STAGNATED, minimal);
    return KRY_LEAVE_X;
}

#endif
