/* The scale-free check of an x that has passed the usual tests, and what follows a miss. */
#include "methods/scale_free.h"
#include "solvers/solve.h"

/* If going on has changed |x| by this fraction, the usual tests passed a wrong x. Ill-conditioning
 * then often hides more, so the check gets no allowance beyond the tolerance itself. */
#define MOVED 0.01
/* If as many iterations again have changed it by less than this, x has settled. */
#define SETTLED 0.001

enum { MOST_IDLE_STAGES = 2 }; /* of refinement in a row that gain nothing */

static bool is_checked(const kry_solve *solve)
{
    return kry_has_entries(solve->a) && !solve->options.classic_tests;
}

void kry_begin_checks(kry_solve *solve)
{
    solve->keeps_normal = is_checked(solve);
    solve->scale_free_aim = INFINITY;
}

bool kry_is_open(const kry_solve *solve, int64_t c)
{
    const kry_rhs *rhs = &solve->rhs[c];
    return !rhs->confirmed && rhs->stop != KRYLITH_STOP_NON_FINITE && !solve->goal.interrupted &&
           solve->work->states[c].iteration < solve->options.max_iterations;
}

/* MINRES has taken A for singular, and x for a minimiser of the unweighted residual. */
static bool is_minimiser(const kry_solve *solve, const kry_rhs *rhs)
{
    return kry_is_minres(solve) && rhs->stop == KRYLITH_STOP_LEAST_SQUARES &&
           !solve->goal.preconditioned;
}

static bool makes_a_claim(const kry_solve *solve, const kry_rhs *rhs)
{
    return rhs->solved || is_minimiser(solve, rhs);
}

static bool has_moved(const kry_rhs *rhs, double fraction)
{
    return rhs->doubted && fabs(rhs->norms.x - rhs->doubted_x) > fraction * rhs->doubted_x;
}

/* Rounding a right x moves r by up to about epsilon |b|, which tilts a small r towards the
 * columns. That excuses a settled x, unless r is little else than such rounding. */
static double cosine_of_rounding(const kry_solve *solve, int64_t c)
{
    const kry_rhs *rhs = &solve->rhs[c];
    const double share = solve->goal.epsilon * rhs->norms.b / rhs->norms.r;
    const bool settled = rhs->doubted && solve->work->states[c].iteration > rhs->doubted_at &&
                         solve->work->states[c].iteration >= 2 * rhs->doubted_at &&
                         !has_moved(rhs, SETTLED);
    return settled && share < 0.5 ? share : 0;
}

/* From the loosest tolerance: the default, a given one, or MINRES's atol / |b|. */
static double allowed_miss(const kry_solve *solve, const kry_rhs *rhs)
{
    const kry_goal *goal = &solve->goal;
    krylith_options usual = {0};
    solve->method->defaults(&usual, solve->a->type);
    const double atol =
        kry_is_minres(solve) ? ldexp(goal->atol, -rhs->b_exponent) / rhs->norms.b : goal->atol;
    const double loosest = fmax(fmax(usual.rtol + usual.btol, goal->rtol + goal->btol), atol);
    const bool moved = !solve->accepts_minimiser && has_moved(rhs, MOVED);
    const double allowed = (moved ? 1 : KRY_SCALE_FREE_ALLOWANCE) * loosest;
    if (!is_minimiser(solve, rhs))
        return allowed;
    /* min_length finds r only to within the tolerance of b. A minimiser that is no success need
     * only show that A is singular, so it may lie halfway to the best that MINRES can reach. */
    if (goal->min_length)
        return allowed + loosest * rhs->norms.b / rhs->norms.r;
    return solve->accepts_minimiser ? allowed : fmax(allowed, pow(goal->epsilon, 0.25));
}

