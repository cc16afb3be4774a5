/* The host's part in a solve that the device steers by itself (workspace/flight.h). */
#include "matrix/batch.h"
#include "matrix/matrix.h"
#include "solvers/solve.h"
#include "workspace/stepper.h"

const char *kry_needs_the_host(const kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    const kry_preconditioner_kind *kind = solve->preconditioner_kind;
    return !solve->context->stepper->fly                               ? "the CPU"
           : solve->context->options.kernels == KRYLITH_KERNELS_VENDOR ? "the vendor kernels"
           : !solve->a->stored || solve->work->reduction ? "a matrix that is not stored whole"
           : kind && kind != &kry_jacobi_kind            ? "a preconditioner other than Jacobi"
           : solve->damp_or_shift.diagonal.values        ? solve->damp_or_shift.diagonal.name
           : solve->damp_or_shift.path                   ? solve->damp_or_shift.name_of_path
           : kry_is_bounded(o)                           ? "bounds"
           : o->radius > 0                               ? "radius"
           : o->stop_at_negative_curvature               ? "stop_at_negative_curvature"
                                                         : NULL;
}

/* Where a pilot finds the caller's vectors. It reads them in place if it may. */
static krylith_status reach(kry_solve *solve, const krylith_vectors *from, int place, bool in_place,
                            kry_block *block)
{
    kry_work *work = solve->work;
    in_place &= from->memory == KRYLITH_DEVICE && !kry_is_in_own_order(work, place);
    *block = in_place ? kry_block_in(from, work->type) : kry_block_of(work, place);
    return in_place ? KRYLITH_OK
                    : kry_import(work, from, place, work->place[KRY_FREE(kry_side(work, place))],
                                 KRY_NO_SLOT);
}

static krylith_status take_off(kry_solve *solve, kry_flight *flight)
{
    kry_work *work = solve->work;
    const krylith_matrix *a = solve->a->stored;
    const double *each = solve->damp_or_shift.each;
    solve->goal.preconditioned = solve->preconditioner_kind != NULL;
    flight->goal = solve->goal;
    flight->scales = kry_scales_of(solve);
    flight->tests = kry_tests_of(solve);
    flight->method = work->scheme->method;
    flight->largest = a->largest;
    if (a->unmeasured || a->replayed) {
        flight->value_count = kry_matrix_values(a, &flight->values);
    } else if (a->desc.batch) {
        double *largest = (double *)a->batch.tallies.data + KRY_LARGEST * a->desc.batch;
        flight->values.block = (kry_block){largest, 1, 1, KRYLITH_DOUBLE};
        flight->value_count = 1;
    }
    flight->each = each != NULL;
    if (each) {
        kry_reset_states(work);
        for (int64_t c = 0; c < solve->count; c++)
            work->states[c].weights.damp_or_shift = each[c];
        KRY_TRY(kry_send_states(work));
    }

    KRY_TRY(reach(solve, &solve->b, KRY_B, true, &flight->b));
    /* One right-hand side may end before another has begun. */
    if (solve->options.x0)
        KRY_TRY(reach(solve, &solve->x0, KRY_X,
                      solve->count == 1 || !kry_overlap(work->type, &solve->x0, &solve->x),
                      &flight->x0));
    flight->begins = true;
    KRY_TRY(solve->context->stepper->fly(work, flight));
    flight->begins = false;
    return KRYLITH_OK;
}

static bool have_ended(const kry_rhs *rhs, int64_t count)
{
    for (int64_t c = 0; c < count; c++)
        if (rhs[c].task != KRY_TASK_NONE && rhs[c].task != KRY_TASK_PURIFY)
            return false;
    return true;
}

static krylith_status fly_to_end(kry_solve *solve, kry_flight *flight)
{
    krylith_context *context = solve->context;
    const size_t bytes = (size_t)solve->count * sizeof(kry_rhs);
    flight->reports = bytes <= context->in_reach.bytes ? context->in_reach.data : NULL;
    KRY_TRY(take_off(solve, flight));
    for (;;) {
        KRY_TRY(flight->reports ? context->backend->wait(context)
                                : kry_fetch_bytes(context, solve->rhs, flight->rhs, bytes));
        const bool ended = have_ended(flight->reports ? flight->reports : solve->rhs, solve->count);
        if (flight->reports && ended && flight->x.data) /* no fetch follows, to overwrite them */
            solve->rhs = flight->reports;
        else if (flight->reports)
            memcpy(solve->rhs, flight->reports, bytes);
        if (ended)
            return KRYLITH_OK;
        KRY_TRY(kry_fetch_states(solve->work));
        KRY_TRY(kry_attend(solve));
        flight->goal = solve->goal;
        KRY_TRY(context->stepper->fly(solve->work, flight));
    }
}

krylith_status kry_run_piloted(kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    kry_flight flight = {.rhs = solve->device_rhs};
    if (solve->x.memory == KRYLITH_DEVICE && o->history_capacity == 0 && !o->progress_x &&
        !o->min_length)
        flight.x = kry_block_in(&solve->x, solve->a->type);
    solve->context->backend->mark("krylith iterations");
    const krylith_status status = fly_to_end(solve, &flight);
    solve->context->backend->mark(NULL);
    if (status != KRYLITH_OK || flight.x.data)
        return status;
    if (o->history_capacity > 0 || o->min_length)
        KRY_TRY(kry_fetch_states(solve->work));
    if (o->min_length && kry_select(solve, KRY_TASK_PURIFY)) { /* the host goes on with those */
        for (int64_t c = 0; c < solve->count; c++)
            solve->extreme |= solve->rhs[c].extreme;
        KRY_TRY(kry_run_named(solve));
        kry_settle_claims(solve);
    }
    return kry_deliver(solve);
}

krylith_status kry_queue_piloted(kry_solve *solve, kry_rhs *outcomes)
{
    const kry_stepper *stepper = solve->context->stepper;
    kry_flight flight = {
        .rhs = outcomes, .x = kry_block_in(&solve->x, solve->a->type), .finishes = true};
    KRY_TRY(take_off(solve, &flight));
    if (stepper->is_resident(solve->work))
        return KRYLITH_OK;
    /* Pass k + 1 completes iteration k. */
    KRY_TRY(stepper->iterate(solve->work, solve->options.fixed_iterations + 1));
    KRY_TRY(stepper->rest(solve->work));
    return stepper->fly(solve->work, &flight);
}
