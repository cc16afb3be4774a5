#include "harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>

#include "random.h"
#include "task.h"

enum { MOST_TESTS = 256, MOST_DEFERRED = 1 << 16, MOST_FAILURES = 8 };

struct harness harness;

struct instance {
    const struct test *test;
    krylith_type type;
    char name[128];
};

static struct progress {
    long checks;
    int failures;
    int turn;
    bool returned;
    char note[1024];
} current;

static struct {
    void (*clean_up)(void *);
    void *pointer;
} deferred[MOST_DEFERRED];
static size_t deferred_count;

long long setting(const char *name, long long otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtoll(text, NULL, 10) : otherwise;
}

int effort(int cpu, int gpu, int quick)
{
    if (harness.quick)
        return quick;
    return harness.gpu ? gpu : cpu;
}

bool left_out(int gpu, int quick)
{
    return current.turn++ % effort(1, gpu, quick) != 0;
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current.note, sizeof current.note, format, arguments);
    va_end(arguments);
}

_Noreturn void end_test(void)
{
    fail();
    abort();
}

bool check_at(const char *file, int line, bool holds, const char *format, ...)
{
    current.checks++;
    if (holds)
        return true;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s\n    case: %s\n", file, line, text, current.note);
    if (++current.failures >= setting("KRYLITH_FAILURES", MOST_FAILURES))
        end_test();
    return false;
}

void check_equal_at(const char *file, int line, const char *what, long long actual,
                    long long expected)
{
    check_at(file, line, actual == expected, "%s is %lld, not %lld", what, actual, expected);
}

void require_ok_at(const char *file, int line, const char *what, krylith_status status,
                   const krylith_context *context)
{
    if (status == KRYLITH_OK) {
        current.checks++;
        return;
    }
    check_at(file, line, false, "%s: %s: %s", what, krylith_status_name(status),
             context ? krylith_context_error(context) : "");
    end_test();
}

void check_refused_at(const char *file, int line, krylith_status actual, krylith_status expected,
                      const char *message, const char *words)
{
    if (!check_at(file, line, actual == expected, "the status is %s, not %s (%s): %s",
                  krylith_status_name(actual), krylith_status_name(expected), words, message))
        return;
    while (*words) {
        char word[128];
        int length = (int)strcspn(words, "|");
        snprintf(word, sizeof word, "%.*s", length, words);
        check_at(file, line, strstr(message, word), "the message lacks \"%s\": %s", word, message);
        words += length + (words[length] == '|');
    }
}

void defer(void (*clean_up)(void *), void *pointer)
{
    REQUIRE(deferred_count < MOST_DEFERRED, "a loop needs scope_begin and scope_end");
    deferred[deferred_count].clean_up = clean_up;
    deferred[deferred_count++].pointer = pointer;
}

size_t scope_begin(void)
{
    return deferred_count;
}

void scope_end(size_t scope)
{
    while (deferred_count > scope) {
        deferred_count--;
        deferred[deferred_count].clean_up(deferred[deferred_count].pointer);
    }
}

void *scratch(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    REQUIRE(memory, "no memory for %zu elements of %zu bytes", count, size);
    defer(free, memory);
    return memory;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void run_instance(void **state)
{
    const struct instance *instance = *state;
    current = (struct progress){.turn = KRYLITH_FLOAT - (int)instance->type};
    random_seed((uint64_t)setting("KRYLITH_SEED", 1));
    if (instance->test->typed)
        instance->test->typed(instance->type);
    else if (instance->test->easy)
        for_each_easy_task(instance->type, instance->test->columns ? instance->test->columns : 1,
                           instance->test->easy);
    else
        instance->test->once();
    current.returned = true;
    assert_int_equal(current.failures, 0);
    assert_true(current.checks > 0);
}

static int tear_down(void **state)
{
    (void)state;
    if (!current.returned && current.failures == 0)
        fprintf(stderr, "crashed\n    case: %s\n", current.note);
    scope_end(0);
    return 0;
}

static bool applies(const struct test *test, krylith_type type, int position)
{
    if (test->only && test->only != harness.options.backend)
        return false;
    if (harness.quick && test->slow)
        return false;
    if (test->once)
        return type == KRYLITH_FLOAT;
    return !harness.quick || test->thorough || type == TYPES[position % COUNT(TYPES)];
}

int run_group(const char *group, const struct test *tests)
{
    static struct instance instances[MOST_TESTS];
    static struct CMUnitTest table[MOST_TESTS];
    static int position;
    const char *filter = getenv("KRYLITH_TEST");
    size_t count = 0;
    for (const struct test *test = tests; test->name; test++) {
        position += !test->once && !test->slow;
        for (int t = 0; t < COUNT(TYPES); t++) {
            if (count == MOST_TESTS)
                abort();
            struct instance *instance = &instances[count];
            *instance = (struct instance){.test = test, .type = TYPES[t]};
            snprintf(instance->name, sizeof instance->name, "%s/%s%s%s", group, test->name,
                     test->once ? "" : "/", test->once ? "" : type_name(TYPES[t]));
            if (applies(test, TYPES[t], position) && (!filter || strstr(instance->name, filter)))
                table[count++] =
                    (struct CMUnitTest){instance->name, run_instance, NULL, tear_down, instance};
        }
    }
    return count ? _cmocka_run_group_tests(group, table, count, NULL, NULL) : 0;
}