/* Runs one half of the check on the x that are not confirmed yet. */
static krylith_status confirm_by(kry_solve *solve, bool rows)
{
    kry_work *work = solve->work;
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *rhs = &solve->rhs[c];
        /* MINRES's `converged` says that x solves the equations: only the rows can confirm it. */
        const bool applies = rows || !kry_is_minres(solve) ? rhs->solved : is_minimiser(solve, rhs);
        rhs->task =
            applies && !rhs->checked[rows] && !rhs->confirmed ? KRY_TASK_CONFIRM : KRY_TASK_NONE;
    }
    if (!kry_select(solve, KRY_TASK_CONFIRM))
        return KRYLITH_OK;
    KRY_TRY(kry_send_states(work));
    KRY_TRY(rows ? kry_do(work, KRY_STEP_weigh_residual)
                 : kry_do_by_columns(solve->preconditioner, work, KRY_STEP_column_cosines));
    if (rows)
        KRY_TRY(kry_do(work, KRY_STEP_weigh_terms));
    KRY_TRY(kry_fetch_states(work));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *rhs = &solve->rhs[c];
        const kry_squares *squares = &work->states[c].squares;
        if (rhs->task != KRY_TASK_CONFIRM)
            continue;
        const bool drowned = rows && kry_is_composed_of_stored(solve->a) && !rhs->anchored &&
                             kry_is_drowned(squares, solve->goal.epsilon);
        const double miss = drowned ? INFINITY
                            : rows  ? kry_miss_by_rows(squares, rhs->anchored)
                                    : kry_miss_by_columns(squares);
        rhs->scale_free_miss = rhs->checked[!rows] ? fmin(rhs->scale_free_miss, miss) : miss;
        if (!rhs->doubted) {
            rhs->doubted_x = rhs->norms.x;
            rhs->doubted_at = work->states[c].iteration;
        }
        rhs->checked[rows] = rhs->doubted = true;
        rhs->checked[!rows] |= drowned;
        rhs->confirmed = miss <= fmin(allowed_miss(solve, rhs), solve->scale_free_aim) ||
                         (!rows && miss <= cosine_of_rounding(solve, c));
    }
    return KRYLITH_OK;
}

krylith_status kry_confirm(kry_solve *solve)
{
    if (!is_checked(solve)) {
        for (int64_t c = 0; c < solve->count; c++)
            solve->rhs[c].confirmed = makes_a_claim(solve, &solve->rhs[c]);
        return KRYLITH_OK;
    }
    /* The likelier half goes first, unless the rows must show that r is not drowned. */
    const bool rows_first =
        solve->rhs[0].stop == KRYLITH_STOP_CONVERGED || kry_is_composed_of_stored(solve->a);
    KRY_TRY(confirm_by(solve, rows_first));
    return confirm_by(solve, !rows_first);
}

/* min_length's minimiser comes from another problem, so no cycle can go on from it. */
static bool can_be_refined(const kry_solve *solve, int64_t c)
{
    const kry_rhs *rhs = &solve->rhs[c];
    return kry_is_open(solve, c) && makes_a_claim(solve, rhs) && rhs->projected_bound == 0;
}

/* The usual tests cannot say when to stop. So each stage runs a fixed number of iterations from the
 * true residual, twice as many as the last. */
krylith_status kry_refine(kry_solve *solve, kry_preconditioner *preconditioner, int64_t iterations)
{
    double best = INFINITY;
    iterations = KRY_MAX(iterations, KRY_FEWEST_ITERATIONS);
    for (int idle = 0; idle <= MOST_IDLE_STAGES; iterations *= 2) {
        double worst = 0;
        for (int64_t c = 0; c < solve->count; c++)
            if (can_be_refined(solve, c))
                worst = fmax(worst, solve->rhs[c].scale_free_miss);
        idle = worst < KRY_WORTHWHILE * best ? 0 : idle + 1;
        best = fmin(best, worst);
        if (worst == 0 || idle > MOST_IDLE_STAGES)
            break;
        for (int64_t c = 0; c < solve->count; c++) {
            kry_state *state = &solve->work->states[c];
            if (!can_be_refined(solve, c))
                continue;
            KRY_TRY(kry_reopen(solve, c, false, state->iteration + iterations));
            state->tests.obey = false;
        }
        KRY_TRY(kry_run_stage(solve, preconditioner));
        KRY_TRY(kry_confirm(solve));
    }
    return KRYLITH_OK;
}

void kry_settle_claims(kry_solve *solve)
{
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *rhs = &solve->rhs[c];
        const bool spent = solve->work->states[c].iteration >= solve->options.max_iterations;
        const bool claims = makes_a_claim(solve, rhs);
        if (claims && (!is_checked(solve) || rhs->confirmed ||
                       rhs->scale_free_miss <= allowed_miss(solve, rhs))) {
            rhs->solved |= solve->accepts_minimiser;
            rhs->doubted = false;
        } else if (claims || (rhs->stop == KRYLITH_STOP_ITERATION_LIMIT && !spent)) {
            kry_stop(rhs,
                     solve->goal.interrupted ? KRYLITH_STOP_INTERRUPTED
                     : spent                 ? KRYLITH_STOP_ITERATION_LIMIT
                                             : KRYLITH_STOP_STAGNATED,
                     false);
        }
    }
}
