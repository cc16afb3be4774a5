/* The numbers on a line, and what to say about a word that is none.
 * Each call starts at a word, and leaves the cursor at the next one or at the end of the data. */
#ifndef KRYLITH_IO_FIELD_H
#define KRYLITH_IO_FIELD_H

#include "io/text.h"

#include <math.h>

/* The word at the cursor, cut short and made printable. */
typedef struct io_word {
    char text[168];
} io_word;

io_word io_word_at(const io_text *text);

/* Reports why the word at the cursor is not `what`, such as "a value". Returns false. */
__attribute__((cold)) bool io_refuse_cell(io_text *text, const char *what, char separator);

static inline bool io_refuse_word(io_text *text, const char *what)
{
    return io_refuse_cell(text, what, ' ');
}

static inline bool io_ends_cell(char c, char separator)
{
    return io_ends_word(c) || c == separator;
}

/* Checks an infinity: it must have been spelled out, and not be a finite number that overflowed. */
bool io_check_infinity(io_text *text, const char *end);

/* Reads a whole number from `least` to `most`, in any notation. */
bool io_read_whole(io_text *text, const char *what, int64_t least, int64_t most, int64_t *whole);

/* Reads a number that ends at a blank or at `separator`. */
static inline bool io_read_value(io_text *text, const char *what, char separator, double *value)
{
    const io_number number = io_parse_number(&text->powers, text->at, text->limit);
    if (!number.end || !io_ends_cell(*number.end, separator))
        return io_refuse_cell(text, what, separator);
    if (isinf(number.value) && !io_check_infinity(text, number.end))
        return false;
    *value = number.value;
    text->at = io_skip_blanks(number.end);
    return true;
}

/* Reads an index from 1 to `size`, and gives it from 0. */
static inline bool io_read_index(io_text *text, const char *what, int64_t size, int32_t *index)
{
    const char *at = text->at;
    uint64_t digits = 0;
    for (; io_is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    int64_t whole = (int64_t)digits;
    if (digits - 1 < (uint64_t)size && at - text->at <= 18 && io_ends_word(*at))
        text->at = io_skip_blanks(at);
    else if (!io_read_whole(text, what, 1, size, &whole))
        return false;
    *index = (int32_t)(whole - 1);
    return true;
}

#endif
