/* The number parser against strtod, bit for bit. */
#include "io/number.h"
#include "testing.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static io_powers powers;

static uint64_t next_random(uint64_t *seed)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed;
}

static double random_double(uint64_t *seed)
{
    double value = NAN;
    while (!(fabs(value) < DBL_MAX)) {
        const uint64_t bits = next_random(seed);
        memcpy(&value, &bits, sizeof value);
    }
    return value;
}

static io_number parse(const char *text)
{
    return io_parse_number(&powers, text, text + strlen(text) + 1);
}

static void expect_exactly(const char *text, double expected)
{
    const io_number number = parse(text);
    if (number.end != text + strlen(text) || number.value != expected ||
        !signbit(number.value) != !signbit(expected))
        fail_msg("%s gives %a, not %a", text, number.value, expected);
}

static void expect_as_strtod(const char *text)
{
    expect_exactly(text, strtod(text, NULL));
}

TEST(edges_of_the_range)
{
    static const char *const texts[] = {"0",
                                        "-0",
                                        "-0.0e999999",
                                        "+.5",
                                        "5.",
                                        "00012.50",
                                        "1e23",
                                        "8.5e22",
                                        "9007199254740993",
                                        "9007199254740995",
                                        "9999999999999999999",
                                        "18446744073709551616",
                                        "184467440737095516160000",
                                        "1.7976931348623157e308",
                                        "1.7976931348623158e308",
                                        "1.7976931348623159e308",
                                        "2.2250738585072014e-308",
                                        "2.2250738585072011e-308",
                                        "5e-324",
                                        "2.4703282292062327e-324",
                                        "2.4703282292062328e-324",
                                        "1e-400",
                                        "1e99999999999999999999999",
                                        "1e-99999999999999999999999",
                                        "0.000000000000000000000000000001",
                                        "0.00000000000000000000000000000",
                                        "inf",
                                        "-Infinity"};
    for (size_t i = 0; i < COUNT(texts); i++)
        expect_as_strtod(texts[i]);
    assert_true(isnan(parse("-NaN").value));
    assert_non_null(parse("-NaN").end);
}

TEST(printed_doubles)
{
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        char text[64];
        snprintf(text, sizeof text, "%.*e", i % 26, random_double(&seed));
        expect_as_strtod(text);
    }
}

TEST(random_digits_at_every_power)
{
    uint64_t seed = 2;
    for (int i = 0; i < 400000; i++) {
        char text[64];
        snprintf(text, sizeof text, "%" PRIu64 "e%d", next_random(&seed) >> i % 61, i % 701 - 360);
        expect_as_strtod(text);
    }
}

/* Halfway between two doubles, the rounding may hang on the very last digit. */
TEST(halfway_points)
{
    if (LDBL_MANT_DIG <= DBL_MANT_DIG)
        skip();
    uint64_t seed = 3;
    for (int i = 0; i < 10000; i++) {
        const double value = random_double(&seed);
        const long double halfway = ((long double)value + nextafter(value, 0)) / 2;
        char text[900];
        snprintf(text, sizeof text, "%.*Le", 16 + i % 8, halfway);
        expect_as_strtod(text);
        snprintf(text, sizeof text, "%.800Le", halfway);
        expect_as_strtod(text);
        strchr(text, 'e')[-1] = '1';
        expect_as_strtod(text);
    }
}

TEST(fortran_exponents)
{
    expect_exactly("1.5D+03", 1500);
    expect_exactly("-.25d-1", -0.025);
    expect_exactly("0.15-100", 0.15e-100);
    expect_exactly("0.15+101", 0.15e101);
}

TEST(a_number_ends_where_its_notation_does)
{
    static const char *const none[] = {"", "-", ".", "-.e1", "e5", "--1", "in"};
    for (size_t i = 0; i < COUNT(none); i++)
        assert_null(parse(none[i]).end);
    static const char *const rests[][2] = {{"1e", "e"},
                                           {"1e+", "e+"},
                                           {"0x10", "x10"},
                                           {"1,5", ",5"},
                                           {"1.2.3", ".3"},
                                           {"2020-123", "-123"},
                                           {"1.0-12", "-12"},
                                           {"1.0-1234", "-1234"},
                                           {"0.1234567:9", ":9"},
                                           {"0.1234567/9", "/9"},
                                           {"0.123456\xb9\xff", "\xb9\xff"}};
    for (size_t i = 0; i < COUNT(rests); i++)
        assert_string_equal(parse(rests[i][0]).end, rests[i][1]);
}

int main(void)
{
    io_powers_init(&powers);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_of_the_range),
        cmocka_unit_test(printed_doubles),
        cmocka_unit_test(random_digits_at_every_power),
        cmocka_unit_test(halfway_points),
        cmocka_unit_test(fortran_exponents),
        cmocka_unit_test(a_number_ends_where_its_notation_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
