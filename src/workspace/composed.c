/* The operator of a composed matrix. It multiplies by the prepared products of its parts. */
#include "workspace/composed.h"

static const krylith_matrix *matrix_of(const kry_operator *a)
{
    return a->self;
}

static int format_of(const kry_operator *a)
{
    return (int)matrix_of(a)->desc.format;
}

/* [A; L] */
static krylith_status sum_stacked(const kry_operator *a, kry_passage p, kry_block x, kry_block y)
{
    const kry_composed *c = a->own.data;
    const kry_operator *upper = &c->parts[0], *lower = &c->parts[1];
    KRY_TRY(kry_pass_through(upper, p, x, y));
    if (p.operation == KRYLITH_ADJOINT) {
        KRY_TRY(kry_pass_through(lower, p, kry_from_row(x, upper->rows), c->spare[1]));
        return KRY_WEIGH(a, 1, p.count, y, .from = c->spare[1], .of_to = 1);
    }
    if (p.term != KRY_TERM_DIAGONAL)
        return kry_pass_through(lower, p, x, kry_from_row(y, upper->rows));
    /* L does not know its part of the diagonal. At a zero, Jacobi takes the norm of the row. */
    const kry_block below = kry_from_row(y, upper->rows);
    for (int64_t k = 0; k < p.count; k++)
        KRY_TRY(a->context->backend->fill(a->context, kry_from_row(below, k * y.rhs_stride).data, 0,
                                          (size_t)(lower->rows * KRY_SIZE_OF(a->type))));
    return KRYLITH_OK;
}

static const void *from_row(const void *vector, int64_t offset, krylith_type type)
{
    return vector ? (const char *)vector + offset * KRY_SIZE_OF(type) : NULL;
}

static krylith_status descend_stacked(const kry_operator *a, kry_descent d)
{
    const kry_composed *c = a->own.data;
    const kry_operator *upper = &c->parts[0], *lower = &c->parts[1];
    if (d.step == KRY_STEP_bidiagonal_v && !d.dress.g) {
        KRY_TRY(
            lower->apply(lower, d.operation, d.count, kry_from_row(d.x, upper->rows), c->spare[1]));
        kry_dress_with(&d.dress, c->spare[1]);
        return kry_descend(upper, d);
    }
    if (d.step != KRY_STEP_bidiagonal_u)
        return kry_settle(a, d);
    kry_descent above = d;
    above.for_later = c->sums;
    KRY_TRY(kry_descend(upper, above));
    d.earlier_sums = c->sums;
    d.first_row += upper->rows;
    d.room = kry_from_row(d.room, upper->rows);
    d.dress.w = from_row(d.dress.w, upper->rows * d.dress.w_stride, a->type);
    d.dress.g = from_row(d.dress.g, upper->rows * d.dress.g_stride, a->type);
    return kry_descend(lower, d);
}

/* diag(rows) A diag(columns) */
static krylith_status sum_scaled(const kry_operator *a, kry_passage p, kry_block x, kry_block y)
{
    const kry_composed *c = a->own.data;
    const int to = (int)p.operation, from = 1 - to;
    const kry_block before = kry_column_of(c->matrices[1 + from], 0);
    const kry_block after = kry_column_of(c->matrices[1 + to], 0);
    const bool adjoint = p.operation == KRYLITH_ADJOINT, diagonal = p.term == KRY_TERM_DIAGONAL;
    if (before.data && !diagonal)
        KRY_TRY(KRY_WEIGH(a, from, p.count, c->spare[from], x, before, p.term, adjoint));
    KRY_TRY(kry_pass_through(&c->parts[0], p, before.data ? c->spare[from] : x, y));
    const kry_operator square = {.context = a->context, .rows = KRY_MIN(a->rows, a->columns)};
    if (before.data && diagonal)
        KRY_TRY(KRY_WEIGH(&square, 0, p.count, y, y, before, p.term));
    return after.data ? KRY_WEIGH(a, to, p.count, y, y, after, p.term, adjoint) : KRYLITH_OK;
}

