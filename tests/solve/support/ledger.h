#ifndef LEDGER_H
#define LEDGER_H

#include <krylith.h>

enum { MOST_LIVE = 256 };

/* An allocator that knows what it has given out. */
struct ledger {
    int calls;
    int fail_at; /* this call returns NULL; 0 for none */
    int live;
    int mismatches; /* releases of something other than what was allocated */
    struct loan {
        void *pointer;
        size_t bytes;
        krylith_memory memory;
    } loans[MOST_LIVE];
};

/* The harness's options, with this allocator. */
krylith_context_options with_ledger(struct ledger *ledger);

#endif
