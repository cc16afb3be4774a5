/* An operator is anything that multiplies blocks of vectors: the A of a problem, or a
 * preconditioner's M. */
#ifndef KRY_WORKSPACE_OPERATOR_H
#define KRY_WORKSPACE_OPERATOR_H

#include "matrix/batch.h"
#include "matrix/row_order.h"
#include "matrix/share.h"
#include "methods/steps.h"
#include "methods/units.h"

/* The use to which an operator will be put. */
typedef struct kry_request {
    unsigned needs;   /* KRY_NEED_ flags */
    int64_t capacity; /* the most right-hand sides */
    int64_t ld[2];    /* by side, the rhs_stride of every block */
} kry_request;

/* Sums that go through the all-reduce of the next product with A^H. */
typedef struct kry_rider {
    void *sums;
    int64_t count;
} kry_rider;

typedef struct kry_operator kry_operator;

typedef struct kry_descent kry_descent;

struct kry_operator {
    krylith_context *context;
    krylith_type type;
    int64_t rows, columns;
    const krylith_matrix *handle; /* of which it is the operator, if any */
    int64_t version;              /* rises when the values change; `prepare` brings it up to date */
    krylith_matrix *stored; /* its products are fused into the steps; if NULL, `apply` does them */
    /* If not NULL, the operator is a rank's share of this matrix, and has the sizes of that share.
     * `prepare` is then collective, and must be followed by a meeting (runtime/ranks.h). */
    krylith_matrix *share;
    kry_rider rider;
    double term_scale; /* a prepared product takes this for kry_term_scale, unless it is 0 */
    bool lacks_adjoint;
    bool follows_flips; /* once prepared: `descend` finds z in either of its places */
    bool calls_back;    /* it runs the caller's code, which must not run far past a stop */

    /* Comes before each solve. It may wait, and it allocates only to meet a larger request. */
    krylith_status (*prepare)(kry_operator *a, const kry_request *request);
    /* Queues y = A x or y = A^H x for `count` right-hand sides, and neither allocates nor waits. */
    krylith_status (*apply)(const kry_operator *a, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y);
    /* If not NULL, A's entries are known though it is not stored. This is like `apply`, with any
     * term but KRY_TERM_SQUARES in place of the product, and a_scale = kry_term_scale. Only a
     * product may have a complex x. The request must have had KRY_NEED_TERMS. KRY_TERM_PRECISE is
     * only for A x of a prepared product or a share, and needs a y in double precision. */
    krylith_status (*sum_terms)(const kry_operator *a, kry_term term, krylith_operation operation,
                                int64_t count, kry_block x, kry_block y);
    /* If not NULL, this hands a step of a pass on to the operator's parts (descent.h). */
    krylith_status (*descend)(const kry_operator *a, kry_descent d);
    void (*close)(kry_operator *a); /* may be NULL */
    void *self;
    kry_buffer own; /* host memory, which closing releases */
};

/* The sizes and the type of a matrix, as the beginning of an operator on it. */
static inline kry_operator kry_shaped_like(krylith_matrix *matrix)
{
    return (kry_operator){.context = matrix->context,
                          .type = matrix->desc.type,
                          .rows = matrix->desc.rows,
                          .columns = matrix->desc.columns,
                          .handle = matrix,
                          .self = matrix};
}

/* Jacobi and the scale-free check need them. */
static inline bool kry_has_entries(const kry_operator *a)
{
    return a->stored || a->sum_terms;
}

/* Its entries are sums and products of those of stored parts. */
static inline bool kry_is_composed_of_stored(const kry_operator *a)
{
    return a->sum_terms && !a->share;
}

/* How many matrices A is, one for each right-hand side; 0 if they all have the same. */
static inline int64_t kry_batch_of(const kry_operator *a)
{
    return a->stored ? a->stored->desc.batch : 0;
}

/* The matrix whose `largest` is that of A's entries, if there is one. */
static inline const krylith_matrix *kry_measured(const kry_operator *a)
{
    return a->share && a->sum_terms ? a->share : a->stored;
}

/* A power of two that keeps the squares in `sum_terms` within range, where their size is known. */
static inline double kry_term_scale(const kry_operator *a)
{
    const krylith_matrix *measured = kry_measured(a);
    return measured ? ldexp(1, -kry_exponent_of(measured->largest, kry_ranges_of(a->type).a_scale))
                    : 1;
}

/* The rows or the columns of A over all ranks. */
static inline int64_t kry_full_size(const kry_operator *a, int side)
{
    return a->share ? kry_share_of(a->share)->total[side] : side ? a->columns : a->rows;
}

static inline bool kry_has_whole_x(const kry_operator *a)
{
    return a->share && kry_share_of(a->share)->whole;
}

static inline void kry_operator_close(kry_operator *a)
{
    if (a->close)
        a->close(a);
    if (a->own.data)
        kry_release_host(a->context, &a->own);
}

/* operators.c: the operator that a matrix's format calls for. The matrix must outlive it. */
kry_operator kry_operator_of(krylith_matrix *matrix);

/* composed.c */
kry_operator kry_composed_operator(krylith_matrix *matrix);
/* `sum_terms` squares entries in the caller's units. This refuses a size of A, or of a part, that
 * leaves too little room for that. */
krylith_status kry_check_size(const kry_operator *a, double size);

/* distributed.c */
kry_operator kry_distributed_operator(krylith_matrix *matrix);

/* callbacks.c */
kry_operator kry_callback_operator(krylith_matrix *matrix);
/* Calls one of the caller's functions. */
krylith_status kry_call_back(krylith_context *context, const char *name, krylith_apply_fn apply,
                             void *user, int64_t count, kry_block x, kry_block y);

#endif