static krylith_status descend_scaled(const kry_operator *a, kry_descent d)
{
    const kry_composed *c = a->own.data;
    const int to = (int)d.operation, from = 1 - to;
    const kry_block before = kry_column_of(c->matrices[1 + from], 0);
    const kry_block after = kry_column_of(c->matrices[1 + to], 0);
    const bool adjoint = d.operation == KRYLITH_ADJOINT;
    if (after.data && d.dress.w)
        return kry_settle(a, d);
    if (before.data && !kry_is_done_ahead(&c->parts[0], d.operation)) {
        KRY_TRY(KRY_WEIGH(a, from, d.count, c->spare[from], d.x, before, .conjugate = adjoint));
        d.x = c->spare[from];
    }
    if (after.data)
        kry_dress_in(&d.dress, after, adjoint);
    return kry_descend(&c->parts[0], d);
}

static krylith_status sum_terms(const kry_operator *a, kry_term term, krylith_operation operation,
                                int64_t count, kry_block x, kry_block y)
{
    const kry_passage p = {term, operation, count};
    return format_of(a) == KRY_STACK    ? sum_stacked(a, p, x, y)
           : format_of(a) == KRY_SCALED ? sum_scaled(a, p, x, y)
                                        : kry_sum_with_low_rank(a, p, x, y);
}

static krylith_status apply(const kry_operator *a, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y)
{
    return sum_terms(a, KRY_TERM_PRODUCT, operation, count, x, y);
}

static bool has_low_rank(const kry_operator *a)
{
    return format_of(a) == KRY_CENTRED || format_of(a) == KRY_PLUS_LOW_RANK;
}

static krylith_status open_parts(const kry_operator *a)
{
    kry_composed *c = a->own.data;
    const krylith_matrix *by_row = format_of(a) == KRY_STACK ? NULL : matrix_of(a)->parts[1];
    memcpy(c->matrices, matrix_of(a)->parts, sizeof c->matrices);
    if (format_of(a) == KRY_CENTRED) {
        KRY_TRY(kry_open_centring(a));
        c->matrices[1] = c->own[KRY_ONES];
        c->matrices[2] = c->own[KRY_MEANS];
    } else if (by_row && kry_has_row_order(matrix_of(a))) {
        kry_buffer values;
        KRY_TRY(kry_allocate(a->context, &values, by_row->desc.entries, KRY_SIZE_OF(a->type)));
        KRY_TRY(kry_matrix_from_dense(a->context, a->type, a->rows, by_row->desc.columns,
                                      KRYLITH_COLUMN_MAJOR, &values, &c->ordered));
        c->matrices[1] = c->ordered;
    }
    for (int k = 0; k < (format_of(a) == KRY_SCALED ? 1 : KRY_MOST_PARTS); k++)
        if (c->matrices[k])
            c->parts[k] = kry_product_of(c->matrices[k]);
    return KRYLITH_OK;
}

static kry_block all_columns_of(const krylith_matrix *matrix)
{
    kry_block block = kry_column_of(matrix, 0);
    block.rhs_stride = kry_matrix_dense(matrix, KRYLITH_FORWARD).column_stride;
    return block;
}

static krylith_status make_room(const kry_operator *a, const kry_request *request)
{
    enum { ALIGNMENT = 32 };
    kry_composed *c = a->own.data;
    kry_block *blocks[] = {&c->spare[0], &c->spare[1], &c->inner};
    const bool scaled = format_of(a) == KRY_SCALED, low_rank = has_low_rank(a);
    const int64_t ld[] = {low_rank || (scaled && matrix_of(a)->parts[1]) ? request->ld[0] : 0,
                          !scaled || matrix_of(a)->parts[2] ? request->ld[1] : 0,
                          low_rank ? (c->parts[1].columns / ALIGNMENT + 1) * ALIGNMENT : 0};
    c->met = (kry_request){0};
    kry_release(a->context, &c->memory);
    KRY_TRY(kry_allocate(a->context, &c->memory, request->capacity,
                         (ld[0] + ld[1] + ld[2]) * KRY_SIZE_OF(a->type) +
                             KRY_MAX_SUMS * (int64_t)sizeof(double)));
    kry_block next = {c->memory.data, 1, 0, a->type};
    for (int k = 0; k < 3; k++) {
        next.rhs_stride = ld[k];
        *blocks[k] = next;
        next = kry_from_row(next, request->capacity * ld[k]);
    }
    c->sums = next.data;
    KRY_TRY(a->context->backend->fill(a->context, c->memory.data, 0, c->memory.bytes));
    c->met = *request;
    return KRYLITH_OK;
}

