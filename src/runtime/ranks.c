#include "runtime/ranks.h"

static krylith_status conclude(krylith_context *context, const char *callback, int code)
{
    context->ranks.parted |= code != 0;
    return code == 0 ? KRYLITH_OK
                     : KRY_FAIL(context, KRYLITH_ERROR_CALLBACK,
                                "the %s between ranks failed with code %d", callback, code);
}

/* ---- Moving data ---- */

/* NULL if the data must be staged. */
static const krylith_communicator *carrier(const krylith_context *context, kry_whereabouts where)
{
    const kry_ranks *ranks = &context->ranks;
    if (where == KRY_ON_HOST)
        return &ranks->given;
    return ranks->device.all_reduce ? &ranks->device : NULL;
}

/* Of the data as a callback gets it. */
static krylith_memory memory_of(const krylith_context *context, kry_whereabouts where)
{
    return where == KRY_IN_BACK_END && carrier(context, where) ? kry_home(context) : KRYLITH_HOST;
}

krylith_status kry_reserve_stage(krylith_context *context, int64_t bytes)
{
    kry_buffer larger;
    if (carrier(context, KRY_IN_BACK_END) || (int64_t)context->ranks.stage.bytes >= bytes)
        return KRYLITH_OK;
    if (context->backend->pin)
        return context->backend->pin(context, &context->ranks.stage, (size_t)bytes);
    KRY_TRY(kry_allocate_host(context, &larger, bytes, 1));
    kry_release_host(context, &context->ranks.stage);
    context->ranks.stage = larger;
    return KRYLITH_OK;
}

void kry_release_stage(krylith_context *context)
{
    if (context->ranks.stage.data && context->backend->pin)
        context->backend->pin(context, &context->ranks.stage, 0);
    kry_release_host(context, &context->ranks.stage);
}

/* To or from the stage, which may be used only once this is complete. */
static krylith_status stage(krylith_context *context, void *to, const void *from, size_t bytes)
{
    KRY_TRY(kry_copy_bytes(context, to, from, bytes));
    return context->backend->wait(context);
}

krylith_status kry_all_reduce(krylith_context *context, kry_whereabouts where, void *values,
                              int64_t count, krylith_combine combine)
{
    const krylith_communicator *direct = carrier(context, where);
    const krylith_communicator *c = direct ? direct : &context->ranks.given;
    const size_t bytes = (size_t)count * sizeof(double);
    void *data = direct ? values : context->ranks.stage.data;
    if (!kry_has_ranks(context) || count == 0)
        return KRYLITH_OK;
    if (!direct)
        KRY_TRY(stage(context, data, values, bytes));
    KRY_TRY(conclude(context, "all_reduce",
                     c->all_reduce(c->user, context->options.stream, memory_of(context, where),
                                   data, count, combine)));
    return direct ? KRYLITH_OK : stage(context, values, data, bytes);
}

/* Lists the messages for other ranks, and returns their number. */
static int64_t list_messages(const krylith_communicator *c, kry_parcels runs, int64_t size,
                             krylith_message *list)
{
    int64_t count = 0;
    for (int64_t r = 0; r < c->ranks; r++)
        if (r != c->rank && runs.starts[r + 1] > runs.starts[r])
            list[count++] = (krylith_message){(char *)runs.data + runs.starts[r] * size,
                                              (runs.starts[r + 1] - runs.starts[r]) * size, r};
    return count;
}

krylith_status kry_exchange(krylith_context *context, kry_whereabouts where, int64_t size,
                            kry_parcels from, kry_parcels to)
{
    const krylith_communicator *given = &context->ranks.given;
    const size_t out = (size_t)(from.starts[given->ranks] * size),
                 in = (size_t)(to.starts[given->ranks] * size);
    const krylith_communicator *direct = carrier(context, where), *c = direct ? direct : given;
    const krylith_memory memory = memory_of(context, where);
    void *target = to.data;
    if (!direct) {
        if (out > 0)
            KRY_TRY(stage(context, context->ranks.stage.data, from.data, out));
        from.data = context->ranks.stage.data;
        to.data = (char *)from.data + out;
    }
    const int64_t *own = from.starts + given->rank;
    void *kept = (char *)to.data + to.starts[given->rank] * size;
    if (memory == KRYLITH_HOST)
        memcpy(kept, (char *)from.data + own[0] * size, (size_t)((own[1] - own[0]) * size));
    else if (own[1] > own[0])
        KRY_TRY(kry_copy_bytes(context, kept, (char *)from.data + own[0] * size,
                               (size_t)((own[1] - own[0]) * size)));

    krylith_message *sends = context->ranks.messages.data, *receives = sends + given->ranks;
    const int64_t send_count = list_messages(given, from, size, sends),
                  receive_count = list_messages(given, to, size, receives);
    if (send_count + receive_count > 0)
        KRY_TRY(conclude(context, "exchange",
                         c->exchange(c->user, context->options.stream, memory, sends, send_count,
                                     receives, receive_count)));
    return direct || in == 0 ? KRYLITH_OK : stage(context, target, to.data, in);
}

