/* The driver of MINRES: cycles that each solve for a correction, checked on the true residual. */
#include "solvers/minres.h"
#include "solvers/minres_driver.h"

/* After a step that left q as a callback preconditioner's input: z = M q, and q^H z. */
static krylith_status weigh(kry_solve *solve)
{
    if (!solve->work->frame.applies_m)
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

double kry_minres_tolerance(const kry_solve *solve, const kry_rhs *column)
{
    return fmax(solve->options.rtol * column->norms.b,
                ldexp(solve->options.atol, -column->b_exponent));
}

krylith_status kry_minres_find_residual(kry_solve *solve, kry_task task, bool from_zero)
{
    KRY_TRY(from_zero ? kry_do_given(solve->work, KRY_STEP_shifted_residual, NULL)
                      : kry_do(solve->work, KRY_STEP_shifted_residual));
    KRY_TRY(kry_fetch_states(solve->work));
    kry_read_norms(solve, task);
    return KRYLITH_OK;
}

krylith_status kry_minres_prepare(kry_solve *solve, kry_task task, bool from_zero)
{
    kry_work *work = solve->work;
    KRY_TRY(kry_minres_find_residual(solve, task, from_zero));
    if (task == KRY_TASK_CYCLE)
        KRY_TRY(kry_copy_rhs(work, KRY_BEST, KRY_X, 0, solve->count));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *column = &solve->columns[c];
        if (column->task != task)
            continue;
        if (task != KRY_TASK_CYCLE)
            KRY_TRY(kry_copy_rhs(work, KRY_BEST, KRY_X, c, 1));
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
static double aim_at_tolerance(const kry_solve *solve, const kry_rhs *column)
{
    const double goal = kry_minres_tolerance(solve, column);
    const bool cautious = solve->preconditioned || column->cycles > column->first_cycle;
    return cautious && column->norms.r > goal ? goal / 2 : goal;
}

krylith_status kry_minres_cycle(kry_solve *solve, double (*aim)(const kry_solve *, const kry_rhs *))
{
    kry_work *work = solve->work;
    for (int64_t c = 0; c < solve->count; c++) {
        work->states[c].phase = KRY_PHASE_START;
        work->states[c].weights.flip = 0;
        work->states[c].deferred = work->frame.applies_m;
    }
    KRY_TRY(kry_send_states(work));
    KRY_TRY(kry_do(work, KRY_STEP_lanczos_start));
    KRY_TRY(weigh(solve));
    KRY_TRY(kry_fetch_states(work));

    for (int64_t c = 0; c < solve->count; c++) {
        const kry_rhs *column = &solve->columns[c];
        kry_state *state = &work->states[c];
        if (column->task != KRY_TASK_CYCLE)
            continue;
        state->tests.residual = aim(solve, column);
        kry_minres_restart(state);
    }
    KRY_TRY(kry_start(solve));
    return kry_iterate(solve, pass);
}

krylith_status kry_minres_measure(kry_solve *solve, kry_task task)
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

static bool converged(const kry_solve *solve, const kry_rhs *column)
{
    return column->halt != KRY_HALT_INTERRUPTED && column->halt != KRY_HALT_NON_FINITE &&
           column->norms.r <= kry_minres_tolerance(solve, column) && isfinite(column->norms.x);
}

double kry_minres_rounding(const kry_solve *solve, const kry_rhs *column, const kry_norms *norms)
{
    return solve->epsilon * column->two_norm * norms->x;
}

bool kry_minres_is_noise(const kry_solve *solve, const kry_rhs *column)
{
    return column->norms.r <= 4 * kry_minres_rounding(solve, column, &column->norms);
}

bool kry_minres_is_stationary(const kry_solve *solve, const kry_rhs *column, double allowance)
{
    const kry_norms *norms = &column->norms;
    const double noise = solve->epsilon * norms->b + kry_minres_rounding(solve, column, norms);
    return norms->normal <=
           column->matrix_norm * (2 * sqrt(solve->epsilon) * norms->r + allowance) +
               column->two_norm * noise;
}

double kry_minres_singularity(const kry_solve *solve, int64_t c)
{
    const kry_minres *m = &solve->work->states[c].minres;
    return solve->epsilon * sqrt(m->column_squared * m->inverse_squared);
}

/* Whether the Krylov space has ended, exactly or to rounding. x need not explode after that. */
static bool is_spent(const kry_solve *solve, int64_t c)
{
    return solve->work->states[c].exhausted || !(kry_minres_singularity(solve, c) <= 1e4);
}

/* Judges the x in memory, which is the one to go on from. */
static krylith_status judge(kry_solve *solve, int64_t c)
{
    kry_rhs *column = &solve->columns[c];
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
    kry_rhs *column = &solve->columns[c];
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
    kry_rhs *column = &solve->columns[c];
    const kry_state *state = &solve->work->states[c];
    const bool projects = solve->options.min_length && column->projected_bound == 0;
    if (state->iteration >= state->tests.limit && (projects || !state->tests.obey)) {
        kry_stop(column, KRYLITH_STOP_ITERATION_LIMIT, false);
    } else if (projects) {
        column->projected_bound = column->norms.r + sqrt(solve->epsilon) * column->norms.b +
                                  kry_minres_tolerance(solve, column);
        column->task = KRY_TASK_PURIFY;
        KRY_TRY(kry_copy_rhs(solve->work, KRY_BEST, KRY_X, c, 1));
        KRY_TRY(kry_copy_rhs(solve->work, KRY_X, KRY_Q, c, 1));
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
    const kry_rhs *column = &solve->columns[c];
    const kry_norms *kept = &column->norms;
    const kry_norms *current = &column->current;
    const bool bounded =
        100 * kry_minres_rounding(solve, column, current) < kept->r || current->x < 3 * kept->x;
    return (is_spent(solve, c) || !bounded) && column->halt != KRY_HALT_INTERRUPTED &&
           !kry_minres_is_noise(solve, column) &&
           (solve->preconditioned || kry_minres_is_stationary(solve, column, 0));
}

/* Chooses between the kept x, which is in memory, and the current one. */
static krylith_status judge_kept(kry_solve *solve, int64_t c)
{
    kry_rhs *column = &solve->columns[c];
    const kry_norms *kept = &column->norms;
    const kry_norms *current = &column->current;
    if (converged(solve, column))
        return judge(solve, c);

    if (!is_minimiser(solve, c)) {
        /* Drift in the null space must buy more than a lucky rounding would. */
        const bool drifted = column->halt == KRY_HALT_SINGULAR || !(current->x <= 10 * kept->x);
        const double fraction = !drifted                             ? 1
                                : kry_minres_is_noise(solve, column) ? 0.5
                                                                     : KRY_WORTHWHILE;
        if (!(current->r <= fraction * kept->r))
            return judge(solve, c);
    } else if (!(current->r < KRY_WORTHWHILE * kept->r)) {
        return accept_minimiser(solve, c);
    } else if (current->r + kry_minres_rounding(solve, column, current) >=
               (solve->preconditioned ? 0.1 : KRY_WORTHWHILE) * kept->r) {
        /* The gain may be luck: it is within the rounding of x, or within the gap between the
         * weighted residual's minimum and the plain one's. */
        column->has_fallback = true;
        KRY_TRY(kry_copy_rhs(solve->work, KRY_BEST, KRY_X, c, 1));
    }
    column->task = KRY_TASK_RETURN;
    return KRYLITH_OK;
}

static krylith_status check(kry_solve *solve, kry_task task,
                            krylith_status (*verdict)(kry_solve *, int64_t))
{
    KRY_TRY(kry_minres_measure(solve, task));
    for (int64_t c = 0; c < solve->count; c++)
        if (solve->columns[c].task == task)
            KRY_TRY(verdict(solve, c));
    return KRYLITH_OK;
}

krylith_status kry_minres_run_cycles(kry_solve *solve)
{
    while (kry_select(solve, KRY_TASK_CYCLE)) {
        KRY_TRY(kry_minres_cycle(solve, aim_at_tolerance));
        KRY_TRY(check(solve, KRY_TASK_CYCLE, judge_current));
        KRY_TRY(check(solve, KRY_TASK_COMPARE, judge_kept));
        KRY_TRY(check(solve, KRY_TASK_RETURN, judge));
        KRY_TRY(check(solve, KRY_TASK_RETREAT, accept_minimiser));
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
        KRY_TRY(kry_minres_prepare(solve, KRY_TASK_CYCLE, !solve->has_x0));
    }
    KRY_TRY(kry_minres_run_cycles(solve));
    if (kry_select(solve, KRY_TASK_PURIFY))
        return kry_solve_min_length(solve);
    return kry_minres_measure(solve, KRY_TASK_MEASURE);
}
