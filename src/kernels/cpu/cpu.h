/* The CPU back end. Work is cut into chunks that depend on the matrix alone, and their sums are
 * added in order, so that any number of threads gives the same bits. */
#ifndef KRY_CPU_H
#define KRY_CPU_H

#include "solvers/work.h"

enum {
    KRY_CHUNK_COST = 8192, /* about so many entries to a chunk */
    KRY_ROW_COST = 3,      /* a row's share of the vectors, in entries */
    KRY_MAX_PARTS = 32     /* of a dense product that adds up its lines */
};

#ifdef _OPENMP
#define KRY_PRAGMA(text) _Pragma(#text)
#define KRY_PARALLEL_FOR(threads, ...)                                                             \
    KRY_PRAGMA(omp parallel for schedule(static) num_threads(threads) if (threads > 1) __VA_ARGS__)
#else
#define KRY_PARALLEL_FOR(threads, ...) (void)(threads);
#endif

/* How many threads should share this many chunks. */
int kry_cpu_threads(const krylith_context *context, int64_t chunks);

/* The scratch memory begins with the chunks' sums; these are the chunks it has room for. */
int64_t kry_cpu_most_chunks(const kry_work *work);
/* The dense products' parts follow, each a wide vector of the length of a line of the storage. */
int kry_cpu_dense_parts(const kry_work *work);

/* The steps of one scalar type. */
typedef struct kry_cpu_steps {
    void (*step)(kry_work *work, kry_step step, const kry_given *given);
    void (*pass)(kry_work *work);
} kry_cpu_steps;

extern const kry_cpu_steps kry_cpu_float, kry_cpu_double, kry_cpu_complex_float,
    kry_cpu_complex_double;

/* setup.c */
krylith_status kry_cpu_map(krylith_context *context, kry_map map, const void *args, int64_t count,
                           int64_t columns, kry_tally tally);
krylith_status kry_cpu_sort(krylith_context *context, kry_sort *sort);
krylith_status kry_cpu_scan(krylith_context *context, int64_t *values, int64_t count);

#endif
