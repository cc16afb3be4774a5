#include "workspace/reduction.h"
#include "workspace/stepper.h"

static krylith_status combine(kry_work *work, kry_combine how, int side, int64_t count)
{
    return work->reduction->all(work->reduction->self, how, side, work->reduced.data, count);
}

krylith_status kry_reduce_sums(kry_work *work, kry_step step)
{
    if (!work->reduction)
        return KRYLITH_OK;
    KRY_TRY(combine(work, KRY_BY_SUM, kry_describe(step).operation,
                    (int64_t)work->frame.rhs_count * KRY_MAX_SUMS));
    return work->context->stepper->advance(work, step);
}

krylith_status kry_reduce_largest(kry_work *work)
{
    if (!work->reduction)
        return KRYLITH_OK;
    krylith_context *context = work->context;
    uint64_t *largest = work->frame.states->largest;
    const size_t bytes = KRY_IO_COUNT * sizeof *largest;
    const size_t count = (size_t)work->frame.rhs_count;
    const kry_copy gather = {work->reduced.data, largest, bytes, count, bytes, sizeof(kry_state)};
    const kry_copy scatter = {largest, work->reduced.data, bytes, count, sizeof(kry_state), bytes};
    KRY_TRY(context->backend->copy(context, &gather));
    KRY_TRY(combine(work, KRY_BY_MAX, 0, (int64_t)count * KRY_IO_COUNT));
    return context->backend->copy(context, &scatter);
}

krylith_status kry_agree(kry_work *work, int64_t *value)
{
    if (!work->reduction)
        return KRYLITH_OK;
    KRY_TRY(kry_copy_bytes(work->context, work->reduced.data, value, sizeof *value));
    KRY_TRY(combine(work, KRY_BY_MAX, 0, 1));
    return kry_fetch_bytes(work->context, value, work->reduced.data, sizeof *value);
}
