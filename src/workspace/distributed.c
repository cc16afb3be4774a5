/* The operator of a rank's share (matrix/share.h). With a whole x, the ranks add up their parts of
 * A^H u. With a split one, the halo of x travels to the outer part, and that of A^H u back. */
#include "workspace/distributed.h"
#include "runtime/ranks.h"
#include "workspace/composed.h"

/* Each has all the right-hand sides. Those that travel have them side by side in each row. */
enum {
    SENT = KRY_SENT, /* these two hold the lists of the halo */
    RECEIVED = KRY_RECEIVED,
    HALO,     /* the outer part's x, unless RECEIVED can serve as that */
    BOUNDARY, /* its product, if that lacks some of the rows */
    SUMMED,   /* a whole A^H u in double precision, and the rider */
    PRECISE,  /* for the check of a solve in single precision: A x in double */
    ZERO,
    ADDED, /* by side: the outer parts' products, among zeros */
    BUFFERS = ADDED + 2
};

typedef struct distributed {
    kry_operator parts[2];
    int64_t capacity, ld[2], outer_ld[2], precise_ld;
    unsigned needs;
    kry_buffer buffers[BUFFERS];
} distributed;

static krylith_status move_rows(const kry_operator *a, int64_t rows, int64_t count,
                                kry_move_rows_args args)
{
    return rows == 0 || args.to.data == args.from.data
               ? KRYLITH_OK
               : a->context->backend->map(a->context, KRY_MAP_move_rows, &args, rows, count,
                                          (kry_tally){NULL, 0});
}

static krylith_status clear(const kry_operator *a, int64_t count, kry_block y)
{
    return a->context->backend->fill(a->context, y.data, 0,
                                     (size_t)(count * y.rhs_stride * KRY_SIZE_OF(y.type)));
}

static krylith_status add_over_ranks(const kry_operator *a, int64_t count, kry_block y)
{
    const distributed *d = a->own.data;
    const kry_block wide = {d->buffers[SUMMED].data, 1, a->columns, KRY_WIDE_TYPE(a->type)};
    const int64_t doubles = count * a->columns * KRY_SIZE_OF(wide.type) / (int64_t)sizeof(double);
    double *seat = (double *)wide.data + doubles;
    const size_t rider = (size_t)a->rider.count * sizeof *seat;
    KRY_TRY(move_rows(a, a->columns, count, (kry_move_rows_args){.to = wide, .from = y}));
    if (rider > 0)
        KRY_TRY(kry_copy_bytes(a->context, seat, a->rider.sums, rider));
    KRY_TRY(kry_all_reduce(a->context, KRY_IN_BACK_END, wide.data, doubles + a->rider.count,
                           KRYLITH_SUM_OF_DOUBLES));
    if (rider > 0)
        KRY_TRY(kry_copy_bytes(a->context, a->rider.sums, seat, rider));
    return move_rows(a, a->columns, count, (kry_move_rows_args){.to = y, .from = wide});
}

/* What a product with the outer part works in. */
typedef struct crossing {
    const kry_share *share;
    const kry_operator *outer;
    kry_block lists[2], halo, boundary;
} crossing;

static crossing crossing_of(const kry_operator *a, int64_t count)
{
    const distributed *d = a->own.data;
    return (crossing){kry_share_of(a->share),
                      &d->parts[KRY_OUTER],
                      {{d->buffers[SENT].data, count, 1, a->type},
                       {d->buffers[RECEIVED].data, count, 1, a->type}},
                      {d->buffers[count == 1 ? RECEIVED : HALO].data, 1, d->outer_ld[1], a->type},
                      {d->buffers[BOUNDARY].data, 1, d->outer_ld[0], a->type}};
}

static krylith_status send(const kry_operator *a, const crossing *c, int from, int64_t count)
{
    return kry_exchange(a->context, KRY_IN_BACK_END, count * KRY_SIZE_OF(a->type),
                        (kry_parcels){c->lists[from].data, c->share->starts[from]},
                        (kry_parcels){c->lists[1 - from].data, c->share->starts[1 - from]});
}

/* What the outer part's product does to the rows of y that it reaches. */
typedef enum joining {
    REPLACES,
    ADDS,
    FOLLOWS_INNER /* it adds to the inner part's, which is done while the halo travels */
} joining;

