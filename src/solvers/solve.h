/* One solve, as the host sees it. A method's driver orders the steps, and between cycles of
 * iterations has each right-hand side judged on its true residual. */
#ifndef KRY_SOLVERS_SOLVE_H
#define KRY_SOLVERS_SOLVE_H

#include "methods/confirm.h"
#include "methods/units.h"
#include "preconditioners/preconditioner.h"
#include "workspace/transfer.h"

typedef struct kry_solve kry_solve;

/* A method is a scheme and its driver. */
typedef struct kry_method kry_method;
struct kry_method {
    krylith_method name;
    const char *spelling;
    const kry_scheme *scheme;
    /* A method that runs another has no scheme. This names the other, and fits the options to it.
     * Of the functions below, it then needs only `defaults` and `run`. */
    krylith_status (*choose)(kry_operator *a, bool trusts_symmetry, krylith_options *options,
                             const kry_method **chosen);

    const kry_method *with_radius; /* if not NULL, this runs in its place in a trust region */

    /* For messages: "btol belongs to `owner`", "and has no meaning for `purpose`". */
    const char *owner, *purpose;
    /* The name of an option that is given, and that the methods of other owners refuse; or NULL. */
    const char *(*own_option)(const krylith_options *options);
    void (*defaults)(krylith_options *options, krylith_type type);
    /* Checks its own options, and fills in the solve's goal, damp_or_shift, form and m_halves. */
    krylith_status (*check)(kry_solve *solve);

    /* Returns the set of its own optional vectors that the solve uses, and names a progress_stage.
     */
    unsigned (*arrange)(kry_solve *solve);
    /* Goes on from the x in memory, until every right-hand side has stopped. */
    krylith_status (*run)(kry_solve *solve);
    /* Queues one pass, step by step, where the back end cannot run it unaided. */
    krylith_status (*pass)(kry_solve *solve);
    /* Writes the x of a cycle that is under way to the caller's, through the memory at `stage`. */
    krylith_status (*show_x)(kry_solve *solve, void *stage);
    /* If not NULL, restores the progress stage once the right-hand sides run again. */
    krylith_status (*mend_stage)(kry_solve *solve);
    /* If not NULL, writes what the caller gets besides x and the results. */
    krylith_status (*deliver)(kry_solve *solve);
};

/* damp or shift, in whichever of its forms the caller gave it. */
typedef struct kry_damp_or_shift {
    const char *name, *name_of_each;
    double one;
    const double *each;
    kry_diagonal diagonal;
    const char *name_of_path;
    const double *path; /* once checked, `each` is this too */
} kry_damp_or_shift;

struct kry_solve {
    /* What the caller asks for. */
    krylith_context *context;
    const kry_method *method; /* that iterates */
    const kry_operator *a;
    const kry_preconditioner_kind *preconditioner_kind;
    kry_form form;           /* of the preconditioner */
    int m_halves;            /* the running normal residual grows as M to half this power */
    krylith_options options; /* with the limit filled in */
    kry_goal goal;
    kry_damp_or_shift damp_or_shift;
    krylith_vectors b, x, x0, direction;
    int64_t count; /* of right-hand sides */

    /* What the solver lends. */
    kry_work *work;
    kry_preconditioner *preconditioner;
    kry_rhs *rhs;
    kry_rhs *device_rhs;     /* for a pilot */
    krylith_record *records; /* for progress calls */
    kry_buffer *bounds;      /* see bounds.c */

    kry_preconditioner simple; /* Jacobi or none, for a stage that does without the solver's own */
    /* If not NULL, this is called when a right-hand side's cycle reaches its look_at. It must move
     * that on, and may end the cycle. */
    void (*look)(const kry_solve *solve, kry_rhs *rhs, kry_state *state);
    int stages;             /* that have begun */
    bool from_zero;         /* the x in memory is zero */
    bool may_step_directly; /* where M is exact, in place of the first iteration; needs the next */
    bool keeps_normal;      /* for the scale-free check */
    bool extreme;           /* some x may overflow or underflow in the caller's units */
    double last_progress;
    int progress_stage; /* the vector through which a progress call's x goes to the host */
};

enum { KRY_NO_STAGE = -1 };

static inline bool kry_is_minres(const kry_solve *solve)
{
    return solve->method->scheme->needs & KRY_NEED_SYMMETRY;
}

static inline bool kry_is_bounded(const krylith_options *options)
{
    return options->lower || options->upper;
}

