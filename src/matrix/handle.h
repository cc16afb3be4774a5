/* What a krylith_matrix holds. */
#ifndef KRY_MATRIX_HANDLE_H
#define KRY_MATRIX_HANDLE_H

#include "runtime/context.h"

/* How the caller's duplicates add up: stored value k is the sum over run k of the origins. */
typedef struct kry_merge {
    kry_buffer runs;
    kry_values entries; /* `values` and `count` are the sums'; `origins` has one a caller's entry */
} kry_merge;

/* See matrix/batch.h. */
typedef struct kry_batch {
    int64_t stride;    /* stored values from one matrix to the next; 0 without a batch */
    kry_buffer values; /* a copy of the caller's, if they are sparse */
    kry_buffer tallies, host_tallies;
} kry_batch;

typedef enum kry_symmetry { KRY_SYMMETRY_UNKNOWN, KRY_SYMMETRIC, KRY_ASYMMETRIC } kry_symmetry;

/* The formats of composed matrices. Each has its parts in the order of its public call. */
enum { KRY_STACK = KRYLITH_OPERATOR + 1, KRY_SCALED, KRY_CENTRED, KRY_PLUS_LOW_RANK };
enum { KRY_MOST_PARTS = 3 };
/* One rank's rows of a matrix; see matrix/share.h. */
enum { KRY_SHARE = KRY_PLUS_LOW_RANK + 1 };

struct krylith_matrix {
    kry_buffer self;
    krylith_context *context;
    krylith_matrix_desc desc; /* of its arrays, only a dense matrix's values stay valid */
    int references;
    int64_t version; /* an update raises it */
    double largest;  /* magnitude of any real or imaginary part; not finite if one is not */
    double setup_seconds;
    bool unmeasured; /* `largest` and `symmetry` are those of earlier values */
    bool replayed;   /* a graph may change the values at any time */
    bool spoilt;     /* an update failed halfway */

    /* A and A^H. On the GPU the compressed rows last only until the sliced layouts are built, and
     * are made again from those if another is needed later. */
    kry_csr csr[2];
    bool keeps_rows; /* of A, for now, as a preconditioner may soon be built from them */
    kry_sliced sliced[2];
    kry_buffer former_rows; /* if it has data, stored row k is the caller's former_rows[k] */
    bool may_renumber;      /* the layout that is about to be built for MINRES */
    kry_buffer staging; /* a copied dense matrix, or an update's values on their way to the GPU */
    kry_merge merge;
    kry_batch batch;

    krylith_matrix
        *parts[KRY_MOST_PARTS]; /* of a composed matrix, which holds a reference to each */
    int depth;                  /* of their nesting */

    kry_buffer share; /* on the host: a kry_share, for that format */

    kry_symmetry symmetry;
    krylith_error asymmetry; /* what is wrong */
    double least_row;        /* the least size of a row that is not zero, at the last full check */
    kry_buffer mirrors;      /* lets an update be checked without the compressed rows */
};

static inline bool kry_is_dense(const krylith_matrix *matrix)
{
    return matrix->desc.format == KRYLITH_DENSE;
}

/* Whether one triangle could serve for these needs, if the matrix turns out to be Hermitian. */
static inline bool kry_may_be_halved(const krylith_matrix *matrix, unsigned needs)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    return (needs & KRY_MAY_USE_SYMMETRY) && kry_is_dense(matrix) && desc->rows == desc->columns &&
           desc->triangle == KRYLITH_FULL;
}

static inline bool kry_is_sparse(const krylith_matrix *matrix)
{
    return matrix->desc.format <= KRYLITH_COO;
}

static inline kry_indices kry_origins(const kry_values *values)
{
    return (kry_indices){values->origins.data, values->origins_are_64};
}

static inline kry_dense kry_matrix_dense(const krylith_matrix *matrix, krylith_operation operation)
{
    const krylith_matrix_desc *desc = &matrix->desc;
    const bool adjoint = operation == KRYLITH_ADJOINT && desc->triangle == KRYLITH_FULL;
    const bool by_rows = (desc->order == KRYLITH_ROW_MAJOR) != adjoint;
    const int32_t rows = (int32_t)(adjoint ? desc->columns : desc->rows);
    const int32_t columns = (int32_t)(adjoint ? desc->rows : desc->columns);
    const int64_t ld = matrix->staging.data ? (by_rows ? columns : rows) : desc->ld;
    return (kry_dense){.values = desc->values,
                       .row_stride = by_rows ? ld : 1,
                       .column_stride = by_rows ? 1 : ld,
                       .rows = rows,
                       .columns = columns,
                       .by_rows = by_rows,
                       .conjugate = adjoint,
                       .triangle = desc->triangle};
}

#endif
