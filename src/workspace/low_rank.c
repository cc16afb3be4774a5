/* A + U V^H. A centred matrix is one of these: see centring.c. */
#include "workspace/composed.h"

/* The factors of op(A + U V^H) = op(A) + left right^H. */
typedef struct factors {
    const kry_operator *left, *right;
} factors;

static factors factors_of(const kry_composed *c, krylith_operation operation)
{
    return (factors){&c->parts[1 + operation], &c->parts[2 - operation]};
}

/* y <- of_y y + left right^H x */
static krylith_status add_product(const kry_composed *c, kry_passage p, double of_y, kry_block x,
                                  kry_block y)
{
    const factors f = factors_of(c, p.operation);
    KRY_TRY(f.right->apply(f.right, KRYLITH_ADJOINT, p.count, x, c->inner));
    return kry_apply_blend(f.left, p.count, c->inner, y,
                           (kry_blend){.of_product = 1, .of_u = of_y, .u = y.data});
}

/* With l and r for the columns of the two factors, and . for the product entry by entry,
 *     |A + L R^H|^2 x = |A|^2 x + Re sum over k of conj(l_k) . (2 A + L R^H) (r_k . x).
 * The imaginary part of y means nothing. */
static krylith_status add_squares(const kry_operator *a, kry_passage p, kry_block x, kry_block y)
{
    const kry_composed *c = a->own.data;
    const factors f = factors_of(c, p.operation);
    const int to = (int)p.operation, from = 1 - to;
    const kry_passage product = {KRY_TERM_PRODUCT, p.operation, p.count};
    for (int64_t k = 0; k < f.left->columns; k++) {
        KRY_TRY(KRY_WEIGH(a, from, p.count, c->spare[from], x, kry_column_of(f.right->self, k)));
        KRY_TRY(kry_pass_through(&c->parts[0], product, c->spare[from], c->spare[to]));
        KRY_TRY(add_product(c, product, 2, c->spare[from], c->spare[to]));
        KRY_TRY(KRY_WEIGH(a, to, p.count, y, c->spare[to], kry_column_of(f.left->self, k),
                          .conjugate = true,
                          .of_to = k > 0 ? 1 : 1 + KRY_ROUNDINGS_LEFT * KRY_EPSILON_OF(a->type)));
    }
    return KRYLITH_OK;
}

/* A bound, |left| |right|^H x, which is also the scale of the rounding in a product. */
static krylith_status add_sizes(const kry_operator *a, kry_passage p, kry_block x, kry_block y)
{
    const kry_composed *c = a->own.data;
    const factors f = factors_of(c, p.operation);
    const kry_block sizes = c->spare[p.operation];
    KRY_TRY(f.right->sum_terms(f.right, p.term, KRYLITH_ADJOINT, p.count, x, c->inner));
    KRY_TRY(f.left->sum_terms(f.left, p.term, KRYLITH_FORWARD, p.count, c->inner, sizes));
    return KRY_WEIGH(a, p.operation, p.count, y, .from = sizes, .of_to = 1);
}

static krylith_status add_diagonal(const kry_operator *a, kry_passage p, kry_block y)
{
    const kry_composed *c = a->own.data;
    const kry_operator square = {.context = a->context, .rows = KRY_MIN(a->rows, a->columns)};
    for (int64_t k = 0; k < c->parts[1].columns; k++)
        KRY_TRY(KRY_WEIGH(&square, 0, p.count, y, kry_column_of(c->parts[1].self, k),
                          kry_column_of(c->parts[2].self, k), .conjugate = true, .of_to = 1));
    return KRYLITH_OK;
}

static krylith_status add_term(const kry_operator *a, kry_passage p, kry_block x, kry_block y)
{
    switch (p.term) {
    case KRY_TERM_WEIGHED:
        return add_squares(a, p, x, y);
    case KRY_TERM_ABSOLUTE:
        return add_sizes(a, p, x, y);
    case KRY_TERM_DIAGONAL:
        return add_diagonal(a, p, y);
    default:
        return add_product(a->own.data, p, 1, x, y);
    }
}

krylith_status kry_sum_with_low_rank(const kry_operator *a, kry_passage p, kry_block x, kry_block y)
{
    const kry_composed *c = a->own.data;
    if (c->own[KRY_ONES] && !c->has_means)
        KRY_TRY(kry_find_means(a));
    KRY_TRY(kry_pass_through(&c->parts[0], p, x, y));
    KRY_TRY(add_term(a, p, x, y));
    return c->has_constant && p.operation == KRYLITH_ADJOINT
               ? KRY_WEIGH(a, 1, p.count, y, y, kry_column_of(c->own[KRY_VARIES], 0))
               : KRYLITH_OK;
}

krylith_status kry_descend_low_rank(const kry_operator *a, kry_descent d)
{
    const kry_composed *c = a->own.data;
    const factors f = factors_of(c, d.operation);
    const kry_block varies = kry_column_of(c->has_constant ? c->own[KRY_VARIES] : NULL, 0);
    const bool adjoint = d.operation == KRYLITH_ADJOINT;
    if (d.dress.g || (adjoint && varies.data && d.dress.w) || (c->own[KRY_ONES] && !c->has_means))
        return kry_settle(a, d);
    if (varies.data && adjoint) {
        kry_dress_in(&d.dress, varies, false);
    } else if (varies.data) { /* as A's product may have been done already, with those weights */
        KRY_TRY(KRY_WEIGH(a, 1, d.count, c->spare[1], d.x, varies));
        d.x = c->spare[1];
    }
    KRY_TRY(f.right->apply(f.right, KRYLITH_ADJOINT, d.count, d.x, c->inner));
    if (f.left->columns == 1) {
        kry_dress_with(&d.dress, kry_column_of(f.left->self, 0));
        if (f.left->self == c->own[KRY_ONES])
            d.dress.g_stride = 0;
        d.dress.c = c->inner.data;
        d.dress.c_rhs_stride = c->inner.rhs_stride;
    } else {
        KRY_TRY(f.left->apply(f.left, KRYLITH_FORWARD, d.count, c->inner, c->spare[d.operation]));
        kry_dress_with(&d.dress, c->spare[d.operation]);
    }
    return kry_descend(&c->parts[0], d);
}
