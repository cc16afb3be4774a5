/* What the methods' drivers fraction: running a cycle of iterations, and judging how it ended. */
#include "solvers/solve.h"

#define PROGRESS_SECONDS 0.1
#define FIRST_BATCH 16

bool kry_select(kry_solve *solve, kry_task task)
{
    bool any = false;
    for (int64_t c = 0; c < solve->count; c++) {
        const bool chosen = solve->columns[c].task == task;
        solve->work->states[c].halt = chosen ? KRY_RUNNING : KRY_HALT_IDLE;
        any |= chosen;
    }
    return any;
}

static bool progress_due(const kry_solve *solve)
{
    return solve->options.progress && solve->options.progress_interval == 0 &&
           kry_seconds() - solve->last_progress >= PROGRESS_SECONDS;
}

static int64_t passes_left(const kry_solve *solve)
{
    int64_t most = 0;
    for (int64_t c = 0; c < solve->count; c++) {
        const kry_state *state = &solve->work->states[c];
        if (state->halt == KRY_RUNNING)
            most = KRY_MAX(most, kry_passes_left(state));
    }
    return most;
}

/* Queues batches of passes. Where the pace runs ahead, the host learns how one batch ended while
 * the next one runs, so that the queue never drains. */
static krylith_status drive(kry_solve *solve, krylith_status (*pass)(kry_solve *))
{
    kry_work *work = solve->work;
    const kry_backend *backend = solve->context->backend;
    const kry_pace pace = pass ? (kry_pace){1, backend->post != NULL} : backend->pace(work);
    int64_t left = passes_left(solve);
    int64_t done = work->states[0].iteration;
    int32_t running = 1;
    for (int64_t batch = 0; running > 0; batch++) {
        /* Batches that are queued past the end cost a little, so they grow with the solve. */
        const int64_t modest = pace.ahead ? KRY_MAX(FIRST_BATCH, done / 4) : pace.passes;
        const int64_t passes = KRY_MIN(left, KRY_MIN(modest, pace.passes));
        done += passes;
        KRY_TRY(pass ? pass(solve) : backend->iterate(work, passes));
        left -= passes;
        if (left == 0 || !pace.ahead || progress_due(solve))
            break;
        KRY_TRY(backend->post(work, (int)(batch % 2)));
        if (batch > 0)
            KRY_TRY(backend->collect(work, (int)((batch - 1) % 2), &running));
    }
    return kry_fetch_states(work);
}

static int64_t count_halted(const kry_solve *solve, kry_halt halt)
{
    int64_t count = 0;
    for (int64_t c = 0; c < solve->count; c++)
        count += solve->work->states[c].halt == (int32_t)halt;
    return count;
}

/* Lets the paused columns go on to their next pause, or ends them if the solve is interrupted. */
static void resume(kry_solve *solve)
{
    const int64_t interval = solve->options.progress ? solve->options.progress_interval : 0;
    for (int64_t c = 0; c < solve->count; c++) {
        kry_state *state = &solve->work->states[c];
        state->tests.pause_at = interval ? (state->iteration / interval + 1) * interval : INT64_MAX;
        if (state->halt == KRY_RUNNING || state->halt == KRY_HALT_PAUSED)
            state->halt = solve->interrupted ? KRY_HALT_INTERRUPTED : KRY_RUNNING;
    }
}

static krylith_status run_to_halt(kry_solve *solve, krylith_status (*pass)(kry_solve *))
{
    while (count_halted(solve, KRY_RUNNING) > 0) {
        KRY_TRY(drive(solve, pass));
        const bool running = count_halted(solve, KRY_RUNNING) > 0;
        if (running ? progress_due(solve) : count_halted(solve, KRY_HALT_PAUSED) > 0) {
            KRY_TRY(kry_report_progress(solve));
            resume(solve);
            KRY_TRY(kry_send_states(solve->work));
            KRY_TRY(kry_mend_after_progress(solve));
        }
    }
    return KRYLITH_OK;
}

krylith_status kry_start(kry_solve *solve)
{
    resume(solve);
    return kry_send_states(solve->work);
}

krylith_status kry_iterate(kry_solve *solve, krylith_status (*pass)(kry_solve *))
{
    const kry_work *work = solve->work;
    const bool callbacks = work->frame.applies_m || kry_is_operator(work->matrix);
    solve->context->backend->mark("krylith iterations");
    const krylith_status status = run_to_halt(solve, callbacks ? pass : NULL);
    solve->context->backend->mark(NULL);

    for (int64_t c = 0; c < solve->count; c++) {
        const kry_state *state = &work->states[c];
        kry_rhs *column = &solve->columns[c];
        if (column->task != KRY_TASK_CYCLE)
            continue;
        column->halt = (kry_halt)state->halt;
        column->cycles++;
        if (state->condition_low > 0)
            column->condition =
                fmax(column->condition, state->condition_high / state->condition_low);
    }
    return status;
}

