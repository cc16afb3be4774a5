/* Running one step, whatever the operator and the reduction. */
#ifndef KRY_WORKSPACE_STEP_H
#define KRY_WORKSPACE_STEP_H

#include "workspace/work.h"

/* One step, with its product by A. */
krylith_status kry_do(kry_work *work, kry_step step);
/* One step, with its product by another matrix. */
krylith_status kry_do_by(kry_work *work, kry_step step, const kry_operator *matrix);
/* The two steps of the scheme's pass. A back end may read A once for both. */
krylith_status kry_do_both(kry_work *work);
/* One step whose product is in a block, of the work's type or the wide one; NULL means that it is
 * zero. */
krylith_status kry_do_given(kry_work *work, kry_step step, const kry_block *product);
/* The product of an A that is not stored with a vector. It goes to kry_product_block. */
krylith_status kry_apply_a(kry_work *work, krylith_operation operation, int from);

#endif
