#include "runtime/ranks.h"
#include "workspace/reduction.h"
#include "workspace/stepper.h"

enum { ALIGNMENT = 32 }; /* of every right-hand side's vector, in entries */

static int64_t rhs_bytes(const kry_work *work, unsigned places, int place)
{
    const kry_vector *vector = &work->scheme->vectors[place];
    const krylith_type type = vector->traits & KRY_REAL ? KRY_REAL_TYPE(work->type) : work->type;
    return places & KRY_PLACE(place) ? work->frame.ld[vector->side] * KRY_SIZE_OF(type) : 0;
}

/* Replaces `buffer` by one that holds these vectors. */
static krylith_status allocate_vectors(kry_work *work, unsigned places, kry_buffer *buffer)
{
    krylith_context *context = work->context;
    int64_t bytes = 0;
    kry_buffer fresh;
    if (places == 0)
        return KRYLITH_OK;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        bytes += rhs_bytes(work, places, place);
    KRY_TRY(kry_check_room(context, "this solve", (double)bytes * (double)work->capacity));
    KRY_TRY(kry_allocate(context, &fresh, work->capacity, bytes));
    kry_release(context, buffer);
    *buffer = fresh;

    char *next = buffer->data;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        if (places & KRY_PLACE(place))
            work->place[place] = next;
        next += work->capacity * rhs_bytes(work, places, place);
    }
    /* Callbacks and copies also see the padding, and right-hand sides that have stopped. */
    return context->backend->fill(context, buffer->data, 0, buffer->bytes);
}

krylith_status kry_require_vectors(kry_work *work, unsigned places)
{
    unsigned held = 0;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        held |= work->place[place] ? KRY_PLACE(place) : 0;
    if ((places & ~held) == 0)
        return KRYLITH_OK;
    return allocate_vectors(work, (places | held) & kry_places_with(work->scheme, KRY_OPTIONAL),
                            &work->optional_vectors);
}

static int64_t longest_bytes(const kry_work *work)
{
    return KRY_MAX(work->frame.ld[0], work->frame.ld[1]) * KRY_SIZE_OF(work->type);
}

krylith_status kry_require_product(kry_work *work, int64_t more)
{
    krylith_context *context = work->context;
    if ((int64_t)work->product.bytes >= (work->capacity + more) * longest_bytes(work))
        return KRYLITH_OK;
    kry_buffer larger;
    KRY_TRY(kry_allocate(context, &larger, work->capacity + more, longest_bytes(work)));
    kry_release(context, &work->product);
    work->product = larger;
    return context->backend->fill(context, work->product.data, 0, work->product.bytes);
}

krylith_status kry_prepare_a(kry_work *work)
{
    const kry_request request = {
        work->needs, work->capacity, {work->frame.ld[0], work->frame.ld[1]}};
    return work->a->prepare(work->a, &request);
}

static krylith_status open_reduction(kry_work *work)
{
    krylith_context *context = work->context;
    KRY_TRY(kry_allocate(context, &work->reduced,
                         work->capacity * KRY_MAX(2 * KRY_MAX_SUMS, KRY_IO_COUNT), sizeof(double)));
    KRY_TRY(kry_reserve_stage(context, (int64_t)work->reduced.bytes));
    work->frame.sums = work->reduced.data;
    work->frame.omits_tail = work->reduction->omits_tail;
    return context->backend->fill(context, work->reduced.data, 0, work->reduced.bytes);
}

