/* A matrix's life, and the layouts built from it as solvers come to need them. */
#ifndef KRY_MATRIX_MATRIX_H
#define KRY_MATRIX_MATRIX_H

#include "matrix/handle.h"

/* These five make a matrix with one reference. The first leaves it empty. */
krylith_status kry_matrix_allocate(krylith_context *context, const krylith_matrix_desc *desc,
                                   krylith_matrix **matrix);
krylith_status kry_matrix_create(krylith_context *context, const krylith_matrix_desc *desc,
                                 krylith_matrix **made);
/* Takes over compressed rows in the back end's memory, after a failure too. It serves products
 * only: `largest` is not measured. */
krylith_status kry_matrix_from_csr(krylith_context *context, krylith_type type, kry_csr *csr,
                                   krylith_matrix **made);
/* The same for packed dense values. */
krylith_status kry_matrix_from_dense(krylith_context *context, krylith_type type, int64_t rows,
                                     int64_t columns, krylith_order order, kry_buffer *values,
                                     krylith_matrix **made);
/* A matrix of that format and so many rows, whose parts have been checked. Some may be NULL. */
krylith_status kry_matrix_compose(int format, int64_t rows, krylith_matrix *const *parts,
                                  krylith_matrix **made);
/* Releases the compressed rows, if there is another layout. */
void kry_matrix_shed_rows(krylith_matrix *matrix);
/* Drops a reference. */
void kry_matrix_drop(void *handle);

krylith_status kry_matrix_update(krylith_matrix *matrix, const void *values, krylith_memory memory);
/* The same from the back end's memory, without waiting. It leaves the matrix unmeasured. */
krylith_status kry_matrix_queue_update(krylith_matrix *matrix, const void *values);
/* Describes the stored values for a search, and returns their count. */
int64_t kry_matrix_values(const krylith_matrix *matrix, kry_largest_entry_args *args);
/* Builds what a stored matrix lacks. With KRY_NEED_SYMMETRY it refuses one that is not Hermitian.
 */
krylith_status kry_matrix_require(krylith_matrix *matrix, unsigned needs);

#endif
