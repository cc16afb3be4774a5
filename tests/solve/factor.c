#include "support/support.h"

const struct test factor_tests[] = {
    {0},
};
