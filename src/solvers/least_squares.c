/* The driver of LSMR and LSQR: cycles of iterations, each checked on its true residual. */
#include "solvers/bidiagonal.h"
#include "solvers/solve.h"

static krylith_status step_v(kry_solve *solve)
{
    kry_work *work = solve->work;
    if (!work->frame.applies_m)
        return kry_do(work, KRY_STEP_bidiagonal_v);
    const kry_block weighed = kry_block_of(work, KRY_SPARE);
    KRY_TRY(kry_do(work, KRY_STEP_gradient));
    KRY_TRY(kry_precondition(solve, true, KRY_SCALING, KRY_SPARE));
    KRY_TRY(kry_do_given(work, KRY_STEP_bidiagonal_v, &weighed));
    return kry_precondition(solve, false, KRY_V, KRY_Z);
}

static krylith_status pass(kry_solve *solve)
{
    KRY_TRY(kry_do(solve->work, KRY_STEP_bidiagonal_u));
    return step_v(solve);
}

static double residual_tolerance(const kry_solve *solve, const kry_rhs *column)
{
    const kry_norms *norms = &column->norms;
    return solve->options.btol * norms->b + solve->options.atol * column->matrix_norm * norms->x;
}

/* The second term allows for the rounding of x. */
static double normal_tolerance(const kry_solve *solve, const kry_rhs *column)
{
    const kry_norms *norms = &column->norms;
    const double a = column->matrix_norm;
    return solve->options.atol * a * norms->damped_r +
           solve->epsilon * a * (norms->b + a * norms->x);
}

static double excess(const kry_solve *solve, const kry_rhs *column)
{
    return fmin(column->norms.damped_r / residual_tolerance(solve, column),
                column->norms.normal / normal_tolerance(solve, column));
}

/* The first residual, and with a preconditioner the norm of the matrix without it. */
static krylith_status prepare(kry_solve *solve)
{
    kry_work *work = solve->work;
    const int directions[] = {KRY_V, KRY_H, KRY_HBAR};
    for (size_t k = 0; k < sizeof directions / sizeof *directions; k++)
        KRY_TRY(kry_clear(work, directions[k]));
    if (work->frame.vector[KRY_ANCHOR])
        KRY_TRY(kry_copy_rhs(work, KRY_ANCHOR, KRY_X, 0, solve->count));
    if (solve->preconditioned)
        KRY_TRY(kry_do(work, KRY_STEP_line_norms));
    KRY_TRY(solve->has_x0 ? kry_do(work, KRY_STEP_damped_residual)
                          : kry_do_given(work, KRY_STEP_damped_residual, NULL));
    KRY_TRY(kry_fetch_states(work));
    kry_read_norms(solve, KRY_TASK_CYCLE);

    for (int64_t c = 0; c < solve->count; c++) {
        kry_state *state = &work->states[c];
        kry_tests *tests = &state->tests;
        tests->plain_norm =
            solve->preconditioned ? hypot(tests->plain_norm, sqrt(state->squares.matrix)) : 0;
        solve->columns[c].matrix_norm = fmax(tests->plain_norm, tests->norm_floor);
    }
    return KRYLITH_OK;
}

static void begin_column(kry_solve *solve, int64_t c)
{
    const kry_rhs *column = &solve->columns[c];
    kry_state *state = &solve->work->states[c];
    const bool first = column->cycles == 0;
    const double fraction = first ? 1 : 0.5;
    state->tests.residual = fraction * solve->options.btol * column->norms.b;
    state->tests.atol = fraction * solve->options.atol;
    /* The plain |A^H r| lags behind the preconditioned one by an unknown factor, so each restart
     * allows more for that. */
    if (!first && solve->preconditioned)
        state->tests.normal_drop = normal_tolerance(solve, column) / column->norms.normal *
                                   pow(fraction, (double)KRY_MIN(3 * column->restarts - 2, 50));

    /* Rotations handle one damp for all unknowns, as long as the damping rows of u start at 0. */
    const bool diagonal = solve->work->frame.vector[KRY_DIAGONAL] != NULL;
    const bool rotates = !diagonal && !solve->preconditioned && state->squares.tail == 0;
    state->rotated_damp = rotates ? state->weights.damp_or_shift : 0;
    state->weights.tail = diagonal || (!rotates && state->weights.damp_or_shift != 0);
    kry_bidiagonal_restart(state, state->squares.r + state->squares.tail);
}

