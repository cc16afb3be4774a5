/* One solve, as the host sees it. A method's driver orders the steps, and between cycles of
 * iterations judges each column on its true residual. */
#ifndef KRY_SOLVE_H
#define KRY_SOLVE_H

#include "solvers/work.h"

#define KRY_WORTHWHILE 0.9 /* a gain counts if it brings a norm down to this fraction */
#define KRY_NO_STAGE (-1)

/* True norms of one x, in scaled units. */
typedef struct kry_norms {
    double r, damped_r, normal, x, b;
} kry_norms;

/* What a column is waiting for. A driver runs steps on the columns of one task at a time. */
typedef enum kry_task {
    KRY_TASK_CYCLE,   /* iterations from the x in memory, and then a check */
    KRY_TASK_COMPARE, /* MINRES: a look at the x that was set aside */
    KRY_TASK_RETURN,  /* MINRES: back to the current x */
    KRY_TASK_RETREAT, /* MINRES: back to the fallback, as going on led nowhere */
    KRY_TASK_PURIFY,  /* min_length: the part of the residual that lies in the null space */
    KRY_TASK_PROJECT, /* min_length: the solve without that part */
    KRY_TASK_MEASURE, /* has stopped, but its norms are those of another x */
    KRY_TASK_NONE
} kry_task;

typedef struct kry_rhs {
    kry_task task;
    kry_halt halt; /* how the last cycle ended */
    krylith_stop stop;
    bool solved;
    int64_t cycles, restarts;
    /* The caller's A, b and preconditioner are 2 to these powers times the scaled ones. */
    int a_exponent, b_exponent, m_exponent;
    kry_norms norms;
    double matrix_norm, condition;
    double best_excess; /* of KRY_BEST: its norm over its tolerance; infinite if there is none */
    bool has_fallback; /* MINRES: KRY_BEST holds a minimiser instead, which only success replaces */

    /* Least squares with a preconditioner. */
    bool doubtful;         /* the last cycle gained nothing that the plain norms show */
    double start_gradient; /* preconditioned, where the last cycle began */

    /* MINRES. */
    kry_norms current;      /* while the kept x is looked at; the minimiser's while purifying */
    double two_norm;        /* a lower bound on |A|_2 */
    int64_t first_cycle;    /* of the problem now being solved */
    double projected_bound; /* min_length: the residual that x must keep to; 0 before then */
    double null_residual;   /* min_length: the aim for |A n|, and in the end what that came to */
    double inverse_norm;    /* min_length: an estimate of |A^+| */
    double doubted_inverse; /* min_length: a larger one, which may come from rounding alone */
} kry_rhs;

typedef struct kry_solve {
    krylith_context *context;
    kry_work *work;
    krylith_options options; /* with the tolerances raised to epsilon, and the limit filled in */
    krylith_vectors b, x, x0;
    int64_t count; /* of columns */
    kry_rhs *columns;
    krylith_record *records; /* for progress calls */
    double epsilon;
    bool has_x0, preconditioned;
    bool extreme;     /* some x may overflow or underflow in the caller's units */
    bool interrupted; /* by the progress callback */
    double last_progress;
    int progress_stage; /* the vector through which a progress call's x goes to the host */
} kry_solve;

/* options.c */
krylith_status kry_check_method(krylith_context *context, krylith_method method);
/* Fills in the solve's options, b, x, x0 and count. `options` may be NULL. */
krylith_status kry_check_solve(kry_solve *solve, const krylith_vectors *b, const krylith_vectors *x,
                               const krylith_options *options);

/* load.c. Brings the problem into the workspace in scaled units, and stops the columns that cannot
 * be solved. */
krylith_status kry_load(kry_solve *solve);
krylith_status kry_reload_b(kry_solve *solve);

/* cycle.c */
/* Lets the columns with this task run, masks the others, and says whether there are any. */
bool kry_select(kry_solve *solve, kry_task task);
/* Sends the states of a new cycle. */
krylith_status kry_start(kry_solve *solve);
/* Iterates until each selected column halts. `pass` is used where callbacks take part. */
krylith_status kry_iterate(kry_solve *solve, krylith_status (*pass)(kry_solve *));
/* Runs the two steps that leave the selected columns' true norms in their `norms`. */
krylith_status kry_measure(kry_solve *solve, kry_task task, kry_step residual, kry_step normal);
void kry_read_norms(kry_solve *solve, kry_task task);
/* Calls the preconditioner, or its adjoint. */
krylith_status kry_precondition(kry_solve *solve, bool adjoint, int from, int to);
void kry_stop(kry_rhs *column, krylith_stop stop, bool solved);
/* Judges an x that misses its tolerance by the factor `excess`: keeps it if it is the best so far,
 * and stops the column if its cycle ended for good. Otherwise `gained` says whether the cycle was
 * worth repeating. */
krylith_status kry_note_miss(kry_solve *solve, int64_t c, double excess, bool *gained);
/* Stops a column unsolved, with its best x if that is better than the one in memory. */
krylith_status kry_give_up(kry_solve *solve, int64_t c, krylith_stop stop, double excess);

/* results.c */
krylith_status kry_report_progress(kry_solve *solve);
/* Restores the progress stage, once the columns run again. */
krylith_status kry_mend_after_progress(kry_solve *solve);
krylith_status kry_deliver(kry_solve *solve);
krylith_result kry_result_of(const kry_solve *solve, int64_t c);

/* The drivers. */
krylith_status kry_solve_least_squares(kry_solve *solve);
krylith_status kry_solve_minres(kry_solve *solve);

#endif
