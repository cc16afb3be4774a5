#include "io/read.h"

#include "io/field.h"
#include "io/header.h"
#include "io/market.h"
#include "io/table.h"

#include <errno.h>
#include <string.h>

static bool read_text(io_text *text, io_accept accept, io_matrix *matrix)
{
    /* If a damaged banner passed for a comment, the rest would be misread as a table. */
    int64_t damaged_banner = 0;
    io_word found = {{0}};
    bool has_data = false;
    while (!has_data && io_text_next_line(text)) {
        if (io_at_banner(text))
            return io_read_market(text, matrix);
        if (damaged_banner == 0) {
            found = io_word_at(text);
            damaged_banner = text->at[0] == '%' && text->at[1] == '%' ? text->line : 0;
        }
        has_data = !io_is_comment(text->at);
        if (!has_data)
            io_text_skip_line(text);
    }
    if (damaged_banner)
        text->line = damaged_banner;
    else if (!has_data)
        return IO_TEXT_FAIL(text, "the file is empty");
    else if (accept == IO_MARKET_OR_TABLE)
        return io_read_table(text, matrix);
    return IO_TEXT_FAIL(text,
                        "expected a banner such as '%%%%MatrixMarket matrix coordinate real "
                        "general', but found '%s'",
                        found.text);
}

bool io_read_stream(FILE *stream, const char *name, io_accept accept, io_matrix *matrix,
                    io_error *error)
{
    *matrix = (io_matrix){0};
    io_text text;
    const bool read = io_text_open(&text, stream, name, error) && read_text(&text, accept, matrix);
    io_text_close(&text);
    if (!read)
        io_matrix_free(matrix);
    return read;
}

const char *io_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool io_read_file(const char *path, io_accept accept, io_matrix *matrix, io_error *error)
{
    if (strcmp(path, "-") == 0)
        return io_read_stream(stdin, io_input_name(path), accept, matrix, error);
    *matrix = (io_matrix){0};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return IO_FAIL(error, "%s: %s", path, strerror(errno));
    const bool read = io_read_stream(stream, path, accept, matrix, error);
    fclose(stream);
    return read;
}
