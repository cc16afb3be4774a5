#include "kernels/cuda/launch/shapes.h"

enum {
    TAIL_ROWS = 4096, /* the most damping rows that a block takes */
    MAX_PARTS = 4096,
    FEW_ROWS = 2,
    DEEP_SLICE = 768, /* entries */
    GEMM_RHS = 4,     /* from here on, cuBLAS is faster on a large dense matrix */
    GEMM_ENTRIES = 1 << 20
};

static int64_t processors(const kry_work *work)
{
    return work->context->gpu->processors;
}

const kry_sliced *kry_sliced_of(const kry_work *work, krylith_operation operation)
{
    return &work->a->stored->sliced[work->layout[operation]];
}

kry_slices kry_slices_of(const kry_work *work, krylith_operation operation)
{
    const kry_sliced *sliced = kry_sliced_of(work, operation);
    return (kry_slices){.slices = sliced->slices.data,
                        .words = sliced->words.data,
                        .run_words = sliced->run_words.data,
                        .values = sliced->entries.values.data,
                        .order = sliced->order.data,
                        .codes = sliced->codes.data,
                        .table = sliced->table.data,
                        .former = sliced->former.data,
                        .code_mask = sliced->has_one_value ? 0 : -1,
                        .count = sliced->slice_count,
                        .piece_count = sliced->piece_count,
                        .last_panel = sliced->panels - 1};
}

kry_dense kry_dense_of(const kry_work *work, krylith_operation operation)
{
    return kry_matrix_dense(work->a->stored, work->layout[operation]);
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
    shape.batches_per_thread =
        (int)kry_clamp(KRY_CEIL_DIV(batches, KRY_VECTOR_WAVES * processors(work)), 1, 4);
    shape.blocks = with_tail(work, step, KRY_CEIL_DIV(batches, shape.batches_per_thread));
    return shape;
}

/* Right-hand sides that meet each part of the matrix together read it once. That does not pay if
 * they read their x at random, and would push each other's out of L2. */
static bool go_apart(const kry_work *work, krylith_operation operation)
{
    const kry_sliced *sliced = kry_sliced_of(work, operation);
    const double x_bytes = (double)(work->frame.ld[1 - operation] * KRY_SIZE_OF(work->type));
    return work->frame.rhs_count <= UINT16_MAX &&
           (work->context->tuning.interleave == 2 ||
            ((double)sliced->scattered >= 0.3 * (double)sliced->entries.count &&
             x_bytes * work->frame.rhs_count >
                 0.4 * work->context->gpu->l2_bytes * sliced->panels));
}

kry_shape kry_sparse_shape(const kry_work *work, kry_step step)
{
    const kry_sliced *sliced = kry_sliced_of(work, kry_describe(step).operation);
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
    const int64_t slices = kry_sliced_of(work, info.operation)->slice_count;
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
    /* One warp adds up the parts of a row, and with so few rows nothing hides that. */
    const int64_t most =
        a.rows <= FEW_ROWS ? kry_clamp(batches / 16, 256, MAX_PARTS / 2) : MAX_PARTS;
    const int64_t parts = kry_clamp(KRY_MAX(filling, waves), 1, most);
    shape.columns_per_part = (int)KRY_MIN(KRY_CEIL_DIV(batches, parts) * batch, INT32_MAX);
    shape.parts = (int)KRY_MAX(1, KRY_CEIL_DIV((int64_t)a.columns, shape.columns_per_part));
    shape.blocks = (int)KRY_CEIL_DIV(units * shape.parts, KRY_BLOCK_WARPS);
    return shape;
}

kry_shape kry_symmetric_shape(const kry_work *work)
{
    const krylith_matrix_desc *desc = &work->a->stored->desc;
    const int64_t side = KRY_CEIL_DIV(desc->rows, KRY_SYMMETRIC_TILE(work->type));
    const int64_t tiles = side * (side + 1) / 2;
    const bool forced = work->context->tuning.path == KRY_PATH_STEPWISE;
    const bool hermitian = (work->scheme->needs & KRY_NEED_SYMMETRY) ||
                           kry_may_be_halved(work->a->stored, work->needs);
    const bool large = hermitian && (forced || 3 * tiles >= processors(work));
    if (desc->batch || (desc->triangle == KRYLITH_FULL && !large))
        return (kry_shape){0};
    return (kry_shape){.blocks = (int)tiles, .parts = (int)side};
}

