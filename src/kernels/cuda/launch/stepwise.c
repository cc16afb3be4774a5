/* Launches a kernel for each step: one where the product and the step are fused, and otherwise a
 * product that leaves parts and then the step. */
#include "kernels/cuda/launch/launch.h"

static kry_launch describe(const kry_work *work, kry_step step, kry_shape shape)
{
    const kry_plan *plan = kry_plan_of(work);
    return (kry_launch){.frame = work->frame,
                        .step = step,
                        .blocks = shape.blocks,
                        .together = shape.apart ? 1 : work->frame.rhs_count,
                        .slices_per_warp = shape.slices_per_warp,
                        .batches_per_thread = shape.batches_per_thread,
                        .columns_per_part = shape.columns_per_part,
                        .backwards = step == work->scheme->pass[1],
                        .lanes = shape.lanes,
                        .crew = shape.crew,
                        .team = KRY_MAX(shape.team, 1),
                        .interleaved = {plan->interleaved[0], plan->interleaved[1]},
                        .sums = plan->sums,
                        .pieces = plan->pieces,
                        .panels = plan->panels};
}

/* Room for the parts of a product. */
static kry_given parts_of(const kry_work *work, krylith_operation operation, int parts)
{
    const int64_t ld = work->frame.ld[operation];
    return (kry_given){kry_plan_of(work)->parts, parts * ld, ld, 1, parts, .wide = true};
}

static kry_grid grid_of(const kry_work *work, const kry_launch *launch, bool ends_step)
{
    return (kry_grid){.blocks = ((int64_t)launch->blocks + ends_step) * launch->together,
                      .layers = launch->frame.rhs_count / launch->together,
                      .threads = KRY_BLOCK,
                      .overlaps = kry_plan_of(work)->clusters};
}

static const void *kernel_for(const void *const *kernels, kry_step step)
{
    return kernels[step] ? kernels[step] : kernels[KRY_STEP_COUNT];
}

static bool is_plain(kry_step step)
{
    return kry_describe(step).term == KRY_TERM_PRODUCT;
}

static krylith_status vector_step(kry_work *work, kry_step step, const kry_given *given)
{
    kry_launch launch = describe(work, step, kry_vector_shape(work, step, given->parts));
    launch.parts = *given;
    return kry_cuda_launch(work->context, kernel_for(kry_plan_of(work)->kernels.vector, step),
                           &launch, grid_of(work, &launch, true));
}

static krylith_status interleave(kry_work *work, kry_step step)
{
    const int64_t length = work->frame.ld[1 - kry_describe(step).operation];
    const int64_t blocks = KRY_CEIL_DIV(length * KRY_RHS_GROUP(work->type), 4LL * KRY_BLOCK);
    const kry_launch launch = describe(work, step, (kry_shape){.blocks = (int)blocks});
    const kry_grid grid = {.blocks = blocks * kry_rhs_groups(work, work->frame.rhs_count),
                           .threads = KRY_BLOCK};
    return kry_cuda_launch(work->context, kry_plan_of(work)->kernels.interleave, &launch, grid);
}

/* A step whose x is interleaved. It interleaves that of `next`, unless that is KRY_STEP_COUNT. */
static krylith_status many_rhs_step(kry_work *work, kry_step step, kry_step next)
{
    const int64_t rhs_count = work->frame.rhs_count;
    kry_launch launch = describe(work, step, kry_many_rhs_shape(work, step));
    kry_grid grid = grid_of(work, &launch, true);
    launch.next = next;
    launch.sparse = kry_slices_of(work, kry_describe(step).operation);
    grid.blocks = launch.blocks * kry_rhs_groups(work, rhs_count) + rhs_count;
    return kry_cuda_launch(work->context, kernel_for(kry_plan_of(work)->kernels.many_rhs, step),
                           &launch, grid);
}

static krylith_status sparse_step(kry_work *work, kry_step step, const kry_given *added)
{
    if (!added && is_plain(step) && kry_uses_many_rhs(work, work->frame.rhs_count)) {
        KRY_TRY(interleave(work, step));
        return many_rhs_step(work, step, KRY_STEP_COUNT);
    }
    const kry_kernels *kernels = &kry_plan_of(work)->kernels;
    const kry_shape shape = kry_sparse_shape(work, step);
    kry_launch launch = describe(work, step, shape);
    kry_grid grid = grid_of(work, &launch, true);
    launch.sparse = kry_slices_of(work, kry_describe(step).operation);
    const bool panels = launch.sparse.last_panel > 0;
    /* Pieces and panels wait for those before them. */
    launch.backwards &= launch.sparse.piece_count == 0 && !panels;
    grid.shared_bytes = shape.slices_per_warp * KRY_BLOCK_WARPS * (int)sizeof(kry_slice);
    const void *kernel = !panels && shape.deep && kernels->long_rows[step]
                             ? kernels->long_rows[step]
                             : kernel_for(panels ? kernels->panels : kernels->sparse, step);
    if (added) {
        launch.parts = *added;
        kernel = kernels->adding[step];
    }
    return kry_cuda_launch(work->context, kernel, &launch, grid);
}

