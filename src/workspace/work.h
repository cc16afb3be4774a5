/* A workspace: the vectors and the states with which one method solves a block of right-hand sides.
 */
#ifndef KRY_WORKSPACE_WORK_H
#define KRY_WORKSPACE_WORK_H

#include "methods/scheme.h"
#include "workspace/operator.h"

typedef struct kry_reduction kry_reduction;

typedef struct kry_work {
    krylith_context *context;
    krylith_type type;
    kry_operator *a;
    const kry_scheme *scheme;
    const kry_reduction *reduction; /* NULL on one rank */
    krylith_operation layout[2];    /* the stored layout that serves A, and A^H */
    unsigned needs;                 /* of A */
    int64_t capacity;               /* right-hand sides */
    bool product_elsewhere;         /* an operator or a library does the products */

    /* If not NULL, the running right-hand sides have the same Krylov vectors. The steps of a pass
     * then take one product for all, by this form of A. */
    const kry_operator *shared;

    bool owes; /* the sums of `owed` wait to be reduced together with what comes next */
    kry_step owed;

    /* A step that `leads` may also do the next step's product, while it has A's rows at hand. One
     * that `follows` such a step may take that. */
    bool leads, follows;
    bool has_led;    /* the back end has taken that chance */
    kry_dress dress; /* these two only in a part's view of the whole (descent.h) */
    void *room;

    kry_frame frame;
    void *place[KRY_VECTOR_COUNT]; /* those held; a solve copies the ones it uses to the frame */
    kry_state *states;             /* the host's copy, with the running count after the last */
    kry_buffer vectors, optional_vectors, host_states, device_states;
    kry_buffer product;       /* done elsewhere */
    kry_buffer reduced;       /* the numbers that go through the reduction */
    kry_buffer plan, scratch; /* the back end's, on the host and in its own memory */
} kry_work;

/* Prepares A, and allocates all but the optional vectors. The request's ld may be left 0. After a
 * failure too, call kry_work_close. */
krylith_status kry_work_open(kry_work *work, kry_operator *a, const kry_scheme *scheme,
                             const kry_reduction *reduction, kry_request request);
void kry_work_close(kry_work *work);
/* Prepares A again, which an update may have changed. */
krylith_status kry_prepare_a(kry_work *work);
/* Makes room for a product that is done elsewhere, and after it for this many vectors more. */
krylith_status kry_require_product(kry_work *work, int64_t more);
/* Adds any of this set that the workspace lacks, which may clear the other optional vectors. */
krylith_status kry_require_vectors(kry_work *work, unsigned places);

/* Starts afresh with this many right-hand sides, all running, on an unscaled A. */
void kry_work_reset(kry_work *work, int64_t count);
/* Its two halves. A pilot makes its own states. */
void kry_reset_frame(kry_work *work, int64_t count);
void kry_reset_states(kry_work *work);
/* Copy the states from and to the host. Fetching waits. */
krylith_status kry_send_states(kry_work *work);
krylith_status kry_fetch_states(kry_work *work);
/* How many right-hand sides the host's states show with this halt. */
int64_t kry_count_halted(const kry_work *work, kry_halt halt);

kry_block kry_block_of(const kry_work *work, int place);
kry_block kry_product_block(const kry_work *work, krylith_operation operation);
/* Those further vectors, as long as one side. */
kry_block kry_factor_block(const kry_work *work, int side);
/* Copies a vector of `count` right-hand sides, from the one numbered `first` on. */
krylith_status kry_copy_rhs(kry_work *work, int to, int from, int64_t first, int64_t count);
krylith_status kry_add_to_rhs(kry_work *work, int to, int from, int64_t rhs);
krylith_status kry_clear(kry_work *work, int place);
/* Runs a map over the entries of one side, leaving each state its result in largest[slot]. */
krylith_status kry_map_rhs(kry_work *work, kry_map map, const void *args, int side, int slot);
enum { KRY_NO_SLOT = -1 };
krylith_status kry_fill_with_probe(kry_work *work, int place, uint64_t seed);
/* Notes the magnitudes of a block on one side in largest[slot]. */
krylith_status kry_note_largest(kry_work *work, kry_block block, int side, int slot);

static inline int kry_side(const kry_work *work, int place)
{
    return work->scheme->vectors[place].side;
}

/* The place of a step's x where the product is done elsewhere, and z therefore does not flip. */
static inline int kry_common_source(const kry_work *work, kry_step step)
{
    const int source = kry_describe(step).source;
    return source == KRY_Z ? work->frame.z : source;
}

/* ---- What the back ends ask ---- */

/* Whether nothing comes between the steps of a pass, so that a back end can run passes unaided. */
static inline bool kry_is_fused(const kry_work *work)
{
    return work->a->stored && !work->frame.applies_m && !work->reduction && !work->shared;
}

static inline bool kry_reads_sparse(const kry_work *work)
{
    return work->a->stored && kry_is_sparse(work->a->stored);
}

static inline bool kry_reads_dense(const kry_work *work)
{
    return work->a->stored && kry_is_dense(work->a->stored);
}

/* Whether A serves as its own adjoint. */
static inline bool kry_is_hermitian(const kry_work *work)
{
    return work->layout[KRYLITH_ADJOINT] == KRYLITH_FORWARD;
}

static inline bool kry_is_dressed(const kry_work *work)
{
    return work->dress.x || work->dress.w || work->dress.g;
}

/* The dense matrix that a step reads. A Hermitian one is iterated on by one triangle, and checked
 * on all that the caller gave. */
kry_dense kry_step_matrix(const kry_work *work, kry_step step);

#endif
