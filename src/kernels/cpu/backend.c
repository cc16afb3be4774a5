#include <stdio.h>
#include <unistd.h>

#include "kernels/cpu/cpu.h"
#include "kernels/open.h"

static void close_nothing(krylith_context *context)
{
}

static krylith_status enter(krylith_context *context, bool destroying)
{
    return KRYLITH_OK;
}

static void mark(const char *range)
{
}

static double available_bytes(krylith_context *context)
{
    const double pages = (double)sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? pages * (double)sysconf(_SC_PAGESIZE) - (double)context->info.bytes
                     : INFINITY;
}

static krylith_status check_pointer(krylith_context *context, const char *name, const void *pointer,
                                    krylith_memory memory)
{
    KRY_REQUIRE(context, memory == KRYLITH_HOST,
                "%s is declared as device memory, but this context runs on the CPU", name);
    return KRYLITH_OK;
}

static krylith_status copy(krylith_context *context, const kry_copy *copy)
{
    for (size_t line = 0; copy->bytes > 0 && line < copy->lines; line++)
        memcpy((char *)copy->to + line * copy->to_pitch,
               (const char *)copy->from + line * copy->from_pitch, copy->bytes);
    return KRYLITH_OK;
}

static krylith_status fill(krylith_context *context, void *to, int byte, size_t bytes)
{
    memset(to, byte, bytes);
    return KRYLITH_OK;
}

static krylith_status wait_for_nothing(krylith_context *context)
{
    return KRYLITH_OK;
}

/* The entries that a product reads. */
static int64_t entry_count(const kry_work *work)
{
    const krylith_matrix *matrix = work->a->stored;
    if (kry_reads_sparse(work))
        return matrix->csr[KRYLITH_FORWARD].entries.count;
    return kry_reads_dense(work) ? matrix->desc.entries : 0;
}

static int64_t step_cost(const kry_work *work)
{
    return entry_count(work) + KRY_ROW_COST * (work->frame.ld[0] + work->frame.ld[1]);
}

/* Rows that are contiguous lead, unless they are too few to share out, or so long that they would
 * not stay in the cache while a short stretch of every one would. */
static krylith_operation leading_operation(const kry_work *work)
{
    enum { LONG_KIB = 192, LONG_LINES_ACROSS = 800, LONGER_KIB = 512, LONGER_LINES_ACROSS = 1200 };
    if (!kry_reads_dense(work))
        return KRYLITH_FORWARD;
    const krylith_operation stored =
        work->a->stored->desc.order == KRYLITH_ROW_MAJOR ? KRYLITH_FORWARD : KRYLITH_ADJOINT;
    const int32_t *length = work->frame.length;
    if (kry_is_hermitian(work))
        return stored;
    const int64_t line_kib = length[1 - stored] * KRY_SIZE_OF(work->type) >> 10;
    const int enough = line_kib > LONGER_KIB ? LONGER_LINES_ACROSS
                       : line_kib > LONG_KIB ? LONG_LINES_ACROSS
                                             : 4 * KRY_PART_ROWS;
    return length[stored] >= KRY_MIN(length[1 - stored], enough) ? stored : 1 - stored;
}

/* A sparse matrix has parts where they are short beside its entries, yet enough for the threads.
 * A^H u then needs no gathers from all over u. */
static int count_parts(const kry_work *work, krylith_operation lead)
{
    enum { FEWEST_SPARSE_PARTS = 8 };
    const int64_t most = KRY_MIN(entry_count(work) / (4 * (int64_t)KRY_CHUNK_COST), KRY_MAX_PARTS);
    if (kry_reads_dense(work))
        return (int)KRY_MAX(1, KRY_MIN(work->frame.length[lead] / KRY_PART_ROWS, most));
    const int64_t parts = KRY_MIN(entry_count(work) / (3 * work->frame.ld[1]), most);
    const bool tall = work->frame.length[0] / 2 >= work->frame.length[1];
    if (!tall || parts < FEWEST_SPARSE_PARTS)
        return 0;
    return (int)KRY_MAX(1, parts / 2 / FEWEST_SPARSE_PARTS) * FEWEST_SPARSE_PARTS;
}

