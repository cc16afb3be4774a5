/* A preconditioner is either a diagonal, which the steps apply as they go, or an operator that the
 * driver applies between steps. A solver owns one, and keeps it while its solves ask for the same
 * kind. So a kind may keep what it has built while A's version, damp and shift stay the same. */
#ifndef KRY_PRECONDITIONERS_PRECONDITIONER_H
#define KRY_PRECONDITIONERS_PRECONDITIONER_H

#include "workspace/step.h"

typedef enum kry_form {
    KRY_FACTOR, /* x = M y, and the method solves for y */
    KRY_INVERSE /* M is positive definite, and near the inverse of A, or of A^H A */
} kry_form;

typedef struct kry_preconditioner kry_preconditioner;

/* Any of the functions may be NULL. */
typedef struct kry_preconditioner_kind {
    bool diagonal;  /* it lies in KRY_SCALING; otherwise it is `m` */
    bool follows_a; /* `setup` builds it from the scaled A, so it has no units of its own */
    /* Checks this kind's options. If another kind is chosen, they must not be given. */
    krylith_status (*check)(const kry_operator *a, const krylith_options *options, bool chosen);
    /* Takes what the caller gave, before the units are chosen. The options last for the solve. */
    krylith_status (*load)(kry_preconditioner *p, kry_work *work, krylith_options *options);
    /* Runs in each solve once the units are chosen, and makes it ready for use. */
    krylith_status (*setup)(kry_preconditioner *p, kry_work *work);
    void (*close)(kry_preconditioner *p);
} kry_preconditioner_kind;

struct kry_preconditioner {
    const kry_preconditioner_kind *kind; /* NULL for none */
    kry_form form;
    kry_operator m;
    void *self;
    bool indefinite;  /* `load` found that it cannot have the form KRY_INVERSE */
    bool leaves_norm; /* `setup` has run the step line_norms, so the driver need not */
};

/* preconditioner.c: what is the same for all kinds. Each does nothing where there is none. */

/* Closes it if it is of another kind or form, so that NULL just closes it. */
void kry_choose_preconditioner(kry_preconditioner *p, const kry_preconditioner_kind *kind,
                               kry_form form);
/* Tells the steps how it is applied, and returns the set of the vectors that this takes. */
unsigned kry_arrange_preconditioner(const kry_preconditioner *p, kry_frame *frame);
/* Leaves its magnitude in largest[KRY_IO_SCALING], unless it follows A. */
krylith_status kry_load_preconditioner(kry_preconditioner *p, kry_work *work,
                                       krylith_options *options);
krylith_status kry_set_up_preconditioner(kry_preconditioner *p, kry_work *work);

/* Applies M or M^H, where it is not a diagonal. */
krylith_status kry_precondition(const kry_preconditioner *p, kry_work *work,
                                krylith_operation operation, int from, int to);

/* kinds.c: checks the options of every kind, and finds the one that they choose. */
krylith_status kry_check_preconditioner(const kry_operator *a, const krylith_options *options,
                                        const kry_preconditioner_kind **kind);

#endif
