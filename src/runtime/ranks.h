/* What the ranks of a communicator do together. Without one, meetings and reductions do nothing.
 *
 * No rank may wait for another that has given up. So the ranks *meet*, on the host, and all
 * meetings look alike. A rank that fails returns, and goes to one last meeting as its call ends.
 * That is the next one that the others come to, and there they fail too. The rule is therefore:
 * between anything that may fail on one rank alone and the next moving of data, there is a meeting.
 */
#ifndef KRY_RUNTIME_RANKS_H
#define KRY_RUNTIME_RANKS_H

#include "runtime/context.h"

static inline bool kry_has_ranks(const krylith_context *context)
{
    return context->ranks.given.ranks > 0;
}

/* Brings this rank's status to a meeting, and returns that of the first rank that has failed, with
 * its cause. A failure of the device or the transport cannot be brought. */
krylith_status kry_meet(krylith_context *context, krylith_status status);
/* A meeting that also finds the largest of the ranks' values, and fails unless `same` is so. */
krylith_status kry_meet_over(krylith_context *context, int64_t *value, uint64_t same);
/* Goes on from a failure that has been agreed. */
void kry_forgive(krylith_context *context);

/* What must be the same on every rank. */
typedef struct kry_setting {
    const char *name;
    uint64_t bits;
} kry_setting;

enum { KRY_MOST_SETTINGS = 32 };
/* Meets, and refuses the first that differs. */
krylith_status kry_require_same(krylith_context *context, const kry_setting *settings, int count);
/* Adds bytes on the host to a hash. */
uint64_t kry_hash(uint64_t hash, const void *data, size_t bytes);

/* Items of one size, of which those for rank r, or from it, begin at starts[r]. */
typedef struct kry_parcels {
    void *data;
    const int64_t *starts;
} kry_parcels;

/* On the CPU too these differ, so that it can stage data as a GPU does. */
typedef enum kry_whereabouts { KRY_ON_HOST, KRY_IN_BACK_END } kry_whereabouts;

/* These two move data. They may only follow a meeting. */
krylith_status kry_all_reduce(krylith_context *context, kry_whereabouts where, void *values,
                              int64_t count, krylith_combine combine);
krylith_status kry_exchange(krylith_context *context, kry_whereabouts where, int64_t size,
                            kry_parcels from, kry_parcels to);
/* Comes first, with the bytes that one of them will move in the back end's memory. */
krylith_status kry_reserve_stage(krylith_context *context, int64_t bytes);
void kry_release_stage(krylith_context *context);

#endif
