/* The driver of MINRES: cycles that each solve for a correction, checked on the true residual. */
#include "solvers/minres.h"
#include "solvers/solve.h"

/* After a step that left q as a callback preconditioner's input: z = M q, and q^H z. */
static krylith_status weigh(kry_solve *solve)
{
    if (!solve->work->frame.has_callback)
        return KRYLITH_OK;
    KRY_TRY(kry_precondition(solve, false, KRY_SCALING, KRY_Z));
    return kry_do(solve->work, KRY_STEP_lanczos_weigh);
}

static krylith_status pass(kry_solve *solve)
{
    KRY_TRY(kry_do(solve->work, KRY_STEP_lanczos_product));
    KRY_TRY(kry_do(solve->work, KRY_STEP_lanczos_update));
    return weigh(solve);
}

static double tolerance(const kry_solve *solve, const kry_column *column)
{
    return fmax(solve->options.rtol * column->norms.b,
                ldexp(solve->options.atol, -column->b_exponent));
}

static krylith_status find_residual(kry_solve *solve, kry_task task, bool from_zero)
{
    KRY_TRY(from_zero ? kry_do_given(solve->work, KRY_STEP_shifted_residual, NULL)
                      : kry_do(solve->work, KRY_STEP_shifted_residual));
    KRY_TRY(kry_fetch_states(solve->work));
    kry_read_norms(solve, task);
    return KRYLITH_OK;
}

/* The residual of the x that a problem starts from, which is also its first best x. */
static krylith_status prepare(kry_solve *solve, kry_task task, bool from_zero)
{
    kry_work *work = solve->work;
    KRY_TRY(find_residual(solve, task, from_zero));
    if (task == KRY_TASK_CYCLE)
        KRY_TRY(kry_copy_columns(work, KRY_BEST, KRY_X, 0, solve->count));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_column *column = &solve->columns[c];
        if (column->task != task)
            continue;
        if (task != KRY_TASK_CYCLE)
            KRY_TRY(kry_copy_columns(work, KRY_BEST, KRY_X, c, 1));
        column->task = KRY_TASK_CYCLE;
        column->first_cycle = column->cycles;
        column->best_excess = column->norms.r;
        column->has_fallback = false;
        column->two_norm = fmax(column->two_norm, work->states[c].tests.norm_floor);
        column->matrix_norm = fmax(column->matrix_norm, column->two_norm);
    }
    return KRYLITH_OK;
}

/* With a preconditioner the running residual is only an estimate, so aim lower at once. */
static double aim_at_tolerance(const kry_solve *solve, const kry_column *column)
{
    const double goal = tolerance(solve, column);
    const bool cautious = solve->preconditioned || column->cycles > column->first_cycle;
    return cautious && column->norms.r > goal ? goal / 2 : goal;
}

/* Iterates from the x in memory, until the running residual is down to `aim`. */
static krylith_status cycle(kry_solve *solve, double (*aim)(const kry_solve *, const kry_column *))
{
    kry_work *work = solve->work;
    for (int64_t c = 0; c < solve->count; c++) {
        work->states[c].phase = KRY_PHASE_START;
        work->states[c].weights.flip = 0;
        work->states[c].deferred = work->frame.has_callback;
    }
    KRY_TRY(kry_send_states(work));
    KRY_TRY(kry_do(work, KRY_STEP_lanczos_start));
    KRY_TRY(weigh(solve));
    KRY_TRY(kry_fetch_states(work));

    for (int64_t c = 0; c < solve->count; c++) {
        const kry_column *column = &solve->columns[c];
        kry_state *state = &work->states[c];
        if (column->task != KRY_TASK_CYCLE)
            continue;
        state->tests.residual = aim(solve, column);
        kry_minres_restart(state);
    }
    KRY_TRY(kry_start(solve));
    return kry_iterate(solve, pass);
}

/* Measures the x of the columns with this task, after forming it if a cycle has left it in parts.
 */
static krylith_status measure(kry_solve *solve, kry_task task)
{
    if (!kry_select(solve, task))
        return KRYLITH_OK;
    for (int64_t c = 0; c < solve->count; c++)
        solve->work->states[c].weights.pick =
            task == KRY_TASK_COMPARE ? KRY_PICK_KEPT : KRY_PICK_CURRENT;
    KRY_TRY(kry_send_states(solve->work));
    if (task != KRY_TASK_MEASURE && task != KRY_TASK_RETREAT)
        KRY_TRY(kry_do(solve->work, KRY_STEP_pick_solution));
    return kry_measure(solve, task, KRY_STEP_shifted_residual, KRY_STEP_shifted_normal);
}

