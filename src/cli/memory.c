#include "cli/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static double machine_limit(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (double)pages * (double)sysconf(_SC_PAGESIZE) : INFINITY;
}

static double resource_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? (double)limit.rlim_cur : INFINITY;
}

/* The file holds a number of bytes, or "max". */
static double control_group_limit(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return INFINITY;
    char text[32];
    const double bytes = fgets(text, sizeof text, file) ? strtod(text, NULL) : 0;
    fclose(file);
    return bytes > 0 ? bytes : INFINITY;
}

double cli_memory_limit(void)
{
    const double process = fmin(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
    const double container =
        fmin(control_group_limit("/sys/fs/cgroup/memory.max"),
             control_group_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
    return fmin(machine_limit(), fmin(process, container));
}
