/* Allocation, with the caller's allocator if there is one, and moving data. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for madvise */
#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/context.h"

/* Asking how much is free costs more than it is worth below this. */
#define LARGE_BYTES 256e6
/* Scalars from the start of an array to its end. No address space has more. */
#define LARGEST_SPAN 0x1p48

static const char *memory_name(krylith_memory memory)
{
    return memory == KRYLITH_DEVICE ? "device" : "host";
}

/* Huge pages save a large array most of its page faults, and its gathers their misses in the TLB.
 */
static void *allocate_on_host(size_t bytes)
{
    enum { HUGE_PAGE = 2 << 20 };
    char *data = malloc(bytes);
    const size_t before = -(uintptr_t)data % HUGE_PAGE;
    if (data && bytes >= before + HUGE_PAGE)
        (void)madvise(data + before, (bytes - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return data;
}

static krylith_status allocate(krylith_context *context, kry_buffer *buffer, int64_t count,
                               int64_t size, krylith_memory memory)
{
    const krylith_context_options *options = &context->options;
    const double needed = (double)count * (double)size;
    size_t bytes = 0;
    void *data = NULL;
    KRY_REQUIRE(context, !context->capturing,
                "the stream is being captured into a CUDA graph, and this call must allocate: make "
                "it once before the capture");
    if (needed < (double)(SIZE_MAX / 4)) {
        /* Whole 16-byte units, so that kernels may copy in them. */
        bytes = ((size_t)count * (size_t)size / 16 + 1) * 16;
        if (options->allocate)
            data = options->allocate(options->allocator_user, bytes, memory, options->stream);
        else
            data = memory == KRYLITH_HOST ? allocate_on_host(bytes)
                                          : context->backend->allocate(context, bytes);
    }
    if (!data)
        return KRY_FAIL(context, KRYLITH_ERROR_MEMORY,
                        "out of %s memory: %.0f bytes are needed, beside the %lld held",
                        memory_name(memory), needed, (long long)context->info.bytes);
    *buffer = (kry_buffer){data, bytes};
    context->info.allocations++;
    if (memory == kry_home(context)) {
        context->info.bytes += (int64_t)bytes;
        context->info.peak_bytes = KRY_MAX(context->info.peak_bytes, context->info.bytes);
    }
    return KRYLITH_OK;
}

static void release(krylith_context *context, kry_buffer *buffer, krylith_memory memory)
{
    const krylith_context_options *options = &context->options;
    const kry_buffer held = *buffer; /* which may lie inside the allocation */
    if (!held.data)
        return;
    *buffer = (kry_buffer){NULL, 0};
    if (memory == kry_home(context))
        context->info.bytes -= (int64_t)held.bytes;
    if (options->release) {
        if (memory == KRYLITH_DEVICE)
            context->backend->wait(context);
        options->release(options->allocator_user, held.data, held.bytes, memory, options->stream);
    } else if (memory == KRYLITH_HOST) {
        free(held.data);
    } else {
        context->backend->release(context, held.data);
    }
}

krylith_status kry_allocate(krylith_context *context, kry_buffer *buffer, int64_t count,
                            int64_t size)
{
    return allocate(context, buffer, count, size, kry_home(context));
}

void kry_release(krylith_context *context, kry_buffer *buffer)
{
    release(context, buffer, kry_home(context));
}

krylith_status kry_allocate_untouched(krylith_context *context, kry_buffer *buffer, int64_t count,
                                      int64_t size)
{
    return allocate(context, buffer, count, size, KRYLITH_HOST);
}

krylith_status kry_allocate_host(krylith_context *context, kry_buffer *buffer, int64_t count,
                                 int64_t size)
{
    KRY_TRY(kry_allocate_untouched(context, buffer, count, size));
    memset(buffer->data, 0, buffer->bytes);
    return KRYLITH_OK;
}

void kry_release_host(krylith_context *context, kry_buffer *buffer)
{
    release(context, buffer, KRYLITH_HOST);
}

krylith_status kry_check_room(krylith_context *context, const char *what, double bytes)
{
    /* A caller's allocator may draw on a cache that the device counts as taken. */
    if (bytes < LARGE_BYTES || (context->options.allocate && kry_home(context) == KRYLITH_DEVICE))
        return KRYLITH_OK;
    const double available = context->backend->available_bytes(context);
    if (bytes <= available)
        return KRYLITH_OK;
    return KRY_FAIL(context, KRYLITH_ERROR_MEMORY,
                    "out of %s memory: %s needs at least %.0f bytes, and %.0f are free",
                    memory_name(kry_home(context)), what, bytes, available);
}

krylith_status kry_check_array(krylith_context *context, const char *name, const void *pointer,
                               krylith_memory memory, int64_t count, int64_t alignment)
{
    KRY_REQUIRE(context, memory == KRYLITH_HOST || memory == KRYLITH_DEVICE,
                "%s: memory is %d, not KRYLITH_HOST or KRYLITH_DEVICE", name, (int)memory);
    if (count == 0)
        return KRYLITH_OK;
    KRY_REQUIRE(context, pointer, "%s is NULL", name);
    KRY_REQUIRE(context, (uintptr_t)pointer % (uintptr_t)alignment == 0,
                "%s is not aligned to %d bytes", name, (int)alignment);
    return context->backend->check_pointer(context, name, pointer, memory);
}

krylith_status kry_check_ld(krylith_context *context, const char *name, krylith_order order,
                            int64_t rows, int64_t columns, int64_t *ld)
{
    const bool by_rows = order == KRYLITH_ROW_MAJOR;
    const int64_t line = by_rows ? columns : rows, lines = by_rows ? rows : columns;
    if (*ld == 0)
        *ld = line;
    KRY_REQUIRE(context, *ld >= line,
                "%s has the leading dimension ld = %lld, less than the %lld entries of a %s", name,
                (long long)*ld, (long long)line, by_rows ? "row" : "column");
    KRY_REQUIRE(context, *ld == line || (double)*ld * fmax((double)lines, 1) <= LARGEST_SPAN,
                "%s has the leading dimension ld = %lld, which reaches beyond any memory", name,
                (long long)*ld);
    return KRYLITH_OK;
}

krylith_status kry_copy_bytes(krylith_context *context, void *to, const void *from, size_t bytes)
{
    const kry_copy copy = {to, from, bytes, 1, bytes, bytes};
    return context->backend->copy(context, &copy);
}

krylith_status kry_fetch_bytes(krylith_context *context, void *to, const void *from, size_t bytes)
{
    return context->backend->fetch ? context->backend->fetch(context, to, from, bytes)
                                   : kry_copy_bytes(context, to, from, bytes);
}

krylith_status kry_sort_order(krylith_context *context, kry_sort sort)
{
    const size_t bytes = (size_t)sort.count * (sort.order[0].is_64 ? 8 : 4);
    KRY_TRY(context->backend->sort(context, &sort));
    return sort.swapped ? kry_copy_bytes(context, sort.order[0].data, sort.order[1].data, bytes)
                        : KRYLITH_OK;
}

krylith_status kry_run_map(krylith_context *context, kry_map map, const void *args, int64_t count)
{
    return context->backend->map(context, map, args, count, 1, (kry_tally){NULL, 0});
}

krylith_status kry_search(krylith_context *context, kry_map map, const void *args, int64_t count,
                          int64_t rhs_count, uint64_t *result)
{
    const kry_tally tally = {context->tally.data, 0};
    KRY_TRY(context->backend->fill(context, tally.data, 0, sizeof *result));
    KRY_TRY(context->backend->map(context, map, args, count, rhs_count, tally));
    return kry_fetch_bytes(context, result, tally.data, sizeof *result);
}