static bool converged(const kry_solve *solve, const kry_column *column)
{
    return column->halt != KRY_HALT_INTERRUPTED && column->halt != KRY_HALT_NON_FINITE &&
           column->norms.r <= tolerance(solve, column) && isfinite(column->norms.x);
}

/* How far the rounding of x can move its residual. */
static double rounding(const kry_solve *solve, const kry_column *column, const kry_norms *norms)
{
    return solve->epsilon * column->two_norm * norms->x;
}

static bool is_noise(const kry_solve *solve, const kry_column *column)
{
    return column->norms.r <= 4 * rounding(solve, column, &column->norms);
}

/* Whether |A r| is as small as MINRES can make it, where r may also be off by `allowance`. */
static bool is_stationary(const kry_solve *solve, const kry_column *column, double allowance)
{
    const kry_norms *norms = &column->norms;
    const double noise = solve->epsilon * norms->b + rounding(solve, column, norms);
    return norms->normal <=
           column->matrix_norm * (2 * sqrt(solve->epsilon) * norms->r + allowance) +
               column->two_norm * noise;
}

/* epsilon times the condition number of the last cycle's T. From 1 on, its rotations are noise. */
static double singularity(const kry_solve *solve, int64_t c)
{
    const kry_minres *m = &solve->work->states[c].minres;
    return solve->epsilon * sqrt(m->column_squared * m->inverse_squared);
}

/* Whether the Krylov space has ended, exactly or to rounding. x need not explode after that. */
static bool is_spent(const kry_solve *solve, int64_t c)
{
    return solve->work->states[c].exhausted || !(singularity(solve, c) <= 1e4);
}

/* Judges the x in memory, which is the one to go on from. */
static krylith_status judge(kry_solve *solve, int64_t c)
{
    kry_column *column = &solve->columns[c];
    bool gained = false;
    if (converged(solve, column)) {
        kry_stop(column, KRYLITH_STOP_CONVERGED, true);
        return KRYLITH_OK;
    }
    KRY_TRY(kry_note_miss(solve, c, column->norms.r, &gained));
    /* On an ill-conditioned matrix a first cycle may lose, and the next one mend that. */
    if (column->task == KRY_TASK_CYCLE && !gained && column->cycles > column->first_cycle + 1)
        KRY_TRY(kry_give_up(solve, c, KRYLITH_STOP_STAGNATED, column->norms.r));
    if (column->task == KRY_TASK_CYCLE)
        column->restarts++;
    else if (column->has_fallback && (column->stop == KRYLITH_STOP_STAGNATED ||
                                      column->stop == KRYLITH_STOP_ITERATION_LIMIT))
        column->task = KRY_TASK_RETREAT;
    return KRYLITH_OK;
}

static krylith_status judge_current(kry_solve *solve, int64_t c)
{
    kry_column *column = &solve->columns[c];
    const kry_state *state = &solve->work->states[c];
    if (!solve->preconditioned && isfinite(state->norm_squared)) {
        column->matrix_norm = fmax(column->matrix_norm, sqrt(state->norm_squared));
        column->two_norm = fmax(column->two_norm, sqrt(state->minres.column_squared));
    }
    /* At the limit, an x that has neither swollen nor lost ground needs no comparison. */
    const bool sound = column->halt == KRY_HALT_LIMIT && !state->settled && !is_spent(solve, c) &&
                       column->norms.r <= 1.01 * state->minres.kept_residual &&
                       column->norms.x <= 10 * sqrt(state->minres.kept_x_squared);
    if (!state->has_kept || sound || column->has_fallback || converged(solve, column) ||
        column->halt == KRY_HALT_NON_FINITE)
        return judge(solve, c);
    column->current = column->norms;
    column->task = KRY_TASK_COMPARE;
    return KRYLITH_OK;
}

/* The x in memory minimises the residual of a singular system. */
static krylith_status accept_minimiser(kry_solve *solve, int64_t c)
{
    kry_column *column = &solve->columns[c];
    const kry_state *state = &solve->work->states[c];
    const bool projects = solve->options.min_length && column->projected_bound == 0;
    if (state->iteration >= state->tests.limit && (projects || !state->tests.obey)) {
        kry_stop(column, KRYLITH_STOP_ITERATION_LIMIT, false);
    } else if (projects) {
        column->projected_bound =
            column->norms.r + sqrt(solve->epsilon) * column->norms.b + tolerance(solve, column);
        column->task = KRY_TASK_PURIFY;
        KRY_TRY(kry_copy_columns(solve->work, KRY_BEST, KRY_X, c, 1));
        KRY_TRY(kry_copy_columns(solve->work, KRY_X, KRY_Q, c, 1));
    } else {
        kry_stop(column, KRYLITH_STOP_LEAST_SQUARES, false);
    }
    return KRYLITH_OK;
}

