/* The decisions of the scale-free check (scale_free.h), and what follows a miss. Like a judge
 * (verdict.h), these touch only scalars. */
#ifndef KRY_CONFIRM_H
#define KRY_CONFIRM_H

#include "methods/scale_free.h"
#include "methods/verdict.h"

/* If going on has changed |x| by this fraction, the usual tests passed a wrong x. Ill-conditioning
 * then often hides more, so the check gets no allowance beyond the tolerance itself. */
#define KRY_MOVED 0.01
/* If as many iterations again have changed it by less than this, x has settled. */
#define KRY_SETTLED 0.001

enum {
    KRY_FEWEST_ITERATIONS = 4, /* that are worth a stage */
    KRY_MOST_IDLE_STAGES = 2   /* of refinement in a row that gain nothing */
};

/* Whether nothing but the caller's limit keeps a right-hand side from going on. */
KRY_INLINE bool kry_may_go_on(const kry_goal *goal, const kry_rhs *rhs, const kry_state *state)
{
    return !rhs->confirmed && rhs->stop != KRYLITH_STOP_NON_FINITE && !goal->interrupted &&
           state->iteration < goal->limit;
}

/* MINRES has taken A for singular, and x for a minimiser of the unweighted residual. */
KRY_INLINE bool kry_is_minimiser(const kry_goal *goal, const kry_rhs *rhs)
{
    return goal->is_minres && rhs->stop == KRYLITH_STOP_LEAST_SQUARES && !goal->preconditioned;
}

KRY_INLINE bool kry_makes_a_claim(const kry_goal *goal, const kry_rhs *rhs)
{
    return rhs->solved || kry_is_minimiser(goal, rhs);
}

KRY_INLINE bool kry_has_moved(const kry_rhs *rhs, double fraction)
{
    return rhs->doubted && fabs(rhs->norms.x - rhs->doubted_x) > fraction * rhs->doubted_x;
}

/* Rounding a right x moves r by up to about epsilon |b|, which tilts a small r towards the
 * columns. That excuses a settled x, unless r is little else than such rounding. */
KRY_INLINE double kry_cosine_of_rounding(const kry_goal *goal, const kry_rhs *rhs,
                                         const kry_state *state)
{
    const double share = goal->epsilon * rhs->norms.b / rhs->norms.r;
    const bool settled = rhs->doubted && state->iteration > rhs->doubted_at &&
                         state->iteration >= 2 * rhs->doubted_at &&
                         !kry_has_moved(rhs, KRY_SETTLED);
    return settled && share < 0.5 ? share : 0;
}

/* From the loosest tolerance: the default, a given one, or MINRES's atol / |b|. */
KRY_INLINE double kry_allowed_miss(const kry_goal *goal, const kry_rhs *rhs)
{
    const double atol =
        goal->is_minres ? ldexp(goal->atol, -rhs->b_exponent) / rhs->norms.b : goal->atol;
    const double loosest = fmax(fmax(goal->usual_tolerance, goal->rtol + goal->btol), atol);
    const bool moved = !goal->accepts_minimiser && kry_has_moved(rhs, KRY_MOVED);
    const double allowed = (moved ? 1 : KRY_SCALE_FREE_ALLOWANCE) * loosest;
    if (!kry_is_minimiser(goal, rhs))
        return allowed;
    /* min_length finds r only to within the tolerance of b. A minimiser that is no success need
     * only show that A is singular, so it may lie halfway to the best that MINRES can reach. */
    if (goal->min_length)
        return allowed + loosest * rhs->norms.b / rhs->norms.r;
    return goal->accepts_minimiser ? allowed : fmax(allowed, sqrt(sqrt(goal->epsilon)));
}

/* The likelier half goes first, unless the rows must show that r is not drowned. */
KRY_INLINE bool kry_checks_rows_first(const kry_goal *goal, const kry_rhs *rhs)
{
    return rhs->stop == KRYLITH_STOP_CONVERGED || goal->may_drown;
}

