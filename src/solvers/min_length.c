/* The pseudo-inverse solution of a singular system, for MINRES with min_length.
 *
 * With n the part of b in the null space, b - n lies in the range of A, and so does the x that
 * MINRES finds for it. A minimiser's residual r is n only to about sqrt(epsilon), and x would lack
 * A^+ r. So r is first purified by solving A n = 0 from n = r, with n in the place of x, while the
 * minimiser waits in KRY_BEST. */
#include "solvers/minres_driver.h"

/* The most that a success may be off, as a fraction of x, by the estimate in is_accurate. */
#define TRUSTED_ERROR 0.01

static double aim_at_null_space(const kry_solve *solve, const kry_rhs *column)
{
    return column->null_residual;
}

/* Why a column cannot go on purifying; 0 if it can. */
static krylith_stop purifying_stop(const kry_solve *solve, int64_t c)
{
    const kry_rhs *column = &solve->columns[c];
    const kry_state *state = &solve->work->states[c];
    if (column->halt == KRY_HALT_NON_FINITE ||
        (column->halt == KRY_HALT_TOLERANCE && !isfinite(column->norms.r)))
        return KRYLITH_STOP_NON_FINITE;
    if (solve->interrupted)
        return KRYLITH_STOP_INTERRUPTED;
    return state->iteration >= state->tests.limit ? KRYLITH_STOP_ITERATION_LIMIT : 0;
}

/* Whether the cycle met its aim before T became singular. */
static bool arrived(const kry_solve *solve, int64_t c)
{
    return solve->columns[c].halt == KRY_HALT_TOLERANCE && kry_minres_singularity(solve, c) <= 0.2;
}

/* Where A is singular only to rounding, too low an aim makes MINRES remove n itself. Just there, T
 * may show an eigenvalue near rounding by chance; one that shows at a second aim is A's own. */
static bool is_believable(const kry_solve *solve, int64_t c)
{
    const kry_rhs *column = &solve->columns[c];
    const bool repeated = column->doubted_inverse > 0 && column->norms.x >= column->current.r / 2;
    return arrived(solve, c) && (kry_minres_singularity(solve, c) <= 0.02 || repeated);
}

static krylith_status judge_null_part(kry_solve *solve, int64_t c)
{
    kry_rhs *column = &solve->columns[c];
    const kry_state *state = &solve->work->states[c];
    const kry_minres *m = &state->minres;
    const krylith_stop stop = purifying_stop(solve, c);
    if (stop != 0) {
        kry_stop(column, stop, false);
        return kry_copy_rhs(solve->work, KRY_X, KRY_BEST, c, 1);
    }
    const double inverse = sqrt(m->inverse_squared);
    if (!is_believable(solve, c)) {
        if (arrived(solve, c))
            column->doubted_inverse = inverse;
        column->null_residual = fmax(4 * column->null_residual, 2 * m->kept_residual);
        return kry_copy_rhs(solve->work, KRY_X, KRY_BASE, c, 1);
    }

    const double left = column->norms.r;
    const bool confirmed = left <= 2 * column->null_residual || kry_minres_is_noise(solve, column);
    if (confirmed || left >= KRY_WORTHWHILE * column->best_excess) {
        column->null_residual = confirmed ? state->residual : left;
        column->task = KRY_TASK_PROJECT;
    }
    column->best_excess = left;
    /* An eigenvalue that a lower aim found is A's own, unless it lies far below the others. */
    const double doubted = column->doubted_inverse < 100 * inverse ? column->doubted_inverse : 0;
    column->inverse_norm = fmax(column->inverse_norm, fmax(inverse, doubted));
    return KRYLITH_OK;
}

