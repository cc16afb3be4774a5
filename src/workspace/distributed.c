/* The operator of a rank's share (matrix/share.h). With a whole x, the ranks add up their parts of
 * A^H u. With a split one, the halo of x travels to the outer part, and that of A^H u back. */
#include "workspace/distributed.h"
#include "runtime/ranks.h"
#include "workspace/halo.h"
#include "workspace/product.h"

static krylith_status clear(const kry_operator *a, int64_t count, kry_block y)
{
    return a->context->backend->fill(a->context, y.data, 0,
                                     (size_t)(count * y.rhs_stride * KRY_SIZE_OF(y.type)));
}

static krylith_status add_over_ranks(const kry_operator *a, int64_t count, kry_block y)
{
    const kry_distributed *d = a->own.data;
    const kry_block wide = {d->buffers[SUMMED].data, 1, a->columns, KRY_WIDE_TYPE(a->type)};
    const int64_t doubles = count * a->columns * KRY_SIZE_OF(wide.type) / (int64_t)sizeof(double);
    double *seat = (double *)wide.data + doubles;
    const size_t rider = (size_t)a->rider.count * sizeof *seat;
    KRY_TRY(kry_move(a, a->columns, count, (kry_move_rows_args){.to = wide, .from = y}));
    if (rider > 0)
        KRY_TRY(kry_copy_bytes(a->context, seat, a->rider.sums, rider));
    KRY_TRY(kry_all_reduce(a->context, KRY_IN_BACK_END, wide.data, doubles + a->rider.count,
                           KRYLITH_SUM_OF_DOUBLES));
    if (rider > 0)
        KRY_TRY(kry_copy_bytes(a->context, a->rider.sums, seat, rider));
    return kry_move(a, a->columns, count, (kry_move_rows_args){.to = y, .from = wide});
}

/* Of dense rows, with x split as they are. */
static krylith_status take_diagonal(const kry_operator *a, int64_t count, kry_block y)
{
    const krylith_matrix *rows = a->share->parts[KRY_OUTER];
    kry_block diagonal = kry_column_of(rows, kry_share_of(a->share)->first_column);
    diagonal.row_stride += kry_matrix_dense(rows, KRYLITH_FORWARD).column_stride;
    return kry_move(a, a->rows, count, (kry_move_rows_args){.to = y, .from = diagonal});
}

static krylith_status sum_terms(const kry_operator *a, kry_term term, krylith_operation operation,
                                int64_t count, kry_block x, kry_block y)
{
    const kry_operator *inner = kry_part_of(a, KRY_INNER);
    const kry_passage p = {term, operation, count};
    const bool crosses = term != KRY_TERM_DIAGONAL && !kry_has_whole_x(a);
    if (!inner->prepare)
        KRY_TRY(clear(a, count, y));
    if (crosses)
        return kry_cross(a, p, x, y, inner->prepare ? FOLLOWS_INNER : ADDS);
    if (!inner->prepare)
        return take_diagonal(a, count, y);
    KRY_TRY(kry_pass_through(inner, p, x, y));
    return operation == KRYLITH_ADJOINT && term != KRY_TERM_DIAGONAL ? add_over_ranks(a, count, y)
                                                                     : KRYLITH_OK;
}

static krylith_status apply(const kry_operator *a, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y)
{
    return sum_terms(a, KRY_TERM_PRODUCT, operation, count, x, y);
}

krylith_status kry_apply_precisely(const kry_operator *a, int64_t count, kry_block x, kry_block *y)
{
    const kry_distributed *d = a->own.data;
    *y = (kry_block){d->buffers[PRECISE].data, 1, d->precise_ld, KRY_WIDE_TYPE(a->type)};
    return sum_terms(a, KRY_TERM_PRECISE, KRYLITH_FORWARD, count, x, *y);
}

/* The inner part's product is fused, unless the ranks must add it up first. */
static krylith_status descend(const kry_operator *a, kry_descent d)
{
    const kry_operator *inner = kry_part_of(a, KRY_INNER);
    if (!inner->prepare || (kry_has_whole_x(a) && d.operation == KRYLITH_ADJOINT))
        return kry_settle(a, d);
    return kry_has_whole_x(a) ? kry_descend(inner, d) : kry_descend_across(a, d);
}

krylith_status kry_outer_squares(const kry_operator *a, kry_block ones, kry_block squares)
{
    KRY_TRY(kry_run_map(a->context, KRY_MAP_fill_real, &(kry_fill_real_args){ones, 1}, a->rows));
    KRY_TRY(clear(a, 1, squares));
    return kry_cross(a, (kry_passage){KRY_TERM_WEIGHED, KRYLITH_ADJOINT, 1}, ones, squares, ADDS);
}

static int64_t aligned(int64_t length)
{
    enum { ALIGNMENT = 32 };
    return (length / ALIGNMENT + 1) * ALIGNMENT;
}

