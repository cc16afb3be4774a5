#include "support/support.h"

const struct test automatic_tests[] = {
    {0},
};
