/* Decides whether a solve runs in the resident kernel, and lays out its teams and shared memory. */
#include "kernels/cuda/launch/launch.h"

/* Measured on an H100. A "unit" is a warp's work: a slice, or a run of dense rows. */
enum {
    SMALL_SIZE =
        1 << 17, /* entries and rows that one block does well, however many right-hand sides */
    MEDIUM_SIZE = 10 << 20, /* beyond this, over all right-hand sides, launches no longer matter */
    TWICE_READ_SIZE = 3 << 20, /* the same for dense least squares */
    LONGEST_DENSE_RUN = 128,   /* entries a lane */
    SINGLE_BLOCK_UNITS = 8,    /* for each product of a pass */
    CLUSTER_UNITS = 248,
    MOST_SHARING = 4, /* blocks on a multiprocessor */
    UNITS_A_BLOCK = 4 /* the fewest worth a block */
};

static int products_a_pass(const kry_work *work)
{
    return kry_describe(work->scheme->pass[1]).term == KRY_TERM_NONE ? 1 : 2;
}

static int dense_lanes(const kry_dense *a)
{
    int lanes = 1;
    while (lanes < KRY_WARP && a->columns > lanes * (a->by_rows || lanes < 8 ? 8 : 32))
        lanes *= 2;
    return lanes;
}

static int64_t size_of(const kry_work *work)
{
    const krylith_matrix_desc *desc = &work->a->stored->desc;
    return desc->entries + desc->rows + desc->columns;
}

int64_t kry_team_mailbox_bytes(const kry_work *work)
{
    const krylith_context *context = work->context;
    if (!work->a->stored || !context->gpu->cooperates ||
        (size_of(work) <= SMALL_SIZE / 4 && context->tuning.team == 0))
        return 0;
    return (int64_t)sizeof(double) * context->gpu->processors * 2 * KRY_TEAM_COPIES *
           KRY_TEAM_SLOTS;
}

/* The stepwise kernels read half as much of a dense matrix, and so take over sooner. */
static bool suits_dense(const kry_work *work)
{
    const int64_t size = size_of(work);
    const int products = products_a_pass(work);
    for (int k = 0; k < products; k++) {
        const kry_dense a = kry_dense_of(work, k);
        if (a.columns / dense_lanes(&a) > LONGEST_DENSE_RUN)
            return false;
    }
    const double read_bytes = (double)size * (double)(KRY_SIZE_OF(work->type) * products);
    return size <= SMALL_SIZE || (read_bytes <= 0.9 * work->context->gpu->l2_bytes &&
                                  (products == 1 || size <= TWICE_READ_SIZE));
}

static const void *kernel_of(const kry_work *work)
{
    return kry_plan_of(work)->kernels.resident[work->scheme->pass[0]][kry_reads_dense(work)];
}

bool kry_is_resident(const kry_work *work)
{
    const krylith_context *context = work->context;
    if (!kry_is_fused(work) || !kernel_of(work) || context->tuning.path == KRY_PATH_STEPWISE ||
        context->options.kernels == KRYLITH_KERNELS_VENDOR)
        return false;
    const int64_t size = size_of(work);
    for (int k = 0; k < products_a_pass(work); k++)
        if (kry_sliced_of(work, k)->panels > 1 || kry_sliced_of(work, k)->former.data)
            return false;
    if (context->tuning.path == KRY_PATH_RESIDENT)
        return size < INT32_MAX / 16;
    if (kry_reads_dense(work) && !suits_dense(work))
        return false;
    const bool spreads = kry_plan_of(work)->teams && size <= MEDIUM_SIZE / work->frame.rhs_count;
    return size <= SMALL_SIZE || spreads;
}

/* Before a pilot has begun, only the first state tells. */
static bool any_has_tail(const kry_work *work, const kry_resident *launch)
{
    for (int64_t c = 0; c < (launch->flight.begins ? 1 : work->frame.rhs_count); c++)
        if (work->states[c].weights.tail)
            return true;
    return false;
}

/* The vectors that the iteration reads or writes in each pass. */
static unsigned busy_places(const kry_work *work, const kry_resident *launch)
{
    const unsigned traits = KRY_EACH_PASS | (any_has_tail(work, launch) ? KRY_IN_TAIL : 0);
    unsigned places = 0;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        if (work->frame.vector[place] && (work->scheme->vectors[place].traits & traits))
            places |= KRY_PLACE(place);
    return places;
}

/* Whether a product reads the vector. */
static bool is_source(const kry_work *work, int place)
{
    const kry_frame *frame = &work->frame;
    return place == frame->z || place == frame->z + frame->z_flips ||
           (work->scheme->vectors[place].traits & KRY_READ);
}

/* Of the busy vectors that products read, or of the others. */
static int64_t vector_bytes(const kry_work *work, unsigned busy, bool sources)
{
    int64_t bytes = 0;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        const kry_block block = kry_block_of(work, place);
        if ((busy & KRY_PLACE(place)) && is_source(work, place) == sources)
            bytes += block.rhs_stride * KRY_SIZE_OF(block.type);
    }
    return bytes;
}

