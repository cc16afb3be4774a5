/* What the files of the composed operators share. composed.c builds on the other two. */
#ifndef KRY_WORKSPACE_COMPOSED_H
#define KRY_WORKSPACE_COMPOSED_H

#include "elementwise/building/maps.h"
#include "workspace/descent.h"
#include "workspace/product.h"

/* The vectors that centre A: U, V, one that is 0 at the constant columns and otherwise 1, and the
 * weights that find those. */
enum { KRY_ONES, KRY_MEANS, KRY_VARIES, KRY_SUSPECTS, KRY_OWN_VECTORS };

/* The squares of A + U V^H are sums that may cancel. This many roundings of A's own part are left
 * in, so that no noise passes for the norm of a line. */
#define KRY_ROUNDINGS_LEFT 64

typedef struct kry_composed {
    kry_operator parts[KRY_MOST_PARTS]; /* those that multiply: A, and L, or U and V */
    /* Those of the handle; but U and V that centre A, and weights or a U in the order of A's rows.
     */
    krylith_matrix *matrices[KRY_MOST_PARTS], *ordered;
    kry_request met;
    kry_buffer memory;
    kry_block spare[2], inner; /* by side, and as long as U is wide; only those that are needed */
    double *sums;              /* of a stack's upper rows, on their way to the lower */
    krylith_matrix *own[KRY_OWN_VECTORS];
    bool has_means; /* in V. The first product after `prepare` finds them, and waits */
    bool has_constant;
} kry_composed;

/* One product, or another term, on its way through the parts. */
typedef struct kry_passage {
    kry_term term;
    krylith_operation operation;
    int64_t count;
} kry_passage;

static inline krylith_status kry_pass_through(const kry_operator *part, kry_passage p, kry_block x,
                                              kry_block y)
{
    return p.term == KRY_TERM_PRODUCT ? part->apply(part, p.operation, p.count, x, y)
                                      : part->sum_terms(part, p.term, p.operation, p.count, x, y);
}

/* Column k of a dense matrix; without data for NULL. */
static inline kry_block kry_column_of(const krylith_matrix *matrix, int64_t k)
{
    if (!matrix)
        return (kry_block){0};
    const kry_dense dense = kry_matrix_dense(matrix, KRYLITH_FORWARD);
    char *first = (char *)dense.values + k * dense.column_stride * KRY_SIZE_OF(matrix->desc.type);
    return (kry_block){first, dense.row_stride, 0, matrix->desc.type};
}

/* Adds a block to the product of the next part, before the weights that the dress has so far. */
static inline void kry_dress_with(kry_dress *dress, kry_block added)
{
    dress->g = added.data;
    dress->g_stride = added.row_stride;
    dress->g_rhs_stride = added.rhs_stride;
    dress->weighs_g = true;
}

/* Weighs the product of the next part, and not what the dress adds so far. */
static inline void kry_dress_in(kry_dress *dress, kry_block weights, bool conjugate)
{
    dress->w = weights.data;
    dress->w_stride = weights.row_stride;
    dress->conjugates_w = conjugate;
    dress->weighs_g = false;
}

/* Runs the map weigh_rows, with the fields of its arguments from `to` on, on one side of `a`. */
#define KRY_WEIGH(a, side, count, ...)                                                             \
    (a)->context->backend->map((a)->context, KRY_MAP_weigh_rows,                                   \
                               &(kry_weigh_rows_args){.to = __VA_ARGS__},                          \
                               (side) ? (a)->columns : (a)->rows, count, (kry_tally){NULL, 0})

/* low_rank.c */
krylith_status kry_sum_with_low_rank(const kry_operator *a, kry_passage p, kry_block x,
                                     kry_block y);
krylith_status kry_descend_low_rank(const kry_operator *a, kry_descent d);

/* centring.c */
krylith_status kry_open_centring(const kry_operator *a);
krylith_status kry_find_means(const kry_operator *a);

#endif
