/* Hands out parts of one block of memory, each time the first gap that is large enough. */
#ifndef KRY_ARENA_H
#define KRY_ARENA_H

#include <stdbool.h>
#include <stddef.h>

enum { KRY_ARENA_ALIGNMENT = 256, KRY_ARENA_LOANS = 64 };

typedef struct kry_arena {
    char *base;
    size_t bytes;
    int count;
    struct kry_loan {
        size_t start, end;
    } loans[KRY_ARENA_LOANS]; /* in order of address */
} kry_arena;

/* NULL if there is no room. `bytes` must be positive. */
void *kry_arena_take(kry_arena *arena, size_t bytes);
/* False if the pointer is not the arena's. */
bool kry_arena_give_back(kry_arena *arena, const void *pointer);

#endif
