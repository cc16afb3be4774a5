#include "matrix.h"

#include "harness.h"

struct matrix *matrix_new(krylith_type type, int rows, int columns, int capacity)
{
    struct matrix *a = NEW(struct matrix, 1);
    *a = (struct matrix){type, rows, columns, 0, NEW(struct entry, capacity)};
    return a;
}

void matrix_add(struct matrix *a, int row, int column, scalar value)
{
    a->entries[a->count++] = (struct entry){row, column, rounded(a->type, value)};
}

void matrix_add_pair(struct matrix *a, int row, int column, scalar value)
{
    matrix_add(a, row, column, row == column ? creal(value) : value);
    if (row != column)
        matrix_add(a, column, row, conj(value)); // NOLINT(readability-suspicious-call-argument)
}

struct matrix *matrix_from_rows(krylith_type type, int rows, int columns, const scalar *values)
{
    struct matrix *a = matrix_new(type, rows, columns, rows * columns);
    for (int k = 0; k < rows * columns; k++)
        if (values[k] != 0)
            matrix_add(a, k / columns, k % columns, values[k]);
    return a;
}

struct matrix *matrix_scaled(const struct matrix *a, scalar factor)
{
    struct matrix *copy = matrix_new(a->type, a->rows, a->columns, a->count);
    for (int k = 0; k < a->count; k++)
        matrix_add(copy, a->entries[k].row, a->entries[k].column, a->entries[k].value * factor);
    return copy;
}

void matrix_multiply(const struct matrix *a, krylith_operation operation, const scalar *x,
                     scalar *y)
{
    for (int i = 0; i < (operation == KRYLITH_FORWARD ? a->rows : a->columns); i++)
        y[i] = 0;
    for (int k = 0; k < a->count; k++) {
        const struct entry *entry = &a->entries[k];
        if (operation == KRYLITH_FORWARD)
            y[entry->row] += entry->value * x[entry->column];
        else
            y[entry->column] += conj(entry->value) * x[entry->row];
    }
}

scalar *matrix_times(const struct matrix *a, krylith_operation operation, const scalar *x,
                     int columns)
{
    int64_t inputs = operation == KRYLITH_FORWARD ? a->columns : a->rows;
    int64_t outputs = operation == KRYLITH_FORWARD ? a->rows : a->columns;
    scalar *y = NEW(scalar, outputs * columns);
    for (int c = 0; c < columns; c++)
        matrix_multiply(a, operation, x + c * inputs, y + c * outputs);
    return scaled(a->type, y, outputs * columns, 1);
}
