#include "workspace/product.h"
#include "workspace/descent.h"

const kry_scheme kry_product_scheme = {
    .pass = {KRY_STEP_forward_product, KRY_STEP_adjoint_product},
    .vectors = {[KRY_FREE(0)] = {0, KRY_OPTIONAL, 0}, [KRY_FREE(1)] = {1, KRY_OPTIONAL, 0}}};

/* The workspace holds the back end's plan, and borrows the vectors of each product. No state passes
 * to or from the host: the kernels find zeros, which mean "running", and nothing halts them. */
typedef struct product {
    kry_operator stored;
    kry_work work;
    kry_request met;
    int64_t epoch;
    double term_scale;
    bool has_led[2]; /* by operation: in the last step that it took */
} product;

static void close_product(kry_operator *a)
{
    product *p = a->own.data;
    if (!p)
        return;
    kry_work_close(&p->work);
    *p = (product){0};
}

static bool covers(const kry_request *met, const kry_request *request)
{
    return request->capacity <= met->capacity && (request->needs & ~met->needs) == 0 &&
           request->ld[0] == met->ld[0] && request->ld[1] == met->ld[1];
}

static krylith_status prepare(kry_operator *a, const kry_request *request)
{
    krylith_context *context = a->context;
    if (!a->own.data)
        KRY_TRY(kry_allocate_host(context, &a->own, 1, sizeof(product)));
    product *p = a->own.data;
    kry_work *work = &p->work;
    if (!covers(&p->met, request) || p->epoch != context->epoch) {
        close_product(a);
        p->stored = kry_operator_of(a->self);
        KRY_TRY(kry_work_open(work, &p->stored, &kry_product_scheme, NULL, *request));
        kry_work_reset(work, request->capacity);
        KRY_TRY(context->backend->fill(context, work->frame.states, 0, work->device_states.bytes));
        p->met = *request;
        p->epoch = context->epoch;
    }
    const double scale = a->term_scale ? a->term_scale : 1; /* which products do not read */
    if ((request->needs & KRY_NEED_TERMS) && p->term_scale != scale) {
        kry_work_reset(work, work->capacity);
        for (int64_t c = 0; c < work->capacity; c++)
            work->states[c].weights.a_scale = scale;
        KRY_TRY(kry_send_states(work));
        p->term_scale = scale;
    }
    p->has_led[0] = p->has_led[1] = false;
    KRY_TRY(kry_prepare_a(work));
    a->version = p->stored.version;
    return KRYLITH_OK;
}

const kry_work *kry_work_of_product(const kry_operator *a)
{
    return &((const product *)a->own.data)->work;
}

bool kry_can_fuse(const kry_operator *a)
{
    return a->prepare == prepare && kry_reads_sparse(kry_work_of_product(a)) &&
           !kry_work_of_product(a)->product_elsewhere;
}

bool kry_is_done_ahead(const kry_operator *a, krylith_operation operation)
{
    return a->prepare == prepare && ((const product *)a->own.data)->has_led[1 - operation];
}

static kry_work *lend(const kry_operator *a, krylith_operation operation, int64_t count,
                      kry_block x, kry_block y)
{
    product *p = a->own.data;
    kry_work *work = &p->work;
    /* The step on u is always followed by a product with that u, but not so the step on v. */
    work->follows = p->has_led[KRYLITH_FORWARD] && operation == KRYLITH_ADJOINT;
    p->has_led[0] = p->has_led[1] = false;
    work->frame.rhs_count = (int32_t)count;
    work->frame.vector[KRY_FREE(operation)] = work->place[KRY_FREE(operation)] = y.data;
    work->frame.vector[KRY_FREE(1 - operation)] = work->place[KRY_FREE(1 - operation)] = x.data;
    return work;
}

krylith_status kry_apply_blend(const kry_operator *a, int64_t count, kry_block x, kry_block y,
                               kry_blend blend)
{
    kry_work *work = lend(a, KRYLITH_FORWARD, count, x, y);
    work->frame.vector[KRY_B] = (void *)blend.u;
    work->frame.vector[KRY_X] = (void *)blend.v;
    work->frame.blend[0] = blend.of_product;
    work->frame.blend[1] = blend.of_u;
    work->frame.blend[2] = blend.of_v;
    return kry_do(work, KRY_STEP_blended_product);
}

static krylith_status apply(const kry_operator *a, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y)
{
    if (operation == KRYLITH_FORWARD)
        return kry_apply_blend(a, count, x, y, (kry_blend){.of_product = 1});
    return kry_do(lend(a, operation, count, x, y), KRY_STEP_adjoint_product);
}

static krylith_status sum_terms(const kry_operator *a, kry_term term, krylith_operation operation,
                                int64_t count, kry_block x, kry_block y)
{
    static const kry_step steps[][2] = {
        [KRY_TERM_PRECISE] = {KRY_STEP_precise_product},
        [KRY_TERM_WEIGHED] = {KRY_STEP_forward_weighed, KRY_STEP_adjoint_weighed},
        [KRY_TERM_ABSOLUTE] = {KRY_STEP_forward_absolute, KRY_STEP_adjoint_absolute},
        [KRY_TERM_DIAGONAL] = {KRY_STEP_forward_diagonal, KRY_STEP_forward_diagonal}};
    return term == KRY_TERM_PRODUCT
               ? apply(a, operation, count, x, y)
               : kry_do(lend(a, operation, count, x, y), steps[term][operation]);
}

static krylith_status descend(const kry_operator *a, kry_descent d)
{
    product *p = a->own.data;
    if (p->work.product_elsewhere)
        return kry_settle(a, d);
    p->work.follows = p->has_led[1 - d.operation];
    p->has_led[1 - d.operation] = false;
    return kry_take_by(&p->work, d, &p->has_led[d.operation]);
}

kry_operator kry_product_of(krylith_matrix *matrix)
{
    kry_operator a = kry_operator_of(matrix);
    if (a.stored) {
        a.stored = NULL;
        a.prepare = prepare;
        a.apply = apply;
        a.sum_terms = sum_terms;
        a.descend = descend;
        a.close = close_product;
    }
    return a;
}
