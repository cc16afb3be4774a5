/* A number is w * 10^q. Multiplying w by the leading 64 bits of 10^q decides the rounding of all
 * but about one number in 400 (the idea of Eisel and Lemire); strtod takes the rest. */
#include "io/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

enum {
    WORD_DIGITS = 19,     /* as many as always fit 64 bits */
    DECIDING_DIGITS = 768 /* the most that a point halfway between two doubles has */
};

/* The number `digits`, without their decimal point, times 10^exponent. */
typedef struct decimal {
    const char *digits;
    const char *digits_end;
    int64_t count;
    int64_t exponent;
    uint64_t word; /* the digits' value modulo 2^64 */
} decimal;

/* Steps by tens in 124 bits, so that their errors stay far below the 64 bits that are kept. */
static void fill_powers(io_powers *powers, int step)
{
    uint128 value = (uint128)1 << 123;
    int exponent = -123;
    for (int q = 0; q >= IO_LOWEST_POWER && q <= IO_HIGHEST_POWER; q += step) {
        powers->mantissa[q - IO_LOWEST_POWER] = (uint64_t)(value >> 60);
        powers->exponent[q - IO_LOWEST_POWER] = (int16_t)(exponent + 60);
        value = step > 0 ? value * 10 : (value << 4) / 10;
        exponent -= step > 0 ? 0 : 4;
        for (; value >> 124; value >>= 1)
            exponent++;
    }
}

void io_powers_init(io_powers *powers)
{
    fill_powers(powers, 1);
    fill_powers(powers, -1);
}

const char *io_skip_word(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word)
            return NULL;
    return text;
}

static inline const char *scan_digits(const char *at, uint64_t *word)
{
    for (; io_is_digit(*at); at++)
        *word = *word * 10 + (uint64_t)(*at - '0');
    return at;
}

/* As scan_digits, but eight at a time, since fractions are long. */
static inline const char *scan_fraction(const char *at, const char *limit, uint64_t *word)
{
    const uint64_t ones = 0x0101010101010101;
    for (; __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && limit - at >= 8; at += 8) {
        uint64_t bytes = 0;
        memcpy(&bytes, at, sizeof bytes);
        bytes ^= '0' * ones;
        if ((bytes | (bytes + (0x80 - 10) * ones)) & (0x80 * ones))
            break;
        bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ff;
        bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffff;
        *word = *word * 100000000 + (uint32_t)(bytes * 10000 + (bytes >> 32));
    }
    return scan_digits(at, word);
}

/* Fortran drops the letter from an exponent of three digits. */
static bool is_bare_exponent(const char *at)
{
    return (*at == '+' || *at == '-') && at[1] != '0' && io_is_digit(at[1]) && io_is_digit(at[2]) &&
           io_is_digit(at[3]) && !io_is_digit(at[4]);
}

static inline const char *scan_exponent(const char *start, bool has_point, int64_t *exponent)
{
    const char *at = start;
    const int letter = *at | 0x20;
    if (letter == 'e' || letter == 'd')
        at++;
    else if (!has_point || !is_bare_exponent(at))
        return start;
    const bool negative = *at == '-';
    at += negative | (*at == '+');
    if (!io_is_digit(*at))
        return start;
    int64_t size = 0;
    for (; io_is_digit(*at); at++)
        if (size < INT64_MAX / 100)
            size = size * 10 + (*at - '0');
    *exponent += negative ? -size : size;
    return at;
}

/* Rounds word * 10^exponent, unless the result is not normal or the rounding is in doubt. */
static inline bool round_product(const io_powers *powers, uint64_t word, int64_t exponent,
                                 bool truncated, double *value)
{
    if (exponent < IO_LOWEST_POWER || exponent > IO_HIGHEST_POWER)
        return false;
    const int64_t power = exponent - IO_LOWEST_POWER;
    const int zeros = __builtin_clzll(word);
    const uint64_t high = (uint64_t)(((uint128)(word << zeros) * powers->mantissa[power]) >> 64);
    /* `high` is too small by under 3. Dropped digits add under 2^zeros, which is at most 16. */
    const uint64_t doubt = truncated ? 19 : 3;
    const int spare_bits = 10 + (int)(high >> 63);
    const uint64_t half = (uint64_t)1 << (spare_bits - 1);
    const uint64_t rest = high & (2 * half - 1);
    const int biased = powers->exponent[power] + 64 - zeros + spare_bits + 52 + 1023;
    if (half - rest < doubt || biased < 1 || biased > 2045)
        return false;
    /* The mantissa's leading bit, and any carry, add to the exponent field. */
    const uint64_t bits = ((uint64_t)(biased - 1) << 52) + (high >> spare_bits) + (rest > half);
    memcpy(value, &bits, sizeof bits);
    return true;
}

/* strtod gets the digits without their point, the only part that depends on the locale. */
__attribute__((noinline)) static double round_slowly(const io_powers *powers, decimal number)
{
    char text[DECIDING_DIGITS + 32];
    size_t kept = 0;
    uint64_t word = 0;
    bool more = false;
    for (const char *at = number.digits; at < number.digits_end; at++) {
        if (*at == '.' || (*at == '0' && kept == 0))
            continue;
        if (kept < WORD_DIGITS)
            word = word * 10 + (uint64_t)(*at - '0');
        if (kept < DECIDING_DIGITS) {
            text[kept++] = *at;
        } else {
            more |= *at != '0';
            number.exponent++;
        }
    }
    const int64_t dropped = kept > WORD_DIGITS ? (int64_t)kept - WORD_DIGITS : 0;
    double value = 0;
    if (word == 0 || round_product(powers, word, number.exponent + dropped, dropped > 0, &value))
        return value;
    snprintf(text + kept, sizeof text - kept, "%de%" PRId64, more, number.exponent - 1);
    return strtod(text, NULL);
}

static io_number parse_non_finite(const char *at, bool negative)
{
    const char *end = io_skip_word(at, "infinity");
    if (!end)
        end = io_skip_word(at, "inf");
    if (end)
        return (io_number){negative ? -INFINITY : INFINITY, end};
    return (io_number){NAN, io_skip_word(at, "nan")};
}

io_number io_parse_number(const io_powers *powers, const char *text, const char *limit)
{
    const bool negative = *text == '-';
    decimal number = {.digits = text + (negative | (*text == '+'))};
    const char *at = scan_digits(number.digits, &number.word);
    number.count = at - number.digits;
    const bool has_point = *at == '.';
    if (has_point) {
        const char *fraction = at + 1;
        at = scan_fraction(fraction, limit, &number.word);
        number.count += at - fraction;
        number.exponent = fraction - at;
    }
    if (number.count == 0)
        return parse_non_finite(number.digits, negative);
    number.digits_end = at;
    at = scan_exponent(at, has_point, &number.exponent);

    double value = 0;
    if (number.count > WORD_DIGITS ||
        (number.word != 0 && !round_product(powers, number.word, number.exponent, false, &value)))
        value = round_slowly(powers, number);
    /* Signs are often random, so a branch would be mispredicted. */
    return (io_number){copysign(value, 0.5 - negative), at};
}
