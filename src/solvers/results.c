/* What a solve tells its caller, in the caller's units: progress, x, the history and results. */
#include "solvers/solve.h"

static krylith_record unscale(const kry_solve *solve, int64_t c, krylith_record record)
{
    const kry_rhs *column = &solve->columns[c];
    int exponent = column->a_exponent + column->b_exponent + column->m_exponent;
    /* MINRES measures in the norm of the preconditioner, which adds half its exponent. */
    if (solve->work->method == KRYLITH_MINRES) {
        exponent += column->m_exponent / 2;
        record.normal_residual_norm *= exp2(0.5 * (column->m_exponent % 2));
    }
    return (krylith_record){ldexp(record.residual_norm, column->b_exponent),
                            ldexp(record.normal_residual_norm, exponent)};
}

/* Writes the x of a cycle that is still under way. */
static krylith_status show_x(kry_solve *solve)
{
    kry_work *work = solve->work;
    void *stage = solve->progress_stage == KRY_NO_STAGE ? NULL : work->place[solve->progress_stage];
    if (work->method != KRYLITH_MINRES)
        return kry_export(work, &solve->x, KRY_X, NULL, stage, KRY_IO_X);
    return kry_export(work, &solve->x, KRY_BASE, work->place[KRY_DX], stage, KRY_IO_X);
}

krylith_status kry_mend_after_progress(kry_solve *solve)
{
    return solve->progress_stage == KRY_Z ? kry_do(solve->work, KRY_STEP_lanczos_rescale)
                                          : KRYLITH_OK;
}

krylith_status kry_report_progress(kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    krylith_progress progress = {.size = sizeof progress,
                                 .columns = solve->count,
                                 .records = solve->records,
                                 .x = o->progress_x ? &solve->x : NULL};
    for (int64_t c = 0; c < solve->count; c++) {
        const kry_state *state = &solve->work->states[c];
        progress.iteration = KRY_MAX(progress.iteration, state->iteration);
        progress.running += state->halt == KRY_RUNNING || state->halt == KRY_HALT_PAUSED;
        solve->records[c] = unscale(solve, c, state->record);
    }
    if (o->progress_x) {
        KRY_TRY(show_x(solve));
        KRY_TRY(solve->context->backend->wait(solve->context));
    }
    solve->interrupted = o->progress(o->progress_user, &progress) != 0;
    solve->last_progress = kry_seconds();
    return KRYLITH_OK;
}

static int64_t recorded(const kry_solve *solve, int64_t c)
{
    const int64_t iterations = solve->work->states[c].iteration;
    return KRY_MIN(iterations + 1, solve->options.history_capacity);
}

krylith_status kry_deliver(kry_solve *solve)
{
    kry_work *work = solve->work;
    const int64_t capacity = solve->options.history_capacity;
    krylith_record *history = solve->options.history;
    bool lost = false;
    for (int64_t c = 0; c < solve->count; c++) {
        if (!isfinite(solve->columns[c].norms.x)) {
            solve->columns[c].norms = (kry_norms){NAN, NAN, NAN, 0, NAN};
            work->states[c].factor[KRY_IO_X].first = 0;
            lost = true;
        }
        if (capacity > 0 && work->states[c].iteration > 0)
            KRY_TRY(kry_copy_bytes(solve->context, history + c * capacity,
                                   work->frame.history + c * capacity,
                                   (size_t)recorded(solve, c) * sizeof *history));
    }
    if (lost)
        KRY_TRY(kry_send_states(work));
    KRY_TRY(kry_export(work, &solve->x, KRY_X, NULL, work->place[KRY_V], KRY_IO_X));
    KRY_TRY(solve->context->backend->wait(solve->context));

    for (int64_t c = 0; capacity > 0 && c < solve->count; c++) {
        const kry_norms *norms = &solve->columns[c].norms;
        krylith_record *records = history + c * capacity;
        if (work->states[c].iteration == 0)
            records[0] = solve->columns[c].cycles > 0
                             ? work->states[c].record
                             : (krylith_record){norms->damped_r, norms->normal};
        for (int64_t k = 0; k < recorded(solve, c); k++)
            records[k] = unscale(solve, c, records[k]);
    }
    return KRYLITH_OK;
}

krylith_result kry_result_of(const kry_solve *solve, int64_t c)
{
    const kry_rhs *column = &solve->columns[c];
    const int ea = column->a_exponent;
    const int eb = column->b_exponent;
    return (krylith_result){.stop = column->stop,
                            .solved = column->solved,
                            .iterations = solve->work->states[c].iteration,
                            .restarts = column->restarts,
                            .residual_norm = ldexp(column->norms.r, eb),
                            .damped_residual_norm = ldexp(column->norms.damped_r, eb),
                            .normal_residual_norm = ldexp(column->norms.normal, ea + eb),
                            .solution_norm = ldexp(column->norms.x, eb - ea),
                            .matrix_norm = ldexp(column->matrix_norm, ea),
                            .condition_estimate = column->condition,
                            .backend = solve->context->backend->kind,
                            .device = solve->context->info.device};
}