static krylith_status make_room(const kry_operator *a, const kry_request *request)
{
    krylith_context *context = a->context;
    kry_distributed *d = a->own.data;
    const kry_share *share = kry_share_of(a->share);
    const int64_t size = KRY_SIZE_OF(a->type), ranks = context->ranks.given.ranks;
    const int64_t wide_size = KRY_WIDE_SIZE_OF(a->type);
    const int64_t capacity = KRY_MAX(request->capacity, d->capacity);
    const int64_t reached[] = {d->parts[KRY_OUTER].rows, share->starts[SENT][ranks]};
    d->needs |= request->needs;
    const bool dresses = a->share->parts[KRY_INNER] && (d->needs & KRY_NEED_ADJOINT);
    for (int side = 0; side < 2; side++)
        d->ld[side] = dresses && reached[side] > 0 ? aligned(side ? a->columns : a->rows) : 0;
    d->precise_ld = request->ld[0];
    d->outer_ld[0] = aligned(d->parts[KRY_OUTER].rows);
    d->outer_ld[1] = aligned(d->parts[KRY_OUTER].columns);
    const int64_t bytes[BUFFERS] = {
        share->starts[SENT][ranks] * size,
        d->outer_ld[1] * size,
        d->outer_ld[1] * size,
        d->outer_ld[0] * wide_size,
        share->whole * (a->columns * wide_size + KRY_MAX_SUMS * (int64_t)sizeof(double)),
        kry_has_precise_product(a) * d->precise_ld * wide_size,
        size,
        d->ld[0] * size,
        d->ld[1] * size,
        d->ld[0] / KRY_ROWS_A_MARK,
        d->ld[1] / KRY_ROWS_A_MARK};
    d->capacity = 0;
    for (int k = 0; k < BUFFERS; k++) {
        kry_release(context, &d->buffers[k]);
        KRY_TRY(kry_allocate(context, &d->buffers[k], capacity, bytes[k]));
        KRY_TRY(context->backend->fill(context, d->buffers[k].data, 0, d->buffers[k].bytes));
    }
    KRY_TRY(kry_mark_reached(a));
    KRY_TRY(kry_reserve_stage(context, capacity * (bytes[SENT] + bytes[RECEIVED] + bytes[SUMMED])));
    d->capacity = capacity;
    return KRYLITH_OK;
}

/* Prepares the parts from `first` on. */
static krylith_status prepare_parts(kry_operator *a, int first, const kry_request *request)
{
    if (!a->own.data)
        KRY_TRY(kry_allocate_host(a->context, &a->own, 1, sizeof(kry_distributed)));
    kry_distributed *d = a->own.data;
    for (int k = first; k <= KRY_OUTER; k++)
        if (a->share->parts[k] && !d->parts[k].prepare)
            d->parts[k] = kry_product_of(a->share->parts[k]);
    if (request->capacity > d->capacity || (request->needs & ~d->needs) ||
        request->ld[0] != d->precise_ld)
        KRY_TRY(make_room(a, request));
    for (int k = first; k <= KRY_OUTER; k++) {
        kry_request of_part = *request;
        of_part.needs = (request->needs & ~(unsigned)KRY_NEED_SYMMETRY) | KRY_NEED_TERMS;
        d->parts[k].term_scale = kry_term_scale(a);
        if (k == KRY_OUTER)
            memcpy(of_part.ld, d->outer_ld, sizeof of_part.ld);
        if (d->parts[k].prepare)
            KRY_TRY(d->parts[k].prepare(&d->parts[k], &of_part));
    }
    return KRYLITH_OK;
}

/* The outer parts mirror each other if their products with a probe do, in each row. A row's leeway
 * is about what matrix/symmetry.c gives its entries. */