/* Interleaving costs a copy of x, which pays only where the entries outweigh the vectors. Bundles
 * need no copy, but gain nothing where each gather fetches a sector of its own. */
static kry_rhs_sharing choose_sharing(const kry_work *work, int64_t rhs_count)
{
    if (!kry_reads_sparse(work) || rhs_count < 2 || kry_batch_of(work->a))
        return KRY_IN_TURN;
    if (work->context->tuning.interleave)
        return (kry_rhs_sharing)KRY_MIN(work->context->tuning.interleave, KRY_IN_BUNDLES);
    const kry_sliced *a = kry_sliced_of(work, 0), *adjoint = kry_sliced_of(work, 1);
    const int64_t entries = KRY_MAX(a->entries.count, adjoint->entries.count);
    const bool long_rows = entries >= 8 * ((int64_t)work->frame.length[0] + work->frame.length[1]);
    const bool scattered = !a->former.data && (double)KRY_MAX(a->scattered, adjoint->scattered) >=
                                                  0.3 * (double)entries;
    const int64_t bytes = rhs_count * KRY_SIZE_OF(work->type);
    if (!scattered)
        return long_rows && bytes >= KRY_RHS_BYTES(1) ? KRY_IN_LINES : KRY_IN_BUNDLES;
    /* A copy that is half padding must not push x out of L2. */
    const double copy = KRY_RHS_BYTES(0) * (double)KRY_MAX(work->frame.ld[0], work->frame.ld[1]);
    const bool padded = 2 * bytes <= KRY_RHS_BYTES(0) && copy > 0.7 * work->context->gpu->l2_bytes;
    return long_rows && !padded                ? KRY_IN_LINES
           : work->a->stored->former_rows.data ? KRY_IN_BUNDLES
                                               : KRY_IN_TURN;
}

kry_grouping kry_group_rhs(const kry_work *work, int64_t rhs_count)
{
    const int64_t size = KRY_SIZE_OF(work->type);
    kry_grouping groups = {.sharing = choose_sharing(work, rhs_count), .size = KRY_BUNDLE};
    if (groups.sharing == KRY_IN_LINES) {
        while (groups.width + 1 < KRY_RHS_WIDTHS && rhs_count * size > KRY_RHS_BYTES(groups.width))
            groups.width++;
        groups.size = (int)(KRY_RHS_BYTES(groups.width) / size);
    }
    groups.count = KRY_CEIL_DIV(rhs_count, groups.size);
    return groups;
}

/* A bundle's block begins and ends more slowly, so it takes more slices while blocks are plenty. */
kry_shape kry_bundle_shape(const kry_work *work, kry_step step)
{
    enum { WAVES = 5, MOST_SLICES = 8 };
    const kry_sliced *sliced = kry_sliced_of(work, kry_describe(step).operation);
    const int64_t warps =
        sliced->slice_count * KRY_CEIL_DIV((int64_t)work->frame.rhs_count, KRY_BUNDLE);
    kry_shape shape = kry_sparse_shape(work, step);
    if (sliced->order.data || sliced->panels > 1 || sliced->piece_count > 0 || shape.deep)
        return shape;
    const int64_t plenty = warps / (processors(work) * WAVES * KRY_BLOCK_WARPS);
    shape.slices_per_warp = (int)KRY_MAX(shape.slices_per_warp, KRY_MIN(plenty, MOST_SLICES));
    shape.blocks = with_tail(
        work, step,
        KRY_CEIL_DIV(sliced->slice_count, (int64_t)shape.slices_per_warp * KRY_BLOCK_WARPS));
    return shape;
}

bool kry_uses_vendor(const kry_work *work, int64_t rhs_count)
{
    if (!work->a->stored || kry_batch_of(work->a))
        return false;
    const krylith_matrix_desc *desc = &work->a->stored->desc;
    const bool dense = kry_reads_dense(work);
    /* With just so many rows, cuSPARSE 12.6 may lose the last. */
    if (!dense && (desc->rows == KRY_WARP || desc->columns == KRY_WARP))
        return false;
    if (desc->entries == 0 || (dense && desc->triangle != KRYLITH_FULL))
        return false;
    return work->context->options.kernels == KRYLITH_KERNELS_VENDOR ||
           (dense && rhs_count >= GEMM_RHS && desc->entries >= GEMM_ENTRIES);
}
