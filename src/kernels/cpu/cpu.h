/* The CPU back end. Work is cut into chunks that depend on the matrix alone, and their sums are
 * added in order, so that any number of threads gives the same bits. */
#ifndef KRY_CPU_H
#define KRY_CPU_H

#include "kernels/team.h"
#include "methods/advance.h"
#include "workspace/stepper.h"

enum {
    KRY_CHUNK_COST = 8192, /* about so many entries to a chunk */
    KRY_ROW_COST = 3,      /* a row's part of the vectors, in entries */
    KRY_MAX_PARTS = 32,    /* of a dense product that adds up parts */
    KRY_PART_ROWS = 64     /* the fewest rows that are worth a part */
};

/* A workspace's plan. Its scratch memory holds the chunks' sums, and then the matrix's parts.
 *
 * Of a dense A and A^H, one leads: its product is formed row by row, in a chunk for each part. The
 * other product is the sum of those rows' terms, which each chunk leaves in its part. So rows that
 * are in the cache can serve both. A triangle's product is always such a sum, and a tall sparse A
 * leads likewise in the iterations. A lone thread has only two parts, which stay in the cache: it
 * adds each later chunk's to the first at once, and so in the same order. */
typedef struct kry_cpu_plan {
    krylith_operation lead;
    int64_t sums; /* for each right-hand side */
    int chunks;   /* that leave a part */
    kry_given parts;
    bool primed; /* they hold the next step's product */
} kry_cpu_plan;

/* The steps of one scalar type. */
typedef struct kry_cpu_steps {
    void (*step)(kry_work *work, kry_step step, const kry_given *given);
    void (*iterate)(kry_work *work, int64_t passes);
} kry_cpu_steps;

extern const kry_cpu_steps kry_cpu_float, kry_cpu_double, kry_cpu_complex_float,
    kry_cpu_complex_double;

/* Runs the recurrence that follows a step, for one running right-hand side. */
static inline void kry_cpu_advance(const kry_frame *frame, kry_step step, int64_t rhs,
                                   const double *sums)
{
    kry_state *state = &frame->states[rhs];
    kry_advance(step, state, sums);
    kry_conclude(step, state);
    kry_record(step, frame, rhs, state);
    *frame->running -= state->halt != KRY_RUNNING;
}

/* batch.c */
typedef struct kry_batch_job {
    const kry_work *work;
    const kry_cpu_steps *steps;
    int64_t passes; /* or if 0, that step */
    kry_step step;
} kry_batch_job;

void kry_cpu_run_batch(const kry_batch_job *job);

/* algebra.c */
extern const struct kry_algebra kry_cpu_algebra;

/* setup.c */

krylith_status kry_cpu_map(krylith_context *context, kry_map map, const void *args, int64_t count,
                           int64_t rhs_count, kry_tally tally);
krylith_status kry_cpu_sort(krylith_context *context, kry_sort *sort);
krylith_status kry_cpu_scan(krylith_context *context, int64_t *values, int64_t count);

#endif
