/* What a solve tells its caller, in the caller's units: progress, x, the history and results. */
#include "solvers/solve.h"
#include "workspace/reduction.h"

static krylith_record unscale(const kry_solve *solve, int64_t c, krylith_record record)
{
    const kry_rhs *rhs = &solve->rhs[c];
    const int halves = solve->m_halves * rhs->m_exponent;
    const int exponent = rhs->a_exponent + rhs->b_exponent + halves / 2;
    if (halves % 2)
        record.normal_residual_norm *= exp2(0.5 * (halves % 2));
    return (krylith_record){ldexp(record.residual_norm, rhs->b_exponent),
                            ldexp(record.normal_residual_norm, exponent)};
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
        const int stage = solve->progress_stage;
        KRY_TRY(
            solve->method->show_x(solve, stage == KRY_NO_STAGE ? NULL : solve->work->place[stage]));
    }
    int64_t interrupted = o->progress(o->progress_user, &progress) != 0;
    KRY_TRY(kry_agree(solve->work, &interrupted));
    solve->goal.interrupted = interrupted;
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
        lost |= kry_loses_x(&solve->rhs[c], &work->states[c]);
        if (capacity > 0 && work->states[c].iteration > 0)
            KRY_TRY(kry_copy_bytes(solve->context, history + c * capacity,
                                   work->frame.history + c * capacity,
                                   (size_t)recorded(solve, c) * sizeof *history));
    }
    if (lost)
        KRY_TRY(kry_send_states(work));
    if (kry_is_bounded(&solve->options))
        KRY_TRY(kry_end_within_bounds(solve));
    if (solve->method->deliver)
        KRY_TRY(solve->method->deliver(solve));
    KRY_TRY(kry_export(work, &solve->x, KRY_X, NULL, work->place[KRY_FREE(1)], KRY_IO_X));

    for (int64_t c = 0; capacity > 0 && c < solve->count; c++) {
        const kry_norms *norms = &solve->rhs[c].norms;
        krylith_record *records = history + c * capacity;
        if (work->states[c].iteration == 0)
            records[0] = solve->rhs[c].cycles > 0
                             ? work->states[c].record
                             : (krylith_record){norms->damped_r, norms->normal};
        for (int64_t k = 0; k < recorded(solve, c); k++)
            records[k] = unscale(solve, c, records[k]);
    }
    return KRYLITH_OK;
}

krylith_result kry_result_of(const kry_solve *solve, int64_t c)
{
    const kry_rhs *rhs = &solve->rhs[c];
    const int ea = rhs->a_exponent;
    const int eb = rhs->b_exponent;
    return (krylith_result){.stop = rhs->stop,
                            .solved = rhs->solved,
                            .iterations = rhs->iterations,
                            .restarts = rhs->earlier_restarts + rhs->restarts,
                            .residual_norm = ldexp(rhs->norms.r, eb),
                            .damped_residual_norm = ldexp(rhs->norms.damped_r, eb),
                            .normal_residual_norm = ldexp(rhs->norms.normal, ea + eb),
                            .solution_norm = ldexp(rhs->norms.x, eb - ea),
                            .matrix_norm = ldexp(rhs->matrix_norm, ea),
                            .condition_estimate = rhs->condition,
                            .backend = solve->context->backend->kind,
                            .device = solve->context->info.device,
                            .method = solve->method->name,
                            .preconditioner = solve->preconditioner->name,
                            .preconditioner_seconds = solve->preconditioner->seconds,
                            .scaled_residual = rhs->scale_free_miss,
                            .advice = kry_advice(solve, c)};
}
