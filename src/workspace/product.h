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

#endif