void kry_read_norms(kry_solve *solve, kry_task task)
{
    for (int64_t c = 0; c < solve->count; c++) {
        const kry_squares *squares = &solve->work->states[c].squares;
        if (solve->columns[c].task == task)
            solve->columns[c].norms =
                (kry_norms){sqrt(squares->r), sqrt(squares->r + squares->tail),
                            sqrt(squares->normal), sqrt(squares->x), sqrt(squares->b)};
    }
}

static krylith_status measure(kry_solve *solve, kry_step residual, kry_step normal)
{
    kry_work *work = solve->work;
    /* The check must see x as the caller will, overflow and underflow included. */
    if (solve->extreme) {
        KRY_TRY(kry_scale(work, KRY_X, KRY_IO_X));
        KRY_TRY(kry_scale(work, KRY_X, KRY_IO_X_BACK));
    }
    KRY_TRY(kry_do(work, residual));
    KRY_TRY(kry_do(work, normal));
    return kry_fetch_states(work);
}

krylith_status kry_measure(kry_solve *solve, kry_task task, kry_step residual, kry_step normal)
{
    solve->context->backend->mark("krylith check");
    const krylith_status status = measure(solve, residual, normal);
    solve->context->backend->mark(NULL);
    kry_read_norms(solve, task);
    return status;
}

krylith_status kry_precondition(kry_solve *solve, bool adjoint, int from, int to)
{
    const krylith_options *o = &solve->options;
    const kry_block block = kry_block_of(solve->work, to);
    if (adjoint && o->preconditioner_adjoint)
        return kry_call(solve->work, "preconditioner_adjoint", o->preconditioner_adjoint,
                        o->preconditioner_user, from, &block);
    return kry_call(solve->work, "preconditioner_apply", o->preconditioner_apply,
                    o->preconditioner_user, from, &block);
}

void kry_stop(kry_rhs *column, krylith_stop stop, bool solved)
{
    column->task = KRY_TASK_NONE;
    column->stop = stop;
    column->solved = solved;
}

krylith_status kry_give_up(kry_solve *solve, int64_t c, krylith_stop stop, double excess)
{
    kry_rhs *column = &solve->columns[c];
    kry_stop(column, stop, false);
    /* Whoever ends a first cycle early wants its iterate, even if the start was better; but not one
     * that has blown up. */
    const bool wants_best = column->restarts > 0 || !isfinite(column->norms.x) ||
                            sqrt(solve->epsilon) * excess > column->best_excess;
    if (column->has_fallback ||
        (wants_best && isfinite(column->best_excess) && !(excess <= column->best_excess))) {
        column->task = KRY_TASK_MEASURE;
        return kry_copy_rhs(solve->work, KRY_X, KRY_BEST, c, 1);
    }
    return KRYLITH_OK;
}

/* Why a column cannot have another cycle; 0 if it can. */
static krylith_stop final_stop(const kry_solve *solve, int64_t c)
{
    const kry_rhs *column = &solve->columns[c];
    const kry_state *state = &solve->work->states[c];
    const kry_norms *norms = &column->norms;
    if (column->halt == KRY_HALT_NON_FINITE ||
        !isfinite(norms->damped_r + norms->normal + norms->x))
        return KRYLITH_STOP_NON_FINITE;
    if (column->halt == KRY_HALT_INDEFINITE)
        return KRYLITH_STOP_INDEFINITE_PRECONDITIONER;
    if (column->halt == KRY_HALT_CONDITION)
        return KRYLITH_STOP_ILL_CONDITIONED;
    if (solve->interrupted)
        return KRYLITH_STOP_INTERRUPTED;
    if (state->iteration >= state->tests.limit)
        return KRYLITH_STOP_ITERATION_LIMIT;
    return state->tests.obey ? 0 : KRYLITH_STOP_STAGNATED;
}

krylith_status kry_note_miss(kry_solve *solve, int64_t c, double excess, bool *gained)
{
    kry_rhs *column = &solve->columns[c];
    const krylith_stop stop = final_stop(solve, c);
    if (stop != 0)
        return kry_give_up(solve, c, stop, excess);
    column->task = KRY_TASK_CYCLE;
    *gained = excess < KRY_WORTHWHILE * column->best_excess;
    if (excess >= column->best_excess)
        return KRYLITH_OK;
    column->best_excess = excess;
    return column->has_fallback ? KRYLITH_OK : kry_copy_rhs(solve->work, KRY_BEST, KRY_X, c, 1);
}
