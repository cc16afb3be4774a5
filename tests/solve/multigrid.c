#include "support/support.h"

const struct test multigrid_tests[] = {
    {0},
};