/* load.c */
krylith_status kry_check_damp_or_shift(kry_solve *solve);
/* Refuses a preconditioner or an x0, with which the option of this name cannot go. */
krylith_status kry_check_plain(const kry_solve *solve, const char *name);
/* Gives the frame the vectors that this solve uses, and no others. */
krylith_status kry_arrange(kry_solve *solve);
/* What all the right-hand sides begin with. */
kry_scales kry_scales_of(const kry_solve *solve);
kry_tests kry_tests_of(const kry_solve *solve);
/* Brings the problem into the workspace in scaled units, and stops the right-hand sides that cannot
 * be solved. */
krylith_status kry_load(kry_solve *solve);
krylith_status kry_reload_b(kry_solve *solve);

/* bounds.c */
krylith_status kry_check_bounds(kry_solve *solve);
/* Takes the bounds, and notes the magnitude of the least x within them, in KRY_IO_X. */
krylith_status kry_load_bounds(kry_solve *solve);
/* These bring x within the bounds. The second leaves it in the caller's units. */
krylith_status kry_start_within_bounds(kry_solve *solve);
krylith_status kry_end_within_bounds(kry_solve *solve);

/* cycle.c */
/* Lets the right-hand sides with this task run, masks the others, and says whether there are any.
 */
bool kry_select(kry_solve *solve, kry_task task);
int64_t kry_most_iterations(const kry_solve *solve);
/* How far the running estimates are from ending a cycle, as a power of ten. */
double kry_digits_to_go(const kry_state *state);
/* Sends the states of a new cycle. */
krylith_status kry_start(kry_solve *solve);
/* Between batches, with the states at hand: calls the progress callback if that is due, and lets
 * the paused right-hand sides go on. */
krylith_status kry_attend(kry_solve *solve);
/* Iterates until each selected right-hand side halts. */
krylith_status kry_iterate(kry_solve *solve);
/* A check must see x as the caller will, overflow and underflow included. */
krylith_status kry_round_as_delivered(kry_solve *solve);
/* Runs the two steps that leave the selected right-hand sides' true norms in their `norms`. */
krylith_status kry_measure(kry_solve *solve, kry_task task, kry_step residual, kry_step normal);
/* The second of those steps alone. */
krylith_status kry_do_keeping_normal(kry_solve *solve, kry_step normal);
void kry_read_norms(kry_solve *solve, kry_task task);
/* Has each right-hand side with this task judged, and does the copies that its verdict asks for. */
krylith_status kry_judge_each(kry_solve *solve, kry_task task, kry_judge *judge);

/* stages.c: a solve may run in stages, each with its own preconditioner and limit. */
/* Lets a right-hand side that has stopped go on, from its x or from the start, up to this count. */
krylith_status kry_reopen(kry_solve *solve, int64_t c, bool from_start, int64_t limit);
/* Sets up this preconditioner for the right-hand sides that are open, and runs the method. */
krylith_status kry_run_stage(kry_solve *solve, kry_preconditioner *preconditioner);
/* The same with Jacobi, for at most so many more iterations. */
krylith_status kry_run_jacobi_stage(kry_solve *solve, int64_t iterations);

/* A whole solve by a named method. */
krylith_status kry_run_named(kry_solve *solve);

/* confirm.c: the scale-free check. Without it, every success counts as confirmed. */
void kry_begin_checks(kry_solve *solve);
/* Checks the right-hand sides that the latest stage has solved. */
krylith_status kry_confirm(kry_solve *solve);
bool kry_is_open(const kry_solve *solve, int64_t c);
/* Goes on from each x that missed, in stages of which the first has so many iterations. */
krylith_status kry_refine(kry_solve *solve, kry_preconditioner *preconditioner, int64_t iterations);
/* Takes back the successes that the check does not allow. */
void kry_settle_claims(kry_solve *solve);

/* piloted.c: solves that the device steers by itself. */
/* NULL, or the name of what a pilot cannot do. */
const char *kry_needs_the_host(const kry_solve *solve);
/* In place of loading, running and delivering. */
krylith_status kry_run_piloted(kry_solve *solve);
/* The same without waiting. Each right-hand side's outcome is left on the device. */
krylith_status kry_queue_piloted(kry_solve *solve, kry_rhs *outcomes);

/* advice.c */
const char *kry_advice(const kry_solve *solve, int64_t c);

/* trial.c */
/* Spends on Jacobi no more than building would cost, unless that cost is small. */
krylith_status kry_try_jacobi_first(kry_solve *solve, bool *tried);

/* results.c */
krylith_status kry_report_progress(kry_solve *solve);
krylith_status kry_deliver(kry_solve *solve);
krylith_result kry_result_of(const kry_solve *solve, int64_t c);

#endif