static int header_bytes(int meeting_warps)
{
    return KRY_RESIDENT_HEADER + KRY_MAX_SUMS * meeting_warps * (int)sizeof(double);
}

static int64_t shared_room(const kry_work *work)
{
    return work->context->gpu->shared_bytes - header_bytes(KRY_MAX_CLUSTER * KRY_WARP);
}

static void form_team(const kry_work *work, int64_t units, unsigned busy, kry_resident *launch)
{
    const kry_gpu *gpu = work->context->gpu;
    const int forced = work->context->tuning.team;
    const int64_t room = KRY_MAX(1, KRY_MIN(gpu->processors / work->frame.rhs_count, KRY_MAX_TEAM));
    const bool fits = vector_bytes(work, busy, true) <= shared_room(work);
    const bool clusters = fits && kry_plan_of(work)->clusters;
    const int alone = SINGLE_BLOCK_UNITS * products_a_pass(work);
    int64_t team = units <= alone ? 1 : KRY_CEIL_DIV(units, UNITS_A_BLOCK);
    if (clusters && (units <= CLUSTER_UNITS || !kry_plan_of(work)->teams))
        team = KRY_MIN(team, KRY_MAX_CLUSTER);
    else if (fits && units <= CLUSTER_UNITS / 4)
        team = 1;
    team = KRY_MIN(forced > 0 ? forced : team, room);

    launch->clustered = clusters && team > 1 && team <= KRY_MAX_CLUSTER;
    launch->team = launch->clustered || kry_plan_of(work)->teams ? (int32_t)team : 1;
    const bool whole = fits && (launch->clustered || launch->team == 1);
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        if (!is_source(work, place) || whole)
            launch->staged[!is_source(work, place)] |= busy & KRY_PLACE(place);
}

/* A block's part of the vectors and then of the matrix, with a margin for the blocks that get
 * more. Shared memory comes out of L1, which gathers from global memory need. */
static int shared_bytes(const kry_work *work, unsigned busy, const kry_resident *launch)
{
    enum { VECTORS, SLICES, WORDS, VALUES, KINDS };
    const int margin = launch->team > 1 ? 1024 : 128;
    const bool whole = launch->staged[0] != 0;
    const int64_t room = whole ? shared_room(work) : shared_room(work) * 9 / 16;
    int64_t bytes = (whole ? vector_bytes(work, busy, true) : 0) + margin;
    int64_t totals[KINDS] = {[VECTORS] = vector_bytes(work, busy, false)};
    for (int k = 0; !kry_reads_dense(work) && k < products_a_pass(work); k++) {
        const kry_sliced *sliced = kry_sliced_of(work, k);
        totals[SLICES] += sliced->slice_count * (int64_t)sizeof(kry_slice);
        totals[WORDS] += sliced->word_count * (int64_t)sizeof(int32_t);
        totals[VALUES] += sliced->entries.count * KRY_SIZE_OF(work->type);
    }
    for (int k = 0; k < KINDS && bytes + totals[k] / launch->team <= room; k++)
        bytes += totals[k] / launch->team * 9 / 8 + margin;
    return header_bytes(launch->meeting_warps) + (int)KRY_MIN(bytes, shared_room(work)) / 16 * 16;
}

/* Whether x fits in L1 beside the shared memory, and a block's gathers reach most of it anyway. */
static bool warms(const kry_work *work, const kry_resident *launch, int which)
{
    const kry_sliced *sliced = kry_sliced_of(work, which);
    const int64_t bytes = work->frame.length[1 - which] * KRY_SIZE_OF(work->type);
    return launch->staged[0] == 0 &&
           bytes + launch->shared_bytes <= work->context->gpu->shared_bytes &&
           sliced->scattered / launch->team >= bytes / 64;
}

/* Returns the most units that a product has. */
static int64_t describe(const kry_work *work, kry_resident *launch)
{
    const kry_plan *plan = kry_plan_of(work);
    int64_t units = 1;
    launch->frame = work->frame;
    launch->pieces = plan->pieces;
    launch->panels = plan->panels;
    launch->panel_rows = plan->panel_rows;
    launch->berths = plan->berths;
    for (int k = 0; k < 2; k++) {
        if (kry_reads_dense(work)) {
            launch->matrix.dense[k] = kry_dense_of(work, k);
            launch->lanes[k] = dense_lanes(&launch->matrix.dense[k]);
            units = KRY_MAX(units, KRY_CEIL_DIV((int64_t)launch->matrix.dense[k].rows,
                                                KRY_WARP / launch->lanes[k]));
        } else {
            launch->matrix.sparse[k] = kry_slices_of(work, k);
            units = KRY_MAX(units, launch->matrix.sparse[k].count);
        }
    }
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        launch->on_side_1 |= kry_side(work, place) ? KRY_PLACE(place) : 0;
        launch->reals |= KRY_IS_COMPLEX(kry_block_of(work, place).type) ? 0 : KRY_PLACE(place);
    }
    return units;
}

