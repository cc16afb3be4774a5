/* A run of rows of a product, for one scalar type. Long sums are in double precision, and under
 * KRY_TERM_PRECISE all arithmetic is. */
#ifndef KRY_CPU_PRODUCTS_H
#define KRY_CPU_PRODUCTS_H

#include "kernels/cpu/lines.h"

#include "kernels/terms.h"

enum { AHEAD = 256 }; /* entries by which the fetching of a stream leads its use */

/* What one right-hand side's product reads. */
typedef struct operand {
    kry_term term;
    const scalar *x;
    double a_scale;
} operand;

static bool is_widened(kry_term term)
{
    return term == KRY_TERM_PRECISE && sizeof(scalar) < sizeof(wide);
}

enum { UNEVEN = -1, LONGEST_EVEN = 3 /* the last case of BY_LENGTH */ };

/* The length that all these rows have, if that is short; or UNEVEN. */
ALWAYS_INLINE int64_t common_length(const int64_t *offsets, int count)
{
    const int64_t length = offsets[1] - offsets[0];
    int64_t differs = 0;
    if (length > LONGEST_EVEN || offsets[count] - offsets[0] != count * length)
        return UNEVEN;
    for (int r = 0; r < count; r++)
        differs |= (offsets[r + 1] - offsets[r]) ^ length;
    return differs ? UNEVEN : length;
}

/* Finding where a short row ends costs as much as its entries do. So the rows of a gradient or of
 * a table of factors get a copy of the loop in which their length, the last argument, is known. */
#define BY_LENGTH(loop, csr, first, count, ...)                                                    \
    switch (common_length((const int64_t *)(csr)->offsets.data + (first), count)) {                \
    case 0:                                                                                        \
        loop(csr, first, count, __VA_ARGS__, 0);                                                   \
        break;                                                                                     \
    case 1:                                                                                        \
        loop(csr, first, count, __VA_ARGS__, 1);                                                   \
        break;                                                                                     \
    case 2:                                                                                        \
        loop(csr, first, count, __VA_ARGS__, 2);                                                   \
        break;                                                                                     \
    case 3:                                                                                        \
        loop(csr, first, count, __VA_ARGS__, 3);                                                   \
        break;                                                                                     \
    default:                                                                                       \
        loop(csr, first, count, __VA_ARGS__, UNEVEN);                                              \
    }

ALWAYS_INLINE void gather_rows(const kry_csr *csr, int64_t first, int count, const scalar *x,
                               wide *t, int length)
{
    const int64_t *offsets = (const int64_t *)csr->offsets.data + first;
    const int32_t *indices = csr->indices.data;
    const scalar *values = csr->entries.values.data;
#define TERM(k) narrow_times(values[k], x[indices[k]])
#define FETCH(k)                                                                                   \
    (__builtin_prefetch(values + (k) + AHEAD), __builtin_prefetch(indices + (k) + AHEAD))
    int64_t k = offsets[0];
    for (int r = 0; r < count; r++) {
        const int64_t end = length == UNEVEN ? offsets[r + 1] : k + length;
        wide sum = 0;
        for (FETCH(k); k + 4 <= end; k += 4) {
            FETCH(k);
            sum += (TERM(k) + TERM(k + 2)) + (TERM(k + 1) + TERM(k + 3));
        }
        if (end - k == 1)
            sum += TERM(k);
        else if (end - k == 2)
            sum += TERM(k) + TERM(k + 1);
        else if (end - k == 3)
            sum = sum + (TERM(k) + TERM(k + 1)) + TERM(k + 2);
        t[r] = sum;
        k = end;
    }
#undef TERM
#undef FETCH
}

ALWAYS_INLINE void scatter_rows(const kry_csr *csr, int64_t first, int count, const scalar *x,
                                wide *restrict t, int length)
{
    const int64_t *offsets = csr->offsets.data;
    const int32_t *indices = csr->indices.data;
    const scalar *values = csr->entries.values.data;
    for (int64_t row = first, k = offsets[first]; row < first + count; row++) {
        const wide factor = x[row];
        const int64_t entries = length == UNEVEN ? offsets[row + 1] - k : length;
        for (int64_t e = 0; e < entries; e++, k++)
            t[indices[k]] += times(conjugate_if(true, values[k]), factor);
    }
}

WIDE_REGISTERS static void sparse_rows(const kry_csr *csr, const operand *in, int64_t first,
                                       int count, wide *t)
{
    const int64_t *offsets = (const int64_t *)csr->offsets.data + first;
    const int32_t *indices = csr->indices.data;
    const scalar *values = csr->entries.values.data;
    const scalar *x = in->x;
    if (!kry_is_product(in->term) || is_widened(in->term)) {
        for (int r = 0; r < count; r++) {
            wide sum = 0;
            for (int64_t k = offsets[r]; k < offsets[r + 1]; k++)
                sum += kry_is_product(in->term) ? times(values[k], x[indices[k]])
                                                : other_term(in->term, in->a_scale, values[k],
                                                             x[indices[k]], first + r, indices[k]);
            t[r] = sum;
        }
        return;
    }
    BY_LENGTH(gather_rows, csr, first, count, x, t);
}