/* Whether the kept x, which is in memory, is the answer unless going on has gained something: the
 * Krylov space ended or x exploded, and what is left of the residual is more than rounding. A
 * preconditioner weighs the residual, and then |A r| says nothing. */
static bool is_minimiser(const kry_solve *solve, int64_t c)
{
    const kry_column *column = &solve->columns[c];
    const kry_norms *kept = &column->norms;
    const kry_norms *current = &column->current;
    const bool bounded =
        100 * rounding(solve, column, current) < kept->r || current->x < 3 * kept->x;
    return (is_spent(solve, c) || !bounded) && column->halt != KRY_HALT_INTERRUPTED &&
           !is_noise(solve, column) && (solve->preconditioned || is_stationary(solve, column, 0));
}

/* Chooses between the kept x, which is in memory, and the current one. */
static krylith_status judge_kept(kry_solve *solve, int64_t c)
{
    kry_column *column = &solve->columns[c];
    const kry_norms *kept = &column->norms;
    const kry_norms *current = &column->current;
    if (converged(solve, column))
        return judge(solve, c);

    if (!is_minimiser(solve, c)) {
        /* Drift in the null space must buy more than a lucky rounding would. */
        const bool drifted = column->halt == KRY_HALT_SINGULAR || !(current->x <= 10 * kept->x);
        const double share = !drifted ? 1 : is_noise(solve, column) ? 0.5 : KRY_WORTHWHILE;
        if (!(current->r <= share * kept->r))
            return judge(solve, c);
    } else if (!(current->r < KRY_WORTHWHILE * kept->r)) {
        return accept_minimiser(solve, c);
    } else if (current->r + rounding(solve, column, current) >=
               (solve->preconditioned ? 0.1 : KRY_WORTHWHILE) * kept->r) {
        /* The gain may be luck: it is within the rounding of x, or within the gap between the
         * weighted residual's minimum and the plain one's. */
        column->has_fallback = true;
        KRY_TRY(kry_copy_columns(solve->work, KRY_BEST, KRY_X, c, 1));
    }
    column->task = KRY_TASK_RETURN;
    return KRYLITH_OK;
}

static krylith_status check(kry_solve *solve, kry_task task,
                            krylith_status (*verdict)(kry_solve *, int64_t))
{
    KRY_TRY(measure(solve, task));
    for (int64_t c = 0; c < solve->count; c++)
        if (solve->columns[c].task == task)
            KRY_TRY(verdict(solve, c));
    return KRYLITH_OK;
}

static krylith_status run_cycles(kry_solve *solve)
{
    while (kry_select(solve, KRY_TASK_CYCLE)) {
        KRY_TRY(cycle(solve, aim_at_tolerance));
        KRY_TRY(check(solve, KRY_TASK_CYCLE, judge_current));
        KRY_TRY(check(solve, KRY_TASK_COMPARE, judge_kept));
        KRY_TRY(check(solve, KRY_TASK_RETURN, judge));
        KRY_TRY(check(solve, KRY_TASK_RETREAT, accept_minimiser));
    }
    return KRYLITH_OK;
}

/* ---- min_length ----
 *
 * With n the part of b in the null space, b - n lies in the range of A, and so does the x that
 * MINRES finds for it. A minimiser's residual r is n only to about sqrt(epsilon), and x would lack
 * A^+ r. So r is first purified by solving A n = 0 from n = r, with n in the place of x, while the
 * minimiser waits in KRY_BEST. */

/* The most that a success may be off, as a share of x, by the estimate in is_accurate. */
#define TRUSTED_ERROR 0.01

static double aim_at_null_space(const kry_solve *solve, const kry_column *column)
{
    return column->null_residual;
}

/* Why a column cannot go on purifying; 0 if it can. */
static krylith_stop purifying_stop(const kry_solve *solve, int64_t c)
{
    const kry_column *column = &solve->columns[c];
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
    return solve->columns[c].halt == KRY_HALT_TOLERANCE && singularity(solve, c) <= 0.2;
}

/* Where A is singular only to rounding, too low an aim makes MINRES remove n itself. Just there, T
 * may show an eigenvalue near rounding by chance; one that shows at a second aim is A's own. */
static bool is_believable(const kry_solve *solve, int64_t c)
{
    const kry_column *column = &solve->columns[c];
    const bool repeated = column->doubted_inverse > 0 && column->norms.x >= column->current.r / 2;
    return arrived(solve, c) && (singularity(solve, c) <= 0.02 || repeated);
}