/* With more right-hand sides than multiprocessors, smaller blocks share one, and hide each other's
 * waits. */
static int sharing_of(const kry_work *work)
{
    return kry_power_of_two_from(
        kry_clamp(work->frame.rhs_count / work->context->gpu->processors, 1, MOST_SHARING));
}

/* A block that has a dense A alone keeps it, if there is room. Lines of odd length spread over the
 * banks, and a row has lanes enough for all the rows together to occupy a small block.
 * Returns the bytes that it takes. */
static int stage_dense(const kry_work *work, kry_resident *launch)
{
    enum { RESERVED = 1024, FEWEST_ENTRIES = 4 }; /* by CUDA for each block; and of a lane */
    const kry_dense *a = launch->matrix.dense;
    const int ld = (a->by_rows ? a->columns : a->rows) | 1;
    const int64_t bytes = (a->by_rows ? a->rows : a->columns) * KRY_SIZE_OF(work->type) * ld;
    const int room = (work->context->gpu->shared_bytes + RESERVED) / sharing_of(work) - RESERVED;
    if (launch->team > 1 || !launch->staged[0] || a->triangle != KRYLITH_FULL ||
        launch->shared_bytes + bytes > room)
        return 0;
    launch->staged_ld = ld;
    for (int k = 0; k < 2; k++) {
        const int lanes = KRY_MIN(KRY_BLOCK / KRY_MAX(a[k].rows, 1), a[k].columns / FEWEST_ENTRIES);
        launch->staged_lanes[k] = (int)kry_clamp(kry_power_of_two_from(lanes + 1) / 2, 1, KRY_WARP);
    }
    return (int)bytes;
}

static int threads_for(const kry_work *work, int64_t units)
{
    const int64_t warps = units + 1; /* one for the rotations */
    return (int)KRY_MIN(warps * KRY_WARP, KRY_RESIDENT_BLOCK(work->type) / sharing_of(work));
}

static krylith_status launch_resident(kry_work *work, kry_resident *launch)
{
    krylith_context *context = work->context;
    const int64_t units = describe(work, launch);
    launch->sums = kry_plan_of(work)->teams;
    const unsigned busy = busy_places(work, launch);
    form_team(work, units, busy, launch);
    const int threads = threads_for(work, KRY_CEIL_DIV(units, launch->team));
    launch->meeting_warps = threads / KRY_WARP * (launch->clustered ? launch->team : 1);
    launch->shared_bytes = shared_bytes(work, busy, launch);
    const int dense_bytes = kry_reads_dense(work) ? stage_dense(work, launch) : 0;
    for (int k = 0; !kry_reads_dense(work) && k < products_a_pass(work); k++)
        launch->warms[k] = warms(work, launch, k);

    const kry_grid grid = {.blocks = (int64_t)launch->team * work->frame.rhs_count,
                           .threads = threads,
                           .shared_bytes =
                               KRY_MAX(launch->shared_bytes + dense_bytes, KRY_PILOT_BYTES),
                           .cluster = launch->clustered ? launch->team : 0,
                           .cooperative = launch->team > 1 && !launch->clustered};
    if (grid.cooperative && !launch->flight.rhs)
        KRY_TRY(context->backend->fill(context, launch->sums, 0xFF,
                                       (size_t)kry_team_mailbox_bytes(work)));
    return kry_cuda_launch(context, kernel_of(work), launch, grid);
}

krylith_status kry_iterate_resident(kry_work *work, int64_t passes)
{
    kry_resident launch = {.passes = (int32_t)passes};
    return launch_resident(work, &launch);
}

krylith_status kry_cuda_fly(kry_work *work, const kry_flight *flight)
{
    const kry_gpu *gpu = work->context->gpu;
    kry_resident launch = {.flight = *flight, .passes = (int32_t)kry_cuda_pace(work).passes};
    /* The staging of the tail follows from the weights, which the host has not seen. */
    if (flight->begins)
        work->states->weights.tail = (flight->each || flight->scales.damp_or_shift != 0) &&
                                     (flight->goal.preconditioned || flight->x0.data);
    kry_plan_of(work)->primed = false;
    if (kry_is_resident(work))
        return launch_resident(work, &launch);

    const int threads = KRY_RESIDENT_BLOCK(work->type);
    launch.passes = 0;
    const int64_t wanted = KRY_CEIL_DIV(describe(work, &launch), threads / KRY_WARP);
    launch.team =
        (int32_t)kry_clamp(gpu->cooperates * gpu->processors / work->frame.rhs_count, 1, wanted);
    const kry_grid grid = {.blocks = (int64_t)launch.team * work->frame.rhs_count,
                           .threads = threads,
                           .shared_bytes = KRY_PILOT_BYTES,
                           .cooperative = launch.team > 1};
    return kry_cuda_launch(work->context, kernel_of(work), &launch, grid);
}
