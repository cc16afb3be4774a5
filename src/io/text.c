#include "io/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 1 << 16 };

bool io_text_open(io_text *text, FILE *stream, const char *name, io_error *error)
{
    *text = (io_text){.line = 1, .name = name, .error = error, .capacity = (size_t)2 * CHUNK};
    io_input_open(&text->input, stream);
    io_powers_init(&text->powers);
    text->buffer = malloc(text->capacity);
    text->at = text->limit = text->buffer;
    return text->buffer || IO_TEXT_FAIL(text, "out of memory");
}

void io_text_close(io_text *text)
{
    io_input_close(&text->input);
    free(text->buffer);
}

void io_text_set_error(io_text *text, const char *format, ...)
{
    if (text->failed)
        return;
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    io_set_error(text->error, "%s: line %" PRId64 ": %s", text->name, text->line, cause);
    text->failed = true;
}

bool io_is_error_cell(const char *at)
{
    const char *end = at + 1;
    while ((*end >= 'A' && *end <= 'Z') || *end == '/' || *end == '0')
        end++;
    if (end - at > 2 && (*end == '!' || *end == '?'))
        end++;
    else if (end - at != 4 || memcmp(at, "#N/A", 4) != 0)
        return false;
    return io_ends_word(*end) || *end == ',' || *end == ';';
}

/* For a cause that belongs to no line. */
static bool fail_file(io_text *text, const char *cause, const char *advice)
{
    text->failed = true;
    return IO_FAIL(text->error, "%s: %s%s", text->name, cause, advice);
}

static bool has_bytes(const char *bytes, size_t size, size_t offset, const char *expected)
{
    const size_t length = strlen(expected);
    return size >= offset + length && memcmp(bytes + offset, expected, length) == 0;
}

static bool refuse_other_formats(io_text *text, const char *bytes, size_t size)
{
    static const struct {
        size_t offset;
        const char *magic;
        const char *cause;
    } formats[] = {
        {0, "PK\3\4", "this is a zip archive, a workbook or an .npz file"},
        {0, "BZh", "this is bzip2 data"},
        {0, "\3757zXZ", "this is xz data"},
        {0, "\x28\xb5\x2f\xfd", "this is zstd data"},
        {0, "\x1f\x8b", "this was gzipped twice"},
        {0, "\x93NUMPY", "this is an .npy file"},
        {0, "MATLAB ", "this is a .mat file"},
        {257, "ustar", "this is a tar archive"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (has_bytes(bytes, size, formats[i].offset, formats[i].magic) &&
            (formats[i].offset == 0 || memchr(bytes, 0, formats[i].offset)))
            return fail_file(text, formats[i].cause,
                             "; unpack or convert it to Matrix Market text, plain or gzipped");
    return true;
}

/* Blanks out a byte-order mark. Without one, UTF-16 shows by the zero half of an ASCII letter. */
static io_encoding detect_encoding(char *bytes, size_t size)
{
    if (has_bytes(bytes, size, 0, "\xef\xbb\xbf"))
        memset(bytes, ' ', 3);
    const bool little = has_bytes(bytes, size, 0, "\xff\xfe");
    if (little || has_bytes(bytes, size, 0, "\xfe\xff")) {
        bytes[0] = little ? ' ' : 0;
        bytes[1] = little ? 0 : ' ';
    }
    if (size < 2 || (bytes[0] == 0) == (bytes[1] == 0))
        return IO_BYTES;
    return bytes[0] ? IO_UTF16_LITTLE : IO_UTF16_BIG;
}

/* Only comments may hold more than ASCII, so a question mark can stand for all the rest. */
static size_t narrow_utf16(char *bytes, size_t size, bool big_endian)
{
    for (size_t i = 0; i < size / 2; i++) {
        const char low = bytes[2 * i + big_endian];
        bytes[i] = (char)(bytes[2 * i + !big_endian] == 0 ? low : '?');
    }
    return size / 2;
}

static bool append_chunk(io_text *text)
{
    if (text->capacity - text->filled <= CHUNK) {
        char *larger = realloc(text->buffer, 2 * text->capacity);
        if (!larger)
            return fail_file(text, "out of memory for a very long line", "");
        text->buffer = larger;
        text->capacity *= 2;
    }
    char *bytes = text->buffer + text->filled;
    size_t size = io_input_read(&text->input, bytes, CHUNK);
    if (text->input.failure)
        return fail_file(text, text->input.failure, "");
    text->ended = size < CHUNK;
    if (text->encoding == IO_UNKNOWN) {
        if (!refuse_other_formats(text, bytes, size))
            return false;
        text->encoding = detect_encoding(bytes, size);
    }
    if (text->encoding != IO_BYTES) {
        if (size % 2)
            return fail_file(text, "this is binary data, or UTF-16 that is truncated", "");
        size = narrow_utf16(bytes, size, text->encoding == IO_UTF16_BIG);
    }
    if (memchr(bytes, 0, size))
        return fail_file(text, "there are zero bytes: this is binary data, or damaged text", "");
    if (text->ended)
        bytes[size++] = '\n';
    text->filled += size;
    return true;
}

bool io_text_refill(io_text *text)
{
    if (text->ended || text->failed)
        return false;
    text->filled -= (size_t)(text->limit - text->buffer);
    memmove(text->buffer, text->limit, text->filled);
    size_t whole = 0;
    while (whole == 0) {
        const size_t searched = text->filled;
        if (!append_chunk(text))
            break;
        for (size_t end = text->filled; end > searched && whole == 0; end--)
            if (io_is_line_end(text->buffer[end - 1]))
                whole = end;
    }
    text->at = text->buffer;
    text->limit = text->buffer + whole;
    return !text->failed;
}
