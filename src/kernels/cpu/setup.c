/* The CPU's maps, sort and scan. */
#include "elementwise/building/maps.h"
#include "kernels/cpu/cpu.h"

enum { DIGIT_BITS = 11, CHUNKS_A_THREAD = 4 };

typedef struct map_job {
    const void *args;
    int64_t count, rhs;
} map_job;

#define KRY_DEFINE_MAP(name)                                                                       \
    static uint64_t map_##name(const void *shared, int64_t chunk)                                  \
    {                                                                                              \
        const map_job job = *(const map_job *)shared;                                              \
        const kry_##name##_args args = *(const kry_##name##_args *)job.args;                       \
        const int64_t end = KRY_MIN((chunk + 1) * KRY_CHUNK_COST, job.count);                      \
        uint64_t largest = 0;                                                                      \
        for (int64_t i = chunk * KRY_CHUNK_COST; i < end; i++) {                                   \
            const uint64_t value = kry_##name(&args, i, job.rhs);                                  \
            largest = KRY_MAX(largest, value);                                                     \
        }                                                                                          \
        return largest;                                                                            \
    }
KRY_ALL_MAPS(KRY_DEFINE_MAP)

/* A crew is one thread. The lanes that it asks for tell how much work an element is. */
static int64_t chunk_of_crew(const void *args)
{
    return KRY_CHUNK_COST / 8 / *(const int32_t *)args;
}

#define KRY_DEFINE_CREW_MAP(name)                                                                  \
    static uint64_t map_##name(const void *shared, int64_t chunk)                                  \
    {                                                                                              \
        const map_job job = *(const map_job *)shared;                                              \
        const kry_##name##_args args = *(const kry_##name##_args *)job.args;                       \
        const int64_t size = chunk_of_crew(&args), end = KRY_MIN((chunk + 1) * size, job.count);   \
        uint64_t largest = 0;                                                                      \
        for (int64_t i = chunk * size; i < end; i++) {                                             \
            const uint64_t value = kry_##name(&args, i, (kry_crew){0, 1});                         \
            largest = KRY_MAX(largest, value);                                                     \
        }                                                                                          \
        return largest;                                                                            \
    }
KRY_CREW_MAPS(KRY_DEFINE_CREW_MAP)

/* The map expand_offsets searches for a line every few entries. Once a chunk is enough here. */
static uint64_t walk_offsets(const void *shared, int64_t chunk)
{
    const kry_expand_offsets_args a =
        *(const kry_expand_offsets_args *)((const map_job *)shared)->args;
    const int64_t size = (int64_t)KRY_CHUNK_COST * KRY_EXPANSION;
    const int64_t end = KRY_MIN((chunk + 1) * size, a.count);
    int64_t entry = chunk * size;
    for (int64_t line = kry_line_of(a.offsets, 0, a.lines, entry); entry < end; line++)
        for (const int64_t stop = KRY_MIN(a.offsets[line + 1], end); entry < stop; entry++)
            a.to[entry] = (int32_t)line;
    return 0;
}

static inline void copy_each_row(kry_move_rows_args a, int64_t rhs, int64_t first, int64_t end,
                                 int64_t size)
{
    a.from.data = kry_moved_data(&a, rhs);
    for (int64_t i = first; i < end; i++)
        memcpy((char *)a.to.data + size * kry_block_at(&a.to, a.to_rows ? a.to_rows[i] : i, rhs),
               (char *)a.from.data +
                   size * kry_block_at(&a.from, a.from_rows ? a.from_rows[i] : i, rhs),
               (size_t)size);
}

/* The map move_rows asks for the types in every row. A plain copy needs only their size. */
static uint64_t copy_rows(const void *shared, int64_t chunk)
{
    const map_job *job = shared;
    const kry_move_rows_args *a = job->args;
    const int64_t first = chunk * KRY_CHUNK_COST, end = KRY_MIN(first + KRY_CHUNK_COST, job->count);
    const int64_t size = KRY_SIZE_OF(a->to.type);
    if (a->adds || a->to.type != a->from.type)
        return map_move_rows(shared, chunk);
    if (size == 4)
        copy_each_row(*a, job->rhs, first, end, 4);
    else if (size == 8)
        copy_each_row(*a, job->rhs, first, end, 8);
    else
        copy_each_row(*a, job->rhs, first, end, 16);
    return 0;
}

krylith_status kry_cpu_map(krylith_context *context, kry_map map, const void *args, int64_t count,
                           int64_t rhs_count, kry_tally tally)
{
#define KRY_LIST_MAP(name) map_##name,
    static kry_chunk_fn *const maps[] = {KRY_ALL_MAPS(KRY_LIST_MAP) KRY_CREW_MAPS(KRY_LIST_MAP)};
    const int64_t size = map >= KRY_FIRST_CREW_MAP ? chunk_of_crew(args) : KRY_CHUNK_COST;
    const int64_t chunks = KRY_CEIL_DIV(count, size);
    kry_chunk_fn *const run = map == KRY_MAP_expand_offsets ? walk_offsets
                              : map == KRY_MAP_move_rows    ? copy_rows
                                                            : maps[map];
    for (int64_t rhs = 0; rhs < rhs_count; rhs++) {
        const map_job job = {args, count, rhs};
        const uint64_t largest =
            kry_parallel_for(context, &context->team, run, &job, chunks, CHUNKS_A_THREAD);
        if (tally.data) {
            uint64_t *result = (uint64_t *)((char *)tally.data + rhs * tally.stride);
            *result = KRY_MAX(*result, largest);
        }
    }
    return KRYLITH_OK;
}

/* A radix sort, from the lowest digit up. */
krylith_status kry_cpu_sort(krylith_context *context, kry_sort *sort)
{
    const int digits = KRY_CEIL_DIV(sort->bits, DIGIT_BITS);
    const int width = KRY_CEIL_DIV(sort->bits, digits);
    const int32_t mask = (1 << width) - 1;
    for (int digit = 0; digit < digits; digit++) {
        const int from = digit % 2;
        const int32_t *keys = sort->keys[from];
        const int shift = digit * width;
        int64_t next[1 << DIGIT_BITS] = {0};
        for (int64_t i = 0; i < sort->count; i++)
            next[keys[i] >> shift & mask]++;
        kry_cpu_scan(context, next, mask + 1);
        for (int64_t i = 0; i < sort->count; i++) {
            const int64_t to = next[keys[i] >> shift & mask]++;
            sort->keys[1 - from][to] = keys[i];
            kry_set_index(sort->order[1 - from], to, kry_index(sort->order[from], i));
        }
    }
    sort->swapped = digits % 2 != 0;
    return KRYLITH_OK;
}

krylith_status kry_cpu_scan(krylith_context *context, int64_t *values, int64_t count)
{
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t value = values[i];
        values[i] = sum;
        sum += value;
    }
    return KRYLITH_OK;
}