static krylith_status send_meanwhile(const kry_operator *a, const crossing *c, kry_passage p,
                                     kry_block x, kry_block y, joining how)
{
    krylith_context *context = a->context;
    const kry_operator *inner = &((const distributed *)a->own.data)->parts[KRY_INNER];
    const int from = p.operation == KRYLITH_FORWARD ? SENT : RECEIVED;
    if (how != FOLLOWS_INNER)
        return send(a, c, from, p.count);
    if (!context->backend->branch) {
        KRY_TRY(kry_pass_through(inner, p, x, y));
        return send(a, c, from, p.count);
    }
    KRY_TRY(context->backend->branch(context, KRY_GO_ASIDE));
    krylith_status status = kry_pass_through(inner, p, x, y);
    context->backend->branch(context, KRY_COME_BACK);
    if (status == KRYLITH_OK)
        status = send(a, c, from, p.count);
    const krylith_status awaited = context->backend->branch(context, KRY_AWAIT_ASIDE);
    return status == KRYLITH_OK ? awaited : status;
}

static krylith_status cross_forward(const kry_operator *a, kry_passage p, kry_block x, kry_block y,
                                    joining how)
{
    crossing c = crossing_of(a, p.count);
    c.boundary.type = y.type;
    const int64_t sent = c.share->starts[SENT][a->context->ranks.given.ranks];
    KRY_TRY(move_rows(a, sent, p.count,
                      (kry_move_rows_args){c.lists[SENT], x, .from_rows = c.share->sent.data}));
    KRY_TRY(send_meanwhile(a, &c, p, x, y, how));
    if (c.outer->rows == 0)
        return KRYLITH_OK;
    KRY_TRY(move_rows(a, c.outer->columns, p.count,
                      (kry_move_rows_args){.to = c.halo, .from = c.lists[RECEIVED]}));
    KRY_TRY(kry_pass_through(c.outer, p, c.halo, c.boundary));
    return move_rows(
        a, c.outer->rows, p.count,
        (kry_move_rows_args){y, c.boundary, c.share->boundary.data, .adds = how != REPLACES});
}

/* One rank's run names an unknown only once. So the runs add in turn, and in a fixed order. */
static krylith_status cross_adjoint(const kry_operator *a, kry_passage p, kry_block x, kry_block y,
                                    joining how)
{
    const crossing c = crossing_of(a, p.count);
    const int64_t *starts = c.share->starts[SENT];
    KRY_TRY(move_rows(a, c.outer->rows, p.count,
                      (kry_move_rows_args){c.boundary, x, .from_rows = c.share->boundary.data}));
    if (c.outer->columns > 0)
        KRY_TRY(kry_pass_through(c.outer, p, c.boundary, c.halo));
    KRY_TRY(move_rows(a, c.outer->columns, p.count,
                      (kry_move_rows_args){.to = c.lists[RECEIVED], .from = c.halo}));
    KRY_TRY(send_meanwhile(a, &c, p, x, y, how));
    const int ranks = a->context->ranks.given.ranks;
    int first = 0;
    while (first < ranks && starts[first + 1] == 0)
        first++;
    if (how == REPLACES && first < ranks) {
        const kry_block zero = {((const distributed *)a->own.data)->buffers[ZERO].data, 0, 0,
                                a->type};
        KRY_TRY(move_rows(a, starts[ranks] - starts[first + 1], p.count,
                          (kry_move_rows_args){y, zero,
                                               .to_rows = (const int32_t *)c.share->sent.data +
                                                          starts[first + 1]}));
    }
    for (int r = first; r < ranks; r++) {
        kry_block run = c.lists[SENT];
        run.data = (char *)run.data + starts[r] * p.count * KRY_SIZE_OF(a->type);
        KRY_TRY(
            move_rows(a, starts[r + 1] - starts[r], p.count,
                      (kry_move_rows_args){y, run, (const int32_t *)c.share->sent.data + starts[r],
                                           .adds = how != REPLACES || r > first}));
    }
    return KRYLITH_OK;
}

/* Of dense rows, with x split as they are. */
static krylith_status take_diagonal(const kry_operator *a, int64_t count, kry_block y)
{
    const krylith_matrix *rows = a->share->parts[KRY_OUTER];
    kry_block diagonal = kry_column_of(rows, kry_share_of(a->share)->first_column);
    diagonal.row_stride += kry_matrix_dense(rows, KRYLITH_FORWARD).column_stride;
    return move_rows(a, a->rows, count, (kry_move_rows_args){.to = y, .from = diagonal});
}

static krylith_status sum_terms(const kry_operator *a, kry_term term, krylith_operation operation,
                                int64_t count, kry_block x, kry_block y)
{
    const kry_operator *inner = &((const distributed *)a->own.data)->parts[KRY_INNER];
    const kry_passage p = {term, operation, count};
    const bool crosses = term != KRY_TERM_DIAGONAL && !kry_has_whole_x(a);
    if (!inner->prepare)
        KRY_TRY(clear(a, count, y));
    if (crosses)
        return (operation == KRYLITH_ADJOINT ? cross_adjoint : cross_forward)(
            a, p, x, y, inner->prepare ? FOLLOWS_INNER : ADDS);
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
    const distributed *d = a->own.data;
    *y = (kry_block){d->buffers[PRECISE].data, 1, d->precise_ld, KRY_WIDE_TYPE(a->type)};
    return sum_terms(a, KRY_TERM_PRECISE, KRYLITH_FORWARD, count, x, *y);
}