krylith_status kry_check_size(const kry_operator *a, double size)
{
    /* Three quarters of the way to where squares overflow; the rest is for the spread of entries.
     */
    const double most = KRY_IS_SINGLE(a->type) ? 1e14 : 1e115;
    if (!kry_is_composed_of_stored(a) || size == 0 || !isfinite(size) ||
        (size <= most && size >= 1 / most))
        return KRYLITH_OK;
    return KRY_FAIL(a->context, KRYLITH_ERROR_LIMIT,
                    "a composed matrix and each of its parts must have a size from %g to %g, but "
                    "one has %g: rescale it",
                    1 / most, most, size);
}

static krylith_status prepare(kry_operator *a, const kry_request *request)
{
    if (!a->own.data)
        KRY_TRY(kry_allocate_host(a->context, &a->own, 1, sizeof(kry_composed)));
    kry_composed *c = a->own.data;
    if (!c->parts[0].prepare)
        KRY_TRY(open_parts(a));
    if (request->capacity > c->met.capacity || request->ld[0] != c->met.ld[0] ||
        request->ld[1] != c->met.ld[1])
        KRY_TRY(make_room(a, request));

    const unsigned both = KRY_NEED_FORWARD | KRY_NEED_ADJOINT;
    for (int k = 0; k < KRY_MOST_PARTS && c->parts[k].prepare; k++) {
        kry_request of_part = *request;
        if (of_part.needs & KRY_NEED_SYMMETRY) /* which only the whole must have */
            of_part.needs ^= KRY_NEED_SYMMETRY | KRY_MAY_USE_SYMMETRY;
        of_part.needs |= KRY_NEED_TERMS | (format_of(a) == KRY_CENTRED ? both : 0);
        if (k > 0 && has_low_rank(a))
            of_part = (kry_request){both | KRY_NEED_TERMS,
                                    request->capacity,
                                    {request->ld[k - 1], c->inner.rhs_stride}};
        KRY_TRY(c->parts[k].prepare(&c->parts[k], &of_part));
    }
    for (int k = 0; k < KRY_MOST_PARTS; k++) {
        krylith_matrix *part = matrix_of(a)->parts[k];
        if (part && (!c->parts[k].prepare || part != c->matrices[k])) /* not prepared above */
            KRY_TRY(kry_matrix_require(part, 0));
        if (part)
            KRY_TRY(kry_check_size(a, part->largest));
        if (part && k == 1 && c->ordered)
            KRY_TRY(kry_order_rows(matrix_of(a), part->desc.columns, all_columns_of(c->ordered),
                                   all_columns_of(part), false));
    }
    c->has_means = false;
    return KRYLITH_OK;
}

static void close_composed(kry_operator *a)
{
    kry_composed *c = a->own.data;
    if (!c)
        return;
    for (int k = 0; k < KRY_MOST_PARTS; k++)
        kry_operator_close(&c->parts[k]);
    for (int k = 0; k < KRY_OWN_VECTORS; k++)
        if (c->own[k])
            kry_matrix_drop(c->own[k]);
    if (c->ordered)
        kry_matrix_drop(c->ordered);
    kry_release(a->context, &c->memory);
}

kry_operator kry_composed_operator(krylith_matrix *matrix)
{
    kry_operator a = kry_shaped_like(matrix);
    for (int k = 0; k < KRY_MOST_PARTS; k++) {
        const kry_operator part =
            matrix->parts[k] ? kry_operator_of(matrix->parts[k]) : (kry_operator){0};
        a.lacks_adjoint |= part.lacks_adjoint;
        a.calls_back |= part.calls_back;
    }
    a.prepare = prepare;
    a.apply = apply;
    a.sum_terms = a.calls_back ? NULL : sum_terms;
    a.descend = format_of(&a) == KRY_STACK    ? descend_stacked
                : format_of(&a) == KRY_SCALED ? descend_scaled
                                              : kry_descend_low_rank;
    a.close = close_composed;
    return a;
}
