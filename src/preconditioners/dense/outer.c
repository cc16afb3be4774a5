/* The form in which every dense preconditioner is applied: two products with one stored W. */
#include "preconditioners/dense/draft.h"
#include "workspace/product.h"

enum { ALIGNMENT = 32 }; /* as in a workspace */

typedef struct outer {
    krylith_matrix *w;
    kry_operator product;
    kry_buffer roots;
    kry_buffer middle; /* W^H x */
    int64_t ld;
} outer;

static krylith_status prepare(kry_operator *m, const kry_request *request)
{
    outer *o = m->own.data;
    const int64_t size = KRY_SIZE_OF(m->type);
    if ((int64_t)o->middle.bytes < request->capacity * o->ld * size) {
        kry_release(m->context, &o->middle);
        KRY_TRY(kry_allocate(m->context, &o->middle, request->capacity * o->ld, size));
        KRY_TRY(m->context->backend->fill(m->context, o->middle.data, 0, o->middle.bytes));
    }
    const kry_request both = {
        KRY_NEED_FORWARD | KRY_NEED_ADJOINT, request->capacity, {request->ld[1], o->ld}};
    return o->product.prepare(&o->product, &both);
}

static krylith_status apply(const kry_operator *m, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y)
{
    const outer *o = m->own.data;
    const kry_block middle = {o->middle.data, 1, o->ld, m->type};
    KRY_TRY(o->product.apply(&o->product, KRYLITH_ADJOINT, count, x, middle));
    if (!o->roots.data)
        return o->product.apply(&o->product, KRYLITH_FORWARD, count, middle, y);
    const kry_weigh_vectors_args weigh = {y, x, o->roots.data};
    KRY_TRY(m->context->backend->map(m->context, KRY_MAP_weigh_vectors, &weigh, m->rows, count,
                                     (kry_tally){NULL, 0}));
    return kry_apply_blend(&o->product, count, middle, y,
                           (kry_blend){.of_product = -1, .of_u = 1, .u = y.data});
}

static void close_outer(kry_operator *m)
{
    outer *o = m->own.data;
    if (!o || !o->w)
        return;
    kry_operator_close(&o->product);
    kry_matrix_drop(o->w);
    kry_release(m->context, &o->roots);
    kry_release(m->context, &o->middle);
}

krylith_status kry_outer_operator(kry_draft *d, kry_array w, const double *roots, kry_operator *m)
{
    *m = (kry_operator){.context = d->context,
                        .type = d->type,
                        .rows = w.rows,
                        .columns = w.rows,
                        .prepare = prepare,
                        .apply = apply,
                        .close = close_outer};
    KRY_TRY(kry_allocate_host(d->context, &m->own, 1, sizeof(outer)));
    outer *o = m->own.data;
    KRY_TRY(
        kry_matrix_from_dense(d->context, d->type, w.rows, w.columns, kry_held(d, w.data), &o->w));
    o->product = kry_product_of(o->w);
    o->ld = KRY_CEIL_DIV((int64_t)w.columns, ALIGNMENT) * ALIGNMENT;
    if (roots) {
        o->roots = *kry_held(d, roots);
        *kry_held(d, roots) = (kry_buffer){NULL, 0};
    }
    return KRYLITH_OK;
}
