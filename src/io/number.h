/* Decimal text to double: correctly rounded, and the same in every locale. */
#ifndef KRYLITH_IO_NUMBER_H
#define KRYLITH_IO_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Beyond these powers of ten, no number of 19 digits is a normal double. */
enum { IO_LOWEST_POWER = -327, IO_HIGHEST_POWER = 308 };

/* 10^q is mantissa * 2^exponent, rounded down to 64 bits. */
typedef struct io_powers {
    uint64_t mantissa[IO_HIGHEST_POWER - IO_LOWEST_POWER + 1];
    int16_t exponent[IO_HIGHEST_POWER - IO_LOWEST_POWER + 1];
} io_powers;

typedef struct io_number {
    double value;
    const char *end; /* just after the number; NULL if there is none */
} io_number;

static inline bool io_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* If `text` begins with the lower-case `word`, in any letter case, returns what follows it. */
const char *io_skip_word(const char *text, const char *word);

void io_powers_init(io_powers *powers);

/* Reads the number at `text`: C's decimal forms, inf and nan, and Fortran's 1.5D+3 and 1.5-100.
 * Some character before `limit` must end it. One that is too large gives an infinity. */
io_number io_parse_number(const io_powers *powers, const char *text, const char *limit);

#endif
