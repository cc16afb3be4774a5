/* Runs tables of tests under CMocka, on the back end that the command line names. */
#ifndef HARNESS_H
#define HARNESS_H

#include <krylith.h>
#include <stdbool.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

struct task;

/* A table of tests ends with {0}. */
struct test {
    const char *name;
    void (*once)(void);
    void (*typed)(krylith_type type); /* run in all four types; in a quick run, in one by turns */
    void (*easy)(struct task task);   /* the same, through for_each_easy_task */
    int columns;                      /* of an easy task; 0 for one */
    krylith_backend only;             /* AUTO for both back ends */
    bool thorough;                    /* takes all four types even in a quick run */
    bool slow;                        /* left out of a quick run */
};
#define ONCE(function) .name = #function, .once = (function)
#define EACH_TYPE(function) .name = #function, .typed = (function)
#define EACH_TASK(function) .name = #function, .easy = (function)

/* A test program defines `groups`, which ends with {0}. */
struct group {
    const char *name;
    const struct test *tests;
};
extern const struct group groups[];
#define DECLARE_GROUP(name) extern const struct test name##_tests[];
#define LIST_GROUP(name) {#name, name##_tests},

struct harness {
    krylith_context_options options; /* for tests that need a context of their own */
    krylith_context *context;        /* shared by all the others */
    bool gpu;
    bool vendor;
    bool forced; /* the kernels are the vendor's, or chosen by KRYLITH_TUNING */
    bool quick;  /* KRYLITH_QUICK=1: few and tiny solves, for compute-sanitizer */
};
extern struct harness harness;

/* Returns the number of tests that failed. KRYLITH_TEST keeps those with that in their name. */
int run_group(const char *group, const struct test *tests);

/* The environment variable as a number. */
long long setting(const char *name, long long otherwise);

/* Picks a size or a count for this run. */
int effort(int cpu, int gpu, int quick);

/* Thins a loop of cases: the CPU runs all, the GPU one in `gpu`, a quick run one in `quick`. Each
 * type starts elsewhere, so that they cover different cases. */
bool left_out(int gpu, int quick);

/* Names the case at hand in the reports of failures. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* CHECK reports a failure and goes on; REQUIRE also ends the test. Both take a printf message. */
#define CHECK(condition, ...) check_at(__FILE__, __LINE__, (condition), __VA_ARGS__)
#define REQUIRE(condition, ...) ((condition) ? (void)0 : (CHECK(false, __VA_ARGS__), end_test()))
#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal_at(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))
/* The call must return KRYLITH_OK. */
#define OK_IN(context, call) require_ok_at(__FILE__, __LINE__, #call, (call), (context))
#define OK(call) OK_IN(harness.context, call)
/* The call must return `status`, with a message that holds each of the words between bars. */
#define CHECK_REFUSED_IN(context, call, status, words)                                             \
    check_refused_at(__FILE__, __LINE__, (call), (status), krylith_context_error(context), (words))
#define CHECK_REFUSED(call, status, words) CHECK_REFUSED_IN(harness.context, call, status, words)

void check_refused_at(const char *file, int line, krylith_status actual, krylith_status expected,
                      const char *message, const char *words);
bool check_at(const char *file, int line, bool holds, const char *format, ...) PRINTF_LIKE(4, 5);
void check_equal_at(const char *file, int line, const char *what, long long actual,
                    long long expected);
void require_ok_at(const char *file, int line, const char *what, krylith_status status,
                   const krylith_context *context);
_Noreturn void end_test(void);

/* Has clean_up(pointer) called when the test ends, or at scope_end() of an enclosing scope. */
void defer(void (*clean_up)(void *), void *pointer);
size_t scope_begin(void);
void scope_end(size_t scope);

/* Zeroed memory that lasts until the end of the scope. */
void *scratch(size_t count, size_t size);
#define NEW(type, count) ((type *)scratch((size_t)(count), sizeof(type)))

double seconds_now(void);

#endif
