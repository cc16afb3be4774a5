#include "support/support.h"
const struct test huge_tests[] = {{0}};
