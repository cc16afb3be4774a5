/* A workspace's plan, and the launching of steps by it; see kry_stepper. */
#ifndef KRY_CUDA_LAUNCH_LAUNCH_H
#define KRY_CUDA_LAUNCH_LAUNCH_H

#include "kernels/cuda/launch/shapes.h"

/* The kernel that does a step of dense least squares, and the next step's product too. */
typedef struct kry_read_once {
    krylith_operation operation;
    int kind;        /* of row */
    kry_shape shape; /* without blocks if no such kernel suits */
    kry_grid grid;   /* all but its size */
    int64_t slots;   /* of the mailbox in which its teams meet */
} kry_read_once;

typedef struct kry_plan {
    kry_kernels kernels;
    bool clusters;                          /* the kernels can use them, and can overlap */
    double *sums, *pieces, *panels, *teams; /* mailboxes */
    kry_berth *berths;
    int64_t panel_rows; /* in one right-hand side's part of that mailbox */
    void *parts, *interleaved[2];
    kry_read_once read_once;
    bool primed;    /* the last pass left the next one its first product, or its interleaved x */
    bool reordered; /* the vectors are in the order of a renumbered matrix */
    struct kry_vendor_plan *vendor;
} kry_plan;

static inline kry_plan *kry_plan_of(const kry_work *work)
{
    return work->plan.data;
}

/* ---- plan.c ---- */

krylith_status kry_cuda_plan(kry_work *work);
void kry_cuda_unplan(kry_work *work);
kry_pace kry_cuda_pace(const kry_work *work);

/* ---- stepwise.c ---- */

krylith_status kry_cuda_step(kry_work *work, kry_step step, const kry_given *given);
krylith_status kry_cuda_advance(kry_work *work, kry_step step);
krylith_status kry_cuda_iterate(kry_work *work, int64_t passes);

/* ---- reorder.c: the vectors of a renumbered matrix ---- */

/* Copies a block into the matrix's order, or back into the caller's. */
krylith_status kry_reorder(kry_work *work, kry_block to, kry_block from, bool back);
/* Room for that, of which there are two. */
kry_block kry_reordering_room(const kry_work *work, int which, krylith_type type);
/* The first puts all the vectors in the matrix's order, if it has one, and the second back. */
krylith_status kry_reorder_for_passes(kry_work *work);
krylith_status kry_cuda_rest(kry_work *work);

/* ---- read_once.c ---- */

krylith_status kry_plan_read_once(const kry_work *work, kry_read_once *plan);

/* ---- resident.c ---- */

/* 0 where no team will meet in global memory. */
int64_t kry_team_mailbox_bytes(const kry_work *work);
bool kry_is_resident(const kry_work *work);
krylith_status kry_iterate_resident(kry_work *work, int64_t passes);
krylith_status kry_cuda_fly(kry_work *work, const kry_flight *flight);

/* ---- chain.c ---- */

krylith_status kry_cuda_run_chain(krylith_context *context, const kry_chain *chain);

/* ---- vendor.c: products by cuSPARSE and cuBLAS ---- */

krylith_status kry_vendor_plan(kry_work *work);
void kry_vendor_unplan(kry_work *work);
krylith_status kry_vendor_product(kry_work *work, kry_step step, kry_given *product);

/* ---- algebra.c ---- */

extern const struct kry_algebra kry_cuda_algebra;

/* ---- libraries.c ---- */

krylith_status kry_vendor_open(krylith_context *context); /* loads nothing yet */
void kry_vendor_close(krylith_context *context);

#endif