krylith_status kry_work_open(kry_work *work, kry_operator *a, const kry_scheme *scheme,
                             const kry_reduction *reduction, kry_request request)
{
    krylith_context *context = a->context;
    const bool hermitian = (scheme->needs & KRY_NEED_SYMMETRY) ||
                           (a->stored && a->stored->desc.triangle != KRYLITH_FULL);
    if (hermitian)
        request.needs = (request.needs & ~(unsigned)KRY_NEED_ADJOINT) | KRY_NEED_FORWARD;
    *work = (kry_work){.context = context,
                       .type = a->type,
                       .a = a,
                       .scheme = scheme,
                       .reduction = reduction,
                       .layout = {KRYLITH_FORWARD, hermitian ? KRYLITH_FORWARD : KRYLITH_ADJOINT},
                       .needs = request.needs,
                       .capacity = request.capacity,
                       .product_elsewhere = !a->stored,
                       .frame.length = {(int32_t)a->rows, (int32_t)a->columns},
                       .frame.batch_stride = a->stored ? a->stored->batch.stride : 0};
    for (int side = 0; side < 2; side++) {
        const int64_t length = KRY_MAX(work->frame.length[side], 1);
        work->frame.ld[side] =
            request.ld[side] ? request.ld[side] : KRY_CEIL_DIV(length, ALIGNMENT) * ALIGNMENT;
    }

    KRY_TRY(kry_prepare_a(work));
    KRY_TRY(allocate_vectors(work, kry_places_with(scheme, KRY_HELD), &work->vectors));
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        if (scheme->vectors[place].within)
            work->place[place] = work->place[scheme->vectors[place].within];
    KRY_TRY(kry_allocate(context, &work->device_states, work->capacity + 1, sizeof(kry_state)));
    KRY_TRY(
        kry_allocate_untouched(context, &work->host_states, work->capacity + 1, sizeof(kry_state)));
    work->states = work->host_states.data;
    work->frame.states = work->device_states.data;
    if (work->product_elsewhere)
        KRY_TRY(kry_require_product(work, a->sum_terms ? work->capacity : 0));
    if (reduction)
        KRY_TRY(open_reduction(work));
    return context->stepper->plan(work);
}

void kry_work_close(kry_work *work)
{
    krylith_context *context = work->context;
    if (!context)
        return;
    if (context->stepper->unplan)
        context->stepper->unplan(work);
    kry_release_host(context, &work->plan);
    kry_release(context, &work->scratch);
    kry_release(context, &work->reduced);
    kry_release(context, &work->product);
    kry_release(context, &work->optional_vectors);
    kry_release(context, &work->vectors);
    kry_release(context, &work->device_states);
    kry_release_host(context, &work->host_states);
}

void kry_reset_frame(kry_work *work, int64_t count)
{
    kry_frame *frame = &work->frame;
    memcpy(frame->vector, work->place, sizeof frame->vector);
    work->shared = NULL;
    work->owes = false;
    work->a->rider.count = 0;
    frame->rhs_count = (int32_t)count;
    frame->running = &frame->states[count].halt;
    frame->z = work->scheme->z;
    frame->z_flips = work->scheme->z_flips;
    frame->has_scaling = frame->applies_m = frame->builds_scaling = 0;
    frame->history_capacity = 0;
}

void kry_reset_states(kry_work *work)
{
    const int64_t count = work->frame.rhs_count;
    memset(work->states, 0, (size_t)count * sizeof *work->states);
    for (int64_t c = 0; c < count; c++)
        work->states[c].weights.a_scale = 1;
}

void kry_work_reset(kry_work *work, int64_t count)
{
    kry_reset_frame(work, count);
    kry_reset_states(work);
}

int64_t kry_count_halted(const kry_work *work, kry_halt halt)
{
    int64_t count = 0;
    for (int64_t c = 0; c < work->frame.rhs_count; c++)
        count += work->states[c].halt == (int32_t)halt;
    return count;
}

krylith_status kry_send_states(kry_work *work)
{
    const int64_t count = work->frame.rhs_count;
    int32_t *running = &work->states[count].halt;
    *running = (int32_t)kry_count_halted(work, KRY_RUNNING);
    return kry_copy_bytes(work->context, work->frame.states, work->states,
                          (size_t)count * sizeof(kry_state) + sizeof *running);
}

