/* One suite for every back end, through the public header alone:
 *
 *     test_solve cpu|cuda|vendor [GROUP...]
 *
 * `vendor` is the GPU with cuSPARSE and cuBLAS doing the products. Without groups it runs all but
 * `huge`. Exit status 77 says that nothing could run here. The environment may set:
 *
 *     KRYLITH_TEST=text     only the tests with this in their name
 *     KRYLITH_QUICK=1       few and tiny solves, for compute-sanitizer
 *     KRYLITH_SEED=n        the random numbers' seed
 *     KRYLITH_CASES=n       how many problems each property test draws
 *     KRYLITH_FAILURES=n    how many failed checks end a test
 *     KRYLITH_HUGE=1        allows the group `huge`, which needs a GPU with 80 GB
 *     KRYLITH_TUNING=...    forces the GPU's kernels, as in meson.build */
#include <stdlib.h>

#include "support/support.h"

enum { FAILED = 1, USAGE = 2, SKIPPED = 77, MOST_GROUPS = 64 };

static int usage(void)
{
    fputs("usage: test_solve cpu|cuda|vendor [GROUP...]\ngroups:", stderr);
    for (int g = 0; groups[g].name; g++)
        fprintf(stderr, " %s", groups[g].name);
    fputs("\n", stderr);
    return USAGE;
}

static int find_group(const char *name)
{
    for (int g = 0; groups[g].name; g++)
        if (strcmp(groups[g].name, name) == 0)
            return g;
    return -1;
}

static int run_chosen(const bool *chosen)
{
    krylith_error error = {""};
    krylith_status status = krylith_context_create(&harness.options, &harness.context, &error);
    if (status != KRYLITH_OK) {
        fprintf(stderr, "no context: %s\n", error.text);
        return status == KRYLITH_ERROR_NO_DEVICE ? SKIPPED : FAILED;
    }
    /* While one small allocation lives, CUDA keeps the page that the tests' own ones come from. */
    void *anchor = harness.gpu ? device_allocate(1) : NULL;
    int failed = 0;
    for (int g = 0; groups[g].name; g++) {
        if (!chosen[g])
            continue;
        double start = seconds_now();
        int count = run_group(groups[g].name, groups[g].tests);
        fprintf(stderr, "%s: %d failed, %.2f s\n", groups[g].name, count, seconds_now() - start);
        failed += count;
    }
    if (anchor)
        device_free(anchor);
    krylith_context_destroy(harness.context);
    return failed ? FAILED : 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return usage();
    harness.vendor = strcmp(argv[1], "vendor") == 0;
    harness.gpu = harness.vendor || strcmp(argv[1], "cuda") == 0;
    if (!harness.gpu && strcmp(argv[1], "cpu") != 0)
        return usage();
    harness.quick = setting("KRYLITH_QUICK", 0) != 0;
    const char *tuning = getenv("KRYLITH_TUNING");
    harness.forced = harness.vendor || (harness.gpu && tuning && *tuning);
    static char visible[256];
    snprintf(visible, sizeof visible, "pool=1,%s", tuning ? tuning : "");
    harness.options = (krylith_context_options){
        .size = sizeof harness.options,
        .backend = harness.gpu ? KRYLITH_BACKEND_CUDA : KRYLITH_BACKEND_CPU,
        .kernels = harness.vendor ? KRYLITH_KERNELS_VENDOR : KRYLITH_KERNELS_FUSED,
        .tuning = harness.quick ? visible : NULL,
    };

    bool chosen[MOST_GROUPS] = {0};
    int huge = find_group("huge");
    for (int g = 0; groups[g].name; g++)
        chosen[g] = argc == 2 && g != huge;
    for (int i = 2; i < argc; i++) {
        int g = find_group(argv[i]);
        if (g < 0)
            return usage();
        chosen[g] = true;
    }
    if (huge >= 0 && chosen[huge] && !(harness.gpu && setting("KRYLITH_HUGE", 0))) {
        fputs("the huge group needs KRYLITH_HUGE=1 and a GPU with 80 GB\n", stderr);
        return SKIPPED;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    return run_chosen(chosen);
}