/* Adds these rows' part of A^H x. */
WIDE_REGISTERS static void sparse_part(const kry_csr *csr, const operand *in, int64_t first,
                                       int count, wide *restrict t)
{
    BY_LENGTH(scatter_rows, csr, first, count, in->x, t);
}

WIDE_REGISTERS static void given_rows(const kry_given *given, int64_t rhs, int64_t first, int count,
                                      wide *t)
{
    memset(t, 0, (size_t)count * sizeof *t);
    for (int part = 0; part < given->parts; part++) {
        const int64_t at = rhs * given->rhs_stride + part * given->part_stride + first;
        for (int r = 0; r < count; r++)
            t[r] += given->wide ? ((const wide *)given->data)[at + r]
                                : widen(((const scalar *)given->data)[at + r]);
    }
}

/* Fetching ahead only hinders a matrix that stays in the cache. */
static int64_t distance_ahead(const kry_dense *a, int64_t entries)
{
    return (int64_t)a->rows * a->columns > (8 << 20) / (int64_t)sizeof(scalar) ? entries : 0;
}

/* Some rows of a full matrix, as the lines of its storage that hold them. */
static lines lines_of(const kry_dense *a, kry_term term, int64_t first, int64_t count)
{
    enum { LINE_AHEAD = 1024 / sizeof(scalar) };
    /* The next few long lines would push these out of the cache before their second use. */
    const bool long_lines = a->by_rows && a->columns > (48 << 10) / (int64_t)sizeof(scalar);
    return (lines){.corner = (const scalar *)a->values + first * a->row_stride,
                   .stride = a->by_rows ? a->row_stride : a->column_stride,
                   .count = a->by_rows ? count : a->columns,
                   .length = a->by_rows ? a->columns : count,
                   .ahead = distance_ahead(a, long_lines ? LINE_AHEAD : count * a->row_stride),
                   .conjugate = !a->by_rows == !a->conjugate,
                   .widened = is_widened(term)};
}

static void dense_rows(const kry_dense *a, const operand *in, int64_t first, int count, wide *t)
{
    memset(t, 0, (size_t)count * sizeof *t);
    if (a->columns == 0)
        return;
    if (kry_is_product(in->term)) {
        const lines rows = lines_of(a, in->term, first, count);
        (a->by_rows ? dot_lines : add_lines)(&rows, in->x, t);
    } else if (in->term == KRY_TERM_DIAGONAL) {
        for (int r = 0; r < count && first + r < a->columns; r++)
            t[r] = dense_entry(a, first + r, first + r);
    } else {
        for (int64_t j = 0; j < a->columns; j++)
            for (int r = 0; r < count; r++)
                t[r] += other_term(in->term, in->a_scale, dense_entry(a, first + r, j), in->x[j],
                                   first + r, j);
    }
}

/* Adds the part of some rows of A to all of t = A^H x. */
static void adjoint_part(const kry_dense *a, const operand *in, int64_t first, int64_t count,
                         wide *t)
{
    if (a->columns == 0)
        return;
    const lines rows = lines_of(a, in->term, first, count);
    (a->by_rows ? add_lines : dot_lines)(&rows, in->x + first, t);
}

/* dense_rows for contiguous rows, and with it adjoint_part for as many rows before them. */
static void dense_rows_and_part(const kry_dense *a, const operand *in, const operand *adjoint,
                                int64_t first, int count, wide *t, wide *part)
{
    const lines rows = lines_of(a, in->term, first, count);
    memset(t, 0, (size_t)count * sizeof *t);
    dot_lines_and_add_earlier(&rows, in->x, t, adjoint->x + first, part);
}

/* Adds the part of some lines of a triangle, each both a row and a column, to all of t = A x. */
static void triangle_part(const kry_dense *a, const operand *in, int64_t first, int64_t count,
                          wide *t)
{
    const scalar *x = in->x;
    const int64_t stride = a->by_rows ? a->row_stride : a->column_stride;
    for (int64_t low = first; low < first + count; low += GROUP) {
        const int64_t high = KRY_MIN(low + GROUP, first + count);
        const int64_t from = kry_ends_at_diagonal(a) ? 0 : high;
        const lines beside = {.corner = (const scalar *)a->values + low * stride + from,
                              .stride = stride,
                              .count = high - low,
                              .length = kry_ends_at_diagonal(a) ? low : a->rows - high,
                              .ahead = distance_ahead(a, GROUP * stride),
                              .conjugate = !a->by_rows,
                              .widened = is_widened(in->term)};
        dot_and_add_lines(&beside, x + from, t + low, x + low, t + from);
        for (int64_t i = low; i < high; i++)
            for (int64_t j = low; j < high; j++)
                t[i] += times(dense_entry(a, i, j), x[j]);
    }
}

#endif
