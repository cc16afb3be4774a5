/* What is known of one right-hand side from one cycle of iterations to the next. */
#ifndef KRY_RHS_H
#define KRY_RHS_H

#include "methods/state.h"

/* True norms of one x, in scaled units. */
typedef struct kry_norms {
    double r, damped_r, normal, x, b;
} kry_norms;

/* What a right-hand side is waiting for. A driver runs steps on those of one task at a time. */
typedef enum kry_task {
    KRY_TASK_CYCLE,   /* iterations from the x in memory, and then a check */
    KRY_TASK_SEARCH,  /* bounds: a step that the bounds bend, and which lowers the residual */
    KRY_TASK_COMPARE, /* MINRES: a look at the x that was set aside */
    KRY_TASK_RETURN,  /* MINRES: back to the current x */
    KRY_TASK_RETREAT, /* MINRES: back to the fallback, as going on led nowhere */
    KRY_TASK_PURIFY,  /* min_length: the part of the residual that lies in the null space */
    KRY_TASK_PROJECT, /* min_length: the solve without that part */
    KRY_TASK_CONFIRM, /* has stopped, and awaits the scale-free check */
    KRY_TASK_LEAVE,   /* the cycle was given up, and another stage will go on from its x */
    KRY_TASK_MEASURE, /* has stopped, but its norms are those of another x */
    KRY_TASK_NONE
} kry_task;

/* The stages that follow a miss in the scale-free check. */
typedef struct kry_refinement {
    int64_t iterations; /* of the latest; 0 before the first */
    double best;        /* miss so far */
    int idle;           /* stages in a row that have gained nothing */
} kry_refinement;

typedef struct kry_rhs {
    kry_task task;
    kry_halt halt; /* how the last cycle ended */
    krylith_stop stop;
    bool solved;
    bool extreme;             /* x may overflow or underflow in the caller's units */
    int64_t iterations;       /* once the solve has ended */
    int64_t cycles, restarts; /* in this stage (solvers/stages.c) */
    int64_t earlier_restarts;
    int64_t began_at;       /* the iteration at which the last cycle began */
    bool anchored;          /* the bounds or a penalty on x - x0 hold x above the size of b */
    bool checked[2];        /* this x has had the scale-free check by columns, or by rows */
    bool confirmed;         /* solved, and the check agrees */
    bool doubted;           /* the check has been made, and has not upheld the result */
    double doubted_x;       /* |x| when it was first made */
    int64_t doubted_at;     /* and the iteration */
    double scale_free_miss; /* its latest measure, or NaN */
    kry_refinement refinement;
    double reached_before; /* |r| / |b| after the last stage, or 0 */
    struct {
        double digits, gained; /* to go at the last look, and since the look before; or 0 */
    } looked;
    double first_digits; /* to go, after the first passes of this cycle */
    int64_t look_at;
    kry_norms set_aside; /* of the x from before this stage, if that is kept; or 0 */
    /* The caller's A, b and preconditioner are 2 to these powers times the scaled ones. */
    int a_exponent, b_exponent, m_exponent;
    kry_norms norms;
    double matrix_norm, condition;
    double best_excess; /* of KRY_BEST: its norm over its tolerance; infinite if there is none */
    bool has_fallback; /* MINRES: KRY_BEST holds a minimiser instead, which only success replaces */

    /* Least squares with a preconditioner. */
    bool doubtful;         /* the last cycle gained nothing that the plain norms show */
    double start_gradient; /* preconditioned, where the last cycle began */

    /* Least squares within bounds. */
    struct {
        double length; /* of the next cycle, in iterations */
        double step;   /* the fraction of the last cycle's correction that is taken */
        double least_r;
        int64_t limit; /* the stage's, while the state has the cycle's */
        int idle;      /* cycles in a row that have gained nothing */
    } bounded;

    /* MINRES. */
    kry_norms current;      /* while the kept x is looked at; the minimiser's while purifying */
    double two_norm;        /* a lower bound on |A|_2 */
    int64_t first_cycle;    /* of the problem now being solved */
    double projected_bound; /* min_length: the residual that x must keep to; 0 before then */
    double null_residual;   /* min_length: the aim for |A n|, and in the end what that came to */
    double inverse_norm;    /* min_length: an estimate of |A^+| */
    double doubted_inverse; /* min_length: a larger one, which may come from rounding alone */
} kry_rhs;

KRY_INLINE void kry_stop(kry_rhs *rhs, krylith_stop stop, bool solved)
{
    rhs->task = KRY_TASK_NONE;
    rhs->stop = stop;
    rhs->solved = solved;
}

/* Lets a right-hand side that has stopped go on in another stage, up to this many iterations. */
KRY_INLINE void kry_reopen_rhs(kry_rhs *rhs, kry_state *state, int64_t limit)
{
    const kry_rhs old = *rhs;
    KRY_CLEAR(rhs);
    rhs->earlier_restarts = old.earlier_restarts + old.restarts + 1;
    rhs->a_exponent = old.a_exponent;
    rhs->b_exponent = old.b_exponent;
    rhs->m_exponent = old.m_exponent;
    rhs->extreme = old.extreme;
    rhs->doubted = old.doubted;
    rhs->doubted_x = old.doubted_x;
    rhs->doubted_at = old.doubted_at;
    rhs->scale_free_miss = old.scale_free_miss;
    rhs->refinement = old.refinement;
    rhs->matrix_norm = old.matrix_norm;
    rhs->two_norm = old.two_norm;
    rhs->condition = old.doubted ? old.condition : 1;
    rhs->best_excess = INFINITY;
    state->tests.limit = limit;
    state->tests.normal_drop = state->squares.qz = 0;
    state->settled = false;
}

/* For a right-hand side that has no finite x, and so gets x = 0. */
KRY_INLINE void kry_lose_norms(kry_rhs *rhs)
{
    const kry_norms none = {NAN, NAN, NAN, 0, NAN};
    rhs->norms = none;
}

#endif
