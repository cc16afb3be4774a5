#include "preconditioners/sparse/program.h"
#include "workspace/product.h"

/* What a level takes, and as much as four more for the forms around a cycle. */
enum {
    MOST_PARTS = 3 * (KRY_MOST_LEVELS + 4),
    MOST_VECTORS = 3 * (KRY_MOST_LEVELS + 4),
    MOST_STEPS = 6 * (KRY_MOST_LEVELS + 4)
};

typedef struct step {
    enum { APPLY, BLEND, WEIGH } action;
    int x, y;
    const kry_operator *a;
    kry_terms terms;
    kry_block weights;
    bool conjugate;
    kry_buffer owned;
} step;

struct kry_program {
    int part_count, vector_count, step_count;
    struct part {
        kry_operator a;
        krylith_matrix *matrix;
    } parts[MOST_PARTS];
    int32_t lengths[MOST_VECTORS];
    kry_block vectors[MOST_VECTORS];
    step steps[MOST_STEPS];
    kry_buffer room; /* for the vectors */
};

/* As a workspace does it, so that a product which set-up has prepared is ready for a solve too. */
int64_t kry_padded(int64_t length)
{
    enum { ALIGNMENT = 32 };
    return KRY_CEIL_DIV(KRY_MAX(length, 1), ALIGNMENT) * ALIGNMENT;
}

/* Vectors of one length are laid out alike, so any two may meet in a step. */
static int64_t stride_of(const kry_operator *m, const kry_request *request, int64_t length)
{
    return length == m->columns ? request->ld[1] : kry_padded(length);
}

static krylith_status lay_out_vectors(kry_operator *m, const kry_request *request)
{
    kry_program *program = m->self;
    const int64_t size = request->capacity * KRY_SIZE_OF(m->type);
    int64_t entries = 0;
    for (int v = KRY_OUTPUT + 1; v < program->vector_count; v++)
        entries += stride_of(m, request, program->lengths[v]);
    if ((int64_t)program->room.bytes <= entries * size) {
        kry_release(m->context, &program->room);
        KRY_TRY(kry_allocate(m->context, &program->room, entries, size));
        KRY_TRY(m->context->backend->fill(m->context, program->room.data, 0, program->room.bytes));
    }
    char *next = program->room.data;
    for (int v = KRY_OUTPUT + 1; v < program->vector_count; v++) {
        const int64_t stride = stride_of(m, request, program->lengths[v]);
        program->vectors[v] = (kry_block){next, 1, stride, m->type};
        next += stride * size;
    }
    return KRYLITH_OK;
}

static krylith_status prepare(kry_operator *m, const kry_request *request)
{
    kry_program *program = m->self;
    for (int k = 0; k < program->part_count; k++) {
        kry_operator *a = &program->parts[k].a;
        const kry_request own = {
            KRY_NEED_FORWARD,
            request->capacity,
            {stride_of(m, request, a->rows), stride_of(m, request, a->columns)}};
        if (a->prepare)
            KRY_TRY(a->prepare(a, &own));
    }
    return lay_out_vectors(m, request);
}

static krylith_status take_step(const kry_operator *m, const step *s, int64_t count)
{
    const kry_program *program = m->self;
    const kry_block *vectors = program->vectors;
    const kry_terms *terms = &s->terms;
    if (s->action == APPLY)
        return s->a->apply(s->a, KRYLITH_FORWARD, count, vectors[s->x], vectors[s->y]);
    if (s->action == BLEND)
        return kry_apply_blend(s->a, count, vectors[s->x], vectors[s->y],
                               (kry_blend){terms->of_product, terms->of_u, terms->of_v,
                                           vectors[terms->u].data, vectors[terms->v].data});
    const kry_apply_weights_args args = {s->weights, vectors[s->x], vectors[s->y], s->conjugate};
    return m->context->backend->map(m->context, KRY_MAP_apply_weights, &args,
                                    program->lengths[s->x], count, (kry_tally){NULL, 0});
}

static krylith_status apply(const kry_operator *m, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y)
{
    kry_program *program = m->self;
    program->vectors[KRY_INPUT] = x;
    program->vectors[KRY_OUTPUT] = y;
    for (int k = 0; k < program->step_count; k++)
        KRY_TRY(take_step(m, &program->steps[k], count));
    return KRYLITH_OK;
}

