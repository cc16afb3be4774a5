/* Decides whether a solve runs in the resident kernel, and lays out its teams and shared memory. */
#include "kernels/cuda/gpu.h"

/* Measured on an H100. A "unit" is a warp's work: a slice, or a run of dense rows. */
enum {
    SMALL_SIZE = 1 << 17,    /* entries and rows that one block does well, however many columns */
    MEDIUM_SIZE = 3 << 20,   /* beyond this, over all columns, launches no longer matter */
    LONGEST_DENSE_RUN = 128, /* entries a lane */
    SINGLE_BLOCK_UNITS = 16,
    CLUSTER_UNITS = 512,
    UNITS_A_BLOCK = 4 /* the fewest worth a block */
};

static bool is_dense(const kry_work *work)
{
    return work->matrix->desc.format == KRYLITH_DENSE;
}

static int products_a_pass(const kry_work *work)
{
    return kry_describe(work->pass[1]).term == KRY_TERM_NONE ? 1 : 2;
}

static int dense_lanes(const kry_dense *a)
{
    int lanes = 1;
    while (lanes < KRY_WARP && a->columns > lanes * (a->by_rows || lanes < 8 ? 8 : 32))
        lanes *= 2;
    return lanes;
}

bool kry_is_resident(const kry_work *work)
{
    const krylith_context *context = work->context;
    const krylith_matrix_desc *desc = &work->matrix->desc;
    const int64_t size = desc->entries + desc->rows + desc->columns;
    if (context->tuning.path == KRY_PATH_STEPWISE ||
        context->options.kernels == KRYLITH_KERNELS_VENDOR)
        return false;
    for (int k = 0; k < products_a_pass(work); k++)
        if (work->matrix->sliced[work->layout[k]].panels > 1)
            return false;
    if (context->tuning.path == KRY_PATH_RESIDENT)
        return size < INT32_MAX / 16;
    for (int k = 0; is_dense(work) && k < products_a_pass(work); k++) {
        const kry_dense a = kry_dense_of(work, k);
        if (a.columns / dense_lanes(&a) > LONGEST_DENSE_RUN)
            return false;
    }
    const bool spreads = context->gpu->cooperates && size <= MEDIUM_SIZE / work->frame.columns;
    return size <= SMALL_SIZE || spreads;
}

/* Whether the iteration reads or writes a vector in each pass. */
static bool is_busy(const kry_work *work, int place)
{
    const kry_frame *frame = &work->frame;
    const bool minres = work->method == KRYLITH_MINRES;
    bool tail = minres; /* which keeps its correction there */
    for (int64_t c = 0; c < frame->columns; c++)
        tail |= work->states[c].weights.tail != 0;
    switch (place) {
    case KRY_U:
    case KRY_V:
    case KRY_H:
    case KRY_HBAR:
    case KRY_DIAGONAL:
        return frame->vector[place] != NULL;
    case KRY_X:
        return !minres;
    case KRY_TAIL:
        return tail;
    case KRY_Z:
        return frame->z == KRY_Z;
    case KRY_SCALING:
        return frame->has_scaling;
    default:
        return false;
    }
}

/* Places the vectors in shared memory, and says whether they fit. */
static bool stage_vectors(const kry_work *work, kry_resident *launch)
{
    int64_t used = KRY_RESIDENT_HEADER;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        if (!is_busy(work, place))
            continue;
        const kry_block block = kry_block_of(work, place);
        launch->staged[place] = (int32_t)used;
        used += block.column_stride * KRY_SIZE_OF(block.type);
        if (used > work->context->gpu->shared_bytes)
            return false;
    }
    launch->free_from = (int32_t)used;
    return true;
}

