/* The table of fused steps. A step is an optional product, a function that takes each row of that
 * product (rows.h), a few sums over the rows, and the recurrence that takes the sums (advance.h).
 * A back end supplies the products and the loops, and knows nothing of the methods. */
#ifndef KRY_STEPS_H
#define KRY_STEPS_H

#include "solvers/state.h"

/* A solver's vectors. B and U have a length of `rows`, and the rest of `unknowns`. */
enum {
    KRY_B,
    KRY_U,
    KRY_V,
    KRY_H,
    KRY_HBAR,
    KRY_TAIL,     /* the damping rows of u */
    KRY_ANCHOR,   /* x0 under damp_toward_x0 */
    KRY_SPARE,    /* a callback preconditioner's output for v */
    KRY_Z,        /* the preconditioned v or q */
    KRY_SCALING,  /* the preconditioner's real diagonal, or a callback preconditioner's input */
    KRY_DIAGONAL, /* damp or shift; real */
    KRY_BEST,     /* the best x that a check has seen */
    KRY_X,
    KRY_VECTOR_COUNT,

    /* MINRES uses the same places. It needs X only between cycles, so X shares its first w. */
    KRY_Q = KRY_U,         /* two, current by weights.flip */
    KRY_W = KRY_H,         /* likewise */
    KRY_DX = KRY_TAIL,     /* this cycle's correction */
    KRY_BASE = KRY_ANCHOR, /* x at the start of the cycle */
    KRY_KEPT = KRY_SPARE   /* a correction set aside in case A is singular */
};

/* 0 for a vector as long as A x, and 1 for one as long as x. */
KRY_INLINE int kry_side(int place)
{
    return place == KRY_B || place == KRY_U ? 0 : 1;
}

/* What a step needs besides the matrix. Vectors are column-major blocks. */
typedef struct kry_frame {
    void *vector[KRY_VECTOR_COUNT]; /* NULL where this solve has no use for one */
    int32_t length[2];              /* rows, unknowns: the length of A x and of A^H y */
    int64_t ld[2];
    int32_t rhs_count;
    int32_t z;           /* the vector that holds z: KRY_Z, or without a copy KRY_V or KRY_Q */
    int32_t has_scaling; /* the preconditioner is a diagonal */
    int32_t applies_m;   /* it is a callback */
    int32_t builds_scaling;
    kry_state *states;
    int32_t *running; /* how many right-hand sides have not halted */
    krylith_record *history;
    int64_t history_capacity;
} kry_frame;

/* What a product sums over row i. */
typedef enum kry_term {
    KRY_TERM_NONE,
    KRY_TERM_PRODUCT, /* a_ij x_j */
    KRY_TERM_PRECISE, /* the same, in double precision */
    KRY_TERM_SQUARES, /* |a_scale a_ij|^2 */
    KRY_TERM_DIAGONAL /* a_ii */
} kry_term;

KRY_INLINE bool kry_is_product(kry_term term)
{
    return term == KRY_TERM_PRODUCT || term == KRY_TERM_PRECISE;
}

/* Name; A or A^H; term; the vector x; sums; loads done ahead; work on the damping rows. */
#define KRY_STEPS(X)                                                                               \
    X(bidiagonal_u, FORWARD, PRODUCT, KRY_Z, 1, load_u, bidiagonal_tail)                           \
    X(bidiagonal_v, ADJOINT, PRODUCT, KRY_U, 2, load_v, no_tail)                                   \
    X(damped_residual, FORWARD, PRECISE, KRY_X, 4, load_nothing, residual_tail)                    \
    X(gradient, ADJOINT, PRECISE, KRY_U, 1, load_nothing, no_tail)                                 \
    X(line_norms, ADJOINT, SQUARES, KRY_U, 1, load_nothing, no_tail)                               \
    X(lanczos_product, FORWARD, PRODUCT, KRY_Z, 1, load_p, no_tail)                                \
    X(lanczos_update, FORWARD, NONE, KRY_Z, 3, load_q, no_tail)                                    \
    X(lanczos_weigh, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail)                               \
    X(lanczos_rescale, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail)                             \
    X(lanczos_start, FORWARD, NONE, KRY_Z, 2, load_nothing, no_tail)                               \
    X(pick_solution, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail)                               \
    X(project_rhs, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail)                                 \
    X(shifted_residual, FORWARD, PRECISE, KRY_X, 4, load_nothing, no_tail)                         \
    X(shifted_normal, FORWARD, PRECISE, KRY_Q, 1, load_nothing, no_tail)                           \
    X(invert_diagonal, FORWARD, DIAGONAL, KRY_X, 1, load_nothing, no_tail)                         \
    X(forward_product, FORWARD, PRODUCT, KRY_V, 1, load_nothing, no_tail)                          \
    X(adjoint_product, ADJOINT, PRODUCT, KRY_U, 1, load_nothing, no_tail)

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
} kry_step_info;

KRY_INLINE kry_step_info kry_describe(kry_step step)
{
#define KRY_STEP_INFO(name, operation, term, source, sums, ...)                                    \
    if (step == KRY_STEP_##name) {                                                                 \
        const kry_step_info info = {KRYLITH_##operation, KRY_TERM_##term, source, sums};           \
        return info;                                                                               \
    }
    KRY_STEPS(KRY_STEP_INFO)
#undef KRY_STEP_INFO
    const kry_step_info none = {KRYLITH_FORWARD, KRY_TERM_NONE, KRY_Z, 0};
    return none;
}

/* Whether a step works on the damping rows. The residual's also sums x, so it always does. */
KRY_INLINE bool kry_has_tail(kry_step step, const kry_weights *weights)
{
    return step == KRY_STEP_damped_residual || (step == KRY_STEP_bidiagonal_u && weights->tail);
}

/* The place of a step's source vector. */
KRY_INLINE int kry_source(const kry_frame *frame, const kry_weights *weights, int source)
{
    if (source != KRY_Z)
        return source;
    return frame->z == KRY_Q ? KRY_Q + weights->flip : frame->z;
}

/* A product done beforehand: row i of right-hand side c is the sum over p < parts of
 * data[c rhs_stride + p part_stride + i row_stride]. No parts means zero. */
typedef struct kry_given {
    void *data;
    int64_t rhs_stride, part_stride, row_stride;
    int32_t parts;
    int32_t wide; /* the data is in double precision, whatever the type */
} kry_given;

#endif
