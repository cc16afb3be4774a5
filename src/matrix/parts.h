/* The files on which matrix.c builds, from the top down. */
#ifndef KRY_MATRIX_PARTS_H
#define KRY_MATRIX_PARTS_H

#include "matrix/assemble.h"

/* check.c */
krylith_status kry_check_desc(krylith_context *context, krylith_matrix_desc *desc);
krylith_status kry_check_update(const krylith_matrix *matrix, const void *values,
                                krylith_memory memory);

/* symmetry.c. Each sets matrix->symmetry. */
krylith_status kry_judge_symmetry(krylith_matrix *matrix);
krylith_status kry_judge_update(krylith_matrix *matrix, const void *values, int64_t count);

/* measure.c. Each sets the matrix's largest magnitudes, unless it is to stay unmeasured. The first
 * takes them from a map that also has other work to do. */
krylith_status kry_measure_by(krylith_matrix *matrix, kry_map map, const void *args, int64_t count);
krylith_status kry_measure_values(krylith_matrix *matrix);

/* sparse.c */
krylith_status kry_sparse_create(krylith_matrix *matrix);
/* Leaves in `values` and `count` the new values with their duplicates added up, in the back end's
 * memory. */
krylith_status kry_sparse_update(krylith_matrix *matrix, krylith_memory memory, const void **values,
                                 int64_t *count);
/* Makes sure of csr[operation]. */
krylith_status kry_sparse_rows(krylith_matrix *matrix, krylith_operation operation);

#endif
