/* CMocka, after the headers that it needs. */
#ifndef KRYLITH_TESTS_IO_TESTING_H
#define KRYLITH_TESTS_IO_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TEST(name) static void name(__attribute__((unused)) void **state)

#endif
