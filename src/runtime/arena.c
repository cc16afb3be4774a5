#include "runtime/arena.h"

#include <string.h>

void *kry_arena_take(kry_arena *arena, size_t bytes)
{
    size_t start = 0;
    for (int k = 0; k <= arena->count && arena->count < KRY_ARENA_LOANS; k++) {
        struct kry_loan *next = arena->loans + k;
        const size_t end = k < arena->count ? next->start : arena->bytes;
        if (start <= end && bytes <= end - start) {
            memmove(next + 1, next, (size_t)(arena->count++ - k) * sizeof *next);
            *next = (struct kry_loan){start, start + bytes};
            return arena->base + start;
        }
        start = (next->end + KRY_ARENA_ALIGNMENT - 1) / KRY_ARENA_ALIGNMENT * KRY_ARENA_ALIGNMENT;
    }
    return NULL;
}

bool kry_arena_give_back(kry_arena *arena, const void *pointer)
{
    for (int k = 0; k < arena->count; k++) {
        struct kry_loan *loan = arena->loans + k;
        if (arena->base + loan->start == pointer) {
            memmove(loan, loan + 1, (size_t)(--arena->count - k) * sizeof *loan);
            return true;
        }
    }
    return false;
}
