/* Sharing chunks among threads. */
#ifndef KRY_KERNELS_TEAM_H
#define KRY_KERNELS_TEAM_H

#ifdef _OPENMP
#include <omp.h>
#include <unistd.h>
#endif

#include "runtime/context.h"

typedef uint64_t kry_chunk_fn(const void *job, int64_t chunk);

static inline uint64_t kry_run_chunks(kry_chunk_fn *run, const void *job, int64_t first,
                                      int64_t end)
{
    uint64_t largest = 0;
    for (int64_t chunk = first; chunk < end; chunk++) {
        const uint64_t value = run(job, chunk);
        largest = KRY_MAX(largest, value);
    }
    return largest;
}

#ifdef _OPENMP
/* Where other processes hold the cores, a team waits for whole time slices at its barriers. Once
 * that has cost more than its credit, the caller works alone for a while: twice as long each time,
 * until the team makes up its debt. The results are the same either way. */
static inline void kry_settle(kry_team *team, double saved, double now)
{
    const double credit = 0.008, longest_rest = 0.5;
    team->debt = KRY_MAX(team->debt - saved, 0);
    if (team->debt == 0) {
        team->rest = 0;
    } else if (team->debt > credit) {
        team->rest = KRY_MIN(KRY_MAX(2 * team->rest, credit), longest_rest);
        team->alone_until = now + team->rest;
        team->debt = 0.75 * credit;
    }
}
#endif

/* By default, the ranks on one machine share its cores. 0 leaves the number to OpenMP. */
static inline int kry_threads_for(const krylith_context *context)
{
#ifdef _OPENMP
    const int sharing = context->ranks.given.node_ranks;
    if (context->options.threads == 0 && sharing > 1)
        return (int)KRY_MAX(
            1, KRY_MIN(omp_get_max_threads(), sysconf(_SC_NPROCESSORS_ONLN) / sharing));
#endif
    return context->options.threads;
}

/* Runs every chunk, with at least `least` to a thread, and returns the largest result. */
static inline uint64_t kry_parallel_for(const krylith_context *context, kry_team *team,
                                        kry_chunk_fn *run, const void *job, int64_t chunks,
                                        int least)
{
#ifdef _OPENMP
    const int allowed = context->options.threads ? context->options.threads : omp_get_max_threads();
    const int wanted = (int)KRY_MIN(allowed, chunks / least);
    const int threads = wanted > 1 && !omp_in_parallel() && !kry_is_forked() ? wanted : 1;
    const double start = threads > 1 ? omp_get_wtime() : 0;
    if (threads > 1 && start >= team->alone_until) {
        uint64_t largest = 0;
        double worked = 0;
#pragma omp parallel num_threads(threads) reduction(max : largest) reduction(+ : worked)
        {
            const int64_t rank = omp_get_thread_num(), size = omp_get_num_threads();
            const double began = omp_get_wtime();
            largest = kry_run_chunks(run, job, chunks * rank / size, chunks * (rank + 1) / size);
            worked = omp_get_wtime() - began;
        }
        const double now = omp_get_wtime();
        kry_settle(team, worked - (now - start), now);
        return largest;
    }
#endif
    return kry_run_chunks(run, job, 0, chunks);
}

#endif
