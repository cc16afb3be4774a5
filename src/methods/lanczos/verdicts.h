/* How MINRES aims a cycle, and judges its x on the true residual. See methods/verdict.h. */
#ifndef KRY_LANCZOS_VERDICTS_H
#define KRY_LANCZOS_VERDICTS_H

#include "methods/lanczos/minres.h"
#include "methods/verdict.h"

KRY_INLINE double kry_minres_tolerance(const kry_goal *goal, const kry_rhs *rhs)
{
    return fmax(goal->rtol * rhs->norms.b, ldexp(goal->atol, -rhs->b_exponent));
}

/* From an x whose norms are known, and which is the best so far. */
KRY_INLINE void kry_minres_begin_problem(kry_rhs *rhs, const kry_state *state)
{
    rhs->task = KRY_TASK_CYCLE;
    rhs->first_cycle = rhs->cycles;
    rhs->best_excess = rhs->norms.r;
    rhs->has_fallback = false;
    rhs->two_norm = fmax(rhs->two_norm, state->tests.norm_floor);
    rhs->matrix_norm = fmax(rhs->matrix_norm, rhs->two_norm);
}

/* With a preconditioner the running residual is only an estimate, so aim lower at once. */
KRY_INLINE double kry_minres_aim(const kry_goal *goal, const kry_rhs *rhs)
{
    const double tolerance = kry_minres_tolerance(goal, rhs);
    const bool cautious = goal->preconditioned || rhs->cycles > rhs->first_cycle;
    return cautious && rhs->norms.r > tolerance ? KRY_CAUTIOUS_AIM * tolerance : tolerance;
}

KRY_INLINE bool kry_minres_converged(const kry_goal *goal, const kry_rhs *rhs)
{
    return rhs->halt != KRY_HALT_INTERRUPTED && rhs->halt != KRY_HALT_NON_FINITE &&
           rhs->norms.r <= kry_minres_tolerance(goal, rhs) && isfinite(rhs->norms.x);
}

/* How far the rounding of x can move its residual. */
KRY_INLINE double kry_minres_rounding(const kry_goal *goal, const kry_rhs *rhs,
                                      const kry_norms *norms)
{
    return goal->epsilon * rhs->two_norm * norms->x;
}

KRY_INLINE bool kry_minres_is_noise(const kry_goal *goal, const kry_rhs *rhs)
{
    return rhs->norms.r <= KRY_NOISE_ROUNDINGS * kry_minres_rounding(goal, rhs, &rhs->norms);
}

/* Whether |A r| is as small as MINRES can make it, where r may also be off by `allowance`. */
KRY_INLINE bool kry_minres_is_stationary(const kry_goal *goal, const kry_rhs *rhs, double allowance)
{
    const kry_norms *norms = &rhs->norms;
    const double noise = goal->epsilon * norms->b + kry_minres_rounding(goal, rhs, norms);
    return norms->normal <=
           rhs->matrix_norm * (KRY_STATIONARY_RATIO * sqrt(goal->epsilon) * norms->r + allowance) +
               rhs->two_norm * noise;
}

/* epsilon times the condition number of the last cycle's T. */
KRY_INLINE double kry_minres_singularity(const kry_state *state)
{
    return state->tests.epsilon *
           sqrt(state->minres.column_squared * state->minres.inverse_squared);
}

/* Whether the Krylov space has ended, exactly or to rounding. */
KRY_INLINE bool kry_minres_is_spent(const kry_state *state)
{
    return state->exhausted || !(kry_minres_singularity(state) <= KRY_SPENT_SINGULARITY);
}

/* Judges the x in memory, which is the one to go on from. */
KRY_INLINE kry_verdict kry_minres_judge(const kry_goal *goal, kry_rhs *rhs, kry_state *state)
{
    if (kry_minres_converged(goal, rhs)) {
        kry_stop(rhs, KRYLITH_STOP_CONVERGED, true);
        return KRY_LEAVE_X;
    }
    bool gained = false;
    kry_verdict verdict = kry_judge_miss(goal, rhs, state, rhs->norms.r, &gained);
    if (rhs->task == KRY_TASK_CYCLE && !gained &&
        rhs->cycles > rhs->first_cycle + KRY_FORGIVEN_CYCLES)
        verdict.next_x = kry_give_up(goal, rhs, KRYLITH_STOP_STAGNATED, rhs->norms.r);
    if (rhs->task == KRY_TASK_CYCLE)
        rhs->restarts++;
    else if (rhs->has_fallback &&
             (rhs->stop == KRYLITH_STOP_STAGNATED || rhs->stop == KRYLITH_STOP_ITERATION_LIMIT))
        rhs->task = KRY_TASK_RETREAT;
    return verdict;
}

