/* Judging an x between cycles: the part that every method has. A judge reads and changes one
 * right-hand side's scalars and nothing else, so it can run in a kernel too. It leaves the copying
 * of vectors to its caller. */
#ifndef KRY_VERDICT_H
#define KRY_VERDICT_H

#include "methods/places.h"
#include "methods/rhs.h"

/* What a solve asks of all its right-hand sides. Relative tolerances are at least epsilon. */
typedef struct kry_goal {
    double atol, btol, rtol;
    double epsilon;                   /* of the vectors */
    int64_t limit, progress_interval; /* in iterations; the second may be 0 for none */
    bool preconditioned, min_length;
    bool interrupted; /* by the progress callback */

    /* For the scale-free check. */
    bool checks, is_minres;
    bool accepts_minimiser; /* MINRES's, as a success */
    bool may_drown;         /* A is made of parts, which may cancel */
    double usual_tolerance; /* the method's default */
    double scale_free_aim;  /* a measure to refine towards, if that is less than the check allows */
} kry_goal;

/* Lets a right-hand side go on to its next pause, or ends it if the solve is interrupted. */
KRY_INLINE void kry_resume(const kry_goal *goal, kry_state *state)
{
    const int64_t interval = goal->progress_interval;
    state->tests.pause_at = interval ? (state->iteration / interval + 1) * interval : INT64_MAX;
    if (state->halt == KRY_RUNNING || state->halt == KRY_HALT_PAUSED)
        state->halt = goal->interrupted ? KRY_HALT_INTERRUPTED : KRY_RUNNING;
}

KRY_INLINE void kry_end_cycle(kry_rhs *rhs, const kry_state *state)
{
    rhs->halt = (kry_halt)state->halt;
    rhs->cycles++;
    if (state->condition_low > 0)
        rhs->condition = fmax(rhs->condition, state->condition_high / state->condition_low);
}

KRY_INLINE kry_norms kry_norms_of(const kry_squares *squares)
{
    const kry_norms norms = {sqrt(squares->r), sqrt(squares->r + squares->tail),
                             sqrt(squares->normal), sqrt(squares->x), sqrt(squares->b)};
    return norms;
}

typedef struct kry_verdict {
    bool saves_x; /* first copy x to KRY_BEST */
    int next_x;   /* then take x from this place; KRY_X leaves it */
} kry_verdict;

typedef kry_verdict kry_judge(const kry_goal *goal, kry_rhs *rhs, kry_state *state);

KRY_INLINE kry_verdict kry_go_on(bool saves_x, int next_x)
{
    const kry_verdict verdict = {saves_x, next_x};
    return verdict;
}

#define KRY_LEAVE_X kry_go_on(false, KRY_X)

/* Stops a right-hand side unsolved, and returns the place of its x: the best one, if that is better
 * than the one in memory, which misses its tolerance by the factor `excess`. */
KRY_INLINE int kry_give_up(const kry_goal *goal, kry_rhs *rhs, krylith_stop stop, double excess)
{
    kry_stop(rhs, stop, false);
    /* Whoever ends a first cycle early wants its iterate, even if the start was better; but not one
     * that has blown up. */
    const bool wants_best = rhs->restarts > 0 || !isfinite(rhs->norms.x) ||
                            sqrt(goal->epsilon) * excess > rhs->best_excess;
    if (rhs->has_fallback ||
        (wants_best && isfinite(rhs->best_excess) && !(excess <= rhs->best_excess))) {
        rhs->task = KRY_TASK_MEASURE;
        return KRY_BEST;
    }
    return KRY_X;
}

#define KRY_NO_STOP ((krylith_stop)0)

/* Why a right-hand side cannot have another cycle, or KRY_NO_STOP. */
KRY_INLINE krylith_stop kry_final_stop(const kry_goal *goal, const kry_rhs *rhs,
                                       const kry_state *state)
{
    const kry_norms *norms = &rhs->norms;
    if (rhs->halt == KRY_HALT_NON_FINITE || !isfinite(norms->damped_r + norms->normal + norms->x))
        return KRYLITH_STOP_NON_FINITE;
    if (rhs->halt == KRY_HALT_INDEFINITE)
        return KRYLITH_STOP_INDEFINITE_PRECONDITIONER;
    if (rhs->halt == KRY_HALT_CONDITION)
        return KRYLITH_STOP_ILL_CONDITIONED;
    if (goal->interrupted)
        return KRYLITH_STOP_INTERRUPTED;
    if (state->iteration >= state->tests.limit)
        return KRYLITH_STOP_ITERATION_LIMIT;
    return state->tests.obey ? KRY_NO_STOP : KRYLITH_STOP_STAGNATED;
}

/* Judges an x that misses its tolerance by the factor `excess`: saves it if it is the best so far,
 * and stops the right-hand side if its cycle ended for good. Otherwise `gained` says whether the
 * cycle was worth repeating. */
KRY_INLINE kry_verdict kry_judge_miss(const kry_goal *goal, kry_rhs *rhs, const kry_state *state,
                                      double excess, bool *gained)
{
    const krylith_stop stop = kry_final_stop(goal, rhs, state);
    if (stop != KRY_NO_STOP)
        return kry_go_on(false, kry_give_up(goal, rhs, stop, excess));
    rhs->task = KRY_TASK_CYCLE;
    *gained = excess < KRY_WORTHWHILE * rhs->best_excess;
    if (excess >= rhs->best_excess)
        return KRY_LEAVE_X;
    rhs->best_excess = excess;
    return kry_go_on(!rhs->has_fallback, KRY_X);
}

#endif
