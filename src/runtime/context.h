/* The context: errors, memory, and short forms of the back end's calls. */
#ifndef KRY_CONTEXT_H
#define KRY_CONTEXT_H

#include "runtime/backend.h"
#include "runtime/tuning.h"

/* A context's place among its ranks; see runtime/ranks.h. */
typedef struct kry_ranks {
    krylith_communicator given;  /* all zero without one */
    krylith_communicator device; /* for the back end's memory; without callbacks, that is staged */
    kry_buffer stage, messages;  /* on the host; two messages for each rank */
    krylith_status pending;      /* a failure of this rank, which waits for the next meeting */
    bool agreed;                 /* every rank knows that the call under way has failed */
    bool parted;                 /* a failure has left the ranks out of step for good */
} kry_ranks;

/* How the CPU's threads have fared lately, in seconds (kernels/team.h). */
typedef struct kry_team {
    double debt, rest, alone_until;
} kry_team;

struct krylith_context {
    const kry_backend *backend;
    const struct kry_stepper *stepper;
    const struct kry_algebra *algebra;
    struct kry_gpu *gpu;
    krylith_context_options options; /* `stream` follows krylith_context_set_stream */
    kry_tuning tuning;
    kry_ranks ranks;
    krylith_context_info info;
    int64_t launches, waits, vendor_products;
    /* A workspace is made anew after this has changed: when a failure may have left its mailboxes
     * half full, or the GPU's share that calls may use is another. */
    int64_t epoch;
    int references;
    bool queues;                /* this call may return before its work is done */
    bool capturing;             /* and that work goes into a graph */
    bool keeps_idle;            /* memory that this call leaves idle will soon be needed again */
    _Atomic(const void *) user; /* the thread that is inside a public call, or NULL */
    int64_t cache_bytes;        /* a GPU's L2, and 0 on the CPU */
    kry_buffer tally;           /* for kry_search */
    kry_buffer in_reach;        /* host memory that kernels can write, until the next fetch */
    kry_team team;
    krylith_error error;
};

#define KRY_TRY(call)                                                                              \
    do {                                                                                           \
        const krylith_status try_status = (call);                                                  \
        if (try_status != KRYLITH_OK)                                                              \
            return try_status;                                                                     \
    } while (0)

/* Notes the cause, and has the value `status`. */
#define KRY_FAIL(context, status, ...) (kry_explain(&(context)->error, __VA_ARGS__), (status))

#define KRY_REQUIRE(context, condition, ...)                                                       \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return KRY_FAIL(context, KRYLITH_ERROR_ARGUMENT, __VA_ARGS__);                         \
    } while (0)

/* `error` may be NULL. */
__attribute__((format(printf, 2, 3))) void kry_explain(krylith_error *error, const char *format,
                                                       ...);

/* No version of any struct comes near this; a larger size is an unset field. */
enum { KRY_LARGEST_STRUCT = 4096 };

/* No struct ends within a word, so such a size would cut a field in two. */
static inline bool kry_is_struct_size(size_t size, size_t least)
{
    return size >= least && size <= KRY_LARGEST_STRUCT && size % sizeof(void *) == 0;
}

/* Copies a caller's sized struct over `full`, which holds the defaults of the fields that an older
 * struct lacks. A newer struct is accepted if the fields unknown here are zero. */
krylith_status kry_read_struct(krylith_error *error, const char *name, void *full, size_t full_size,
                               const void *given, size_t least_size);
/* Copies as much of `full` as a caller's struct of `size` bytes has, and leaves it that size. */
void kry_write_struct(void *given, size_t size, const void *full, size_t full_size);

/* The memory that the back end computes in. */
static inline krylith_memory kry_home(const krylith_context *context)
{
    return context->backend->kind == KRYLITH_BACKEND_CUDA ? KRYLITH_DEVICE : KRYLITH_HOST;
}

/* Back-end memory for `count` items; never NULL, and with room for one more of up to 16 bytes. */
krylith_status kry_allocate(krylith_context *context, kry_buffer *buffer, int64_t count,
                            int64_t size);
void kry_release(krylith_context *context, kry_buffer *buffer);
/* Zeroed host memory. */
krylith_status kry_allocate_host(krylith_context *context, kry_buffer *buffer, int64_t count,
                                 int64_t size);
/* The same without the zeros, so that pages which are never used cost nothing. */
krylith_status kry_allocate_untouched(krylith_context *context, kry_buffer *buffer, int64_t count,
                                      int64_t size);
void kry_release_host(krylith_context *context, kry_buffer *buffer);
/* Refuses at once what is certain not to fit. */
krylith_status kry_check_room(krylith_context *context, const char *what, double bytes);

/* Checks a caller's array: there if it is not empty, aligned, and in the memory that it claims. */
krylith_status kry_check_array(krylith_context *context, const char *name, const void *pointer,
                               krylith_memory memory, int64_t count, int64_t alignment);

/* Checks the leading dimension of a dense array, and fills in a zero. */
krylith_status kry_check_ld(krylith_context *context, const char *name, krylith_order order,
                            int64_t rows, int64_t columns, int64_t *ld);

krylith_status kry_copy_bytes(krylith_context *context, void *to, const void *from, size_t bytes);
/* Copies to the host and waits. */
krylith_status kry_fetch_bytes(krylith_context *context, void *to, const void *from, size_t bytes);
/* Sorts, and leaves the order in order[0]. The keys may be in either half. */
krylith_status kry_sort_order(krylith_context *context, kry_sort sort);
/* Runs a map and drops its results. */
krylith_status kry_run_map(krylith_context *context, kry_map map, const void *args, int64_t count);
/* Runs a map and waits for its largest result over all right-hand sides. */
krylith_status kry_search(krylith_context *context, kry_map map, const void *args, int64_t count,
                          int64_t rhs_count, uint64_t *result);

double kry_seconds(void);
/* Whether this process was forked from the one that loaded the library. OpenMP would then wait for
 * threads that it no longer has. */
bool kry_is_forked(void);

#endif
