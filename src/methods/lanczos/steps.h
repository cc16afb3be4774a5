/* The vectors and the steps of MINRES. methods/steps.h explains the table. */
#ifndef KRY_LANCZOS_STEPS_H
#define KRY_LANCZOS_STEPS_H

#include "methods/places.h"

enum {
    KRY_Q = KRY_OWN,    /* two, of which weights.flip names the current one */
    KRY_W = KRY_Q + 2,  /* likewise */
    KRY_DX = KRY_W + 2, /* this cycle's correction */
    KRY_BASE,           /* x at the start of the cycle */
    KRY_KEPT            /* a correction set aside in case A is singular */
};

#define KRY_LANCZOS_STEPS(X)                                                                       \
    X(lanczos_product, FORWARD, PRODUCT, KRY_Z, 1, load_p, no_tail, NEVER)                         \
    X(lanczos_join, FORWARD, PRODUCT, KRY_Z, 1, load_boundary_p, no_tail, NEVER)                   \
    X(lanczos_update, FORWARD, NONE, KRY_Z, 3, load_q, no_tail, NEVER)                             \
    X(lanczos_weigh, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail, NEVER)                        \
    X(lanczos_apply_m, FORWARD, PRODUCT, KRY_SCALING, 1, load_nothing, no_tail, NEVER)             \
    X(lanczos_rescale, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail, NEVER)                      \
    X(lanczos_start, FORWARD, NONE, KRY_Z, 2, load_nothing, no_tail, NEVER)                        \
    X(pick_solution, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail, NEVER)                        \
    X(project_rhs, FORWARD, NONE, KRY_Z, 1, load_nothing, no_tail, NEVER)                          \
    X(shifted_residual, FORWARD, PRECISE, KRY_X, 4, load_nothing, no_tail, NEVER)                  \
    X(shifted_normal, FORWARD, PRECISE, KRY_Q, 1, load_nothing, no_tail, NEVER)

#endif
