/* The arena from which the CUDA back end takes small allocations. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "runtime/arena.h"

#include <cmocka.h>

static char memory[1 << 16];

static void fills_to_the_last_byte_and_reuses_gaps(void **state)
{
    kry_arena arena = {.base = memory, .bytes = 1024};
    (void)state;
    assert_null(kry_arena_take(&arena, 1025));
    assert_null(kry_arena_take(&arena, SIZE_MAX));
    assert_ptr_equal(kry_arena_take(&arena, 1), memory);
    assert_ptr_equal(kry_arena_take(&arena, 257), memory + 256);
    assert_ptr_equal(kry_arena_take(&arena, 256), memory + 768);
    assert_null(kry_arena_take(&arena, 1));
    assert_false(kry_arena_give_back(&arena, memory + 1024));
    assert_true(kry_arena_give_back(&arena, memory + 256));
    assert_null(kry_arena_take(&arena, 513));
    assert_ptr_equal(kry_arena_take(&arena, 512), memory + 256);
}

static void declines_without_memory_or_a_free_record(void **state)
{
    kry_arena none = {0};
    kry_arena arena = {.base = memory, .bytes = sizeof memory};
    (void)state;
    assert_null(kry_arena_take(&none, 1));
    for (int k = 0; k < KRY_ARENA_LOANS; k++)
        assert_non_null(kry_arena_take(&arena, 1));
    assert_null(kry_arena_take(&arena, 1));
}

/* Each loan is filled with its number, and must still hold it when it goes back. */
static void loans_never_overlap(void **state)
{
    enum { HOLDERS = 80 };
    kry_arena arena = {.base = memory, .bytes = sizeof memory};
    char *held[HOLDERS] = {NULL};
    size_t bytes[HOLDERS] = {0};
    uint32_t random = 1;
    (void)state;
    for (int turn = 0; turn < 5000; turn++) {
        random = random * 1664525 + 1013904223;
        const int k = (int)(random >> 24) % HOLDERS;
        if (held[k]) {
            for (size_t i = 0; i < bytes[k]; i++)
                assert_int_equal(held[k][i], k);
            assert_true(kry_arena_give_back(&arena, held[k]));
            held[k] = NULL;
            continue;
        }
        bytes[k] = 1 + (random >> 8) % 3000;
        held[k] = kry_arena_take(&arena, bytes[k]);
        if (held[k]) {
            assert_int_equal((held[k] - memory) % KRY_ARENA_ALIGNMENT, 0);
            assert_true(held[k] + bytes[k] <= memory + sizeof memory);
            memset(held[k], k, bytes[k]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_to_the_last_byte_and_reuses_gaps),
        cmocka_unit_test(declines_without_memory_or_a_free_record),
        cmocka_unit_test(loans_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
