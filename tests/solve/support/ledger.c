#include <stdlib.h>

#include "support.h"

/* The memory is full of NaN, except where compute-sanitizer is to see that it is unwritten. */
static void *lend(void *user, size_t bytes, krylith_memory memory, void *stream)
{
    struct ledger *ledger = user;
    if (++ledger->calls == ledger->fail_at || ledger->live == MOST_LIVE)
        return NULL;
    void *host = malloc(bytes);
    if (!host)
        return NULL;
    void *pointer = memset(host, 0xff, bytes);
    if (memory == KRYLITH_DEVICE) {
        pointer = device_allocate(bytes);
        if (pointer && !harness.quick)
            copy_bytes(pointer, host, bytes, memory, stream);
        free(host);
    }
    if (pointer)
        ledger->loans[ledger->live++] = (struct loan){pointer, bytes, memory};
    return pointer;
}

static void take_back(void *user, void *pointer, size_t bytes, krylith_memory memory, void *stream)
{
    struct ledger *ledger = user;
    (void)stream;
    for (struct loan *loan = ledger->loans; loan < ledger->loans + ledger->live; loan++) {
        if (loan->pointer == pointer && loan->bytes == bytes && loan->memory == memory) {
            (memory == KRYLITH_DEVICE ? device_free : free)(pointer);
            *loan = ledger->loans[--ledger->live];
            return;
        }
    }
    ledger->mismatches++;
}

krylith_context_options with_ledger(struct ledger *ledger)
{
    krylith_context_options options = harness.options;
    options.allocate = lend;
    options.release = take_back;
    options.allocator_user = ledger;
    return options;
}
