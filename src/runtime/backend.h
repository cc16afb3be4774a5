/* What a back end supplies, short of solving (workspace/stepper.h). Work is queued in order, and
 * `wait` completes it. */
#ifndef KRY_BACKEND_H
#define KRY_BACKEND_H

#include "elementwise/maps.h"
#include "runtime/chain.h"

/* `lines` runs of `bytes` each, between the host and the back end or within either. */
typedef struct kry_copy {
    void *to;
    const void *from;
    size_t bytes, lines, to_pitch, from_pitch;
} kry_copy;

/* Sorts keys[0] and order[0] stably by the keys' low `bits`. The second halves are scratch; the
 * sort may leave the result in them, and then sets `swapped`. */
typedef struct kry_sort {
    int32_t *keys[2];
    kry_indices order[2];
    int64_t count;
    int bits;
    bool swapped;
} kry_sort;

/* In this order: the work that follows goes aside; it comes back; and it waits for that aside. */
typedef enum kry_branching { KRY_GO_ASIDE, KRY_COME_BACK, KRY_AWAIT_ASIDE } kry_branching;

typedef struct kry_backend {
    krylith_backend kind;

    /* ---- Runtime. `enter` and `leave` bracket each public call; the second only if the first
     * succeeded. ---- */
    void (*close)(krylith_context *context);
    krylith_status (*enter)(krylith_context *context, bool destroying);
    void (*leave)(krylith_context *context);
    void (*mark)(const char *range); /* opens a profiler range, or with NULL closes it */
    void *(*allocate)(krylith_context *context, size_t bytes);
    void (*release)(krylith_context *context, void *pointer);
    double (*available_bytes)(krylith_context *context);
    krylith_status (*check_pointer)(krylith_context *context, const char *name, const void *pointer,
                                    krylith_memory memory);
    krylith_status (*copy)(krylith_context *context, const kry_copy *copy);
    krylith_status (*fill)(krylith_context *context, void *to, int byte, size_t bytes);
    krylith_status (*wait)(krylith_context *context);
    /* Copies to the host and waits. NULL where work is complete once queued. */
    krylith_status (*fetch)(krylith_context *context, void *to, const void *from, size_t bytes);

    /* ---- Set-up ---- */
    krylith_status (*map)(krylith_context *context, kry_map map, const void *args, int64_t count,
                          int64_t rhs_count, kry_tally tally);
    krylith_status (*sort)(krylith_context *context, kry_sort *sort);
    krylith_status (*scan)(krylith_context *context, int64_t *values,
                           int64_t count); /* exclusive */
    /* To and from the back end's own sparse layout; NULL if it reads compressed rows. */
    krylith_status (*pack)(krylith_context *context, krylith_type type, const kry_csr *csr,
                           bool may_renumber, kry_sliced *sliced);
    krylith_status (*unpack)(krylith_context *context, const kry_sliced *sliced, int32_t *rows,
                             int32_t *columns);

    /* If not NULL, this is collective, and may fill in ranks.device with a transport of its own. */
    krylith_status (*join_ranks)(krylith_context *context);

    /* Replaces a buffer by so many bytes of pinned host memory, or by none. NULL on the CPU. */
    krylith_status (*pin)(krylith_context *context, kry_buffer *buffer, size_t bytes);
    /* Lets some work run beside what is queued after it. NULL on the CPU. */
    krylith_status (*branch)(krylith_context *context, kry_branching branching);

    /* NULL where a launch costs nothing. */
    krylith_status (*run_chain)(krylith_context *context, const kry_chain *chain);
} kry_backend;

#endif