static void form_team(const kry_work *work, int64_t units, kry_resident *launch)
{
    const kry_gpu *gpu = work->context->gpu;
    const int forced = work->context->tuning.team;
    const int64_t room = KRY_MAX(1, KRY_MIN(gpu->processors / work->frame.columns, KRY_MAX_TEAM));
    const bool fits = stage_vectors(work, launch);
    int64_t team = units <= SINGLE_BLOCK_UNITS ? 1 : KRY_CEIL_DIV(units, UNITS_A_BLOCK);
    if (fits && units <= CLUSTER_UNITS)
        team = kry_plan_of(work)->clusters ? KRY_MIN(team, KRY_MAX_CLUSTER)
               : units <= 128              ? 1
                                           : team;
    team = KRY_MIN(forced > 0 ? forced : team, room);

    launch->clustered = fits && team > 1 && team <= KRY_MAX_CLUSTER && kry_plan_of(work)->clusters;
    launch->team = launch->clustered || gpu->cooperates ? (int32_t)team : 1;
    if (!fits || (launch->team > 1 && !launch->clustered)) {
        memset(launch->staged, 0, sizeof launch->staged);
        launch->free_from = KRY_RESIDENT_HEADER;
    }
}

/* Shared memory for a block's share of the slices, with a margin for those that get more. If that
 * is too much, L1 is a better use for the room than a part of the values. */
static int64_t matrix_room(const kry_work *work, const kry_resident *launch)
{
    const int64_t room = work->context->gpu->shared_bytes - launch->free_from;
    int64_t slices = 0;
    int64_t entries = 0;
    for (int k = 0; !is_dense(work) && k < products_a_pass(work); k++) {
        const kry_sliced *sliced = &work->matrix->sliced[work->layout[k]];
        slices += (sliced->slice_count / launch->team + 1) * (int64_t)sizeof(kry_slice);
        entries += (sliced->word_count * 4 + sliced->entries.count * KRY_SIZE_OF(work->type)) /
                   launch->team;
    }
    if (work->context->tuning.x2)
        return KRY_MIN(room, slices);
    return KRY_MIN(room, slices + (slices + entries <= 5 * room / 4 ? 5 * entries / 4 + 4096 : 0));
}

krylith_status kry_iterate_resident(kry_work *work, int64_t passes)
{
    krylith_context *context = work->context;
    const kry_plan *plan = kry_plan_of(work);
    kry_resident launch = {.frame = work->frame,
                           .passes = (int32_t)passes,
                           .sums = plan->teams,
                           .pieces = plan->pieces};
    int64_t units = 1;
    for (int k = 0; k < products_a_pass(work); k++) {
        if (is_dense(work)) {
            launch.dense[k] = kry_dense_of(work, k);
            launch.lanes[k] = dense_lanes(&launch.dense[k]);
            units = KRY_MAX(units, KRY_CEIL_DIV(launch.dense[k].rows, KRY_WARP / launch.lanes[k]));
        } else {
            launch.sparse[k] = kry_slices_of(work, k);
            units = KRY_MAX(units, launch.sparse[k].count);
        }
    }
    launch.copies = KRY_MAX(1, context->tuning.x1);
    form_team(work, units, &launch);
    launch.free_to = launch.free_from + (int32_t)matrix_room(work, &launch);

    const int64_t warps = KRY_CEIL_DIV(units, launch.team) + 1; /* one for the rotations */
    const kry_grid grid = {.blocks = (int64_t)launch.team * work->frame.columns,
                           .threads =
                               (int)KRY_MIN(warps * KRY_WARP, KRY_RESIDENT_BLOCK(work->type)),
                           .shared_bytes = launch.free_to,
                           .cluster = launch.clustered ? launch.team : 0,
                           .cooperative = launch.team > 1 && !launch.clustered};
    if (grid.cooperative)
        KRY_TRY(context->backend->fill(context, plan->teams, 0xFF,
                                       (size_t)grid.blocks * launch.copies * KRY_TEAM_MAILBOXES * KRY_MAX_SUMS *
                                           sizeof(double)));
    return kry_cuda_launch(context,
                           plan->kernels.resident[work->method == KRYLITH_MINRES][is_dense(work)],
                           &launch, grid);
}