/* ---- Meetings ---- */

static krylith_status find_largest(krylith_context *context, int64_t *values, size_t bytes)
{
    return kry_all_reduce(context, KRY_ON_HOST, values, (int64_t)(bytes / sizeof *values),
                          KRYLITH_MAX_OF_INT64);
}

static krylith_status learn_cause(krylith_context *context, int rank, krylith_status own)
{
    enum { WORDS = sizeof(krylith_error) / sizeof(int64_t) };
    int64_t report[WORDS + 1] = {[WORDS] = own};
    memcpy(report, &context->error, sizeof context->error);
    for (int k = 0; rank != context->ranks.given.rank && k <= WORDS; k++)
        report[k] = INT64_MIN;
    KRY_TRY(find_largest(context, report, sizeof report));
    context->ranks.agreed = true;
    return KRY_FAIL(context, (krylith_status)report[WORDS], "rank %d: %s", rank,
                    (const char *)report);
}

static krylith_status meet(krylith_context *context, krylith_status status, int64_t *value,
                           uint64_t same)
{
    kry_ranks *ranks = &context->ranks;
    ranks->parted |= status == KRYLITH_ERROR_DEVICE && kry_has_ranks(context);
    if (!kry_has_ranks(context) || ranks->agreed || ranks->parted)
        return status;
    status = status ? status : ranks->pending;
    ranks->pending = KRYLITH_OK;
    /* The largest complement is that of the least. */
    int64_t notes[] = {status ? ranks->given.ranks - ranks->given.rank : 0, *value, (int64_t)same,
                       ~(int64_t)same};
    KRY_TRY(find_largest(context, notes, sizeof notes));
    if (notes[0] > 0)
        return learn_cause(context, (int)(ranks->given.ranks - notes[0]), status);
    *value = notes[1];
    ranks->agreed = notes[2] != ~notes[3];
    KRY_REQUIRE(context, !ranks->agreed,
                "the ranks have come to different numbers: they must make the same calls, on "
                "machines of one kind");
    return KRYLITH_OK;
}

krylith_status kry_meet(krylith_context *context, krylith_status status)
{
    return meet(context, status, &(int64_t){0}, 0);
}

krylith_status kry_meet_over(krylith_context *context, int64_t *value, uint64_t same)
{
    return meet(context, KRYLITH_OK, value, same);
}

void kry_forgive(krylith_context *context)
{
    context->ranks.agreed = false;
    context->error.text[0] = '\0';
}

uint64_t kry_hash(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++)
        hash = (hash ^ ((const unsigned char *)data)[k]) * UINT64_C(0x100000001B3) + 1;
    return hash;
}

krylith_status kry_require_same(krylith_context *context, const kry_setting *settings, int count)
{
    int64_t bounds[KRY_MOST_SETTINGS][2];
    for (int k = 0; k < count; k++) {
        bounds[k][0] = (int64_t)settings[k].bits;
        bounds[k][1] = ~bounds[k][0];
    }
    KRY_TRY(
        kry_meet_over(context, &(int64_t){0}, kry_hash(0, settings->name, strlen(settings->name))));
    KRY_TRY(find_largest(context, *bounds, (size_t)count * sizeof *bounds));
    for (int k = 0; k < count; k++) {
        context->ranks.agreed = bounds[k][0] != ~bounds[k][1];
        KRY_REQUIRE(context, !context->ranks.agreed,
                    "%s differs between the ranks, and must be the same on all", settings[k].name);
    }
    return KRYLITH_OK;
}
