/* A solve that is queued on the stream, and whose result is read later. */
#include "matrix/matrix.h"
#include "solvers/solver.h"
#include "workspace/stepper.h"

/* NULL, or what makes the host wait for this solve. */
static const char *obstacle_to(const kry_solver *solver, const kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    const bool on_host = solve->b.memory == KRYLITH_HOST || solve->x.memory == KRYLITH_HOST ||
                         (o->x0 && solve->x0.memory == KRYLITH_HOST);
    const bool capturing = solve->context->capturing;
    const char *need = kry_needs_the_host(solve);
    return need                                     ? need
           : on_host                                ? "vectors on the host"
           : o->min_length                          ? "min_length"
           : o->history_capacity > 0                ? "a history"
           : solve->goal.progress_interval > 0      ? "progress_interval"
           : o->progress && o->progress_x           ? "progress_x"
           : capturing && solve->damp_or_shift.each ? solve->damp_or_shift.name_of_each
           : capturing && solver->lean              ? "a lean solver"
                                                    : NULL;
}

krylith_status kry_solver_queue(kry_solver *solver, kry_solve *solve, const void *values)
{
    krylith_context *context = solve->context;
    kry_work *work = &solver->work;
    kry_queued *queued = &solver->queued;
    krylith_matrix *a = solver->a.stored;
    KRY_REQUIRE(context, !values || a, "values are for a matrix that is stored whole");
    KRY_TRY(kry_solver_reserve(solver, solve->method, solve->count, 0));
    kry_solver_lend(solver, solve);
    const char *obstacle = obstacle_to(solver, solve);
    if (!obstacle) {
        solve->preconditioner = &solve->simple;
        kry_choose_preconditioner(&solve->simple, solve->preconditioner_kind, solve->form);
        KRY_TRY(kry_arrange(solve));
        if (!context->stepper->is_resident(work) &&
            solve->options.fixed_iterations == KRYLITH_UNSET)
            obstacle = "a problem of this size, unless it has fixed_iterations";
    }
    KRY_REQUIRE(
        context, !obstacle || !context->capturing,
        "the stream is being captured into a CUDA graph, but the host must wait for a solve "
        "with %s",
        obstacle);
    if (values)
        KRY_TRY(kry_matrix_queue_update(a, values));
    queued->solve.method = NULL;
    kry_rhs *outcomes = solve->rhs + work->capacity;

    if (obstacle) {
        context->queues = false;
        KRY_TRY(kry_solver_run(solver, solve));
        memcpy(outcomes, solve->rhs, (size_t)solve->count * sizeof(kry_rhs));
    } else {
        /* An update may come between the replays of a graph, too. */
        a->replayed |= context->capturing && values;
        a->unmeasured |= context->capturing && a->desc.updatable;
        queued->captured |= context->capturing;
        KRY_TRY(kry_queue_piloted(solve, solve->device_rhs + work->capacity));
    }
    queued->on_device = !obstacle;
    queued->solve = *solve;
    queued->solve.rhs = outcomes;
    queued->solve.simple = *solve->preconditioner; /* for its name and its time */
    queued->solve.preconditioner = &queued->solve.simple;
    return KRYLITH_OK;
}

krylith_status kry_solver_collect(kry_solver *solver)
{
    const kry_solve *solve = &solver->queued.solve;
    KRY_REQUIRE(solver->a.context, solve->method,
                "there is no result: no solve was queued, or a later one has replaced the solver's "
                "memory");
    if (!solver->queued.on_device)
        return KRYLITH_OK;
    KRY_TRY(kry_fetch_bytes(solve->context, solve->rhs, solve->device_rhs + solver->work.capacity,
                            (size_t)solve->count * sizeof(kry_rhs)));
    KRY_REQUIRE(solve->context, solve->rhs->task == KRY_TASK_NONE,
                "there is no result: the graph that holds the solve has not run");
    return KRYLITH_OK;
}
