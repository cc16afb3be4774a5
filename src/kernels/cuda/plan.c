/* Chooses the stepwise kernels and their shapes, and sets aside the memory that they need. */
#include "kernels/cuda/gpu.h"

enum {
    TAIL_ROWS = 4096, /* the most damping rows that a block takes */
    MAX_PARTS = 4096,
    DEEP_SLICE = 768, /* entries */
    GEMM_RHS = 4,     /* from here on, cuBLAS is faster on a large dense matrix */
    GEMM_ENTRIES = 1 << 20
};

static int64_t processors(const kry_work *work)
{
    return work->context->gpu->processors;
}

static const kry_sliced *sliced_of(const kry_work *work, krylith_operation operation)
{
    return &work->matrix->sliced[work->layout[operation]];
}

kry_slices kry_slices_of(const kry_work *work, krylith_operation operation)
{
    const kry_sliced *sliced = sliced_of(work, operation);
    return (kry_slices){sliced->slices.data, sliced->words.data,  sliced->entries.values.data,
                        sliced->order.data,  sliced->slice_count, sliced->piece_count,
                        sliced->panels - 1};
}

kry_dense kry_dense_of(const kry_work *work, krylith_operation operation)
{
    return kry_matrix_dense(work->matrix, work->layout[operation]);
}

static int with_tail(const kry_work *work, kry_step step, int64_t blocks)
{
    const kry_weights damped = {.tail = 1};
    const int64_t tail = kry_has_tail(step, &damped) ? work->frame.length[1] / TAIL_ROWS : 0;
    return (int)KRY_MAX(KRY_MAX(blocks, tail), 1);
}

kry_shape kry_vector_shape(const kry_work *work, kry_step step, int parts)
{
    const int64_t rows = work->frame.length[kry_describe(step).operation];
    kry_shape shape = {.lanes = 1};
    if (parts > 8 && rows < 1 << 16)
        shape.lanes = parts > 64 && rows <= 1024 ? KRY_WARP : 8;
    const int batch = KRY_SHARED_BATCH(work->type, shape.lanes) * KRY_BLOCK / shape.lanes;
    const int64_t batches = KRY_CEIL_DIV(rows, batch);
    shape.batches_per_thread = (int)kry_clamp(KRY_CEIL_DIV(batches, 4 * processors(work)), 1, 4);
    shape.blocks = with_tail(work, step, KRY_CEIL_DIV(batches, shape.batches_per_thread));
    return shape;
}

/* Right-hand sides that meet each part of the matrix together read it once. That does not pay if
 * they read their x at random, and would push each other's out of L2. */
static bool go_apart(const kry_work *work, krylith_operation operation)
{
    const kry_sliced *sliced = sliced_of(work, operation);
    const double x_bytes = (double)(work->frame.ld[1 - operation] * KRY_SIZE_OF(work->type));
    return work->frame.rhs_count <= UINT16_MAX &&
           (work->context->tuning.interleave == 2 ||
            ((double)sliced->scattered >= 0.3 * (double)sliced->entries.count &&
             x_bytes * work->frame.rhs_count >
                 0.4 * work->context->gpu->l2_bytes * sliced->panels));
}

kry_shape kry_sparse_shape(const kry_work *work, kry_step step)
{
    const kry_sliced *sliced = sliced_of(work, kry_describe(step).operation);
    const int64_t count = sliced->slice_count;
    kry_shape shape = {.slices_per_warp = KRY_MAX(sliced->slices_per_warp, 1),
                       .apart = go_apart(work, kry_describe(step).operation)};
    shape.deep =
        sliced->entries.count >= DEEP_SLICE * count || work->context->tuning.depth > KRY_WARP;
    shape.blocks = with_tail(work, step,
                             KRY_CEIL_DIV(count, (int64_t)shape.slices_per_warp * KRY_BLOCK_WARPS));
    return shape;
}

/* Here a block has a slice to each warp, or without a product a row to each thread. */
kry_shape kry_many_rhs_shape(const kry_work *work, kry_step step)
{
    const kry_step_info info = kry_describe(step);
    const int64_t slices = sliced_of(work, info.operation)->slice_count;
    const int64_t rows = work->frame.length[info.operation];
    const int64_t blocks = info.term == KRY_TERM_NONE ? KRY_CEIL_DIV(rows, KRY_BLOCK)
                                                      : KRY_CEIL_DIV(slices, KRY_BLOCK_WARPS);
    return (kry_shape){.blocks = with_tail(work, step, blocks)};
}

