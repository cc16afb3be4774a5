#include "io/field.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_BYTES = 40 };

static io_word word_before(const io_text *text, char separator)
{
    io_word word = {{0}};
    size_t length = 0;
    const char *at = text->at;
    for (; !io_ends_cell(*at, separator) && at - text->at < SHOWN_BYTES; at++) {
        const unsigned char c = (unsigned char)*at;
        length += (size_t)snprintf(word.text + length, sizeof word.text - length,
                                   c > ' ' && c < 0x7f ? "%c" : "\\x%02x", c);
    }
    if (!io_ends_cell(*at, separator))
        memcpy(word.text + length, "...", sizeof "...");
    return word;
}

io_word io_word_at(const io_text *text)
{
    return word_before(text, ' ');
}

static const char *advice(const char *word)
{
    const char *comma = strchr(word, ',');
    if (comma && io_is_digit(comma[1]))
        return ": the comma is ambiguous (a decimal comma, a thousands mark or a separator); "
               "write a decimal point, and put blanks between numbers";
    if (comma || strchr(word, ';'))
        return ": put only blanks between numbers";
    if (strstr(word, "\\xe2\\x88\\x92") || strstr(word, "\\xe2\\x80\\x93"))
        return ": it has a typographic minus sign; write '-'";
    if (strstr(word, "\\xc2\\xa0") || strstr(word, "\\xe2\\x80\\xaf"))
        return ": it has a no-break space; write plain blanks, and none inside a number";
    return "";
}

bool io_refuse_cell(io_text *text, const char *what, char separator)
{
    if (io_ends_data(text->at))
        return IO_TEXT_FAIL(text, "expected %s, but the line ends", what);
    if (*text->at == separator)
        return IO_TEXT_FAIL(text, "a number is missing before '%c'", separator);
    const io_word word = word_before(text, separator);
    return IO_TEXT_FAIL(text, "expected %s, but found '%s'%s", what, word.text, advice(word.text));
}

bool io_check_infinity(io_text *text, const char *end)
{
    if (!io_is_digit(end[-1]) && end[-1] != '.')
        return true;
    return IO_TEXT_FAIL(text, "%s is too large for double precision", io_word_at(text).text);
}

bool io_read_whole(io_text *text, const char *what, int64_t least, int64_t most, int64_t *whole)
{
    const io_number number = io_parse_number(&text->powers, text->at, text->limit);
    if (!number.end || !io_ends_word(*number.end) || number.value != floor(number.value))
        return io_refuse_word(text, what);
    const ptrdiff_t length = number.end - text->at;
    if (length >= 5 && length <= 7 && memcmp(number.end - 4, ".000", 4) == 0)
        return IO_TEXT_FAIL(text,
                            "%s is ambiguous as %s (a decimal point or a thousands mark); "
                            "write only digits",
                            io_word_at(text).text, what);
    if (number.value < (double)least || number.value > (double)most)
        return IO_TEXT_FAIL(text,
                            "%s is out of range for %s: the limits are %" PRId64 " to %" PRId64,
                            io_word_at(text).text, what, least, most);
    *whole = (int64_t)number.value;
    text->at = io_skip_blanks(number.end);
    return true;
}
