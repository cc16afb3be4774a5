/* Decides whether least squares can read a dense matrix once an iteration, and in what shape.
 * Either A or A^H may supply the rows that read_once.cuh holds. */
#include "kernels/cuda/launch/launch.h"

enum {
    MEDIUM_ENTRIES = 1 << 20,
    SECTOR_BYTES = 32, /* a warp's loads should use whole ones */
    FEWEST_ROUNDS = 8, /* that make up for the part which a team leaves */
    FEWEST_TEAMS = 3   /* in a grid: larger teams confer for as long as a second pass takes */
};

static int entry_bytes(const kry_work *work)
{
    return (int)KRY_SIZE_OF(work->type);
}

/* The lanes of a warp that share a row. Where rows lie across the lines of storage, a warp takes
 * enough of them to read a whole cache line of each. */
static int crew_for(const kry_work *work, const kry_dense *a)
{
    return a->by_rows ? KRY_WARP : KRY_WARP * entry_bytes(work) / KRY_LINE_BYTES;
}

static int gang_threads(const kry_shape *shape)
{
    return shape->lanes / shape->crew * KRY_WARP;
}

static kry_grid grid_for(const kry_work *work, const kry_shape *shape)
{
    return (kry_grid){.threads = KRY_MAX(gang_threads(shape), KRY_BLOCK),
                      .shared_bytes = KRY_READ_ONCE_HEADER +
                                      shape->entries_per_thread * shape->lanes * entry_bytes(work)};
}

/* Rows that a block can hold. */
static void plan_blocks(const kry_work *work, kry_read_once *plan)
{
    const kry_dense a = kry_dense_of(work, plan->operation);
    const int held = KRY_READ_ONCE_BYTES / entry_bytes(work);
    const int crew = crew_for(work, &a);
    if (a.columns > held * crew * (KRY_READ_ONCE_BLOCK / KRY_WARP))
        return;
    const bool thin = a.columns <= crew * held / 2;
    const int sector = SECTOR_BYTES / entry_bytes(work);
    const int fewest = a.by_rows ? KRY_MIN(sector, kry_power_of_two_from(a.columns / 4)) : 1;
    kry_shape shape = {.entries_per_thread = thin ? held / 2 : held, .team = 1};
    shape.lanes =
        KRY_MAX(fewest, kry_power_of_two_from(KRY_CEIL_DIV(a.columns, shape.entries_per_thread)));
    shape.crew = KRY_MIN(shape.lanes, crew);

    const kry_grid grid = grid_for(work, &shape);
    /* Each block leaves a part as long as a row, so it should have many rows. */
    if (grid.shared_bytes > work->context->gpu->shared_bytes || 16 * (int64_t)a.rows < a.columns)
        return;
    const int64_t rounds = KRY_CEIL_DIV((int64_t)a.rows, grid.threads / shape.lanes);
    const int at_once = thin ? 3 : KRY_READ_ONCE_BLOCK / grid.threads;
    shape.blocks = shape.parts =
        (int)kry_clamp(rounds / 2, 1, (int64_t)at_once * work->context->gpu->processors);
    plan->shape = shape;
    plan->grid = grid;
    plan->kind = thin ? KRY_SHORT_ROWS : KRY_MEDIUM_ROWS;
}

/* Rows that a team of blocks shares: at least `forced` blocks, and as many as it takes. */
static krylith_status plan_teams(const kry_work *work, int forced, kry_read_once *plan)
{
    const kry_gpu *gpu = work->context->gpu;
    const kry_dense a = kry_dense_of(work, plan->operation);
    const bool cluster = plan->kind != KRY_LONGEST_ROWS;
    kry_shape shape = {.entries_per_thread = KRY_READ_ONCE_BYTES / entry_bytes(work),
                       .crew = crew_for(work, &a)};
    shape.lanes = shape.crew * (KRY_READ_ONCE_BLOCK / KRY_WARP);
    shape.team = (int)KRY_MAX(
        forced, KRY_CEIL_DIV((int64_t)a.columns, (int64_t)shape.entries_per_thread * shape.lanes));
    kry_grid grid = grid_for(work, &shape);
    const bool possible =
        cluster ? kry_plan_of(work)->clusters && shape.team <= KRY_MAX_CLUSTER : gpu->cooperates;
    if (!possible || !a.by_rows != (plan->kind == KRY_LONG_ROWS_ACROSS) || shape.team < 2 ||
        grid.shared_bytes > gpu->shared_bytes)
        return KRYLITH_OK;

    int at_once;
    grid.blocks = grid.cluster = cluster ? shape.team : 1;
    grid.cooperative = !cluster;
    KRY_TRY(kry_cuda_count_at_once(
        work->context, kry_plan_of(work)->kernels.read_once[plan->operation][plan->kind], grid,
        &at_once));
    /* In a cooperative grid, the block that collects the sums needs a place too. */
    const int teams = cluster ? at_once : (at_once - 1) / shape.team;
    shape.parts = KRY_MIN(teams, a.rows / KRY_MAX(grid.threads / shape.lanes, FEWEST_ROUNDS));
    if (!cluster && !forced && teams < FEWEST_TEAMS)
        return KRYLITH_OK;
    shape.blocks = shape.parts * (cluster ? 1 : shape.team);
    plan->shape = shape;
    plan->grid = grid;
    plan->slots = cluster || shape.parts == 0 ? 0 : 2 * (int64_t)a.rows * shape.team;
    return KRYLITH_OK;
}

/* If both sides suit the kind, takes the one with the shorter rows, and so parts. A forced team
 * takes the other. */
static krylith_status try_kind(const kry_work *work, int kind, int forced, kry_read_once *plan)
{
    const int32_t *length = work->frame.length;
    const int taller = length[0] >= length[1] ? KRYLITH_FORWARD : KRYLITH_ADJOINT;
    for (int turn = forced > 0; turn < 2 && plan->shape.blocks == 0; turn++) {
        *plan = (kry_read_once){.operation = taller ^ turn, .kind = kind};
        if (kind == KRY_MEDIUM_ROWS)
            plan_blocks(work, plan);
        else
            KRY_TRY(plan_teams(work, forced, plan));
    }
    return KRYLITH_OK;
}

krylith_status kry_plan_read_once(const kry_work *work, kry_read_once *plan)
{
    const kry_tuning *tuning = &work->context->tuning;
    const int forced = tuning->path == KRY_PATH_STEPWISE ? tuning->team : 0;
    *plan = (kry_read_once){0};
    const bool is_part = (work->needs & KRY_NEED_TERMS) && (work->needs & KRY_NEED_ADJOINT);
    if (!kry_reads_dense(work) || !(is_part || work->scheme->pass[0] == KRY_STEP_bidiagonal_u))
        return KRYLITH_OK;
    const krylith_matrix_desc *desc = &work->a->stored->desc;
    if (desc->triangle != KRYLITH_FULL || desc->entries == 0 || desc->batch)
        return KRYLITH_OK;
    /* Clusters across the lines leave the least in parts, which counts at medium sizes. */
    if (!forced && desc->entries >= MEDIUM_ENTRIES &&
        desc->entries * entry_bytes(work) <= 3LL * work->context->gpu->l2_bytes)
        KRY_TRY(try_kind(work, KRY_LONG_ROWS_ACROSS, 0, plan));
    for (int kind = forced > 1 ? KRY_LONG_ROWS : KRY_MEDIUM_ROWS; kind < KRY_ROW_KINDS; kind++)
        KRY_TRY(try_kind(work, kind, forced, plan));
    return KRYLITH_OK;
}
