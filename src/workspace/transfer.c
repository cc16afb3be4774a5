#include "workspace/transfer.h"

/* A caller's block as `lines` runs of `line` entries, ld apart. */
typedef struct extent {
    int64_t line, lines;
} extent;

static extent extent_of(const krylith_vectors *vectors)
{
    return vectors->order == KRYLITH_ROW_MAJOR ? (extent){vectors->columns, vectors->rows}
                                               : (extent){vectors->rows, vectors->columns};
}

krylith_status kry_check_vectors(const kry_operator *a, const char *name,
                                 const krylith_vectors *given, int side, int64_t columns,
                                 krylith_vectors *full)
{
    krylith_context *context = a->context;
    const long long rows = side == 0 ? a->rows : a->columns;
    *full = (krylith_vectors){0};
    KRY_REQUIRE(context, given, "%s is NULL", name);
    KRY_TRY(kry_read_struct(&context->error, name, full, sizeof *full, given,
                            offsetof(krylith_vectors, ld)));
    KRY_REQUIRE(context, full->rows == rows, "%s has %lld rows, but the matrix has %lld %s", name,
                (long long)full->rows, rows, side == 0 ? "rows" : "columns");
    KRY_REQUIRE(context, full->columns >= 0, "%s has %lld columns: that cannot be negative", name,
                (long long)full->columns);
    if (full->columns > INT32_MAX)
        return KRY_FAIL(context, KRYLITH_ERROR_LIMIT, "%s has %lld columns: the limit is %d", name,
                        (long long)full->columns, INT32_MAX);
    KRY_REQUIRE(context, !kry_batch_of(a) || full->columns == kry_batch_of(a),
                "%s has %lld columns, but needs one for each of the batch's %lld matrices", name,
                (long long)full->columns, (long long)kry_batch_of(a));
    KRY_REQUIRE(context, columns == KRYLITH_UNSET || full->columns == columns,
                "%s has %lld columns, and should have %lld", name, (long long)full->columns,
                (long long)columns);
    KRY_REQUIRE(context, (unsigned)full->order <= KRYLITH_ROW_MAJOR,
                "%s.order is %d, which is no krylith_order", name, (int)full->order);
    KRY_TRY(kry_check_ld(context, name, full->order, full->rows, full->columns, &full->ld));
    return kry_check_array(context, name, full->data, full->memory, full->rows * full->columns,
                           KRY_SIZE_OF(KRY_REAL_TYPE(a->type)));
}

bool kry_overlap(krylith_type type, const krylith_vectors *a, const krylith_vectors *b)
{
    if ((uintptr_t)a->data > (uintptr_t)b->data) {
        const krylith_vectors *later = a;
        a = b;
        b = later;
    }
    const extent first = extent_of(a);
    const extent second = extent_of(b);
    if (first.line * first.lines == 0 || second.line * second.lines == 0)
        return false;
    const uint64_t gap = ((uintptr_t)b->data - (uintptr_t)a->data) / (uint64_t)KRY_SIZE_OF(type);
    if (gap >= (uint64_t)(first.lines - 1) * (uint64_t)a->ld + (uint64_t)first.line)
        return false;
    /* Two blocks of one larger array may lie side by side. */
    const int64_t place = (int64_t)(gap % (uint64_t)a->ld);
    return a->ld != b->ld || place < first.line || place + second.line > a->ld;
}

static kry_block block_at(const krylith_vectors *vectors, void *data, int64_t ld, krylith_type type)
{
    const bool by_rows = vectors->order == KRYLITH_ROW_MAJOR;
    return (kry_block){data, by_rows ? ld : 1, by_rows ? 1 : ld, type};
}

kry_block kry_block_in(const krylith_vectors *vectors, krylith_type type)
{
    return block_at(vectors, vectors->data, vectors->ld, type);
}

/* Copies between a caller's vectors and a packed block in the back end's memory. */
static krylith_status carry(kry_work *work, const krylith_vectors *vectors, const kry_block *packed,
                            bool inward)
{
    const size_t size = (size_t)KRY_SIZE_OF(packed->type);
    const extent shape = extent_of(vectors);
    const size_t bytes = (size_t)shape.line * size;
    const size_t pitch = (size_t)vectors->ld * size;
    const kry_copy in = {packed->data, vectors->data, bytes, (size_t)shape.lines, bytes, pitch};
    const kry_copy out = {vectors->data, packed->data, bytes, (size_t)shape.lines, pitch, bytes};
    return work->context->backend->copy(work->context, inward ? &in : &out);
}