krylith_status kry_fetch_states(kry_work *work)
{
    KRY_TRY(kry_fetch_bytes(work->context, work->states, work->frame.states,
                            (size_t)work->frame.rhs_count * sizeof(kry_state)));
    return kry_compare_states(work);
}

kry_block kry_block_of(const kry_work *work, int place)
{
    const kry_vector *vector = &work->scheme->vectors[place];
    const unsigned real = KRY_REAL | (work->frame.has_scaling ? KRY_REAL_IF_SCALING : 0);
    return (kry_block){work->place[place], 1, work->frame.ld[vector->side],
                       vector->traits & real ? KRY_REAL_TYPE(work->type) : work->type};
}

kry_block kry_product_block(const kry_work *work, krylith_operation operation)
{
    return (kry_block){work->product.data, 1, work->frame.ld[operation], work->type};
}

kry_block kry_factor_block(const kry_work *work, int side)
{
    return (kry_block){(char *)work->product.data + work->capacity * longest_bytes(work), 1,
                       work->frame.ld[side], work->type};
}

krylith_status kry_copy_rhs(kry_work *work, int to, int from, int64_t first, int64_t count)
{
    const int64_t bytes = rhs_bytes(work, KRY_PLACE(to), to);
    return kry_copy_bytes(work->context, (char *)work->place[to] + first * bytes,
                          (char *)work->place[from] + first * bytes, (size_t)(count * bytes));
}

krylith_status kry_add_to_rhs(kry_work *work, int to, int from, int64_t rhs)
{
    const int64_t offset = rhs * rhs_bytes(work, KRY_PLACE(to), to);
    const kry_block sum = {(char *)work->place[to] + offset, 1, 0, work->type};
    const kry_rescale_args args = {sum, sum, .addend = (char *)work->place[from] + offset};
    return kry_run_map(work->context, KRY_MAP_rescale, &args,
                       work->frame.length[kry_side(work, to)]);
}

krylith_status kry_clear(kry_work *work, int place)
{
    if (!work->place[place])
        return KRYLITH_OK;
    const int64_t bytes = work->frame.rhs_count * rhs_bytes(work, KRY_PLACE(place), place);
    return work->context->backend->fill(work->context, work->place[place], 0, (size_t)bytes);
}

krylith_status kry_map_rhs(kry_work *work, kry_map map, const void *args, int side, int slot)
{
    const kry_frame *frame = &work->frame;
    const kry_tally tally = {slot == KRY_NO_SLOT ? NULL : &frame->states->largest[slot],
                             sizeof(kry_state)};
    return work->context->backend->map(work->context, map, args, frame->length[side],
                                       frame->rhs_count, tally);
}

krylith_status kry_fill_with_probe(kry_work *work, int place, uint64_t seed)
{
    const kry_fill_probe_args args = {kry_block_of(work, place), seed};
    return kry_map_rhs(work, KRY_MAP_fill_probe, &args, kry_side(work, place), KRY_NO_SLOT);
}

krylith_status kry_note_largest(kry_work *work, kry_block block, int side, int slot)
{
    const kry_largest_entry_args args = {.block = block};
    return kry_map_rhs(work, KRY_MAP_largest_entry, &args, side, slot);
}

kry_dense kry_step_matrix(const kry_work *work, kry_step step)
{
    const kry_scheme *scheme = work->scheme;
    kry_dense dense = kry_matrix_dense(work->a->stored, work->layout[kry_describe(step).operation]);
    const bool hermitian =
        kry_is_hermitian(work) || (kry_may_be_halved(work->a->stored, work->needs) &&
                                   work->a->stored->symmetry == KRY_SYMMETRIC);
    if ((scheme->needs & KRY_NEED_SYMMETRY) && step == scheme->pass[0] && hermitian &&
        dense.triangle == KRYLITH_FULL)
        dense.triangle = dense.by_rows ? KRYLITH_LOWER : KRYLITH_UPPER;
    return dense;
}
