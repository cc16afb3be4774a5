/* The context's public calls, and what brackets all the others. */
#include <stdatomic.h>
#include <stdlib.h>

#include "api/call.h"
#include "kernels/open.h"
#include "runtime/ranks.h"

#define IN_USE "the context is in use: a callback or another thread needs a context of its own"

/* The context that last refused this thread, because another was using it and its error text. The
 * variable's address names the thread. */
static _Thread_local const krylith_context *refused;

static bool claim(krylith_context *context)
{
    const void *user = NULL;
    const bool claimed = atomic_compare_exchange_strong(&context->user, &user, &refused);
    refused = claimed || user == &refused ? NULL : context;
    if (!claimed && !refused)
        kry_explain(&context->error, IN_USE);
    return claimed;
}

static void release(krylith_context *context)
{
    refused = NULL;
    context->user = NULL;
}

static krylith_status enter(krylith_context *context, const char *range, bool queues)
{
    if (!claim(context))
        return KRYLITH_ERROR_ARGUMENT;
    kry_forgive(context);
    context->queues = queues;
    krylith_status status = context->ranks.parted
                                ? KRY_FAIL(context, KRYLITH_ERROR_ARGUMENT,
                                           "a failure has left the ranks out of step: end the job")
                                : context->backend->enter(context, false);
    if (status == KRYLITH_OK) {
        context->backend->mark(range);
        return KRYLITH_OK;
    }
    status = kry_meet(context, status);
    context->queues = context->capturing = false;
    release(context);
    return status;
}

krylith_status kry_enter(krylith_context *context, const char *range)
{
    return enter(context, range, false);
}

krylith_status kry_enter_to_queue(krylith_context *context)
{
    return enter(context, "krylith solve", true);
}

static void free_context(krylith_context *context)
{
    const krylith_context_options options = context->options;
    if (options.release)
        options.release(options.allocator_user, context, sizeof *context, KRYLITH_HOST, NULL);
    else
        free(context);
}

/* Ends a call. The context goes with its last reference. */
static void finish(krylith_context *context)
{
    const bool last = context->references == 0;
    if (last) {
        kry_release(context, &context->tally);
        kry_release_stage(context);
        kry_release_host(context, &context->ranks.messages);
    }
    context->backend->leave(context);
    context->keeps_idle = context->queues = context->capturing = false;
    release(context);
    if (last) {
        context->backend->close(context);
        free_context(context);
    }
}

krylith_status kry_leave(krylith_context *context, krylith_status status)
{
    status = kry_meet(context, status);
    if (status != KRYLITH_OK && !context->capturing) {
        const krylith_error first = context->error;
        context->backend->wait(context);
        context->error = first;
    }
    context->epoch += status == KRYLITH_ERROR_DEVICE;
    context->backend->mark(NULL);
    finish(context);
    return status;
}

krylith_status kry_destroy(krylith_context *context, void (*destroy)(void *), void *handle)
{
    /* A callback, or a garbage collector inside one, may destroy handles. The call under way holds
     * references to those that it uses. */
    const bool outermost = context->user != &refused;
    if (outermost && !claim(context))
        return KRYLITH_ERROR_ARGUMENT;
    if (outermost && context->backend->enter(context, true) != KRYLITH_OK) {
        release(context); /* what a parent process holds on its GPU is not this one's to free */
        return KRYLITH_OK;
    }
    if (destroy)
        destroy(handle);
    context->references--;
    if (outermost)
        finish(context);
    return KRYLITH_OK;
}

static krylith_status open_backend(krylith_context *context)
{
    const krylith_context_options *options = &context->options;
    const bool vendor = options->kernels == KRYLITH_KERNELS_VENDOR;
    KRY_REQUIRE(context, (unsigned)options->backend <= KRYLITH_BACKEND_CUDA,
                "backend is %d, which is no krylith_backend", (int)options->backend);
    KRY_REQUIRE(context, vendor || options->kernels == KRYLITH_KERNELS_FUSED,
                "kernels is %d, which is no krylith_kernels", (int)options->kernels);
    KRY_REQUIRE(context, options->threads >= 0, "threads is %d: it cannot be negative",
                (int)options->threads);
    KRY_REQUIRE(context, options->device >= 0, "device is %d: it cannot be negative",
                (int)options->device);
    KRY_REQUIRE(context, !vendor || options->backend != KRYLITH_BACKEND_CPU,
                "the vendor kernels are cuSPARSE and cuBLAS, and do not run on the CPU");
    KRY_TRY(kry_parse_tuning(options->tuning, &context->tuning, &context->error));

    if (options->backend != KRYLITH_BACKEND_CPU) {
        const krylith_status status = kry_cuda_open(context, options->device);
        const bool absent = status == KRYLITH_ERROR_NO_DEVICE || status == KRYLITH_ERROR_DEVICE;
        if (!absent || options->backend == KRYLITH_BACKEND_CUDA || vendor)
            return status;
    }
    return kry_cpu_open(context);
}