krylith_status kry_reach_vectors(kry_work *work, const krylith_vectors *vectors, kry_buffer *upload,
                                 kry_block *block)
{
    *block = kry_block_in(vectors, work->type);
    if (vectors->memory == kry_home(work->context))
        return KRYLITH_OK;
    KRY_TRY(kry_allocate(work->context, upload, vectors->rows * vectors->columns,
                         KRY_SIZE_OF(work->type)));
    *block = block_at(vectors, upload->data, extent_of(vectors).line, work->type);
    return carry(work, vectors, block, true);
}

krylith_status kry_import(kry_work *work, const krylith_vectors *from, int place, void *stage,
                          int slot)
{
    kry_rescale_args args = {.to = kry_block_of(work, place)};
    args.from = kry_block_in(from, args.to.type);
    if (from->memory != kry_home(work->context)) {
        args.from = block_at(from, stage, extent_of(from).line, args.to.type);
        KRY_TRY(carry(work, from, &args.from, true));
    }
    if (from->columns == 1)
        args.from.rhs_stride = 0;
    if (kry_is_in_own_order(work, place)) {
        KRY_TRY(kry_order_rows(work->a->handle, work->frame.rhs_count, args.to, args.from, false));
        args.from = args.to;
    }
    return kry_map_rhs(work, KRY_MAP_rescale, &args, kry_side(work, place), slot);
}

krylith_status kry_find_below(kry_work *work, int place, double least, long long *at)
{
    const kry_first_below_args args = {kry_block_of(work, place), work->frame.length[1], least};
    uint64_t fault;
    KRY_TRY(kry_search(work->context, KRY_MAP_first_below, &args, args.count, 1, &fault));
    *at = fault == 0 ? -1 : args.count - (int64_t)fault;
    return KRYLITH_OK;
}

krylith_status kry_check_diagonal(const kry_operator *a, const kry_diagonal *diagonal)
{
    return kry_check_array(a->context, diagonal->name, diagonal->values, diagonal->memory,
                           a->columns, KRY_SIZE_OF(KRY_REAL_TYPE(a->type)));
}

krylith_status kry_import_diagonal(kry_work *work, const kry_diagonal *diagonal, int place,
                                   int slot)
{
    krylith_vectors vector =
        krylith_vector(diagonal->values, work->frame.length[1], diagonal->memory);
    long long at;
    vector.ld = vector.rows;
    KRY_TRY(kry_import(work, &vector, place, work->place[KRY_FREE(1)], slot));
    KRY_TRY(kry_find_below(work, place, diagonal->is_signed ? -INFINITY : 0, &at));
    KRY_REQUIRE(work->context, at < 0, "%s[%lld] is %s", diagonal->name, at,
                diagonal->is_signed ? "not finite" : "negative or not finite");
    return KRYLITH_OK;
}

krylith_status kry_export(kry_work *work, const krylith_vectors *to, int from, const void *addend,
                          void *stage, int slot)
{
    const bool staged = to->memory != kry_home(work->context);
    const kry_rescale_args args = {
        .to = staged ? block_at(to, stage, extent_of(to).line, work->type)
                     : kry_block_in(to, work->type),
        .from = kry_block_of(work, from),
        .addend = addend,
        .factor = slot == KRY_NO_SLOT ? NULL : &work->frame.states->factor[slot],
        .factor_stride = sizeof(kry_state)};
    if (kry_is_in_own_order(work, from)) /* only a bare product, which has no factor */
        KRY_TRY(kry_order_rows(work->a->handle, work->frame.rhs_count, args.to, args.from, true));
    else
        KRY_TRY(kry_map_rhs(work, KRY_MAP_rescale, &args, kry_side(work, from), KRY_NO_SLOT));
    const extent shape = extent_of(to);
    if (staged && to->memory == KRYLITH_HOST && (shape.lines == 1 || to->ld == shape.line))
        return kry_fetch_bytes(work->context, to->data, stage,
                               (size_t)(shape.line * shape.lines * KRY_SIZE_OF(work->type)));
    if (staged)
        KRY_TRY(carry(work, to, &args.to, false));
    return work->context->backend->wait(work->context);
}

krylith_status kry_scale(kry_work *work, int place, int slot)
{
    const kry_block block = kry_block_of(work, place);
    const kry_rescale_args args = {block, block, NULL, &work->frame.states->factor[slot],
                                   sizeof(kry_state)};
    return kry_map_rhs(work, KRY_MAP_rescale, &args, kry_side(work, place), KRY_NO_SLOT);
}
