#include "runtime/ranks.h"
#include "solvers/solver.h"
#include "workspace/product.h"
#include "workspace/stepper.h"

krylith_status kry_solver_choose(kry_solver *solver, krylith_options *options,
                                 const kry_method **method)
{
    const kry_operator *a = &solver->a;
    *method = solver->method;
    if (solver->method->choose)
        KRY_TRY(solver->method->choose(&solver->a, solver->trusts_symmetry, options, method));
    if (options->radius > 0 && (*method)->with_radius)
        *method = (*method)->with_radius;
    /* Nothing can be built for a composed matrix, a batch, or the changing faces of bounds. */
    if (options->preconditioner == KRYLITH_PRECONDITIONER_AUTO && kry_has_entries(a) &&
        (!kry_measured(a) || kry_batch_of(a) || kry_is_bounded(options)))
        options->preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    const long long rows = kry_full_size(a, 0), columns = kry_full_size(a, 1);
    if (!((*method)->scheme->needs & KRY_NEED_SYMMETRY))
        return KRYLITH_OK;
    KRY_REQUIRE(a->context, rows == columns,
                "%s needs a square matrix, and this one is %lld x %lld", (*method)->purpose, rows,
                columns);
    KRY_REQUIRE(a->context, !a->share || kry_share_of(a->share)->aligned,
                "%s needs x to be split as the rows are", (*method)->purpose);
    return KRYLITH_OK;
}

static krylith_status reopen(kry_solver *solver, const kry_scheme *scheme, int64_t count)
{
    krylith_context *context = solver->a.context;

    const unsigned trusted = solver->trusts_symmetry ? KRY_NEED_SYMMETRY : 0;
    const kry_request request = {.needs = scheme->needs & ~trusted, .capacity = count};
    kry_work larger;
    kry_buffer rhs = {NULL, 0}, device_rhs = {NULL, 0};
    krylith_status status = kry_work_open(&larger, &solver->a, scheme, solver->reduction, request);
    if (status == KRYLITH_OK && !solver->lean)
        status = kry_require_vectors(&larger, kry_places_with(scheme, KRY_OPTIONAL));
    if (status == KRYLITH_OK)
        status = kry_allocate_untouched(context, &rhs, count,
                                        2 * sizeof(kry_rhs) + sizeof(krylith_record));
    if (status == KRYLITH_OK && context->stepper->fly)
        status = kry_allocate(context, &device_rhs, count, 2 * sizeof(kry_rhs));
    if (status == KRYLITH_OK && device_rhs.data)
        status = context->backend->fill(context, device_rhs.data, 0, device_rhs.bytes);
    /* Passes lower the running count, which nobody sets for a pilot. */
    if (status == KRYLITH_OK && device_rhs.data)
        status =
            context->backend->fill(context, larger.frame.states, 0, larger.device_states.bytes);
    if (status == KRYLITH_OK &&
        scheme != solver->work.scheme) /* it was built for another problem */
        kry_choose_preconditioner(&solver->preconditioner, NULL, KRY_FACTOR);
    kry_work_close(status == KRYLITH_OK ? &solver->work : &larger);
    kry_release_host(context, status == KRYLITH_OK ? &solver->rhs : &rhs);
    kry_release(context, status == KRYLITH_OK ? &solver->device_rhs : &device_rhs);
    KRY_TRY(status);
    solver->rhs = rhs;
    solver->device_rhs = device_rhs;
    solver->queued.solve.method = NULL;
    solver->work = larger;
    return KRYLITH_OK;
}

krylith_status kry_solver_reserve(kry_solver *solver, const kry_method *method, int64_t count,
                                  int64_t history_capacity)
{
    krylith_context *context = solver->a.context;
    const kry_work *work = &solver->work;
    const bool fits = count <= work->capacity && method->scheme == work->scheme;
    KRY_REQUIRE(context,
                (fits && solver->epoch == context->epoch) ||
                    !(solver->queued.captured || context->capturing),
                "a CUDA graph needs the solver's memory to stay as it is, and this solve needs "
                "other: create a solver for it, with room for its %lld columns",
                (long long)count);
    if (solver->epoch != context->epoch) {
        kry_choose_preconditioner(&solver->preconditioner, NULL, KRY_FACTOR);
        kry_work_close(&solver->work);
        solver->work = (kry_work){0};
        solver->epoch = context->epoch;
    }
    /* Either way A is prepared, since an update may have broken its symmetry. */
    if (fits && work->capacity > 0)
        KRY_TRY(kry_prepare_a(&solver->work));
    else
        KRY_TRY(reopen(solver, method->scheme, KRY_MAX(count, work->capacity)));

    const int64_t bytes = count * (int64_t)sizeof(krylith_record);
    if ((double)history_capacity * (double)bytes > (double)solver->history.bytes) {
        kry_buffer history;
        KRY_TRY(kry_allocate(context, &history, history_capacity, bytes));
        kry_release(context, &solver->history);
        solver->history = history;
    }
    solver->work.frame.history = solver->history.data;
    return KRYLITH_OK;
}

/* The first cycle of a path takes one product for all its right-hand sides. */
static krylith_status share_products(kry_solver *solver)
{
    kry_work *work = &solver->work;
    const kry_request request = {work->needs, 1, {work->frame.ld[0], work->frame.ld[1]}};
    KRY_TRY(kry_require_product(work, 1));
    if (solver->a.stored && !solver->product.prepare)
        solver->product = kry_product_of(solver->a.stored);
    if (solver->a.stored)
        KRY_TRY(solver->product.prepare(&solver->product, &request));
    work->shared = solver->a.stored ? &solver->product : &solver->a;
    return KRYLITH_OK;
}

void kry_solver_lend(kry_solver *solver, kry_solve *solve)
{
    solve->work = &solver->work;
    solve->preconditioner = &solver->preconditioner;
    solve->rhs = solver->rhs.data;
    solve->device_rhs = solver->device_rhs.data;
    solve->bounds = &solver->bounds;
    solve->records = (krylith_record *)(solve->rhs + 2 * solver->work.capacity);
    kry_begin_checks(solve);
}

krylith_status kry_solver_run(kry_solver *solver, kry_solve *solve)
{
    KRY_TRY(
        kry_solver_reserve(solver, solve->method, solve->count, solve->options.history_capacity));
    kry_choose_preconditioner(&solver->preconditioner, solve->preconditioner_kind, solve->form);
    kry_solver_lend(solver, solve);
    if (!solver->method->choose && !kry_needs_the_host(solve)) {
        KRY_TRY(kry_arrange(solve));
        if (solve->context->stepper->is_resident(solve->work))
            return kry_run_piloted(solve);
    }
    KRY_TRY(kry_load(solve));
    if (solve->damp_or_shift.path && solve->count > 1)
        KRY_TRY(kry_meet(solve->context, share_products(solver)));
    KRY_TRY(solver->method->choose ? solver->method->run(solve) : kry_run_named(solve));
    kry_settle_claims(solve);
    return kry_deliver(solve);
}

void kry_solver_close(kry_solver *solver)
{
    krylith_context *context = solver->a.context;
    kry_choose_preconditioner(&solver->preconditioner, NULL, KRY_FACTOR);
    kry_work_close(&solver->work);
    kry_operator_close(&solver->product);
    kry_operator_close(&solver->a);
    kry_release(context, &solver->bounds);
    kry_release_host(context, &solver->rhs);
    kry_release(context, &solver->device_rhs);
    kry_release(context, &solver->history);
}
