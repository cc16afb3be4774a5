#include "workspace/step.h"
#include "elementwise/building/maps.h"
#include "workspace/descent.h"
#include "workspace/distributed.h"
#include "workspace/product.h"
#include "workspace/reduction.h"
#include "workspace/stepper.h"

static krylith_status take_step(kry_work *work, kry_step step, const kry_given *given)
{
    KRY_TRY(kry_begin_sums(work));
    KRY_TRY(work->context->stepper->step(work, step, given));
    return kry_reduce_sums(work, step);
}

krylith_status kry_do_given(kry_work *work, kry_step step, const kry_block *product)
{
    kry_given given = {0};
    if (product)
        given = (kry_given){
            product->data, product->rhs_stride, 0, 1, 1, .wide = product->type != work->type};
    return take_step(work, step, &given);
}

krylith_status kry_apply_a(kry_work *work, krylith_operation operation, int from)
{
    return work->a->apply(work->a, operation, work->frame.rhs_count, kry_block_of(work, from),
                          kry_product_block(work, operation));
}

/* A term other than a product, of an A that is not stored. */
static krylith_status do_on_entries(kry_work *work, kry_step step)
{
    const kry_step_info info = kry_describe(step);
    const int side = 1 - (int)info.operation;
    const kry_block product = kry_product_block(work, info.operation);
    const kry_scale_factors_args factors = {kry_factor_block(work, side),
                                            kry_block_of(work, kry_common_source(work, step)),
                                            info.term, work->frame.states, kry_term_scale(work->a)};
    KRY_TRY(kry_map_rhs(work, KRY_MAP_scale_factors, &factors, side, KRY_NO_SLOT));
    KRY_TRY(work->a->sum_terms(
        work->a, info.term == KRY_TERM_SQUARES ? KRY_TERM_WEIGHED : info.term,
        work->layout[info.operation], work->frame.rhs_count, factors.to, product));
    return kry_do_given(work, step, &product);
}

static krylith_status do_shared(kry_work *work, kry_step step)
{
    const kry_step_info info = kry_describe(step);
    const int side = 1 - (int)info.operation, source = kry_common_source(work, step);
    const int flipped = source + (info.source == KRY_Z && work->frame.z_flips);
    const kry_block x = kry_factor_block(work, side);
    kry_block product = kry_product_block(work, info.operation);
    const kry_pick_running_args pick = {x.data,
                                        {kry_block_of(work, source), kry_block_of(work, flipped)},
                                        work->frame.states,
                                        work->frame.rhs_count};
    KRY_TRY(kry_run_map(work->context, KRY_MAP_pick_running, &pick, work->frame.length[side]));
    KRY_TRY(work->shared->apply(work->shared, info.operation, 1, x, product));
    product.rhs_stride = 0;
    return kry_do_given(work, step, &product);
}

krylith_status kry_do_by(kry_work *work, kry_step step, const kry_operator *matrix)
{
    return kry_take_by(kry_work_of_product(matrix), kry_begin_descent(work, step), &(bool){false});
}

static krylith_status do_step(kry_work *work, kry_step step, bool leads)
{
    const kry_step_info info = kry_describe(step);
    const bool iterates = info.term == KRY_TERM_PRODUCT && work->scheme->method &&
                          (step == work->scheme->pass[0] || step == work->scheme->pass[1]);
    if (work->shared && iterates)
        return do_shared(work, step);
    if (work->a->stored)
        return take_step(work, step, NULL);
    if (!kry_is_product(info.term))
        return info.term != KRY_TERM_NONE && work->a->sum_terms ? do_on_entries(work, step)
                                                                : kry_do_given(work, step, NULL);
    kry_descent d = kry_begin_descent(work, step);
    if (info.term == KRY_TERM_PRECISE && info.operation == KRYLITH_FORWARD &&
        kry_has_precise_product(work->a)) {
        KRY_TRY(kry_apply_precisely(work->a, d.count, d.x, &d.room));
        return kry_do_given(work, step, &d.room);
    }
    d.leads = leads;
    return (iterates ? kry_descend : kry_settle)(work->a, d);
}

krylith_status kry_do(kry_work *work, kry_step step)
{
    return do_step(work, step, false);
}

krylith_status kry_do_both(kry_work *work)
{
    if (work->a->stored && !work->reduction && !work->shared)
        return work->context->stepper->iterate(work, 1);
    KRY_TRY(do_step(work, work->scheme->pass[0], true));
    return do_step(work, work->scheme->pass[1], !work->frame.applies_m);
}
