/* Errors, the clock and the process. */
#include "runtime/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

void kry_explain(krylith_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

double kry_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static pid_t loaded_by;

__attribute__((constructor)) static void note_process(void)
{
    loaded_by = getpid();
}

bool kry_is_forked(void)
{
    return getpid() != loaded_by;
}