static krylith_status judge_null_part(kry_solve *solve, int64_t c)
{
    kry_column *column = &solve->columns[c];
    const kry_state *state = &solve->work->states[c];
    const kry_minres *m = &state->minres;
    const krylith_stop stop = purifying_stop(solve, c);
    if (stop != 0) {
        kry_stop(column, stop, false);
        return kry_copy_columns(solve->work, KRY_X, KRY_BEST, c, 1);
    }
    const double inverse = sqrt(m->inverse_squared);
    if (!is_believable(solve, c)) {
        if (arrived(solve, c))
            column->doubted_inverse = inverse;
        column->null_residual = fmax(4 * column->null_residual, 2 * m->kept_residual);
        return kry_copy_columns(solve->work, KRY_X, KRY_BASE, c, 1);
    }

    const double left = column->norms.r;
    const bool confirmed = left <= 2 * column->null_residual || is_noise(solve, column);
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
        kry_column *column = &solve->columns[c];
        if (column->task != KRY_TASK_PURIFY)
            continue;
        /* Rounding spreads over all directions, so the few that matter can get well below it. */
        const double enough = sqrt(solve->epsilon) * tolerance(solve, column) / 64;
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
        KRY_TRY(find_residual(solve, KRY_TASK_CYCLE, false));
        KRY_TRY(cycle(solve, aim_at_null_space));
        kry_select(solve, KRY_TASK_CYCLE);
        KRY_TRY(kry_send_states(work));
        KRY_TRY(kry_do(work, KRY_STEP_pick_solution));
        KRY_TRY(find_residual(solve, KRY_TASK_CYCLE, false));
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
    KRY_TRY(kry_copy_columns(solve->work, KRY_Q, KRY_X, 0, solve->count));
    KRY_TRY(kry_do(solve->work, KRY_STEP_project_rhs));
    KRY_TRY(prepare(solve, KRY_TASK_PROJECT, true));
    return run_cycles(solve);
}

/* No residual shows the error that A^+ makes of what is left in n, and of rounding. It must be
 * small beside x, unless x is next to nothing: b may lie wholly in the null space. */
static bool is_accurate(const kry_solve *solve, const kry_column *column)
{
    const double inverse = column->inverse_norm;
    const double error =
        inverse * (inverse * column->null_residual + rounding(solve, column, &column->norms));
    const double negligible =
        fmax(sqrt(solve->epsilon) * column->norms.b, tolerance(solve, column));
    return error <= TRUSTED_ERROR * column->norms.x || column->two_norm * error <= negligible;
}

/* Measures what remains to be, and judges each solve for b - n against the b that the caller gave.
 */
static krylith_status conclude(kry_solve *solve)
{
    bool projected = false;
    for (int64_t c = 0; c < solve->count; c++) {
        if (solve->columns[c].projected_bound > 0) {
            solve->columns[c].task = KRY_TASK_MEASURE;
            projected = true;
        }
    }
    if (projected)
        KRY_TRY(kry_reload_b(solve));
    KRY_TRY(measure(solve, KRY_TASK_MEASURE));

    for (int64_t c = 0; c < solve->count; c++) {
        kry_column *column = &solve->columns[c];
        const bool ended = column->stop == KRYLITH_STOP_CONVERGED ||
                           column->stop == KRYLITH_STOP_LEAST_SQUARES ||
                           column->stop == KRYLITH_STOP_STAGNATED;
        const bool minimal = column->norms.r <= column->projected_bound &&
                             is_stationary(solve, column, tolerance(solve, column)) &&
                             is_accurate(solve, column);
        if (column->projected_bound > 0 && ended)
            kry_stop(column, minimal ? KRYLITH_STOP_LEAST_SQUARES : KRYLITH_STOP_STAGNATED,
                     minimal);
    }
    return KRYLITH_OK;
}

krylith_status kry_solve_minres(kry_solve *solve)
{
    if (kry_select(solve, KRY_TASK_CYCLE)) {
        if (solve->work->frame.builds_scaling) {
            KRY_TRY(kry_do(solve->work, KRY_STEP_line_norms));
            KRY_TRY(kry_do(solve->work, KRY_STEP_invert_diagonal));
        }
        KRY_TRY(prepare(solve, KRY_TASK_CYCLE, !solve->has_x0));
    }
    KRY_TRY(run_cycles(solve));
    if (kry_select(solve, KRY_TASK_PURIFY)) {
        KRY_TRY(purify(solve));
        KRY_TRY(project(solve));
    }
    return conclude(solve);
}
