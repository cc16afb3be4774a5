#include <stdio.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "kernels/cpu/cpu.h"

int kry_cpu_threads(const krylith_context *context, int64_t chunks)
{
    int threads = 1;
#ifdef _OPENMP
    threads = context->options.threads > 0 ? context->options.threads : omp_get_max_threads();
#endif
    return (int)KRY_MAX(1, KRY_MIN(threads, chunks / 2));
}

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
    const krylith_matrix *matrix = work->matrix;
    if (kry_is_sparse(matrix))
        return matrix->csr[KRYLITH_FORWARD].entries.count;
    return matrix->desc.format == KRYLITH_DENSE ? matrix->desc.entries : 0;
}

static int64_t step_cost(const kry_work *work)
{
    return entry_count(work) + KRY_ROW_COST * (work->frame.ld[0] + work->frame.ld[1]);
}

int64_t kry_cpu_most_chunks(const kry_work *work)
{
    /* A dense chunk is whole rows, and so may be half the size. */
    return 2 * step_cost(work) / KRY_CHUNK_COST + KRY_MAX_PARTS + 2;
}

int kry_cpu_dense_parts(const kry_work *work)
{
    const krylith_matrix_desc *desc = &work->matrix->desc;
    const int64_t lines = desc->order == KRYLITH_ROW_MAJOR ? desc->rows : desc->columns;
    if (desc->format != KRYLITH_DENSE || lines < KRY_MAX(desc->rows, desc->columns))
        return 0;
    const int64_t worthwhile = KRY_MIN(lines / 32, desc->entries / (4 * (int64_t)KRY_CHUNK_COST));
    return (int)KRY_MAX(1, KRY_MIN(worthwhile, KRY_MAX_PARTS));
}

static krylith_status plan(kry_work *work)
{
    const int64_t sums = kry_cpu_most_chunks(work) * KRY_MAX_SUMS * (int64_t)sizeof(double);
    const int64_t line = KRY_MIN(work->frame.ld[0], work->frame.ld[1]);
    const int64_t parts = kry_cpu_dense_parts(work) * line * KRY_WIDE_SIZE_OF(work->type);
    return kry_allocate(work->context, &work->scratch, work->capacity, sums + parts);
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
    steps_of(work)->step(work, which, given);
    return KRYLITH_OK;
}

static krylith_status iterate(kry_work *work, int64_t passes)
{
    for (int64_t k = 0; k<passes && * work->frame.running> 0; k++)
        steps_of(work)->pass(work);
    return KRYLITH_OK;
}

/* A few milliseconds of work. */
static kry_pace pace(const kry_work *work)
{
    return (kry_pace){1 + 4000000 / step_cost(work) / work->frame.columns, false};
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
                                        .scan = kry_cpu_scan,
                                        .plan = plan,
                                        .step = step,
                                        .iterate = iterate,
                                        .pace = pace};
    context->backend = &backend;
    context->info.device = -1;
    (void)snprintf(context->info.name, sizeof context->info.name, "CPU");
    return KRYLITH_OK;
}
