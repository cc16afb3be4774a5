#include "solvers/work.h"

enum { ALIGNMENT = 32 }; /* of every column, in entries */

#define ALL_PLACES (KRY_PLACE(KRY_VECTOR_COUNT) - 1)

static unsigned used_by(krylith_method method)
{
    if (method == 0)
        return KRY_PLACE(KRY_U) | KRY_PLACE(KRY_V);
    if (method == KRYLITH_MINRES)
        return ALL_PLACES & ~KRY_PLACE(KRY_X);
    return method == KRYLITH_LSQR ? ALL_PLACES & ~KRY_PLACE(KRY_HBAR) : ALL_PLACES;
}

unsigned kry_optional_places(krylith_method method)
{
    const unsigned all = KRY_PLACE(KRY_Z) | KRY_PLACE(KRY_SCALING) | KRY_PLACE(KRY_DIAGONAL);
    return method == KRYLITH_MINRES ? all : all | KRY_PLACE(KRY_ANCHOR) | KRY_PLACE(KRY_SPARE);
}

static int64_t column_bytes(const kry_work *work, unsigned places, int place)
{
    const krylith_type type = place == KRY_DIAGONAL ? KRY_REAL_TYPE(work->type) : work->type;
    return places & KRY_PLACE(place) ? work->frame.ld[kry_side(place)] * KRY_SIZE_OF(type) : 0;
}

/* Replaces `buffer` by one that holds these vectors. */
static krylith_status allocate_vectors(kry_work *work, unsigned places, kry_buffer *buffer)
{
    krylith_context *context = work->context;
    int64_t bytes = 0;
    kry_buffer fresh;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        bytes += column_bytes(work, places, place);
    KRY_TRY(kry_check_room(context, "this solve", (double)bytes * (double)work->capacity));
    KRY_TRY(kry_allocate(context, &fresh, work->capacity, bytes));
    kry_release(context, buffer);
    *buffer = fresh;

    char *next = buffer->data;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        if (places & KRY_PLACE(place))
            work->place[place] = next;
        next += work->capacity * column_bytes(work, places, place);
    }
    /* Callbacks and copies also see the padding, and columns that have stopped. */
    return context->backend->fill(context, buffer->data, 0, buffer->bytes);
}

krylith_status kry_require_vectors(kry_work *work, unsigned places)
{
    unsigned held = 0;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        held |= work->place[place] ? KRY_PLACE(place) : 0;
    if ((places & ~held) == 0)
        return KRYLITH_OK;
    return allocate_vectors(work, (places | held) & kry_optional_places(work->method),
                            &work->optional_vectors);
}

krylith_status kry_require_product(kry_work *work)
{
    krylith_context *context = work->context;
    if (work->product.data)
        return KRYLITH_OK;
    const int64_t longest = KRY_MAX(work->frame.ld[0], work->frame.ld[1]);
    KRY_TRY(
        kry_allocate(context, &work->product, work->capacity, longest * KRY_SIZE_OF(work->type)));
    return context->backend->fill(context, work->product.data, 0, work->product.bytes);
}

krylith_status kry_work_open(kry_work *work, krylith_matrix *matrix, krylith_method method,
                             unsigned needs, int64_t capacity)
{
    krylith_context *context = matrix->context;
    const krylith_matrix_desc *desc = &matrix->desc;
    const bool lanczos = method == KRYLITH_MINRES;
    const bool hermitian = lanczos || desc->triangle != KRYLITH_FULL;
    if (hermitian)
        needs = (needs & ~(unsigned)KRY_NEED_ADJOINT) | KRY_NEED_FORWARD;
    *work = (kry_work){.context = context,
                       .matrix = matrix,
                       .type = desc->type,
                       .method = method,
                       .layout = {KRYLITH_FORWARD, hermitian ? KRYLITH_FORWARD : KRYLITH_ADJOINT},
                       .needs = needs,
                       .pass = {lanczos ? KRY_STEP_lanczos_product : KRY_STEP_bidiagonal_u,
                                lanczos ? KRY_STEP_lanczos_update : KRY_STEP_bidiagonal_v},
                       .capacity = capacity,
                       .frame.length = {(int32_t)desc->rows, (int32_t)desc->columns}};
    for (int side = 0; side < 2; side++)
        work->frame.ld[side] =
            KRY_CEIL_DIV((int64_t)KRY_MAX(work->frame.length[side], 1), ALIGNMENT) * ALIGNMENT;

    KRY_TRY(kry_matrix_require(matrix, needs));
    KRY_TRY(allocate_vectors(work, used_by(method) & ~kry_optional_places(method), &work->vectors));
    if (lanczos)
        work->place[KRY_X] = work->place[KRY_W];
    KRY_TRY(kry_allocate(context, &work->device_states, capacity + 1, sizeof(kry_state)));
    KRY_TRY(kry_allocate_host(context, &work->host_states, capacity + 1, sizeof(kry_state)));
    work->states = work->host_states.data;
    work->frame.states = work->device_states.data;
    if (kry_is_operator(matrix))
        KRY_TRY(kry_require_product(work));
    return context->backend->plan(work);
}

void kry_work_close(kry_work *work)
{
    krylith_context *context = work->context;
    if (!context)
        return;
    if (context->backend->unplan)
        context->backend->unplan(work);
    kry_release_host(context, &work->plan);
    kry_release(context, &work->scratch);
    kry_release(context, &work->product);
    kry_release(context, &work->optional_vectors);
    kry_release(context, &work->vectors);
    kry_release(context, &work->device_states);
    kry_release_host(context, &work->host_states);
}