static void close_program(kry_operator *m)
{
    kry_program *program = m->self;
    for (int k = 0; k < program->part_count; k++) {
        kry_operator_close(&program->parts[k].a);
        if (program->parts[k].matrix)
            kry_matrix_drop(program->parts[k].matrix);
    }
    for (int k = 0; k < program->step_count; k++)
        kry_release(m->context, &program->steps[k].owned);
    kry_release(m->context, &program->room);
}

kry_program *kry_begin_program(kry_site *site, int32_t order, kry_operator *m)
{
    kry_buffer own = {NULL, 0};
    KRY_ON(site, kry_allocate_host(site->context, &own, 1, sizeof(kry_program)));
    kry_program *program = own.data;
    if (!program)
        return NULL;
    *m = (kry_operator){.context = site->context,
                        .type = site->type,
                        .rows = order,
                        .columns = order,
                        .prepare = prepare,
                        .apply = apply,
                        .close = close_program,
                        .self = program,
                        .own = own};
    program->lengths[KRY_INPUT] = program->lengths[KRY_OUTPUT] = order;
    program->vector_count = KRY_OUTPUT + 1;
    return program;
}

int kry_new_vector(kry_site *site, kry_program *program, int32_t length)
{
    if (site->status)
        return KRY_NO_VECTOR;
    program->lengths[program->vector_count] = length;
    return program->vector_count++;
}

kry_operator *kry_new_part(kry_site *site, kry_program *program)
{
    return site->status ? NULL : &program->parts[program->part_count++].a;
}

/* Preparing it at once lets a GPU drop the compressed rows. */
static kry_operator *as_product(kry_site *site, struct part *part)
{
    if (site->status)
        return NULL;
    kry_operator *a = &part->a;
    *a = kry_product_of(part->matrix);
    const kry_request request = {
        KRY_NEED_FORWARD, 1, {kry_padded(a->rows), kry_padded(a->columns)}};
    site->status = a->prepare(a, &request);
    return a;
}

kry_operator *kry_store(kry_site *site, kry_program *program, kry_rows a)
{
    if (site->status)
        return NULL;
    struct part *part = &program->parts[program->part_count++];
    kry_csr csr = {.rows = a.rows,
                   .columns = a.columns,
                   .offsets = kry_take_over(site, a.offsets),
                   .indices = kry_take_over(site, a.indices),
                   .entries = {.values = kry_take_over(site, a.values), .count = a.count}};
    site->status = kry_matrix_from_csr(site->context, site->type, &csr, &part->matrix);
    return as_product(site, part);
}

kry_operator *kry_store_dense(kry_site *site, kry_program *program, void *values, int32_t order)
{
    if (site->status)
        return NULL;
    struct part *part = &program->parts[program->part_count++];
    kry_buffer buffer = kry_take_over(site, values);
    site->status =
        kry_matrix_from_dense(site->context, site->type, order, order, &buffer, &part->matrix);
    kry_release(site->context, &buffer);
    return as_product(site, part);
}

static void append(kry_site *site, kry_program *program, step s)
{
    if (site->status)
        return;
    s.owned = kry_take_over(site, s.weights.data);
    program->steps[program->step_count++] = s;
}

void kry_append_apply(kry_site *site, kry_program *program, const kry_operator *m, int x, int y)
{
    append(site, program, (step){.action = APPLY, .x = x, .y = y, .a = m});
}

void kry_append_blend(kry_site *site, kry_program *program, const kry_operator *a, int x, int y,
                      kry_terms terms)
{
    append(site, program, (step){.action = BLEND, .x = x, .y = y, .a = a, .terms = terms});
}

void kry_append_weighing(kry_site *site, kry_program *program, const void *weights,
                         krylith_type type, bool conjugate, int x, int y)
{
    const kry_block block = {(void *)weights, 1, 0, type};
    append(site, program,
           (step){.action = WEIGH, .x = x, .y = y, .weights = block, .conjugate = conjugate});
}

kry_subspace kry_enter_subspace(kry_site *site, kry_program *program, kry_rows q, kry_rows adjoint,
                                int x)
{
    kry_subspace subspace = {.q = kry_store(site, program, q)};
    subspace.in = kry_new_vector(site, program, q.columns);
    subspace.out = kry_new_vector(site, program, q.columns);
    kry_append_apply(site, program, kry_store(site, program, adjoint), x, subspace.in);
    return subspace;
}

void kry_leave_subspace(kry_site *site, kry_program *program, kry_subspace subspace, int y, int u)
{
    kry_append_blend(site, program, subspace.q, subspace.out, y,
                     (kry_terms){.of_product = 1, .of_u = 1, .u = u});
}
