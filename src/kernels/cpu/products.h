/* A run of rows of a product, for one scalar type. Every sum is in double precision. */
#ifndef KRY_CPU_PRODUCTS_H
#define KRY_CPU_PRODUCTS_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/scalar.h"

#include "kernels/terms.h"

/* Wider registers where the processor has them. The order of the sums does not change with them. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define WIDE_REGISTERS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_REGISTERS
#endif

/* What one column's product reads. */
typedef struct operand {
    kry_term term;
    const scalar *x;
    double gain;
} operand;

static void sparse_rows(const kry_csr *csr, const operand *in, int64_t first, int count, wide *t)
{
    const int64_t *offsets = (const int64_t *)csr->offsets.data + first;
    const int32_t *indices = csr->indices.data;
    const scalar *values = csr->entries.values.data;
    const scalar *x = in->x;
    if (!kry_is_product(in->term)) {
        for (int r = 0; r < count; r++) {
            t[r] = 0;
            for (int64_t k = offsets[r]; k < offsets[r + 1]; k++)
                t[r] += other_term(in->term, in->gain, values[k], first + r, indices[k]);
        }
        return;
    }
    int64_t k = offsets[0];
    for (int r = 0; r < count; r++) {
        const int64_t end = offsets[r + 1];
        wide even = 0;
        wide odd = 0;
        for (; k + 1 < end; k += 2) {
            even += times(values[k], x[indices[k]]);
            odd += times(values[k + 1], x[indices[k + 1]]);
        }
        if (k < end) {
            even += times(values[k], x[indices[k]]);
            k++;
        }
        t[r] = even + odd;
    }
}

static void given_rows(const kry_given *given, int64_t column, int64_t first, int count, wide *t)
{
    memset(t, 0, (size_t)count * sizeof *t);
    for (int part = 0; part < given->parts; part++) {
        const int64_t at = column * given->column_stride + part * given->part_stride + first;
        for (int r = 0; r < count; r++)
            t[r] += given->wide ? ((const wide *)given->data)[at + r]
                                : widen(((const scalar *)given->data)[at + r]);
    }
}

WIDE_REGISTERS static wide line_dot(const scalar *line, bool conjugate, const scalar *x,
                                    int64_t count)
{
    enum { LANES = KRY_TYPE <= 2 ? 16 : 4 };
    wide lanes[LANES] = {0};
    wide sum = 0;
    int64_t k = 0;
    for (; k + LANES <= count; k += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += times(conjugate_if(conjugate, line[k + lane]), x[k + lane]);
    for (int lane = 0; k > 0 && lane < LANES; lane++)
        sum += lanes[lane];
    for (; k < count; k++)
        sum += times(conjugate_if(conjugate, line[k]), x[k]);
    return sum;
}

WIDE_REGISTERS static void line_add(const scalar *restrict line, bool conjugate, wide factor,
                                    int64_t count, wide *restrict t)
{
    for (int64_t k = 0; k < count; k++)
        t[k] += times(conjugate_if(conjugate, line[k]), factor);
}

static void dense_rows(const kry_dense *a, const operand *in, int64_t first, int count, wide *t)
{
    const scalar *corner = (const scalar *)a->values + first * a->row_stride;
    memset(t, 0, (size_t)count * sizeof *t);
    if (a->columns == 0)
        return;
    if (in->term == KRY_TERM_DIAGONAL) {
        for (int r = 0; r < count; r++)
            t[r] = dense_entry(a, first + r, first + r);
    } else if (!kry_is_product(in->term)) {
        for (int64_t j = 0; j < a->columns; j++)
            for (int r = 0; r < count; r++)
                t[r] += other_term(in->term, in->gain, dense_entry(a, first + r, j), first + r, j);
    } else if (a->by_rows) {
        for (int r = 0; r < count; r++)
            t[r] = line_dot(corner + r * a->row_stride, a->conjugate, in->x, a->columns);
    } else {
        for (int64_t j = 0; j < a->columns; j++)
            line_add(corner + j * a->column_stride, a->conjugate, in->x[j], count, t);
    }
}

/* Adds the share of some lines of the storage to all of A x. A's columns are those lines, or A is a
 * triangle, whose line also serves as a row. */
static void dense_lines(const kry_dense *a, const scalar *x, int64_t first, int64_t end, wide *t)
{
    const int64_t ld = a->by_rows ? a->row_stride : a->column_stride;
    const bool before_diagonal = (a->triangle == KRYLITH_LOWER) == (a->by_rows != 0);
    for (int64_t k = first; k < end && a->rows > 0; k++) {
        const scalar *line = (const scalar *)a->values + k * ld;
        if (a->triangle == KRYLITH_FULL) {
            line_add(line, a->conjugate, x[k], a->rows, t);
            continue;
        }
        const int64_t from = before_diagonal ? 0 : k + 1;
        const int64_t count = before_diagonal ? k : a->rows - from;
        t[k] +=
            line_dot(line + from, !a->by_rows, x + from, count) + real_part(line[k]) * widen(x[k]);
        line_add(line + from, a->by_rows, x[k], count, t + from);
    }
}

#endif
