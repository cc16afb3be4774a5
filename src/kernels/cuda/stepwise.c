/* Launches a kernel for each step: one where the product and the step are fused, and otherwise a
 * product that leaves parts and then the step. */
#include "kernels/cuda/gpu.h"

static kry_launch describe(const kry_work *work, kry_step step, kry_shape shape)
{
    const kry_plan *plan = kry_plan_of(work);
    return (kry_launch){.frame = work->frame,
                        .step = step,
                        .blocks = shape.blocks,
                        .share = shape.share,
                        .backwards = step == work->pass[1],
                        .lanes = shape.lanes,
                        .team = KRY_MAX(shape.team, 1),
                        .interleaved = plan->interleaved,
                        .sums = plan->sums,
                        .pieces = plan->pieces};
}

/* Room for the parts of a product. */
static kry_given parts_of(const kry_work *work, krylith_operation operation, int parts)
{
    const int64_t ld = work->frame.ld[operation];
    return (kry_given){kry_plan_of(work)->parts, parts * ld, ld, 1, parts, true};
}

static kry_grid grid_of(const kry_work *work, const kry_launch *launch, bool ends_step)
{
    return (kry_grid){.blocks = ((int64_t)launch->blocks + ends_step) * launch->frame.columns,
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

static krylith_status multiply_many_columns(kry_work *work, kry_launch launch)
{
    const kry_kernels *kernels = &kry_plan_of(work)->kernels;
    const int64_t group = KRY_LINE_BYTES / KRY_SIZE_OF(work->type);
    const int64_t groups = KRY_CEIL_DIV(work->frame.columns, group);
    const int64_t length = work->frame.ld[1 - kry_describe(launch.step).operation];
    launch.blocks = (int32_t)KRY_CEIL_DIV(length * group, 4 * (int64_t)KRY_BLOCK);
    kry_grid grid = {.blocks = launch.blocks * groups, .threads = KRY_BLOCK};
    KRY_TRY(kry_cuda_launch(work->context, kernels->interleave, &launch, grid));
    grid.blocks = KRY_CEIL_DIV((int64_t)launch.sparse.count, KRY_BLOCK_WARPS) * groups;
    return kry_cuda_launch(work->context, kernels->many_columns, &launch, grid);
}

static krylith_status sparse_step(kry_work *work, kry_step step)
{
    const kry_kernels *kernels = &kry_plan_of(work)->kernels;
    const krylith_operation operation = kry_describe(step).operation;
    const kry_shape shape = kry_sparse_shape(work, step);
    const bool many = is_plain(step) && kry_uses_many_columns(work, work->frame.columns);
    const bool fused = shape.parts == 1 && !many;
    kry_launch launch = describe(work, step, shape);
    kry_grid grid = grid_of(work, &launch, fused);
    launch.sparse = kry_slices_of(work, operation);
    launch.backwards &= launch.sparse.piece_count == 0; /* which wait for those before them */
    launch.parts = parts_of(work, operation, shape.parts);
    grid.shared_bytes = shape.share * KRY_BLOCK_WARPS * (int)sizeof(kry_slice);

    if (fused && shape.deep && kernels->deep[step])
        return kry_cuda_launch(work->context, kernels->deep[step], &launch, grid);
    if (fused)
        return kry_cuda_launch(work->context, kernel_for(kernels->sparse, step), &launch, grid);
    KRY_TRY(many ? multiply_many_columns(work, launch)
                 : kry_cuda_launch(work->context, kernels->panels[!is_plain(step)], &launch, grid));
    return vector_step(work, step, &launch.parts);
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
    return work->product_elsewhere && kry_uses_vendor(work, work->frame.columns);
}

krylith_status kry_cuda_step(kry_work *work, kry_step step, const kry_given *given)
{
    kry_given product = {0};
    kry_plan_of(work)->primed = false;
    if (given || kry_describe(step).term == KRY_TERM_NONE)
        return vector_step(work, step, given ? given : &product);
    /* In double precision a vendor's product is precise enough for a check, too. */
    const bool precise = kry_describe(step).term == KRY_TERM_PRECISE && !KRY_IS_SINGLE(work->type);
    if (by_vendor(work) && (is_plain(step) || precise)) {
        KRY_TRY(kry_vendor_product(work, step, &product));
        return vector_step(work, step, &product);
    }
    return kry_is_sparse(work->matrix) ? sparse_step(work, step) : dense_step(work, step);
}

/* A pass that reads a dense matrix once. If the kernel of its second step does the first step's
 * product, that product waits from one pass to the next. */
static krylith_status one_pass(kry_work *work)
{
    kry_plan *plan = kry_plan_of(work);
    const krylith_operation operation = plan->one_pass;
    const kry_shape shape = kry_one_pass_shape(work, operation);
    const bool thin = shape.share * KRY_SIZE_OF(work->type) < KRY_ONE_PASS_BYTES;
    kry_launch launch = describe(work, work->pass[operation], shape);
    kry_grid grid = grid_of(work, &launch, true);
    launch.dense = kry_dense_of(work, operation);
    launch.parts = parts_of(work, 1 - operation, shape.parts);
    grid.threads = KRY_MAX(shape.lanes, KRY_BLOCK);
    grid.cluster = launch.team;
    grid.blocks *= launch.team;
    grid.shared_bytes =
        KRY_ONE_PASS_HEADER + shape.share * shape.lanes * (int)KRY_SIZE_OF(work->type);

    if (operation == KRYLITH_ADJOINT)
        KRY_TRY(kry_cuda_step(work, work->pass[0], plan->primed ? &launch.parts : NULL));
    KRY_TRY(kry_cuda_launch(work->context,
                            plan->kernels.one_pass[operation][shape.team > 1 ? KRY_LONG_ROWS
                                                              : thin         ? KRY_SHORT_ROWS
                                                                             : KRY_MEDIUM_ROWS],
                            &launch, grid));
    plan->primed = true;
    return operation == KRYLITH_FORWARD ? kry_cuda_step(work, work->pass[1], &launch.parts)
                                        : KRYLITH_OK;
}

krylith_status kry_cuda_iterate(kry_work *work, int64_t passes)
{
    if (kry_is_resident(work))
        return kry_iterate_resident(work, passes);
    for (int64_t k = 0; k < passes; k++) {
        if (kry_plan_of(work)->one_pass >= 0 && !by_vendor(work)) {
            KRY_TRY(one_pass(work));
        } else {
            KRY_TRY(kry_cuda_step(work, work->pass[0], NULL));
            KRY_TRY(kry_cuda_step(work, work->pass[1], NULL));
        }
    }
    return KRYLITH_OK;
}
