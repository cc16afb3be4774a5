/* Bare products with a matrix, outside any method. */
#ifndef KRY_WORKSPACE_PRODUCT_H
#define KRY_WORKSPACE_PRODUCT_H

#include "workspace/step.h"

/* Its "pass" lists the two products by operation. A product reads the free vector of one side, and
 * writes that of the other. */
extern const kry_scheme kry_product_scheme;

/* The prepared product: like kry_operator_of, but a stored matrix gets an `apply` too. So it can be
 * a preconditioner or a part of another operator, inside a solve. */
kry_operator kry_product_of(krylith_matrix *matrix);

/* The workspace of a stored matrix's prepared product. */
const kry_work *kry_work_of_product(const kry_operator *a);

/* y = of_product A x + of_u u + of_v v. Either of u and v may be NULL, or y itself, but x may not
 * be y. */
typedef struct kry_blend {
    double of_product, of_u, of_v;
    const void *u, *v; /* laid out like y */
} kry_blend;

/* Like `apply`, for the prepared product of a stored matrix. It is all one step. */
krylith_status kry_apply_blend(const kry_operator *a, int64_t count, kry_block x, kry_block y,
                               kry_blend blend);

/* Whether this is the prepared product of a sparse matrix, which kry_do_by can fuse into a step. */
bool kry_can_fuse(const kry_operator *a);
/* Whether this is a prepared product that already has what the step now descending will ask for. */
bool kry_is_done_ahead(const kry_operator *a, krylith_operation operation);

#endif