void kry_work_reset(kry_work *work, int64_t columns)
{
    kry_frame *frame = &work->frame;
    memcpy(frame->vector, work->place, sizeof frame->vector);
    frame->rhs_count = (int32_t)columns;
    frame->running = &frame->states[columns].halt;
    frame->has_scaling = frame->applies_m = frame->builds_scaling = 0;
    frame->history_capacity = 0;
    memset(work->states, 0, (size_t)columns * sizeof *work->states);
    for (int64_t c = 0; c < columns; c++)
        work->states[c].weights.a_scale = 1;
}

krylith_status kry_send_states(kry_work *work)
{
    const int64_t columns = work->frame.rhs_count;
    int32_t *running = &work->states[columns].halt;
    *running = 0;
    for (int64_t c = 0; c < columns; c++)
        *running += work->states[c].halt == KRY_RUNNING;
    return kry_copy_bytes(work->context, work->frame.states, work->states,
                          (size_t)columns * sizeof(kry_state) + sizeof *running);
}

krylith_status kry_fetch_states(kry_work *work)
{
    return kry_fetch_bytes(work->context, work->states, work->frame.states,
                           (size_t)work->frame.rhs_count * sizeof(kry_state));
}

kry_block kry_block_of(const kry_work *work, int place)
{
    const bool real = place == KRY_DIAGONAL || (place == KRY_SCALING && !work->frame.applies_m);
    return (kry_block){work->place[place], 1, work->frame.ld[kry_side(place)],
                       real ? KRY_REAL_TYPE(work->type) : work->type};
}

krylith_status kry_copy_rhs(kry_work *work, int to, int from, int64_t first, int64_t count)
{
    const int64_t bytes = work->frame.ld[kry_side(to)] * KRY_SIZE_OF(work->type);
    return kry_copy_bytes(work->context, (char *)work->place[to] + first * bytes,
                          (char *)work->place[from] + first * bytes, (size_t)(count * bytes));
}

krylith_status kry_clear(kry_work *work, int place)
{
    if (!work->place[place])
        return KRYLITH_OK;
    const int64_t bytes = work->frame.ld[kry_side(place)] * KRY_SIZE_OF(work->type);
    return work->context->backend->fill(work->context, work->place[place], 0,
                                        (size_t)(work->frame.rhs_count * bytes));
}

krylith_status kry_map_rhs(kry_work *work, kry_map map, const void *args, int place, int slot)
{
    const kry_frame *frame = &work->frame;
    const kry_tally tally = {slot == KRY_NO_SLOT ? NULL : &frame->states->largest[slot],
                             sizeof(kry_state)};
    return work->context->backend->map(work->context, map, args, frame->length[kry_side(place)],
                                       frame->rhs_count, tally);
}

krylith_status kry_fill_with_probe(kry_work *work, int place, uint64_t seed)
{
    const kry_fill_probe_args args = {kry_block_of(work, place), seed};
    return kry_map_rhs(work, KRY_MAP_fill_probe, &args, place, KRY_NO_SLOT);
}

krylith_status kry_call(kry_work *work, const char *name, krylith_apply_fn apply, void *user,
                        int from, const kry_block *to)
{
    const int code =
        apply(user, work->context->options.stream, work->frame.rhs_count, work->place[from],
              work->frame.ld[kry_side(from)], to->data, to->rhs_stride);
    if (code != 0)
        return KRY_FAIL(work->context, KRYLITH_ERROR_CALLBACK, "the callback %s returned %d", name,
                        code);
    return KRYLITH_OK;
}

krylith_status kry_call_operator(kry_work *work, krylith_operation operation, int from,
                                 kry_block *product)
{
    const krylith_matrix_desc *desc = &work->matrix->desc;
    const bool forward = operation == KRYLITH_FORWARD;
    *product = (kry_block){work->product.data, 1, work->frame.ld[operation], work->type};
    return kry_call(work, forward ? "apply" : "apply_adjoint",
                    forward ? desc->apply : desc->apply_adjoint, desc->user, from, product);
}

krylith_status kry_do_given(kry_work *work, kry_step step, const kry_block *product)
{
    kry_given given = {0};
    if (product)
        given = (kry_given){product->data, product->rhs_stride, 0, 1, 1, false};
    return work->context->backend->step(work, step, &given);
}

int kry_common_source(const kry_work *work, kry_step step)
{
    return kry_source(&work->frame, &work->states->weights, kry_describe(step).source);
}

krylith_status kry_do(kry_work *work, kry_step step)
{
    const kry_step_info info = kry_describe(step);
    if (!kry_is_operator(work->matrix))
        return work->context->backend->step(work, step, NULL);
    if (!kry_is_product(info.term))
        return kry_do_given(work, step, NULL);
    kry_block product;
    KRY_TRY(kry_call_operator(work, info.operation, kry_common_source(work, step), &product));
    return kry_do_given(work, step, &product);
}

kry_dense kry_step_matrix(const kry_work *work, kry_step step)
{
    kry_dense dense = kry_matrix_dense(work->matrix, work->layout[kry_describe(step).operation]);
    if (step == KRY_STEP_lanczos_product && dense.triangle == KRYLITH_FULL)
        dense.triangle = dense.by_rows ? KRYLITH_LOWER : KRYLITH_UPPER;
    return dense;
}