kry_shape kry_dense_shape(const kry_work *work, krylith_operation operation)
{
    const kry_dense a = kry_dense_of(work, operation);
    kry_shape shape = {
        .lanes = a.by_rows ? (int)kry_clamp(kry_power_of_two_from(a.columns / 6), 1, KRY_WARP)
                           : KRY_WARP / KRY_MIN(kry_power_of_two_from(a.rows), KRY_WARP)};
    const int64_t units = KRY_MAX(1, KRY_CEIL_DIV((int64_t)a.rows, KRY_WARP / shape.lanes));
    const int64_t batch = KRY_DENSE_BATCH(work->type) * (int64_t)shape.lanes;
    const int64_t batches = KRY_MAX(1, KRY_CEIL_DIV(a.columns, batch));
    /* First enough warps to fill the GPU, and then, while they stay long, enough for many waves. */
    const int64_t filling = KRY_MIN(32 * processors(work) / units, batches / 2);
    const int64_t waves = KRY_MIN(128 * processors(work) / units, batches / 32);
    const int64_t parts = kry_clamp(KRY_MAX(filling, waves), 1, MAX_PARTS);
    shape.columns_per_part = (int)KRY_MIN(KRY_CEIL_DIV(batches, parts) * batch, INT32_MAX);
    shape.parts = (int)KRY_MAX(1, KRY_CEIL_DIV((int64_t)a.columns, shape.columns_per_part));
    shape.blocks = (int)KRY_CEIL_DIV(units * shape.parts, KRY_BLOCK_WARPS);
    return shape;
}

kry_shape kry_symmetric_shape(const kry_work *work)
{
    const krylith_matrix_desc *desc = &work->matrix->desc;
    const int64_t side = KRY_CEIL_DIV(desc->rows, KRY_SYMMETRIC_TILE(work->type));
    const int64_t tiles = side * (side + 1) / 2;
    const bool forced = work->context->tuning.path == KRY_PATH_STEPWISE;
    const bool large = work->method == KRYLITH_MINRES && (forced || 3 * tiles >= processors(work));
    if (desc->triangle == KRYLITH_FULL && !large)
        return (kry_shape){0};
    return (kry_shape){.blocks = (int)tiles, .parts = (int)side};
}

int64_t kry_rhs_groups(const kry_work *work, int64_t rhs_count)
{
    return KRY_CEIL_DIV(rhs_count, KRY_RHS_GROUP(work->type));
}

bool kry_uses_many_rhs(const kry_work *work, int64_t rhs_count)
{
    const kry_frame *frame = &work->frame;
    const int forced = work->context->tuning.interleave;
    if (!kry_is_sparse(work->matrix) || rhs_count < 2 || forced == 2)
        return false;
    const int64_t entries =
        KRY_MAX(sliced_of(work, 0)->entries.count, sliced_of(work, 1)->entries.count);
    return forced == 1 || (2 * rhs_count >= KRY_RHS_GROUP(work->type) &&
                           entries >= 8 * ((int64_t)frame->length[0] + frame->length[1]));
}

bool kry_uses_vendor(const kry_work *work, int64_t rhs_count)
{
    const krylith_matrix_desc *desc = &work->matrix->desc;
    const bool dense = desc->format == KRYLITH_DENSE;
    if (kry_is_operator(work->matrix) || desc->entries == 0 ||
        (dense && desc->triangle != KRYLITH_FULL))
        return false;
    return work->context->options.kernels == KRYLITH_KERNELS_VENDOR ||
           (dense && rhs_count >= GEMM_RHS && desc->entries >= GEMM_ENTRIES);
}

/* The most that any step needs for one right-hand side. */
typedef struct demand {
    int64_t blocks, pieces, panel_rows, part_entries;
} demand;

static void note_parts(const kry_work *work, kry_step step, int parts, demand *most)
{
    const int64_t entries = parts * work->frame.ld[kry_describe(step).operation];
    most->part_entries = KRY_MAX(most->part_entries, entries);
    most->blocks = KRY_MAX(most->blocks, kry_vector_shape(work, step, parts).blocks);
}

static demand find_demand(const kry_work *work)
{
    demand most = {0};
    for (int step = 0; step < KRY_STEP_COUNT; step++) {
        const krylith_operation operation = kry_describe(step).operation;
        note_parts(work, step, 0, &most);
        if (kry_is_sparse(work->matrix)) {
            const kry_sliced *sliced = sliced_of(work, operation);
            most.blocks = KRY_MAX(most.blocks, kry_sparse_shape(work, step).blocks);
            most.pieces = KRY_MAX(most.pieces, sliced->piece_count);
            most.panel_rows =
                KRY_MAX(most.panel_rows, (sliced->panels - 1) * work->frame.ld[operation]);
            if (kry_uses_many_rhs(work, work->capacity))
                most.blocks = KRY_MAX(most.blocks, kry_many_rhs_shape(work, step).blocks);
        } else if (work->matrix->desc.format == KRYLITH_DENSE) {
            const kry_read_once *read_once = &kry_plan_of(work)->read_once;
            most.blocks = KRY_MAX(most.blocks, read_once->shape.blocks);
            most.pieces = read_once->slots;
            if (operation != read_once->operation)
                note_parts(work, step, read_once->shape.parts, &most);
            note_parts(work, step, kry_dense_shape(work, operation).parts, &most);
            note_parts(work, step, kry_symmetric_shape(work).parts, &most);
        }
    }
    return most;
}

