/* What a back end supplies for solving: the running of steps on a workspace. */
#ifndef KRY_WORKSPACE_STEPPER_H
#define KRY_WORKSPACE_STEPPER_H

#include "workspace/flight.h"
#include "workspace/work.h"

/* How the loop should be driven. */
typedef struct kry_pace {
    int64_t passes; /* to queue at a time */
    bool ahead;     /* queue the next batch before learning how the last one ended */
} kry_pace;

typedef struct kry_stepper {
    /* Fills work->plan and work->scratch. `unplan`, if any, frees what else even a part of it
     * holds. */
    krylith_status (*plan)(kry_work *work);
    void (*unplan)(kry_work *work);
    /* One step on the running right-hand sides. Without `given` it does the stored matrix's
     * product. With a reduction it stops at the sums, and `advance` goes on from them. */
    krylith_status (*step)(kry_work *work, kry_step step, const kry_given *given);
    krylith_status (*advance)(kry_work *work, kry_step step);
    /* Whole passes with a stored A and no reduction; only one at a time unless kry_is_fused. */
    krylith_status (*iterate)(kry_work *work, int64_t passes);
    /* If not NULL, `iterate` may leave the vectors in an order of its own, until this is called. */
    krylith_status (*rest)(kry_work *work);
    kry_pace (*pace)(const kry_work *work);
    /* Runs a pilot on each right-hand side. Where the workspace is resident, the same kernel does a
     * batch of passes in each cycle. Otherwise the pilot stops at the first. NULL without pilots.
     */
    krylith_status (*fly)(kry_work *work, const kry_flight *flight);
    bool (*is_resident)(const kry_work *work);
    /* Notes the count of running right-hand sides at this point of the queue, and later waits for
     * that note. There are two slots. NULL where work is complete once queued. */
    krylith_status (*post)(krylith_context *context, int slot, const int32_t *running);
    krylith_status (*collect)(krylith_context *context, int slot, int32_t *running);
} kry_stepper;

#endif