/* Ranks that hold the same x must compute the same bits from it. */
static krylith_status join_ranks(krylith_context *context)
{
    kry_ranks *ranks = &context->ranks;
    const bool direct =
        ranks->given.transport == KRYLITH_TRANSPORT_DIRECT ||
        (ranks->given.transport == KRYLITH_TRANSPORT_AUTO && kry_home(context) == KRYLITH_HOST);
    const kry_setting settings[] = {
        {"the kind of device", kry_hash(0, context->info.name, strlen(context->info.name))},
        {"kernels", context->options.kernels},
        {"transport", ranks->given.transport}};
    KRY_TRY(kry_allocate_host(context, &ranks->messages, ranks->given.ranks,
                              2 * sizeof(krylith_message)));
    KRY_TRY(kry_require_same(context, settings, sizeof settings / sizeof *settings));
    context->info.transport = direct ? "direct" : "staged";
    if (direct)
        ranks->device = ranks->given;
    return direct || ranks->given.transport == KRYLITH_TRANSPORT_STAGED
               ? KRYLITH_OK
               : context->backend->join_ranks(context);
}

static krylith_status equip(krylith_context *context)
{
    KRY_TRY(kry_enter(context, "krylith set-up"));
    krylith_status status = kry_allocate(context, &context->tally, 1, sizeof(uint64_t));
    if (status == KRYLITH_OK)
        status = context->backend->wait(context);
    if (status == KRYLITH_OK && kry_has_ranks(context))
        status = join_ranks(context);
    return kry_leave(context, status);
}

/* Fills in a context that is not yet in its place. */
static krylith_status read_options(krylith_context *draft, const krylith_context_options *options)
{
    krylith_context_options *full = &draft->options;
    krylith_communicator c = {0};
    if (options)
        KRY_TRY(
            kry_read_struct(&draft->error, "options", full, sizeof *full, options, sizeof(size_t)));
    if (full->communicator) {
        KRY_TRY(kry_read_struct(&draft->error, "communicator", &c, sizeof c, full->communicator,
                                offsetof(krylith_communicator, user)));
        KRY_REQUIRE(draft, c.all_reduce && c.exchange,
                    "a communicator needs both all_reduce and exchange");
        KRY_REQUIRE(draft, c.rank >= 0 && c.rank < c.ranks && c.node_rank >= 0 && c.node_ranks >= 0,
                    "the communicator has rank %d of %d, and %d of %d on its node", (int)c.rank,
                    (int)c.ranks, (int)c.node_rank, (int)c.node_ranks);
    }
    draft->ranks.given = c;
    KRY_REQUIRE(draft, (unsigned)c.transport <= KRYLITH_TRANSPORT_DIRECT,
                "transport is %d, which is no krylith_transport", (int)c.transport);
    KRY_REQUIRE(draft, !full->allocate == !full->release,
                "an allocator needs both allocate and release");
    return KRYLITH_OK;
}

krylith_status krylith_context_create(const krylith_context_options *options,
                                      krylith_context **context, krylith_error *error)
{
    krylith_context draft = {.references = 1, .info = {.allocations = 1, .transport = "none"}};
    const krylith_context_options *full = &draft.options;
    kry_explain(error, "%s", context ? "" : "context is NULL");
    if (!context)
        return KRYLITH_ERROR_ARGUMENT;
    *context = NULL;
    krylith_context *made = NULL;
    krylith_status status = read_options(&draft, options);
    if (status == KRYLITH_OK)
        made = full->allocate
                   ? full->allocate(full->allocator_user, sizeof *made, KRYLITH_HOST, NULL)
                   : malloc(sizeof *made);
    if (!made) {
        status = kry_meet(&draft, status ? status
                                         : KRY_FAIL(&draft, KRYLITH_ERROR_MEMORY,
                                                    "out of host memory: %zu bytes are needed",
                                                    sizeof *made));
        kry_explain(error, "%s", draft.error.text);
        return status;
    }
    memcpy(made, &draft, sizeof draft);
    status = open_backend(made);
    /* Nothing is under way yet, so the other ranks can be told even that the device has failed. */
    if (status == KRYLITH_ERROR_DEVICE && kry_has_ranks(made))
        status = KRYLITH_ERROR_NO_DEVICE;
    status = status ? kry_meet(made, status) : equip(made);
    if (status == KRYLITH_OK) {
        *context = made;
        return KRYLITH_OK;
    }
    kry_explain(error, "%s", made->error.text);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the caller's reference outlasts equip */
    if (made->backend)
        kry_destroy(made, NULL, NULL);
    else
        free_context(made);
    return status;
}

krylith_status krylith_context_destroy(krylith_context *context)
{
    return context ? kry_destroy(context, NULL, NULL) : KRYLITH_OK;
}

krylith_status krylith_context_set_stream(krylith_context *context, void *stream)
{
    if (!context)
        return KRYLITH_ERROR_ARGUMENT;
    if (!claim(context))
        return KRYLITH_ERROR_ARGUMENT;
    context->options.stream = stream;
    release(context);
    return KRYLITH_OK;
}

krylith_status krylith_context_get_info(krylith_context *context, krylith_context_info *info)
{
    if (!context)
        return KRYLITH_ERROR_ARGUMENT;
    KRY_REQUIRE(context, info && kry_is_struct_size(info->size, sizeof info->size),
                "info is NULL, or info.size is not the size of the struct");
    context->info.backend = context->backend->kind;
    kry_write_struct(info, info->size, &context->info, sizeof context->info);
    return KRYLITH_OK;
}

const char *krylith_context_error(const krylith_context *context)
{
    if (context && context == refused)
        return IN_USE;
    return context ? context->error.text : "the context is NULL";
}
