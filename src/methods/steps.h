/* The table of fused steps. A step is an optional product, a function that takes each row of that
 * product (rows.h), a few sums over the rows, and the recurrence that takes the sums (advance.h).
 * A back end supplies the products and the loops, and can run any step of the table. Only its fast
 * paths name steps; docs/architecture.md lists them. */
#ifndef KRY_STEPS_H
#define KRY_STEPS_H

#include "methods/bidiagonal/steps.h"
#include "methods/lanczos/steps.h"
#include "methods/state.h"

/* How a preconditioner M enters. */
typedef enum kry_form {
    KRY_FACTOR = 1, /* x = M y, and the method solves for y */
    KRY_INVERSE     /* M is positive definite, and near the inverse of A, or of A^H A */
} kry_form;

/* What a step needs besides the matrix. Vectors are column-major blocks. */
typedef struct kry_frame {
    void *vector[KRY_VECTOR_COUNT]; /* NULL where this solve has no use for one */
    int32_t length[2];              /* by side */
    int64_t ld[2];
    int64_t batch_stride; /* values from one right-hand side's matrix to the next one's, or 0 */
    int32_t rhs_count;
    int32_t z;              /* the place of the vector that A multiplies in a pass */
    int32_t z_flips;        /* 1 if it lies in the next place while weights.flip is set */
    int32_t has_scaling;    /* the preconditioner is a diagonal */
    int32_t applies_m;      /* if it is an operator, which is applied between steps: its kry_form */
    int32_t builds_scaling; /* line_norms writes Jacobi's diagonal */
    int32_t keeps_normal;   /* a check leaves the normal residual in KRY_FREE(1) */
    kry_state *states;
    int32_t *running; /* how many right-hand sides have not halted */
    krylith_record *history;
    int64_t history_capacity;
    /* With a reduction, a step leaves its sums here, KRY_MAX_SUMS for each right-hand side, and
     * does not run its recurrence. */
    double *sums;
    const double *earlier_sums; /* if not NULL, those of other rows, laid out likewise */
    int32_t omits_tail;         /* another rank counts the sums over the damping rows */
    int32_t skips_tail;         /* the damping rows go with later rows */
    double blend[3];            /* what blended_product takes of its product, KRY_B and KRY_X */
    const int32_t *boundary;    /* for lanczos_join: the vectors' row for each of its product's */
} kry_frame;

/* What a product sums over row i. */
typedef enum kry_term {
    KRY_TERM_NONE,
    KRY_TERM_PRODUCT,  /* a_ij x_j */
    KRY_TERM_PRECISE,  /* the same, in double precision */
    KRY_TERM_SQUARES,  /* |a_scale a_ij|^2 */
    KRY_TERM_ABSOLUTE, /* |a_scale a_ij| |x_j| */
    KRY_TERM_WEIGHED,  /* |a_scale a_ij|^2 x_j, for a real x */
    KRY_TERM_DIAGONAL  /* a_ii */
} kry_term;

KRY_INLINE bool kry_is_product(kry_term term)
{
    return term == KRY_TERM_PRODUCT || term == KRY_TERM_PRECISE;
}

/* When a step also works on the damping rows of u, its tail. */
typedef enum kry_tail { KRY_TAIL_NEVER, KRY_TAIL_IF_DAMPED, KRY_TAIL_ALWAYS } kry_tail;

/* Name, which is also that of the row function; A or A^H; term; the vector x; sums; loads done
 * ahead; the function for the tail, and when it runs. */