static krylith_status dense_step(kry_work *work, kry_step step)
{
    const kry_kernels *kernels = &kry_plan_of(work)->kernels;
    const krylith_operation operation = kry_describe(step).operation;
    const kry_dense triangle = kry_step_matrix(work, step);
    const bool symmetric =
        is_plain(step) && triangle.triangle != KRYLITH_FULL && kry_symmetric_shape(work).blocks > 0;
    const kry_shape shape =
        symmetric ? kry_symmetric_shape(work) : kry_dense_shape(work, operation);
    kry_launch launch = describe(work, step, shape);
    launch.dense = symmetric ? triangle : kry_dense_of(work, operation);
    launch.parts = parts_of(work, operation, shape.parts);
    KRY_TRY(kry_cuda_launch(work->context,
                            symmetric ? kernels->symmetric : kernels->dense[!is_plain(step)],
                            &launch, grid_of(work, &launch, false)));
    return vector_step(work, step, &launch.parts);
}

static bool by_vendor(const kry_work *work)
{
    return work->product_elsewhere && kry_uses_vendor(work, work->frame.rhs_count);
}

krylith_status kry_cuda_step(kry_work *work, kry_step step, const kry_given *given)
{
    kry_given product = {0};
    kry_plan_of(work)->primed = false;
    if (given && given->partial)
        return sparse_step(work, step, given);
    if (given || kry_describe(step).term == KRY_TERM_NONE)
        return vector_step(work, step, given ? given : &product);
    /* In double precision a vendor's product is precise enough for a check, too. */
    const bool precise = kry_describe(step).term == KRY_TERM_PRECISE && !KRY_IS_SINGLE(work->type);
    if (by_vendor(work) && (is_plain(step) || precise)) {
        work->context->vendor_products++;
        KRY_TRY(kry_vendor_product(work, step, &product));
        return vector_step(work, step, &product);
    }
    return kry_reads_sparse(work) ? sparse_step(work, step, NULL) : dense_step(work, step);
}

krylith_status kry_cuda_advance(kry_work *work, kry_step step)
{
    const kry_launch launch = describe(work, step, (kry_shape){0});
    const kry_grid grid = {.blocks = work->frame.rhs_count,
                           .threads = KRY_WARP,
                           .overlaps = kry_plan_of(work)->clusters};
    return kry_cuda_launch(work->context, kry_plan_of(work)->kernels.advance, &launch, grid);
}

/* A pass that reads a dense matrix once. If the kernel of its second step does the first step's
 * product, that product waits from one pass to the next. */
static krylith_status read_once(kry_work *work)
{
    kry_plan *plan = kry_plan_of(work);
    const kry_read_once *chosen = &plan->read_once;
    const krylith_operation operation = chosen->operation;
    kry_launch launch = describe(work, work->scheme->pass[operation], chosen->shape);
    const kry_grid usual = grid_of(work, &launch, true);
    kry_grid grid = chosen->grid;
    launch.dense = kry_dense_of(work, operation);
    launch.parts = parts_of(work, 1 - operation, chosen->shape.parts);
    grid.blocks = usual.blocks * KRY_MAX(grid.cluster, 1);
    grid.overlaps = usual.overlaps && !grid.cooperative;

    if (operation == KRYLITH_ADJOINT)
        KRY_TRY(kry_cuda_step(work, work->scheme->pass[0], plan->primed ? &launch.parts : NULL));
    KRY_TRY(kry_cuda_launch(work->context, plan->kernels.read_once[launch.step][chosen->kind],
                            &launch, grid));
    plan->primed = true;
    return operation == KRYLITH_FORWARD ? kry_cuda_step(work, work->scheme->pass[1], &launch.parts)
                                        : KRYLITH_OK;
}

static krylith_status many_rhs_pass(kry_work *work)
{
    kry_plan *plan = kry_plan_of(work);
    if (!plan->primed)
        KRY_TRY(interleave(work, work->scheme->pass[0]));
    plan->primed = true;
    KRY_TRY(many_rhs_step(work, work->scheme->pass[0], work->scheme->pass[1]));
    return many_rhs_step(work, work->scheme->pass[1], work->scheme->pass[0]);
}

static krylith_status run_pass(kry_work *work)
{
    /* A cooperative grid has room for one right-hand side. */
    const kry_read_once *once = &kry_plan_of(work)->read_once;
    if (!by_vendor(work) && once->shape.blocks > 0 &&
        (!once->grid.cooperative || work->frame.rhs_count == 1))
        return read_once(work);
    if (!by_vendor(work) && kry_uses_many_rhs(work, work->frame.rhs_count))
        return many_rhs_pass(work);
    KRY_TRY(kry_cuda_step(work, work->scheme->pass[0], NULL));
    return kry_cuda_step(work, work->scheme->pass[1], NULL);
}

krylith_status kry_cuda_iterate(kry_work *work, int64_t passes)
{
    if (kry_is_resident(work))
        return kry_iterate_resident(work, passes);
    for (int64_t k = 0; k < passes; k++)
        KRY_TRY(run_pass(work));
    return KRYLITH_OK;
}