/* MINRES's `converged` says that x solves the equations: only the rows can confirm it. */
KRY_INLINE bool kry_awaits_check(const kry_goal *goal, const kry_rhs *rhs, bool rows)
{
    const bool applies = rows || !goal->is_minres ? rhs->solved : kry_is_minimiser(goal, rhs);
    return applies && !rhs->checked[rows] && !rhs->confirmed;
}

/* Takes the sums of one half of the check. */
KRY_INLINE void kry_judge_scale_free(const kry_goal *goal, kry_rhs *rhs, const kry_state *state,
                                     bool rows)
{
    const kry_squares *squares = &state->squares;
    const bool drowned =
        rows && goal->may_drown && !rhs->anchored && kry_is_drowned(squares, goal->epsilon);
    const double miss = drowned ? INFINITY
                        : rows  ? kry_miss_by_rows(squares, rhs->anchored)
                                : kry_miss_by_columns(squares);
    rhs->scale_free_miss = rhs->checked[!rows] ? fmin(rhs->scale_free_miss, miss) : miss;
    if (!rhs->doubted) {
        rhs->doubted_x = rhs->norms.x;
        rhs->doubted_at = state->iteration;
    }
    rhs->checked[rows] = rhs->doubted = true;
    rhs->checked[!rows] |= drowned;
    rhs->confirmed = miss <= fmin(kry_allowed_miss(goal, rhs), goal->scale_free_aim) ||
                     (!rows && miss <= kry_cosine_of_rounding(goal, rhs, state));
}

/* min_length's minimiser comes from another problem, so no cycle can go on from it. */
KRY_INLINE bool kry_can_be_refined(const kry_goal *goal, const kry_rhs *rhs, const kry_state *state)
{
    return kry_may_go_on(goal, rhs, state) && kry_makes_a_claim(goal, rhs) &&
           rhs->projected_bound == 0;
}

/* The usual tests cannot say when to stop. So each stage runs a fixed number of iterations from the
 * true residual: `first`, and then twice as many as the last. Says whether there is another. */
KRY_INLINE bool kry_refines(kry_refinement *r, double miss, int64_t first)
{
    const double best = r->iterations ? r->best : INFINITY;
    r->iterations = r->iterations ? 2 * r->iterations : KRY_MAX(first, KRY_FEWEST_ITERATIONS);
    r->idle = miss < KRY_WORTHWHILE * best ? 0 : r->idle + 1;
    r->best = fmin(best, miss);
    return miss > 0 && r->idle <= KRY_MOST_IDLE_STAGES;
}

KRY_INLINE void kry_begin_refining(const kry_goal *goal, kry_rhs *rhs, kry_state *state,
                                   int64_t iterations)
{
    kry_reopen_rhs(rhs, state, KRY_MIN(state->iteration + iterations, goal->limit));
    state->tests.obey = false;
}

/* Ends a right-hand side, and takes back a success that the check does not allow. */
KRY_INLINE void kry_settle_claim(const kry_goal *goal, kry_rhs *rhs, kry_state *state)
{
    const bool spent = state->iteration >= goal->limit;
    const bool claims = kry_makes_a_claim(goal, rhs);
    rhs->iterations = state->iteration;
    if (claims &&
        (!goal->checks || rhs->confirmed || rhs->scale_free_miss <= kry_allowed_miss(goal, rhs))) {
        rhs->solved |= goal->accepts_minimiser;
        rhs->doubted = false;
    } else if (claims || (rhs->stop == KRYLITH_STOP_ITERATION_LIMIT && !spent)) {
        kry_stop(rhs,
                 goal->interrupted ? KRYLITH_STOP_INTERRUPTED
                 : spent           ? KRYLITH_STOP_ITERATION_LIMIT
                                   : KRYLITH_STOP_STAGNATED,
                 false);
    }
}

/* Whether there is no finite x, so that the caller gets zeros. */
KRY_INLINE bool kry_loses_x(kry_rhs *rhs, kry_state *state)
{
    if (isfinite(rhs->norms.x))
        return false;
    kry_lose_norms(rhs);
    state->factor[KRY_IO_X].first = 0;
    return true;
}

#endif
