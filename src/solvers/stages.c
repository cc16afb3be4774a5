/* The stages of a solve. Most solves have one. Those that choose their preconditioner begin with
 * Jacobi, which costs nothing to build, and see how far that gets. */
#include "solvers/solve.h"

enum { TRIAL_ITERATIONS = 25 };
#define EASY_TOLERANCE                                                                             \
    1e-6 /* a trial that gets this far would gain nothing from more than Jacobi */

/* Puts the caller's x0, or zero, in the place of one right-hand side's x. */
static krylith_status rewind_x(kry_solve *solve, int64_t c)
{
    kry_work *work = solve->work;
    const kry_block x = kry_block_of(work, KRY_X);
    const size_t bytes = (size_t)(x.rhs_stride * KRY_SIZE_OF(x.type));
    if (!solve->options.x0)
        return solve->context->backend->fill(solve->context, (char *)x.data + c * bytes, 0, bytes);
    KRY_TRY(kry_import(work, &solve->x0, KRY_BEST, work->place[KRY_FREE(1)], KRY_NO_SLOT));
    KRY_TRY(kry_scale(work, KRY_BEST, KRY_IO_X0));
    return kry_copy_rhs(work, KRY_X, KRY_BEST, c, 1);
}

krylith_status kry_reopen(kry_solve *solve, int64_t c, bool from_start, int64_t limit)
{
    kry_reopen_rhs(&solve->rhs[c], &solve->work->states[c],
                   KRY_MIN(limit, solve->options.max_iterations));
    return from_start ? rewind_x(solve, c) : KRYLITH_OK;
}

static krylith_status set_up_and_run(kry_solve *solve)
{
    solve->goal.preconditioned = solve->preconditioner->kind != NULL;
    KRY_TRY(kry_set_up_preconditioner(solve->preconditioner, solve->work, &solve->options));
    solve->stages++;
    KRY_TRY(solve->method->run(solve));
    solve->from_zero = false;
    return KRYLITH_OK;
}

krylith_status kry_run_stage(kry_solve *solve, kry_preconditioner *preconditioner)
{
    kry_work *work = solve->work;
    solve->preconditioner = preconditioner;
    kry_arrange_preconditioner(preconditioner, &work->frame);
    for (int64_t c = 0; c < solve->count; c++)
        work->states[c].tests.preconditioned = preconditioner->kind != NULL;
    kry_select(solve, KRY_TASK_CYCLE);
    KRY_TRY(kry_send_states(work));
    return set_up_and_run(solve);
}

krylith_status kry_run_jacobi_stage(kry_solve *solve, int64_t iterations)
{
    for (int64_t c = 0; c < solve->count; c++) {
        kry_state *state = &solve->work->states[c];
        state->tests.limit = KRY_MIN(state->iteration + iterations, solve->options.max_iterations);
    }
    kry_choose_preconditioner(&solve->simple, &kry_jacobi_kind, solve->form);
    return kry_run_stage(solve, &solve->simple);
}

/* The tolerance that x meets in the usual tests. */
static double tolerance_reached(const kry_rhs *rhs)
{
    const kry_norms *norms = &rhs->norms;
    return fmin(norms->damped_r / norms->b, norms->normal / (rhs->matrix_norm * norms->damped_r));
}

/* Tries Jacobi on the problem, unseen by the caller, and puts everything back. */
static krylith_status try_jacobi(kry_solve *solve, bool *easy)
{
    const krylith_options options = solve->options;
    kry_preconditioner *own = solve->preconditioner;
    const int64_t interval = solve->goal.progress_interval;
    solve->options.progress = NULL;
    solve->goal.progress_interval = 0;
    solve->options.max_iterations = TRIAL_ITERATIONS;
    const krylith_status status = kry_run_jacobi_stage(solve, TRIAL_ITERATIONS);
    solve->options = options;
    solve->goal.progress_interval = interval;
    solve->preconditioner = own;
    KRY_TRY(status);
    *easy = true;
    for (int64_t c = 0; c < solve->count; c++)
        *easy &= !(tolerance_reached(&solve->rhs[c]) > EASY_TOLERANCE);
    return kry_load(solve);
}

krylith_status kry_run_named(kry_solve *solve)
{
    kry_preconditioner *own = solve->preconditioner;
    bool is_built = true;
    if (solve->options.preconditioner == KRYLITH_PRECONDITIONER_AUTO &&
        kry_full_size(solve->a, 1) > KRY_DENSE_ORDER)
        KRY_TRY(kry_is_built(own, solve->work, &solve->options, &is_built));
    if (!is_built) {
        const double start = kry_seconds();
        KRY_TRY(try_jacobi(solve, &own->wants_jacobi));
        own->seconds = kry_seconds() - start;
    }
    KRY_TRY(set_up_and_run(solve));
    KRY_TRY(kry_confirm(solve));
    return solve->options.fixed_iterations == KRYLITH_UNSET
               ? kry_refine(solve, own, kry_most_iterations(solve))
               : KRYLITH_OK;
}