#define KRY_STEPS(X)                                                                               \
    KRY_BIDIAGONAL_STEPS(X)                                                                        \
    KRY_LANCZOS_STEPS(X)                                                                           \
    X(line_norms, ADJOINT, SQUARES, KRY_B, 1, load_nothing, no_tail, NEVER)                        \
    X(invert_diagonal, FORWARD, DIAGONAL, KRY_X, 4, load_nothing, no_tail, NEVER)                  \
    X(mark_first_block, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail, NEVER)                     \
    X(invert_complement, FORWARD, WEIGHED, KRY_FREE(1), 1, load_nothing, no_tail, NEVER)           \
    X(column_cosines, ADJOINT, SQUARES, KRY_B, 2, load_nothing, no_tail, NEVER)                    \
    X(weigh_residual, FORWARD, SQUARES, KRY_X, 1, load_nothing, no_tail, NEVER)                    \
    X(weigh_terms, FORWARD, ABSOLUTE, KRY_X, 2, load_nothing, no_tail, NEVER)                      \
    X(blended_product, FORWARD, PRODUCT, KRY_FREE(1), 1, load_blend, no_tail, NEVER)               \
    X(forward_product, FORWARD, PRODUCT, KRY_FREE(1), 1, load_nothing, no_tail, NEVER)             \
    X(adjoint_product, ADJOINT, PRODUCT, KRY_FREE(0), 1, load_nothing, no_tail, NEVER)             \
    X(forward_weighed, FORWARD, WEIGHED, KRY_FREE(1), 1, load_nothing, no_tail, NEVER)             \
    X(adjoint_weighed, ADJOINT, WEIGHED, KRY_FREE(0), 1, load_nothing, no_tail, NEVER)             \
    X(forward_absolute, FORWARD, ABSOLUTE, KRY_FREE(1), 1, load_nothing, no_tail, NEVER)           \
    X(adjoint_absolute, ADJOINT, ABSOLUTE, KRY_FREE(0), 1, load_nothing, no_tail, NEVER)           \
    X(forward_diagonal, FORWARD, DIAGONAL, KRY_FREE(1), 1, load_nothing, no_tail, NEVER)           \
    X(precise_product, FORWARD, PRECISE, KRY_FREE(1), 1, load_nothing, no_tail, NEVER)

#define KRY_MAX_SUMS 4

typedef enum kry_step {
#define KRY_STEP_NAME(name, ...) KRY_STEP_##name,
    KRY_STEPS(KRY_STEP_NAME)
#undef KRY_STEP_NAME
        KRY_STEP_COUNT
} kry_step;

typedef struct kry_step_info {
    krylith_operation operation;
    kry_term term;
    int source, sums;
    kry_tail tail;
} kry_step_info;

KRY_INLINE kry_step_info kry_describe(kry_step step)
{
#define KRY_STEP_INFO(name, operation, term, source, sums, load, take_tail, tail)                  \
    if (step == KRY_STEP_##name) {                                                                 \
        const kry_step_info info = {KRYLITH_##operation, KRY_TERM_##term, source, sums,            \
                                    KRY_TAIL_##tail};                                              \
        return info;                                                                               \
    }
    KRY_STEPS(KRY_STEP_INFO)
#undef KRY_STEP_INFO
    const kry_step_info none = {KRYLITH_FORWARD, KRY_TERM_NONE, KRY_Z, 0, KRY_TAIL_NEVER};
    return none;
}

KRY_INLINE bool kry_has_tail(kry_step step, const kry_weights *weights)
{
    const kry_tail tail = kry_describe(step).tail;
    return tail == KRY_TAIL_ALWAYS || (tail == KRY_TAIL_IF_DAMPED && weights->tail);
}

/* The place of a step's source vector. */
KRY_INLINE int kry_source(const kry_frame *frame, const kry_weights *weights, int source)
{
    return source != KRY_Z ? source : frame->z + (weights->flip & frame->z_flips);
}

/* A product done beforehand: row i of right-hand side c is the sum over p < parts of
 * data[c rhs_stride + p part_stride + i row_stride]. No parts means zero. */
typedef struct kry_given {
    void *data;
    int64_t rhs_stride, part_stride, row_stride;
    int32_t parts;
    int32_t wide; /* the data is in double precision, whatever the type */
} kry_given;

/* What makes row i of a part's product, t, that of the whole matrix: w_i t + c g_i, or with
 * `weighs_g`, w_i (t + c g_i). c is one number for each right-hand side. Each may be NULL, which
 * stands for w = 1, g = 0 and c = 1. Only the steps of a pass are dressed. */
typedef struct kry_dress {
    const void *x; /* if not NULL, the part multiplies this in place of the step's own vector */
    const void *w, *g, *c;
    int64_t w_stride, g_stride, g_rhs_stride, c_rhs_stride;
    int32_t conjugates_w, weighs_g;
    /* If not NULL, g is all the dress has. It is 0 in the rows whose mark is, and need not be read.
     */
    const uint8_t *marks;
} kry_dress;

enum { KRY_ROWS_A_MARK = 4 }; /* so many doubles are the least that a GPU reads */

#endif
