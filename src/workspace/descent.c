#include "workspace/descent.h"
#include "workspace/reduction.h"
#include "workspace/stepper.h"

kry_descent kry_begin_descent(kry_work *work, kry_step step)
{
    const krylith_operation operation = kry_describe(step).operation;
    return (kry_descent){.work = work,
                         .step = step,
                         .operation = operation,
                         .count = work->frame.rhs_count,
                         .x = kry_block_of(work, kry_common_source(work, step)),
                         .room = kry_product_block(work, operation)};
}

static krylith_status take(const kry_work *planned, const kry_operator *a, kry_descent d,
                           const kry_given *given, bool *has_led)
{
    kry_work *work = d.work;
    kry_work view = *planned;
    kry_frame *frame = &view.frame;
    KRY_TRY(kry_begin_sums(work));
    memcpy(view.place, work->place, sizeof view.place);
    view.scheme = work->scheme;
    view.leads = d.leads;
    view.room = d.room.data;
    view.dress = d.dress;
    view.dress.x = d.x.data == work->place[kry_common_source(work, d.step)] ? NULL : d.x.data;
    *frame = work->frame;
    frame->batch_stride = 0;
    frame->length[0] = (int32_t)a->rows;
    frame->earlier_sums = d.earlier_sums;
    frame->boundary = d.boundary;
    if (d.first_row > 0)
        frame->vector[KRY_U] = (char *)frame->vector[KRY_U] + d.first_row * KRY_SIZE_OF(a->type);
    if (d.for_later) {
        frame->sums = d.for_later;
        frame->skips_tail = true;
    }
    KRY_TRY(work->context->stepper->step(&view, d.step, given));
    *has_led = view.has_led;
    return d.for_later ? KRYLITH_OK : kry_reduce_sums(work, d.step);
}

krylith_status kry_take_by(const kry_work *planned, kry_descent d, bool *has_led)
{
    return take(planned, planned->a, d, NULL, has_led);
}

krylith_status kry_settle(const kry_operator *a, kry_descent d)
{
    KRY_TRY(a->apply(a, d.operation, d.count, d.x, d.room));
    return take(d.work, a, d, &(kry_given){d.room.data, d.room.rhs_stride, 0, 1, 1, false},
                &(bool){false});
}

krylith_status kry_descend(const kry_operator *a, kry_descent d)
{
    return a->descend ? a->descend(a, d) : kry_settle(a, d);
}