static krylith_status plan(kry_work *work)
{
    const krylith_operation lead = leading_operation(work);
    const int chunks = count_parts(work, lead);
    const int kept = work->context->options.threads == 1 ? KRY_MIN(chunks, 1) : chunks;
    const int parts = KRY_MIN(kept + 1, chunks);
    const int64_t length = work->frame.ld[1 - lead];
    const int64_t sums = (1 + step_cost(work) / KRY_CHUNK_COST) * KRY_MAX_SUMS;

    KRY_TRY(kry_allocate_host(work->context, &work->plan, 1, sizeof(kry_cpu_plan)));
    KRY_TRY(kry_allocate(work->context, &work->scratch, work->capacity,
                         sums * (int64_t)sizeof(double) +
                             parts * length * KRY_WIDE_SIZE_OF(work->type)));
    double *after_sums = (double *)work->scratch.data + work->capacity * sums;
    *(kry_cpu_plan *)work->plan.data =
        (kry_cpu_plan){.lead = lead,
                       .sums = sums,
                       .chunks = chunks,
                       .parts = {after_sums, parts * length, length, 1, kept, .wide = true}};
    return KRYLITH_OK;
}

static const kry_cpu_steps *steps_of(const kry_work *work)
{
    static const kry_cpu_steps *const table[] = {[KRYLITH_FLOAT] = &kry_cpu_float,
                                                 [KRYLITH_DOUBLE] = &kry_cpu_double,
                                                 [KRYLITH_COMPLEX_FLOAT] = &kry_cpu_complex_float,
                                                 [KRYLITH_COMPLEX_DOUBLE] =
                                                     &kry_cpu_complex_double};
    return table[work->type];
}

static krylith_status step(kry_work *work, kry_step which, const kry_given *given)
{
    if (kry_batch_of(work->a) && !given)
        kry_cpu_run_batch(&(kry_batch_job){work, steps_of(work), .step = which});
    else
        steps_of(work)->step(work, which, given);
    return KRYLITH_OK;
}

static krylith_status advance(kry_work *work, kry_step which)
{
    const kry_frame *frame = &work->frame;
    for (int64_t rhs = 0; rhs < frame->rhs_count; rhs++)
        if (frame->states[rhs].halt == KRY_RUNNING)
            kry_cpu_advance(frame, which, rhs, frame->sums + rhs * KRY_MAX_SUMS);
    return KRYLITH_OK;
}

static krylith_status iterate(kry_work *work, int64_t passes)
{
    if (kry_batch_of(work->a) && passes > 0)
        kry_cpu_run_batch(&(kry_batch_job){work, steps_of(work), .passes = passes});
    else
        steps_of(work)->iterate(work, passes);
    return KRYLITH_OK;
}

/* A few milliseconds of work; more for many matrices, each of which must come from memory first.
 * Where a dense A^H leads, each batch of passes reads it one more time. */
static kry_pace pace(const kry_work *work)
{
    const kry_cpu_plan *plan = work->plan.data;
    if (!kry_is_fused(work))
        return (kry_pace){1, false}; /* an operator would go on after the halt */
    const int64_t least = plan->parts.parts > 0 && plan->lead == KRYLITH_ADJOINT ? 8 : 1;
    const int64_t entries = kry_batch_of(work->a) ? 200000000 : 4000000;
    return (kry_pace){least + entries / step_cost(work) / work->frame.rhs_count, false};
}

krylith_status kry_cpu_open(krylith_context *context)
{
    static const kry_backend backend = {.kind = KRYLITH_BACKEND_CPU,
                                        .close = close_nothing,
                                        .enter = enter,
                                        .leave = close_nothing,
                                        .mark = mark,
                                        .available_bytes = available_bytes,
                                        .check_pointer = check_pointer,
                                        .copy = copy,
                                        .fill = fill,
                                        .wait = wait_for_nothing,
                                        .map = kry_cpu_map,
                                        .sort = kry_cpu_sort,
                                        .scan = kry_cpu_scan};
    static const kry_stepper stepper = {
        .plan = plan, .step = step, .advance = advance, .iterate = iterate, .pace = pace};
    context->backend = &backend;
    context->stepper = &stepper;
    context->algebra = &kry_cpu_algebra;
    context->info.device = -1;
    context->options.threads = kry_threads_for(context);
    (void)snprintf(context->info.name, sizeof context->info.name, "CPU");
    return KRYLITH_OK;
}
