/* What the methods' drivers share: running a cycle of iterations, and having its x judged. */
#include "solvers/solve.h"
#include "workspace/reduction.h"
#include "workspace/stepper.h"

#define PROGRESS_SECONDS 0.1
#define FIRST_BATCH 16
#define FIRST_COSTLY_BATCH 2 /* an exact factor needs no more */
#define SHORT_OF_THE_END 0.8 /* of the passes expected, as convergence may quicken */

bool kry_select(kry_solve *solve, kry_task task)
{
    bool any = false;
    for (int64_t c = 0; c < solve->count; c++) {
        const bool chosen = solve->rhs[c].task == task;
        solve->work->states[c].halt = chosen ? KRY_RUNNING : KRY_HALT_IDLE;
        any |= chosen;
    }
    return any;
}

static krylith_status ask_clock(const kry_solve *solve, int64_t *progress_due)
{
    const bool timed = solve->options.progress && solve->options.progress_interval == 0;
    *progress_due = timed && kry_seconds() - solve->last_progress >= PROGRESS_SECONDS;
    return timed ? kry_agree(solve->work, progress_due) : KRYLITH_OK;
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

/* An operator does not see the halt. So a caller's callbacks get one pass at a time, and a built M,
 * whose passes are long and few, gets no batch ahead. */
static krylith_status choose_pace(const kry_solve *solve, kry_pace *pace)
{
    *pace = solve->context->stepper->pace(solve->work);
    if (solve->a->calls_back || solve->preconditioner->m.calls_back)
        pace->passes = 1;
    else if (solve->work->frame.applies_m && solve->preconditioner->kind->build)
        pace->ahead = false;
    return kry_agree(solve->work, &pace->passes);
}

static krylith_status queue_passes(kry_solve *solve, int64_t passes)
{
    if (kry_is_fused(solve->work))
        return solve->context->stepper->iterate(solve->work, passes);
    for (int64_t k = 0; k < passes; k++)
        KRY_TRY(solve->method->pass(solve));
    return KRYLITH_OK;
}

double kry_digits_to_go(const kry_state *state)
{
    const krylith_record *record = &state->record;
    const double normal_goal =
        state->tests.atol * sqrt(state->norm_squared) * record->residual_norm;
    return log10(fmin(record->residual_norm / state->tests.residual,
                      record->normal_residual_norm / normal_goal));
}

/* The passes that the slowest right-hand side still needs, if it keeps to its rate so far. */
static double passes_expected(const kry_solve *solve, int64_t done)
{
    double most = 0;
    for (int64_t c = 0; c < solve->count; c++) {
        const kry_state *state = &solve->work->states[c];
        if (state->halt != KRY_RUNNING)
            continue;
        const double now = kry_digits_to_go(state), gained = solve->rhs[c].first_digits - now;
        if (!state->tests.obey || !(gained > 0))
            return INFINITY;
        most = fmax(most, (double)(done - FIRST_COSTLY_BATCH) * now / gained);
    }
    return most;
}

/* Batches that are queued past the end cost a little, so they grow with the solve. They cost whole
 * passes where an operator does not see the halt, so there they also stop short of the end. */
static int64_t batch_after(kry_solve *solve, kry_pace pace, int64_t done)
{
    if (pace.ahead || kry_is_fused(solve->work))
        return KRY_MAX(pace.ahead ? FIRST_BATCH : pace.passes, done / 4);
    if (done > FIRST_COSTLY_BATCH)
        return (int64_t)fmax(1,
                             fmin(SHORT_OF_THE_END * passes_expected(solve, done), (double)done));
    for (int64_t c = 0; c < solve->count; c++)
        solve->rhs[c].first_digits = kry_digits_to_go(&solve->work->states[c]);
    return FIRST_COSTLY_BATCH;
}

/* Queues batches of passes. Where the pace runs ahead, the host learns how one batch ended while
 * the next one runs, so that the queue never drains. */
static krylith_status drive(kry_solve *solve, kry_pace pace, int64_t done)
{
    krylith_context *context = solve->context;
    kry_work *work = solve->work;
    int64_t left = passes_left(solve);
    int32_t running = 1;
    for (int64_t batch = 0; running > 0; batch++) {
        const int64_t modest = batch_after(solve, pace, done);
        const int64_t passes = KRY_MIN(left, KRY_MIN(modest, pace.passes));
        int64_t progress_due;
        done += passes;
        KRY_TRY(queue_passes(solve, passes));
        left -= passes;
        if (left == 0 || !pace.ahead)
            break;
        KRY_TRY(ask_clock(solve, &progress_due));
        if (progress_due)
            break;
        KRY_TRY(context->stepper->post(context, (int)(batch % 2), work->frame.running));
        if (batch > 0)
            KRY_TRY(context->stepper->collect(context, (int)((batch - 1) % 2), &running));
        /* A rank whose callback has failed says so here. */
        int64_t most = running;
        KRY_TRY(kry_agree(work, &most));
        running = (int32_t)most;
    }
    if (context->stepper->rest)
        KRY_TRY(context->stepper->rest(work));
    return kry_fetch_states(work);
}

static void resume(kry_solve *solve)
{
    for (int64_t c = 0; c < solve->count; c++) {
        kry_state *state = &solve->work->states[c];
        kry_resume(&solve->goal, state);
        if (solve->look)
            state->tests.pause_at = KRY_MIN(state->tests.pause_at, solve->rhs[c].look_at);
    }
}

/* Deals with the right-hand sides that have paused for a look, and says whether any has paused for
 * a progress call. */
static bool take_looks(kry_solve *solve)
{
    const int64_t interval = solve->goal.progress_interval;
    bool progress_due = false;
    for (int64_t c = 0; c < solve->count; c++) {
        kry_state *state = &solve->work->states[c];
        if (state->halt != KRY_HALT_PAUSED)
            continue;
        progress_due |= interval && state->iteration % interval == 0;
        if (solve->look && state->iteration >= solve->rhs[c].look_at)
            solve->look(solve, &solve->rhs[c], state);
    }
    return progress_due;
}

int64_t kry_most_iterations(const kry_solve *solve)
{
    int64_t most = 0;
    for (int64_t c = 0; c < solve->count; c++)
        most = KRY_MAX(most, solve->work->states[c].iteration);
    return most;
}

krylith_status kry_attend(kry_solve *solve)
{
    kry_work *work = solve->work;
    const bool running = kry_count_halted(work, KRY_RUNNING) > 0;
    int64_t progress_due = !running && take_looks(solve);
    if (running)
        KRY_TRY(ask_clock(solve, &progress_due));
    if (!progress_due && (running || kry_count_halted(work, KRY_HALT_PAUSED) == 0))
        return KRYLITH_OK;
    if (progress_due)
        KRY_TRY(kry_report_progress(solve));
    KRY_TRY(kry_start(solve));
    return progress_due && solve->method->mend_stage ? solve->method->mend_stage(solve)
                                                     : KRYLITH_OK;
}

static krylith_status run_to_halt(kry_solve *solve)
{
    kry_work *work = solve->work;
    const int64_t start = kry_most_iterations(solve);
    kry_pace pace;
    KRY_TRY(choose_pace(solve, &pace));
    while (kry_count_halted(work, KRY_RUNNING) > 0) {
        KRY_TRY(drive(solve, pace,
                      pace.ahead ? work->states[0].iteration : kry_most_iterations(solve) - start));
        KRY_TRY(kry_attend(solve));
    }
    return KRYLITH_OK;
}

krylith_status kry_start(kry_solve *solve)
{
    resume(solve);
    return kry_send_states(solve->work);
}

krylith_status kry_iterate(kry_solve *solve)
{
    kry_work *work = solve->work;
    solve->context->backend->mark("krylith iterations");
    for (int64_t c = 0; c < solve->count; c++)
        solve->rhs[c].began_at = work->states[c].iteration;
    const krylith_status status = run_to_halt(solve);
    solve->context->backend->mark(NULL);
    work->shared = NULL; /* each goes on from its own residual */

    for (int64_t c = 0; c < solve->count; c++)
        if (solve->rhs[c].task == KRY_TASK_CYCLE)
            kry_end_cycle(&solve->rhs[c], &work->states[c]);
    return status;
}

void kry_read_norms(kry_solve *solve, kry_task task)
{
    for (int64_t c = 0; c < solve->count; c++)
        if (solve->rhs[c].task == task)
            solve->rhs[c].norms = kry_norms_of(&solve->work->states[c].squares);
}

krylith_status kry_do_keeping_normal(kry_solve *solve, kry_step normal)
{
    solve->work->frame.keeps_normal = solve->keeps_normal;
    const krylith_status status = kry_do(solve->work, normal);
    solve->work->frame.keeps_normal = false;
    return status;
}

krylith_status kry_round_as_delivered(kry_solve *solve)
{
    if (!solve->extreme)
        return KRYLITH_OK;
    KRY_TRY(kry_scale(solve->work, KRY_X, KRY_IO_X));
    return kry_scale(solve->work, KRY_X, KRY_IO_X_BACK);
}

static krylith_status measure(kry_solve *solve, kry_step residual, kry_step normal)
{
    kry_work *work = solve->work;
    KRY_TRY(kry_round_as_delivered(solve));
    KRY_TRY(kry_do(work, residual));
    KRY_TRY(kry_do_keeping_normal(solve, normal));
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

krylith_status kry_judge_each(kry_solve *solve, kry_task task, kry_judge *judge)
{
    for (int64_t c = 0; c < solve->count; c++) {
        if (solve->rhs[c].task != task)
            continue;
        const kry_verdict verdict = judge(&solve->goal, &solve->rhs[c], &solve->work->states[c]);
        if (verdict.saves_x)
            KRY_TRY(kry_copy_rhs(solve->work, KRY_BEST, KRY_X, c, 1));
        if (verdict.next_x != KRY_X)
            KRY_TRY(kry_copy_rhs(solve->work, KRY_X, verdict.next_x, c, 1));
    }
    return KRYLITH_OK;
}