/* Judges the x with which a cycle ended, or asks for a look at the one that it set aside. */
KRY_INLINE kry_verdict kry_minres_judge_current(const kry_goal *goal, kry_rhs *rhs,
                                                kry_state *state)
{
    if (!goal->preconditioned && isfinite(state->norm_squared)) {
        rhs->matrix_norm = fmax(rhs->matrix_norm, sqrt(state->norm_squared));
        rhs->two_norm = fmax(rhs->two_norm, sqrt(state->minres.column_squared));
    }
    /* Only a cycle's first test of the curvature is on the true residual. After a later one, the
     * next cycle makes that test. */
    if (rhs->halt == KRY_HALT_CURVATURE && !kry_minres_converged(goal, rhs)) {
        if (state->iteration == rhs->began_at)
            kry_stop(rhs, KRYLITH_STOP_NEGATIVE_CURVATURE, false);
        return KRY_LEAVE_X;
    }
    /* At the limit, an x that has neither swollen nor lost ground needs no comparison. */
    const bool sound = rhs->halt == KRY_HALT_LIMIT && !state->settled &&
                       !kry_minres_is_spent(state) &&
                       rhs->norms.r <= KRY_ESTIMATE_SLACK * state->minres.kept_residual &&
                       rhs->norms.x <= KRY_MODEST_GROWTH * sqrt(state->minres.kept_x_squared);
    if (!state->has_kept || sound || rhs->has_fallback || kry_minres_converged(goal, rhs) ||
        rhs->halt == KRY_HALT_NON_FINITE)
        return kry_minres_judge(goal, rhs, state);
    rhs->current = rhs->norms;
    rhs->task = KRY_TASK_COMPARE;
    return KRY_LEAVE_X;
}

/* The x in memory minimises the residual of a singular system. For min_length it waits in KRY_BEST,
 * and its residual takes its place. */
KRY_INLINE kry_verdict kry_minres_accept_minimiser(const kry_goal *goal, kry_rhs *rhs,
                                                   kry_state *state)
{
    const bool projects = goal->min_length && rhs->projected_bound == 0;
    if (state->iteration >= state->tests.limit && (projects || !state->tests.obey)) {
        kry_stop(rhs, KRYLITH_STOP_ITERATION_LIMIT, false);
    } else if (projects) {
        rhs->projected_bound =
            rhs->norms.r + sqrt(goal->epsilon) * rhs->norms.b + kry_minres_tolerance(goal, rhs);
        rhs->task = KRY_TASK_PURIFY;
        return kry_go_on(true, KRY_Q);
    } else {
        kry_stop(rhs, KRYLITH_STOP_LEAST_SQUARES, false);
    }
    return KRY_LEAVE_X;
}

/* Whether the kept x, which is in memory, is the answer unless going on has gained something: the
 * Krylov space ended or x exploded, and what is left of the residual is more than rounding. A
 * preconditioner weighs the residual, and then |A r| says nothing. */
KRY_INLINE bool kry_minres_is_minimiser(const kry_goal *goal, const kry_rhs *rhs,
                                        const kry_state *state)
{
    const kry_norms *kept = &rhs->norms;
    const kry_norms *current = &rhs->current;
    const bool bounded =
        KRY_EXPLODED_ROUNDINGS * kry_minres_rounding(goal, rhs, current) < kept->r ||
        current->x < KRY_EXPLODED_GROWTH * kept->x;
    return (kry_minres_is_spent(state) || !bounded) && rhs->halt != KRY_HALT_INTERRUPTED &&
           !kry_minres_is_noise(goal, rhs) &&
           (goal->preconditioned || kry_minres_is_stationary(goal, rhs, 0));
}

/* Chooses between the kept x, which is in memory, and the current one. */
KRY_INLINE kry_verdict kry_minres_judge_kept(const kry_goal *goal, kry_rhs *rhs, kry_state *state)
{
    const kry_norms *kept = &rhs->norms;
    const kry_norms *current = &rhs->current;
    if (kry_minres_converged(goal, rhs))
        return kry_minres_judge(goal, rhs, state);

    if (!kry_minres_is_minimiser(goal, rhs, state)) {
        /* Drift in the null space must buy more than a lucky rounding would. */
        const bool drifted =
            rhs->halt == KRY_HALT_SINGULAR || !(current->x <= KRY_MODEST_GROWTH * kept->x);
        const double fraction = !drifted                         ? 1
                                : kry_minres_is_noise(goal, rhs) ? KRY_GAIN_OVER_NOISE
                                                                 : KRY_WORTHWHILE;
        if (!(current->r <= fraction * kept->r))
            return kry_minres_judge(goal, rhs, state);
    } else if (!(current->r < KRY_WORTHWHILE * kept->r)) {
        return kry_minres_accept_minimiser(goal, rhs, state);
    } else {
        /* The gain may be luck: it is within the rounding of x, or within the gap between the
         * weighted residual's minimum and the plain one's. */
        rhs->has_fallback =
            current->r + kry_minres_rounding(goal, rhs, current) >=
            (goal->preconditioned ? KRY_GAIN_OVER_WEIGHTING : KRY_WORTHWHILE) * kept->r;
    }
    rhs->task = KRY_TASK_RETURN;
    return kry_go_on(rhs->has_fallback, KRY_X);
}

#endif