/* Only a product with A^H reads a vector as long as A x. */
static int64_t interleaved_bytes(const kry_work *work, int side)
{
    const bool read = side == 1 || kry_describe(work->pass[1]).operation == KRYLITH_ADJOINT;
    if (!read || !kry_uses_many_rhs(work, work->capacity))
        return 0;
    return kry_rhs_groups(work, work->capacity) * (work->frame.ld[side] + 1) * KRY_LINE_BYTES;
}

static krylith_status allocate_scratch(kry_work *work)
{
    enum { SUMS, PIECES, PANELS, TEAMS, PARTS, INTERLEAVED, REGIONS = INTERLEAVED + 2 };
    krylith_context *context = work->context;
    kry_plan *plan = kry_plan_of(work);
    const demand most = find_demand(work);
    const int64_t wide = KRY_WIDE_SIZE_OF(work->type);
    const int64_t slot = sizeof(double);
    const int64_t bytes[REGIONS] = {[SUMS] = work->capacity * most.blocks * KRY_MAX_SUMS * slot,
                                    [PIECES] = work->capacity * most.pieces * wide,
                                    [PANELS] = work->capacity * most.panel_rows * wide,
                                    [TEAMS] = kry_team_mailbox_bytes(work),
                                    [PARTS] = work->capacity * most.part_entries * wide,
                                    [INTERLEAVED] = interleaved_bytes(work, 0),
                                    [INTERLEAVED + 1] = interleaved_bytes(work, 1)};
    int64_t start[REGIONS + 1] = {0};
    for (int k = 0; k < REGIONS; k++)
        start[k + 1] = start[k] + KRY_CEIL_DIV(bytes[k], 256) * 256;

    KRY_TRY(kry_allocate(context, &work->scratch, start[REGIONS], 1));
    char *scratch = work->scratch.data;
    plan->sums = (double *)(scratch + start[SUMS]);
    plan->pieces = (double *)(scratch + start[PIECES]);
    plan->panels = (double *)(scratch + start[PANELS]);
    plan->teams = bytes[TEAMS] > 0 ? (double *)(scratch + start[TEAMS]) : NULL;
    plan->parts = scratch + start[PARTS];
    for (int side = 0; side < 2; side++)
        plan->interleaved[side] = scratch + start[INTERLEAVED + side];
    if (start[REGIONS] > start[INTERLEAVED])
        KRY_TRY(context->backend->fill(context, plan->interleaved[0], 0,
                                       (size_t)(start[REGIONS] - start[INTERLEAVED])));
    return context->backend->fill(context, scratch, 0xFF, (size_t)start[TEAMS]);
}

krylith_status kry_cuda_plan(kry_work *work)
{
    static void (*const tables[])(kry_kernels *) = {
        [KRYLITH_FLOAT] = kry_kernels_float,
        [KRYLITH_DOUBLE] = kry_kernels_double,
        [KRYLITH_COMPLEX_FLOAT] = kry_kernels_complex_float,
        [KRYLITH_COMPLEX_DOUBLE] = kry_kernels_complex_double};
    krylith_context *context = work->context;
    struct cudaFuncAttributes built;
    KRY_TRY(kry_allocate_host(context, &work->plan, 1, sizeof(kry_plan)));
    kry_plan *plan = kry_plan_of(work);
    tables[work->type](&plan->kernels);
    KRY_CUDA(context, cudaFuncGetAttributes(&built, plan->kernels.vector[KRY_STEP_COUNT]));
    plan->clusters = context->gpu->has_clusters && built.ptxVersion >= 90;
    KRY_TRY(kry_plan_read_once(work, &plan->read_once));
    KRY_TRY(allocate_scratch(work));

    if (!kry_uses_vendor(work, work->capacity))
        return KRYLITH_OK;
    const krylith_status status = kry_vendor_plan(work);
    /* The fused kernels can do without cuBLAS. */
    if (status == KRYLITH_ERROR_DEVICE && context->options.kernels != KRYLITH_KERNELS_VENDOR) {
        context->error.text[0] = '\0';
        return KRYLITH_OK;
    }
    work->product_elsewhere = true;
    return status;
}

void kry_cuda_unplan(kry_work *work)
{
    if (kry_plan_of(work))
        kry_vendor_unplan(work);
}

kry_pace kry_cuda_pace(const kry_work *work)
{
    const krylith_matrix_desc *desc = &work->matrix->desc;
    const int64_t rhs_count = work->frame.rhs_count;
    const double size =
        (double)(desc->entries + 4 * (desc->rows + desc->columns)) * (double)rhs_count;
    /* A batch is at most about a tenth of a second, so that a solve can be watched and stopped. */
    if (kry_is_resident(work))
        return (kry_pace){(int64_t)fmax(16, fmin(2.5e10 / (size + 1), 4000)), false};
    return (kry_pace){(int64_t)fmax(2, fmin(8e9 / (size + 1), 64)), true};
}
