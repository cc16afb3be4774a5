/* What else is asked of a rank's share (matrix/share.h) than its products. All is collective. */
#ifndef KRY_WORKSPACE_DISTRIBUTED_H
#define KRY_WORKSPACE_DISTRIBUTED_H

#include "workspace/operator.h"

/* Sets the `symmetry` of a stored matrix whose x is split as its rows are, unless that is known. */
krylith_status kry_judge_share(krylith_matrix *share);

/* For a prepared operator with a split x, and one vector: the sums of |kry_term_scale a_ij|^2 over
 * the outer parts, in each of the rank's own columns. `ones` is as long as its rows. */
krylith_status kry_outer_squares(const kry_operator *a, kry_block ones, kry_block squares);

/* A check must see the residual that is left when A x all but cancels. So in single precision a
 * share has this product too, with its parts added in double. */
static inline bool kry_has_precise_product(const kry_operator *a)
{
    return a->share && a->sum_terms && KRY_IS_SINGLE(a->type);
}

/* Sets y to the share's own room, which then holds A x. */
krylith_status kry_apply_precisely(const kry_operator *a, int64_t count, kry_block x, kry_block *y);

#endif
