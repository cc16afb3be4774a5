#include "io/market.h"

#include "io/field.h"
#include "io/header.h"

#include <float.h>
#include <inttypes.h>

typedef struct market_reader {
    io_text *text;
    io_header header;
    io_matrix *matrix;
    int64_t lower_line; /* the last line with an entry below the diagonal, or 0 */
    int64_t upper_line;
    int64_t next_diagonal; /* in a packed triangle: the entry that begins the next column */
    int64_t packed_column;
} market_reader;

static inline bool read_value(io_text *text, io_field field, double *value)
{
    if (field == IO_PATTERN) {
        *value = 1;
        return true;
    }
    if (!io_read_value(text, "a value", ' ', value))
        return false;
    if (field == IO_INTEGER && *value != floor(*value))
        return IO_TEXT_FAIL(text, "the banner says integer, but this value is not whole");
    return field != IO_COMPLEX || io_read_value(text, "an imaginary part", ' ', value + 1);
}

static bool check_diagonal(const market_reader *reader, const double *value)
{
    const double imaginary = reader->matrix->is_complex ? value[1] : 0;
    if (reader->header.symmetry == IO_SKEW_SYMMETRIC && (value[0] != 0 || imaginary != 0))
        return IO_TEXT_FAIL(reader->text, "a skew-symmetric matrix must have a zero diagonal");
    /* A computed product such as B^H B leaves rounding errors there. */
    if (reader->header.symmetry == IO_HERMITIAN &&
        fabs(imaginary) > 16 * DBL_EPSILON * fabs(value[0]))
        return IO_TEXT_FAIL(reader->text, "a hermitian matrix must have a real diagonal");
    return true;
}

/* Either triangle will do. With both, mirroring might count each entry twice. */
static bool check_triangle(market_reader *reader, int32_t row, int32_t column, const double *value)
{
    if (row == column)
        return check_diagonal(reader, value);
    *(row > column ? &reader->lower_line : &reader->upper_line) = reader->text->line;
    const int64_t opposite = row > column ? reader->upper_line : reader->lower_line;
    return opposite == 0 ||
           IO_TEXT_FAIL(reader->text,
                        "this entry and the one on line %" PRId64 " lie on opposite sides of the "
                        "diagonal, which is ambiguous; list one triangle, or list both and write "
                        "'general' in the banner",
                        opposite);
}

static inline bool read_coordinate_entry(market_reader *reader, double *value)
{
    const io_header *header = &reader->header;
    io_matrix *matrix = reader->matrix;
    int32_t row = 0;
    int32_t column = 0;
    if (!io_read_index(reader->text, "a row index", header->rows, &row) ||
        !(header->vector ||
          io_read_index(reader->text, "a column index", header->columns, &column)) ||
        !read_value(reader->text, header->field, value))
        return false;
    matrix->row_indices[matrix->entries] = row;
    matrix->column_indices[matrix->entries] = column;
    return header->symmetry == IO_GENERAL || check_triangle(reader, row, column, value);
}

static inline bool read_array_entry(market_reader *reader, double *value)
{
    if (!read_value(reader->text, reader->header.field, value))
        return false;
    if (reader->header.symmetry != IO_HERMITIAN || reader->matrix->entries < reader->next_diagonal)
        return true;
    reader->next_diagonal += reader->header.rows - reader->packed_column++;
    return check_diagonal(reader, value);
}

static bool refuse_surplus(const market_reader *reader)
{
    static const char *const holds[] = {
        [IO_REAL] = "real, which has one value",
        [IO_COMPLEX] = "complex, which has two values",
        [IO_INTEGER] = "integer, which has one value",
        [IO_PATTERN] = "pattern, which has no value",
    };
    return IO_TEXT_FAIL(reader->text, "'%s' follows the entry, but the banner says %s a line%s",
                        io_word_at(reader->text).text, holds[reader->header.field],
                        reader->header.sparse ? "" : ", column after column");
}

static bool read_entries(market_reader *reader)
{
    io_text *text = reader->text;
    io_matrix *matrix = reader->matrix;
    const io_header *header = &reader->header;
    /* Several entries on a line might be a row or a column, except in a vector. */
    const bool free_layout = !header->sparse && (header->rows == 1 || header->columns == 1);
    for (; io_text_next_data(text); matrix->entries++) {
        if (matrix->entries == header->entries)
            return IO_TEXT_FAIL(text, "too many entries: the header gives %" PRId64,
                                header->entries);
        if (matrix->entries == matrix->capacity && !io_matrix_grow(matrix, header->entries))
            return IO_TEXT_FAIL(text, "out of memory after %" PRId64 " entries", matrix->entries);
        double *value = matrix->values + matrix->entries * io_matrix_parts(matrix);
        if (!(header->sparse ? read_coordinate_entry(reader, value)
                             : read_array_entry(reader, value)))
            return false;
        if (!io_ends_data(text->at) && !free_layout)
            return refuse_surplus(reader);
    }
    if (matrix->entries < header->entries)
        return IO_TEXT_FAIL(text,
                            "the file ends after %" PRId64 " of the %" PRId64
                            " entries that the header gives",
                            matrix->entries, header->entries);
    return !text->failed;
}

bool io_read_market(io_text *text, io_matrix *matrix)
{
    market_reader reader = {.text = text, .matrix = matrix};
    if (!io_read_header(text, &reader.header))
        return false;
    matrix->rows = reader.header.rows;
    matrix->columns = reader.header.columns;
    matrix->sparse = reader.header.sparse;
    matrix->is_complex = reader.header.field == IO_COMPLEX;
    return read_entries(&reader) && (io_matrix_mirror(matrix, reader.header.symmetry) ||
                                     IO_TEXT_FAIL(text, "out of memory for the other triangle"));
}
