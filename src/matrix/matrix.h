/* A matrix, and the layouts built from it as solvers come to need them. */
#ifndef KRY_MATRIX_H
#define KRY_MATRIX_H

#include "runtime/context.h"

/* How the caller's duplicates add up: stored value k is the sum over run k of the origins. */
typedef struct kry_merge {
    kry_buffer runs;
    kry_values entries; /* `values` and `count` are the sums'; `origins` has one a caller's entry */
} kry_merge;

typedef enum kry_symmetry { KRY_SYMMETRY_UNKNOWN, KRY_SYMMETRIC, KRY_ASYMMETRIC } kry_symmetry;

struct krylith_matrix {
    kry_buffer self;
    krylith_context *context;
    krylith_matrix_desc desc; /* of its arrays, only a dense matrix's values stay valid */
    int references;
    double largest; /* magnitude of any real or imaginary part; not finite if one is not */
    double setup_seconds;

    /* A and A^H. On the GPU the compressed rows last only until the sliced layouts are built, and
     * are made again from those if another is needed later. */
    kry_csr csr[2];
    kry_sliced sliced[2];
    kry_buffer staging; /* a copied dense matrix, or an update's values on their way to the GPU */
    kry_merge merge;

    kry_symmetry symmetry;
    krylith_error asymmetry; /* what is wrong */
    kry_buffer mirrors;      /* lets an update be checked without the compressed rows */
};

static inline bool kry_is_sparse(const krylith_matrix *matrix)
{
    return matrix->desc.format <= KRYLITH_COO;
}

static inline bool kry_is_operator(const krylith_matrix *matrix)
{
    return matrix->desc.format == KRYLITH_OPERATOR;
}

static inline kry_indices kry_origins(const kry_values *values)
{
    return (kry_indices){values->origins.data, values->origins_are_64};
}

/* What a solver needs of a matrix. */
enum { KRY_NEED_FORWARD = 1, KRY_NEED_ADJOINT = 2, KRY_NEED_SYMMETRY = 4 };

/* Builds what is missing. With KRY_NEED_SYMMETRY it refuses a matrix that is not Hermitian. */
krylith_status kry_matrix_require(krylith_matrix *matrix, unsigned needs);
/* Drops a reference; for use inside kry_destroy. */
void kry_matrix_drop(void *handle);
kry_dense kry_matrix_dense(const krylith_matrix *matrix, krylith_operation operation);

/* check.c */
krylith_status kry_check_desc(krylith_context *context, krylith_matrix_desc *desc);

/* sparse.c */
krylith_status kry_sparse_create(krylith_matrix *matrix);
krylith_status kry_sparse_update(krylith_matrix *matrix, const void *values, krylith_memory memory);
/* Makes sure of csr[operation]. */
krylith_status kry_sparse_rows(krylith_matrix *matrix, krylith_operation operation);

/* symmetry.c. Each sets matrix->symmetry. */
krylith_status kry_judge_symmetry(krylith_matrix *matrix);
krylith_status kry_judge_update(krylith_matrix *matrix, const void *values, int64_t count);

#endif