static krylith_status purify(kry_solve *solve)
{
    kry_work *work = solve->work;
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *column = &solve->columns[c];
        if (column->task != KRY_TASK_PURIFY)
            continue;
        /* Rounding spreads over all directions, so the few that matter can get well below it. */
        const double enough = sqrt(solve->epsilon) * kry_minres_tolerance(solve, column) / 64;
        const double possible = solve->epsilon * column->norms.r / 1024;
        column->null_residual = column->two_norm * fmax(enough, possible);
        column->current = column->norms;
        column->best_excess = column->norms.normal;
        column->task = KRY_TASK_CYCLE;
        work->states[c].weights.pick = KRY_PICK_CURRENT;
    }
    KRY_TRY(kry_clear(work, KRY_B));
    while (kry_select(solve, KRY_TASK_CYCLE)) {
        KRY_TRY(kry_send_states(work));
        KRY_TRY(kry_minres_find_residual(solve, KRY_TASK_CYCLE, false));
        KRY_TRY(kry_minres_cycle(solve, aim_at_null_space));
        kry_select(solve, KRY_TASK_CYCLE);
        KRY_TRY(kry_send_states(work));
        KRY_TRY(kry_do(work, KRY_STEP_pick_solution));
        KRY_TRY(kry_minres_find_residual(solve, KRY_TASK_CYCLE, false));
        for (int64_t c = 0; c < solve->count; c++)
            if (solve->columns[c].task == KRY_TASK_CYCLE)
                KRY_TRY(judge_null_part(solve, c));
    }
    return kry_reload_b(solve);
}

/* Solves for b - n. */
static krylith_status project(kry_solve *solve)
{
    if (!kry_select(solve, KRY_TASK_PROJECT))
        return KRYLITH_OK;
    KRY_TRY(kry_send_states(solve->work));
    KRY_TRY(kry_copy_rhs(solve->work, KRY_Q, KRY_X, 0, solve->count));
    KRY_TRY(kry_do(solve->work, KRY_STEP_project_rhs));
    KRY_TRY(kry_minres_prepare(solve, KRY_TASK_PROJECT, true));
    return kry_minres_run_cycles(solve);
}

/* No residual shows the error that A^+ makes of what is left in n, and of rounding. It must be
 * small beside x, unless x is next to nothing: b may lie wholly in the null space. */
static bool is_accurate(const kry_solve *solve, const kry_rhs *column)
{
    const double inverse = column->inverse_norm;
    const double error = inverse * (inverse * column->null_residual +
                                    kry_minres_rounding(solve, column, &column->norms));
    const double negligible =
        fmax(sqrt(solve->epsilon) * column->norms.b, kry_minres_tolerance(solve, column));
    return error <= TRUSTED_ERROR * column->norms.x || column->two_norm * error <= negligible;
}

/* Measures what remains to be, and judges each solve for b - n against the b that the caller gave.
 */
static krylith_status conclude(kry_solve *solve)
{
    for (int64_t c = 0; c < solve->count; c++)
        if (solve->columns[c].projected_bound > 0)
            solve->columns[c].task = KRY_TASK_MEASURE;
    KRY_TRY(kry_reload_b(solve));
    KRY_TRY(kry_minres_measure(solve, KRY_TASK_MEASURE));

    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *column = &solve->columns[c];
        const bool ended = column->stop == KRYLITH_STOP_CONVERGED ||
                           column->stop == KRYLITH_STOP_LEAST_SQUARES ||
                           column->stop == KRYLITH_STOP_STAGNATED;
        const bool minimal =
            column->norms.r <= column->projected_bound &&
            kry_minres_is_stationary(solve, column, kry_minres_tolerance(solve, column)) &&
            is_accurate(solve, column);
        if (column->projected_bound > 0 && ended)
            kry_stop(column, minimal ? KRYLITH_STOP_LEAST_SQUARES : KRYLITH_STOP_STAGNATED,
                     minimal);
    }
    return KRYLITH_OK;
}

krylith_status kry_solve_min_length(kry_solve *solve)
{
    KRY_TRY(purify(solve));
    KRY_TRY(project(solve));
    return conclude(solve);
}
