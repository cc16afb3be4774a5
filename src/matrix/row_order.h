/* Least squares does not care in what order its rows come. In a tall table of factors, such as a
 * regression on dummies, a good order brings most of the gathers near each other.
 *
 * Once its rows are sorted, a matrix is stored and multiplied in that order, and so is every vector
 * as long as A x. Only b and the caller's own products are put in order, as they come and go. */
#ifndef KRY_MATRIX_ROW_ORDER_H
#define KRY_MATRIX_ROW_ORDER_H

#include "matrix/handle.h"

/* Sorts those stored parts of a matrix that gain by it, and that no solver uses yet. */
krylith_status kry_sort_rows(krylith_matrix *matrix);
/* False for NULL. */
bool kry_has_row_order(const krylith_matrix *matrix);
/* Copies `count` vectors from the caller's order to the matrix's, or back. */
krylith_status kry_order_rows(const krylith_matrix *matrix, int64_t count, kry_block to,
                              kry_block from, bool back);

#endif
