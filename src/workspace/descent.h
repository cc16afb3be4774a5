/* A step on its way down to the stored parts of an operator, whose kernels can then fuse it. Each
 * operator on the way adds its own arithmetic to the step's dress. */
#ifndef KRY_WORKSPACE_DESCENT_H
#define KRY_WORKSPACE_DESCENT_H

#include "workspace/work.h"

struct kry_descent {
    kry_work *work;
    kry_step step;
    krylith_operation operation;
    int64_t count;
    kry_block x, room; /* what is multiplied, and where a product can wait for the step */
    kry_dress dress;
    bool leads; /* as in kry_work */
    /* The parts of a stack take the rows of u in turn, and hand on their sums. */
    int64_t first_row;
    const double *earlier_sums;
    double *for_later;
    const int32_t *boundary; /* as in kry_frame */
};

kry_descent kry_begin_descent(kry_work *work, kry_step step);
/* Takes the step on the rows of `a`, fused as far as `a` allows. */
krylith_status kry_descend(const kry_operator *a, kry_descent d);
/* The same, with the product done first. */
krylith_status kry_settle(const kry_operator *a, kry_descent d);
/* The same, by the plan of a workspace on a stored matrix. */
krylith_status kry_take_by(const kry_work *planned, kry_descent d, bool *has_led);

#endif