static krylith_status probe_outer_parts(kry_operator *a, kry_buffer *room, uint64_t *fault)
{
    enum { PROBE, FORWARD, ADJOINT, SIZES, VECTORS, OF_OWN_ROW = 1000, OF_LARGEST = 16 };
    krylith_context *context = a->context;
    const int64_t ld = aligned(a->rows);
    const double epsilon = KRY_EPSILON_OF(a->type);
    kry_block v[VECTORS];
    KRY_TRY(prepare_parts(a, KRY_OUTER,
                          &(kry_request){KRY_NEED_FORWARD | KRY_NEED_ADJOINT, 1, {ld, ld}}));
    KRY_TRY(kry_allocate(context, room, VECTORS * ld, KRY_SIZE_OF(a->type)));
    for (int k = 0; k < VECTORS; k++)
        v[k] = (kry_block){(char *)room->data + k * ld * KRY_SIZE_OF(a->type), 1, ld, a->type};
    KRY_TRY(clear(a, VECTORS, v[0]));
    const kry_fill_probe_args probe = {v[PROBE], (uint64_t)context->ranks.given.rank};
    KRY_TRY(kry_meet(context, kry_run_map(context, KRY_MAP_fill_probe, &probe, a->rows)));
    KRY_TRY(kry_cross(a, (kry_passage){KRY_TERM_PRODUCT, KRYLITH_FORWARD, 1}, v[PROBE], v[FORWARD],
                      ADDS));
    KRY_TRY(kry_cross(a, (kry_passage){KRY_TERM_PRODUCT, KRYLITH_ADJOINT, 1}, v[PROBE], v[ADJOINT],
                      ADDS));
    KRY_TRY(kry_cross(a, (kry_passage){KRY_TERM_ABSOLUTE, KRYLITH_FORWARD, 1}, v[PROBE], v[SIZES],
                      ADDS));
    const kry_first_unlike_args args = {v[FORWARD],
                                        v[ADJOINT].data,
                                        v[SIZES].data,
                                        OF_OWN_ROW * epsilon / kry_term_scale(a),
                                        OF_LARGEST * epsilon * a->share->largest,
                                        a->rows};
    return kry_search(context, KRY_MAP_first_unlike, &args, a->rows, 1, fault);
}

static krylith_status find_asymmetry(krylith_matrix *share)
{
    krylith_context *context = share->context;
    krylith_matrix *inner = share->parts[KRY_INNER];
    const long long first = kry_share_of(share)->first_column;
    kry_operator a = kry_operator_of(share);
    kry_buffer room = {NULL, 0};
    uint64_t fault = 0;
    const krylith_status status = probe_outer_parts(&a, &room, &fault);
    kry_release(context, &room);
    kry_operator_close(&a);
    KRY_TRY(status);
    KRY_REQUIRE(context, fault == 0,
                "MINRES needs a symmetric or Hermitian matrix, but row %lld, counting from 0, does "
                "not match its column",
                first + a.rows - (long long)fault);
    if (!inner)
        return KRYLITH_OK;
    const krylith_status judged = kry_matrix_require(inner, KRY_NEED_SYMMETRY);
    KRY_REQUIRE(context, inner->symmetry != KRY_ASYMMETRIC,
                "in its block from row and column %lld, %s", first, inner->asymmetry.text);
    return judged;
}

krylith_status kry_judge_share(krylith_matrix *share)
{
    krylith_context *context = share->context;
    if (share->symmetry != KRY_SYMMETRY_UNKNOWN)
        return KRYLITH_OK;
    KRY_TRY(kry_meet(context, KRYLITH_OK)); /* an earlier refusal is no verdict */
    const krylith_status status = kry_meet(context, find_asymmetry(share));
    if (status != KRYLITH_OK && status != KRYLITH_ERROR_ARGUMENT)
        return status;
    share->symmetry = status == KRYLITH_OK ? KRY_SYMMETRIC : KRY_ASYMMETRIC;
    share->asymmetry = context->error;
    kry_forgive(context);
    return KRYLITH_OK;
}

static krylith_status prepare(kry_operator *a, const kry_request *request)
{
    krylith_matrix *share = a->share;
    KRY_TRY(kry_meet(a->context, kry_matrix_require(share, 0)));
    if ((request->needs & KRY_NEED_SYMMETRY) && a->sum_terms) {
        KRY_TRY(kry_judge_share(share));
        a->context->ranks.agreed = share->symmetry == KRY_ASYMMETRIC;
        KRY_REQUIRE(a->context, share->symmetry == KRY_SYMMETRIC, "%s", share->asymmetry.text);
    }
    a->version = share->version;
    KRY_TRY(prepare_parts(a, KRY_INNER, request));
    a->follows_flips = kry_can_fuse(kry_part_of(a, KRY_INNER));
    return KRYLITH_OK;
}

static void close_distributed(kry_operator *a)
{
    kry_distributed *d = a->own.data;
    for (int k = KRY_INNER; d && k <= KRY_OUTER; k++)
        kry_operator_close(&d->parts[k]);
    for (int k = 0; d && k < BUFFERS; k++)
        kry_release(a->context, &d->buffers[k]);
}

kry_operator kry_distributed_operator(krylith_matrix *matrix)
{
    const kry_operator rows =
        kry_operator_of(matrix->parts[kry_share_of(matrix)->whole ? KRY_INNER : KRY_OUTER]);
    kry_operator a = kry_shaped_like(matrix);
    a.share = matrix;
    a.lacks_adjoint = rows.lacks_adjoint;
    a.calls_back = rows.calls_back;
    a.prepare = prepare;
    a.apply = apply;
    a.sum_terms = rows.stored ? sum_terms : NULL;
    a.descend = rows.stored ? descend : NULL;
    a.close = close_distributed;
    return a;
}