/* A fused product must wait for the halo. One that is done meanwhile moves another vector through
 * memory, which is about so many times as fast as a link. */
static bool is_worth_overlapping(const kry_operator *a)
{
    enum { MEMORY_OVER_LINK = 16 };
    const kry_share *share = kry_share_of(a->share);
    return a->context->backend->branch &&
           MEMORY_OVER_LINK * share->starts[RECEIVED][a->context->ranks.given.ranks] > a->rows;
}

/* The inner part's product is fused, unless the ranks must add it up first. */
static krylith_status descend(const kry_operator *a, kry_descent d)
{
    const distributed *own = a->own.data;
    const kry_operator *inner = &own->parts[KRY_INNER];
    const int64_t ld = own->ld[d.operation];
    const kry_block added = {ld ? own->buffers[ADDED + d.operation].data : NULL, 1, ld, a->type};
    if (!inner->prepare ||
        (kry_has_whole_x(a) ? d.operation == KRYLITH_ADJOINT : is_worth_overlapping(a)))
        return kry_settle(a, d);
    if (!kry_has_whole_x(a)) {
        KRY_TRY((d.operation == KRYLITH_ADJOINT ? cross_adjoint : cross_forward)(
            a, (kry_passage){KRY_TERM_PRODUCT, d.operation, d.count}, d.x, added, REPLACES));
        kry_dress_with(&d.dress, added);
    }
    return kry_descend(inner, d);
}

krylith_status kry_outer_squares(const kry_operator *a, kry_block ones, kry_block squares)
{
    KRY_TRY(kry_run_map(a->context, KRY_MAP_fill_real, &(kry_fill_real_args){ones, 1}, a->rows));
    KRY_TRY(clear(a, 1, squares));
    return cross_adjoint(a, (kry_passage){KRY_TERM_WEIGHED, KRYLITH_ADJOINT, 1}, ones, squares,
                         ADDS);
}

static int64_t aligned(int64_t length)
{
    enum { ALIGNMENT = 32 };
    return (length / ALIGNMENT + 1) * ALIGNMENT;
}

static krylith_status make_room(const kry_operator *a, const kry_request *request)
{
    krylith_context *context = a->context;
    distributed *d = a->own.data;
    const kry_share *share = kry_share_of(a->share);
    const int64_t size = KRY_SIZE_OF(a->type), ranks = context->ranks.given.ranks;
    const int64_t wide_size = KRY_WIDE_SIZE_OF(a->type);
    const int64_t capacity = KRY_MAX(request->capacity, d->capacity);
    const int64_t reached[] = {d->parts[KRY_OUTER].rows, share->starts[SENT][ranks]};
    d->needs |= request->needs;
    for (int side = 0; side < 2; side++)
        d->ld[side] =
            a->share->parts[KRY_INNER] && reached[side] > 0 && (d->needs & KRY_NEED_FORWARD << side)
                ? aligned(side ? a->columns : a->rows)
                : 0;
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
        d->ld[1] * size};
    d->capacity = 0;
    for (int k = 0; k < BUFFERS; k++) {
        kry_release(context, &d->buffers[k]);
        KRY_TRY(kry_allocate(context, &d->buffers[k], capacity, bytes[k]));
        KRY_TRY(context->backend->fill(context, d->buffers[k].data, 0, d->buffers[k].bytes));
    }
    KRY_TRY(kry_reserve_stage(context, capacity * (bytes[SENT] + bytes[RECEIVED] + bytes[SUMMED])));
    d->capacity = capacity;
    return KRYLITH_OK;
}

/* Prepares the parts from `first` on. */
static krylith_status prepare_parts(kry_operator *a, int first, const kry_request *request)
{
    if (!a->own.data)
        KRY_TRY(kry_allocate_host(a->context, &a->own, 1, sizeof(distributed)));
    distributed *d = a->own.data;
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
    KRY_TRY(cross_forward(a, (kry_passage){KRY_TERM_PRODUCT, KRYLITH_FORWARD, 1}, v[PROBE],
                          v[FORWARD], ADDS));
    KRY_TRY(cross_adjoint(a, (kry_passage){KRY_TERM_PRODUCT, KRYLITH_ADJOINT, 1}, v[PROBE],
                          v[ADJOINT], ADDS));
    KRY_TRY(cross_forward(a, (kry_passage){KRY_TERM_ABSOLUTE, KRYLITH_FORWARD, 1}, v[PROBE],
                          v[SIZES], ADDS));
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
    return prepare_parts(a, KRY_INNER, request);
}

static void close_distributed(kry_operator *a)
{
    distributed *d = a->own.data;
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
