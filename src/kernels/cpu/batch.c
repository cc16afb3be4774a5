/* The threads share out the problems of a batch. Each runs in a workspace of one right-hand side,
 * which is a view of the whole one, so its matrix stays in the cache from pass to pass. */
#include "kernels/cpu/cpu.h"

enum { SMALL_PROBLEMS = 8 }; /* of less than a chunk each, that are worth a thread */

static uint64_t run_problem(const void *shared, int64_t c)
{
    const kry_batch_job *job = shared;
    const kry_work *whole = job->work;
    if (whole->frame.states[c].halt != KRY_RUNNING)
        return 0;
    krylith_matrix matrix = kry_matrix_in_batch(whole->a->stored, c);
    kry_cpu_plan plan = *(const kry_cpu_plan *)whole->plan.data;
    kry_operator a = *whole->a;
    kry_work one = *whole;
    kry_frame *frame = &one.frame;
    int32_t running = 1;
    a.stored = &matrix;
    one.a = &a;
    one.plan.data = &plan;
    one.scratch.data = (double *)one.scratch.data + c * plan.sums;
    plan.parts.data =
        (char *)plan.parts.data + c * plan.parts.rhs_stride * KRY_WIDE_SIZE_OF(one.type);
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        const kry_block block = kry_block_of(whole, place);
        if (frame->vector[place])
            frame->vector[place] =
                (char *)frame->vector[place] + c * block.rhs_stride * KRY_SIZE_OF(block.type);
    }
    frame->rhs_count = 1;
    frame->states += c;
    frame->running = &running;
    if (frame->history)
        frame->history += c * frame->history_capacity;
    if (job->passes > 0)
        job->steps->iterate(&one, job->passes);
    else
        job->steps->step(&one, job->step, NULL);
    return 0;
}

void kry_cpu_run_batch(const kry_batch_job *job)
{
    const kry_frame *frame = &job->work->frame;
    const kry_cpu_plan *plan = job->work->plan.data;
    krylith_context *context = job->work->context;
    kry_parallel_for(context, &context->team, run_problem, job, frame->rhs_count,
                     plan->sums > KRY_MAX_SUMS ? 1 : SMALL_PROBLEMS);
    *frame->running = 0;
    for (int64_t c = 0; c < frame->rhs_count; c++)
        *frame->running += frame->states[c].halt == KRY_RUNNING;
}
