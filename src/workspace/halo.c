#include "workspace/halo.h"
#include "runtime/ranks.h"

/* What a product with the outer part works in. */
typedef struct crossing {
    const kry_share *share;
    const kry_operator *outer;
    kry_block lists[2], halo, boundary;
} crossing;

static crossing crossing_of(const kry_operator *a, int64_t count)
{
    const kry_distributed *d = a->own.data;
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

/* The work that is queued from here to `send_beside` runs while the halo travels. */
static krylith_status go_aside(krylith_context *context)
{
    return context->backend->branch ? context->backend->branch(context, KRY_GO_ASIDE) : KRYLITH_OK;
}

static krylith_status send_beside(const kry_operator *a, const crossing *c, int from, int64_t count,
                                  krylith_status aside)
{
    krylith_context *context = a->context;
    if (context->backend->branch)
        context->backend->branch(context, KRY_COME_BACK);
    const krylith_status status = aside == KRYLITH_OK ? send(a, c, from, count) : aside;
    const krylith_status awaited =
        context->backend->branch ? context->backend->branch(context, KRY_AWAIT_ASIDE) : KRYLITH_OK;
    return status == KRYLITH_OK ? awaited : status;
}

static krylith_status send_meanwhile(const kry_operator *a, const crossing *c, kry_passage p,
                                     kry_block x, kry_block y, kry_joining how)
{
    const int from = p.operation == KRYLITH_FORWARD ? SENT : RECEIVED;
    if (how != FOLLOWS_INNER)
        return send(a, c, from, p.count);
    KRY_TRY(go_aside(a->context));
    return send_beside(a, c, from, p.count, kry_pass_through(kry_part_of(a, KRY_INNER), p, x, y));
}

/* Of `args`, the caller gives what is read. */
static krylith_status pack(const kry_operator *a, const crossing *c, int64_t count,
                           kry_move_rows_args args)
{
    args.to = c->lists[SENT];
    args.from_rows = c->share->sent.data;
    return kry_move(a, c->share->starts[SENT][a->context->ranks.given.ranks], count, args);
}

static krylith_status unpack(const kry_operator *a, const crossing *c, int64_t count)
{
    return kry_move(a, c->outer->columns, count,
                    (kry_move_rows_args){.to = c->halo, .from = c->lists[RECEIVED]});
}

static krylith_status cross_forward(const kry_operator *a, kry_passage p, kry_block x, kry_block y,
                                    kry_joining how)
{
    crossing c = crossing_of(a, p.count);
    c.boundary.type = y.type;
    KRY_TRY(pack(a, &c, p.count, (kry_move_rows_args){.from = x}));
    KRY_TRY(send_meanwhile(a, &c, p, x, y, how));
    if (c.outer->rows == 0)
        return KRYLITH_OK;
    KRY_TRY(unpack(a, &c, p.count));
    KRY_TRY(kry_pass_through(c.outer, p, c.halo, c.boundary));
    return kry_move(
        a, c.outer->rows, p.count,
        (kry_move_rows_args){y, c.boundary, c.share->boundary.data, .adds = how != REPLACES});
}

/* One rank's run names an unknown only once. So the runs add in turn, and in a fixed order. */
static krylith_status cross_adjoint(const kry_operator *a, kry_passage p, kry_block x, kry_block y,
                                    kry_joining how)
{
    const crossing c = crossing_of(a, p.count);
    const int64_t *starts = c.share->starts[SENT];
    KRY_TRY(kry_move(a, c.outer->rows, p.count,
                     (kry_move_rows_args){c.boundary, x, .from_rows = c.share->boundary.data}));
    if (c.outer->columns > 0)
        KRY_TRY(kry_pass_through(c.outer, p, c.boundary, c.halo));
    KRY_TRY(kry_move(a, c.outer->columns, p.count,
                     (kry_move_rows_args){.to = c.lists[RECEIVED], .from = c.halo}));
    KRY_TRY(send_meanwhile(a, &c, p, x, y, how));
    const int ranks = a->context->ranks.given.ranks;
    int first = 0;
    while (first < ranks && starts[first + 1] == 0)
        first++;
    if (how == REPLACES && first < ranks) {
        const kry_block zero = {((const kry_distributed *)a->own.data)->buffers[ZERO].data, 0, 0,
                                a->type};
        KRY_TRY(kry_move(a, starts[ranks] - starts[first + 1], p.count,
                         (kry_move_rows_args){y, zero,
                                              .to_rows = (const int32_t *)c.share->sent.data +
                                                         starts[first + 1]}));
    }
    for (int r = first; r < ranks; r++) {
        kry_block run = c.lists[SENT];
        run.data = (char *)run.data + starts[r] * p.count * KRY_SIZE_OF(a->type);
        KRY_TRY(
            kry_move(a, starts[r + 1] - starts[r], p.count,
                     (kry_move_rows_args){y, run, (const int32_t *)c.share->sent.data + starts[r],
                                          .adds = how != REPLACES || r > first}));
    }
    return KRYLITH_OK;
}

krylith_status kry_cross(const kry_operator *a, kry_passage p, kry_block x, kry_block y,
                         kry_joining how)
{
    return (p.operation == KRYLITH_ADJOINT ? cross_adjoint : cross_forward)(a, p, x, y, how);
}

/* ---- The steps of a pass ---- */

/* MINRES's step and its sum are both linear in the product. So the inner part takes the whole step
 * while the halo travels, and the outer part's product joins it afterwards. */
static krylith_status join_afterwards(const kry_operator *a, kry_descent d)
{
    const crossing c = crossing_of(a, d.count);
    const kry_frame *frame = &d.work->frame;
    const kry_operator *inner = kry_part_of(a, KRY_INNER);
    KRY_TRY(pack(a, &c, d.count,
                 (kry_move_rows_args){.from = d.x,
                                      .flips = frame->z_flips ? frame->states : NULL,
                                      .flipped = frame->vector[frame->z + frame->z_flips]}));
    if (c.outer->rows == 0) {
        KRY_TRY(send(a, &c, SENT, d.count));
        return kry_descend(inner, d);
    }
    kry_descent joining = d;
    joining.earlier_sums = d.for_later = d.work->reduced.data;
    KRY_TRY(go_aside(a->context));
    KRY_TRY(send_beside(a, &c, SENT, d.count, kry_descend(inner, d)));
    KRY_TRY(unpack(a, &c, d.count));
    joining.step = KRY_STEP_lanczos_join;
    joining.boundary = c.share->boundary.data;
    joining.x = c.halo;
    joining.room = c.boundary;
    return kry_settle(c.outer, joining);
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

/* Least squares sums squares, which a later part could correct only with cancellation. So its fused
 * step needs the outer part's product first, as a dress. */
krylith_status kry_descend_across(const kry_operator *a, kry_descent d)
{
    const kry_distributed *own = a->own.data;
    const int64_t ld = own->ld[d.operation];
    const kry_block added = {ld ? own->buffers[ADDED + d.operation].data : NULL, 1, ld, a->type};
    if (d.step == KRY_STEP_lanczos_product)
        return join_afterwards(a, d);
    if (is_worth_overlapping(a))
        return kry_settle(a, d);
    KRY_TRY(
        kry_cross(a, (kry_passage){KRY_TERM_PRODUCT, d.operation, d.count}, d.x, added, REPLACES));
    kry_dress_with(&d.dress, added);
    d.dress.marks = ld ? own->buffers[MARKS + d.operation].data : NULL;
    return kry_descend(kry_part_of(a, KRY_INNER), d);
}

krylith_status kry_mark_reached(const kry_operator *a)
{
    const kry_distributed *d = a->own.data;
    const kry_share *share = kry_share_of(a->share);
    const kry_mark_rows_args sides[] = {{d->buffers[MARKS].data, share->boundary.data},
                                        {d->buffers[MARKS + 1].data, share->sent.data}};
    const int64_t counts[] = {d->parts[KRY_OUTER].rows,
                              share->starts[SENT][a->context->ranks.given.ranks]};
    for (int side = 0; side < 2; side++)
        if (d->ld[side] > 0)
            KRY_TRY(kry_run_map(a->context, KRY_MAP_mark_rows, &sides[side], counts[side]));
    return KRYLITH_OK;
}