/* With a preconditioner the plain norms need not fall from cycle to cycle. A column that showed no
 * gain in them goes on if the norm that the method minimises did fall. */
static krylith_status settle_doubts(kry_solve *solve)
{
    KRY_TRY(kry_fetch_states(solve->work));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *column = &solve->columns[c];
        kry_state *state = &solve->work->states[c];
        if (column->task != KRY_TASK_CYCLE)
            continue;
        if (column->doubtful &&
            !(state->normal_residual < KRY_WORTHWHILE * column->start_gradient)) {
            column->restarts--;
            state->halt = KRY_HALT_IDLE;
            KRY_TRY(kry_give_up(solve, c, KRYLITH_STOP_STAGNATED, excess(solve, column)));
        }
        column->start_gradient = state->normal_residual;
    }
    return kry_send_states(solve->work);
}

static krylith_status begin_cycle(kry_solve *solve)
{
    bool restarting = false;
    for (int64_t c = 0; c < solve->count; c++) {
        if (solve->columns[c].task == KRY_TASK_CYCLE) {
            begin_column(solve, c);
            restarting = solve->columns[c].cycles > 0;
        }
    }
    KRY_TRY(kry_start(solve));
    if (solve->work->frame.applies_m)
        KRY_TRY(kry_clear(solve->work, KRY_Z));
    KRY_TRY(step_v(solve));
    return restarting && solve->preconditioned ? settle_doubts(solve) : KRYLITH_OK;
}

static krylith_status measure(kry_solve *solve, kry_task task)
{
    if (!kry_select(solve, task))
        return KRYLITH_OK;
    for (int64_t c = 0; c < solve->count; c++)
        solve->work->states[c].weights.tail = 1;
    KRY_TRY(kry_send_states(solve->work));
    return kry_measure(solve, task, KRY_STEP_damped_residual, KRY_STEP_gradient);
}

static krylith_status judge(kry_solve *solve, int64_t c)
{
    kry_rhs *column = &solve->columns[c];
    const kry_norms *norms = &column->norms;
    if (!solve->preconditioned && isfinite(solve->work->states[c].norm_squared))
        column->matrix_norm = fmax(column->matrix_norm, sqrt(solve->work->states[c].norm_squared));

    const bool may_succeed = column->halt != KRY_HALT_INTERRUPTED &&
                             column->halt != KRY_HALT_NON_FINITE &&
                             isfinite(norms->damped_r + norms->normal + norms->x);
    if (may_succeed && norms->damped_r <= residual_tolerance(solve, column)) {
        kry_stop(column, KRYLITH_STOP_CONVERGED, true);
        return KRYLITH_OK;
    }
    if (may_succeed && norms->normal <= normal_tolerance(solve, column)) {
        kry_stop(column, KRYLITH_STOP_LEAST_SQUARES, true);
        return KRYLITH_OK;
    }

    bool gained = false;
    KRY_TRY(kry_note_miss(solve, c, excess(solve, column), &gained));
    if (column->task != KRY_TASK_CYCLE)
        return KRYLITH_OK;
    if (!gained && !solve->preconditioned)
        return kry_give_up(solve, c, KRYLITH_STOP_STAGNATED, excess(solve, column));
    column->doubtful = !gained;
    column->restarts++;
    return KRYLITH_OK;
}

krylith_status kry_solve_least_squares(kry_solve *solve)
{
    if (kry_select(solve, KRY_TASK_CYCLE))
        KRY_TRY(prepare(solve));
    while (kry_select(solve, KRY_TASK_CYCLE)) {
        KRY_TRY(begin_cycle(solve));
        KRY_TRY(kry_iterate(solve, pass));
        KRY_TRY(measure(solve, KRY_TASK_CYCLE));
        for (int64_t c = 0; c < solve->count; c++)
            if (solve->columns[c].task == KRY_TASK_CYCLE)
                KRY_TRY(judge(solve, c));
    }
    return measure(solve, KRY_TASK_MEASURE);
}
