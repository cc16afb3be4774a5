/* Launches a kernel for each step: one where the product and the step are fused, and otherwise a
 * product that leaves parts and then the step. */
#include "kernels/cuda/launch/launch.h"

static kry_launch describe(const kry_work *work, kry_step step, kry_shape shape)
{
    const kry_plan *plan = kry_plan_of(work);
    const int turned = work->layout[KRYLITH_FORWARD]; /* see bare_product */
    return (kry_launch){.frame = work->frame,
                        .step = step,
                        .blocks = shape.blocks,
                        .together = shape.apart ? 1 : work->frame.rhs_count,
                        .group = kry_group_rhs(work, work->frame.rhs_count).size,
                        .slices_per_warp = shape.slices_per_warp,
                        .batches_per_thread = shape.batches_per_thread,
                        .columns_per_part = shape.columns_per_part,
                        .backwards = step == work->scheme->pass[1],
                        .lanes = shape.lanes,
                        .crew = shape.crew,
                        .team = KRY_MAX(shape.team, 1),
                        .dress = work->dress,
                        .interleaved = {plan->interleaved[turned], plan->interleaved[1 - turned]},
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
    const kry_grouping groups = kry_group_rhs(work, work->frame.rhs_count);
    const int64_t blocks = KRY_CEIL_DIV(length * groups.size, 4LL * KRY_BLOCK);
    const kry_launch launch = describe(work, step, (kry_shape){.blocks = (int)blocks});
    const kry_grid grid = {.blocks = blocks * groups.count, .threads = KRY_BLOCK};
    return kry_cuda_launch(work->context, kry_plan_of(work)->kernels.interleave, &launch, grid);
}

/* Pieces and panels wait for those before them. */
static bool is_whole(const kry_work *work, kry_step step)
{
    const kry_sliced *sliced = kry_sliced_of(work, kry_describe(step).operation);
    return sliced->piece_count == 0 && sliced->panels == 1;
}

/* A step in lines or bundles. In lines it interleaves the x of `next`, unless that is
 * KRY_STEP_COUNT. */
static krylith_status shared_step(kry_work *work, kry_step step, kry_step next)
{
    const kry_kernels *kernels = &kry_plan_of(work)->kernels;
    const kry_grouping groups = kry_group_rhs(work, work->frame.rhs_count);
    const bool lines = groups.sharing == KRY_IN_LINES;
    const kry_shape shape = (lines ? kry_many_rhs_shape : kry_bundle_shape)(work, step);
    kry_launch launch = describe(work, step, shape);
    launch.next = next;
    launch.sparse = kry_slices_of(work, kry_describe(step).operation);
    launch.backwards &= is_whole(work, step);
    const kry_grid grid = {.blocks = launch.blocks * groups.count + work->frame.rhs_count,
                           .threads = KRY_BLOCK,
                           .shared_bytes =
                               shape.slices_per_warp * KRY_BLOCK_WARPS * (int)sizeof(kry_slice),
                           .overlaps = kry_plan_of(work)->clusters};
    return kry_cuda_launch(work->context,
                           lines ? kernels->many_rhs[groups.width][step] : kernels->bundle[step],
                           &launch, grid);
}

/* Whether the matrix of a step is in another order than the vectors. */
static bool is_at_odds(const kry_work *work, kry_step step)
{
    return kry_sliced_of(work, kry_describe(step).operation)->former.data &&
           !kry_plan_of(work)->reordered;
}

/* Only the steps that come often have kernels for lines or bundles. */
static kry_rhs_sharing sharing_in(const kry_work *work, kry_step step)
{
    const kry_rhs_sharing sharing = kry_group_rhs(work, work->frame.rhs_count).sharing;
    if (sharing == KRY_IN_TURN || !is_plain(step) || is_at_odds(work, step))
        return KRY_IN_TURN;
    const kry_kernels *kernels = &kry_plan_of(work)->kernels;
    const bool able = sharing == KRY_IN_LINES ? kernels->many_rhs[0][step] != NULL
                                              : kernels->bundle[step] && is_whole(work, step);
    return able ? sharing : KRY_IN_TURN;
}

static const void *sparse_kernel(const kry_work *work, const kry_launch *launch, bool deep)
{
    const kry_kernels *kernels = &kry_plan_of(work)->kernels;
    const kry_step step = launch->step;
    const bool panels = launch->sparse.last_panel > 0;
    const void *coded = (panels ? kernels->coded_panels : kernels->coded)[step];
    const void *runs = kernels->runs[kry_sliced_of(work, kry_describe(step).operation)->run][step];
    return launch->sparse.former           ? kernels->sparse[KRY_STEP_COUNT]
           : work->dress.marks             ? kernels->marked[step]
           : kry_is_dressed(work)          ? kernels->dressed[step]
           : launch->sparse.codes && coded ? coded
           : runs                          ? runs
           : !panels && deep && kernels->long_rows[step]
               ? kernels->long_rows[step]
               : kernel_for(panels ? kernels->panels : kernels->sparse, step);
}

static krylith_status sparse_step(kry_work *work, kry_step step)
{
    const kry_rhs_sharing sharing = kry_is_dressed(work) ? KRY_IN_TURN : sharing_in(work, step);
    if (sharing == KRY_IN_LINES)
        KRY_TRY(interleave(work, step));
    if (sharing != KRY_IN_TURN)
        return shared_step(work, step, KRY_STEP_COUNT);
    const kry_shape shape = kry_sparse_shape(work, step);
    kry_launch launch = describe(work, step, shape);
    kry_grid grid = grid_of(work, &launch, true);
    launch.sparse = kry_slices_of(work, kry_describe(step).operation);
    launch.backwards &= is_whole(work, step);
    grid.shared_bytes = shape.slices_per_warp * KRY_BLOCK_WARPS * (int)sizeof(kry_slice);
    if (!is_at_odds(work, step))
        launch.sparse.former = NULL;
    return kry_cuda_launch(work->context, sparse_kernel(work, &launch, shape.deep), &launch, grid);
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
    if (work->dress.x)
        launch.frame.vector[kry_common_source(work, step)] = (void *)work->dress.x;
    KRY_TRY(kry_cuda_launch(work->context,
                            symmetric ? kernels->symmetric : kernels->dense[!is_plain(step)],
                            &launch, grid_of(work, &launch, false)));
    return vector_step(work, step, &launch.parts);
}

/* y <- A x or A^H x. The kernels of blended_product serve both, the second on a view in which the
 * two sides have changed places. */
static krylith_status bare_product(const kry_work *work, krylith_operation operation, const void *x,
                                   void *y)
{
    kry_work bare = *work;
    kry_frame *frame = &bare.frame;
    for (int side = 0; side < 2; side++) {
        bare.layout[side] = work->layout[side ^ operation];
        frame->length[side] = work->frame.length[side ^ operation];
        frame->ld[side] = work->frame.ld[side ^ operation];
    }
    bare.dress = (kry_dress){0};
    frame->vector[KRY_B] = frame->vector[KRY_X] = frame->sums = NULL;
    frame->vector[KRY_FREE(1)] = (void *)x;
    frame->vector[KRY_FREE(0)] = y;
    frame->blend[0] = 1;
    frame->blend[1] = frame->blend[2] = 0;
    return (kry_reads_sparse(work) ? sparse_step : dense_step)(&bare, KRY_STEP_blended_product);
}

/* Copying x and the product between the two orders costs less than gathering from afar. */
static krylith_status reordered_step(kry_work *work, kry_step step)
{
    const kry_block x = kry_reordering_room(work, 0, work->type);
    const kry_block y = kry_reordering_room(work, 1, work->type);
    kry_block source = kry_block_of(work, kry_common_source(work, step));
    if (work->dress.x)
        source.data = (void *)work->dress.x;
    KRY_TRY(kry_reorder(work, x, source, false));
    kry_plan_of(work)->reordered = true;
    const krylith_status status = bare_product(work, kry_describe(step).operation, x.data, y.data);
    kry_plan_of(work)->reordered = false;
    KRY_TRY(status);
    KRY_TRY(kry_reorder(work, x, y, true));
    return vector_step(work, step, &(kry_given){x.data, x.rhs_stride, 0, 1, 1, .wide = false});
}

/* Only the plainest kernel has a dressed form. The others gain more than a second kernel costs. */
static krylith_status dressed_step(kry_work *work, kry_step step)
{
    const krylith_operation operation = kry_describe(step).operation;
    const kry_sliced *sliced = kry_sliced_of(work, operation);
    if (sliced->panels == 1 && sliced->run == 1 && !sliced->codes.data &&
        !kry_sparse_shape(work, step).deep && sharing_in(work, step) != KRY_IN_LINES)
        return sparse_step(work, step);
    const void *x = work->dress.x ? work->dress.x : work->place[kry_common_source(work, step)];
    KRY_TRY(bare_product(work, operation, x, work->room));
    return vector_step(work, step, &(kry_given){work->room, work->frame.ld[operation], 0, 1, 1, 0});
}

static bool by_vendor(const kry_work *work)
{
    return work->product_elsewhere && kry_uses_vendor(work, work->frame.rhs_count);
}

/* A step that also leaves the next one's product, from the same reading of a dense matrix. */
static krylith_status leading_step(kry_work *work, kry_step step)
{
    kry_plan *plan = kry_plan_of(work);
    const kry_read_once *chosen = &plan->read_once;
    kry_launch launch = describe(work, step, chosen->shape);
    const kry_grid usual = grid_of(work, &launch, true);
    kry_grid grid = chosen->grid;
    launch.dense = kry_dense_of(work, chosen->operation);
    launch.parts = parts_of(work, 1 - chosen->operation, chosen->shape.parts);
    grid.blocks = usual.blocks * KRY_MAX(grid.cluster, 1);
    grid.overlaps = usual.overlaps && !grid.cooperative;
    plan->primed = work->has_led = true;
    return kry_cuda_launch(work->context,
                           chosen->kind == KRY_LONGEST_ROWS && kry_is_dressed(work)
                               ? plan->kernels.dressed_grid[step]
                               : plan->kernels.read_once[chosen->operation][chosen->kind],
                           &launch, grid);
}

/* A cooperative grid has room for one right-hand side. */
static bool reads_once(const kry_work *work)
{
    const kry_read_once *once = &kry_plan_of(work)->read_once;
    return !by_vendor(work) && once->shape.blocks > 0 &&
           (!once->grid.cooperative || work->frame.rhs_count == 1);
}

krylith_status kry_cuda_step(kry_work *work, kry_step step, const kry_given *given)
{
    kry_plan *plan = kry_plan_of(work);
    const krylith_operation operation = kry_describe(step).operation;
    const bool primed = plan->primed && work->follows;
    kry_given product = {0};
    plan->primed = false;
    if (given || kry_describe(step).term == KRY_TERM_NONE)
        return vector_step(work, step, given ? given : &product);
    if (reads_once(work) && work->leads && operation == plan->read_once.operation)
        return leading_step(work, step);
    if (reads_once(work) && primed) {
        product = parts_of(work, operation, plan->read_once.shape.parts);
        return vector_step(work, step, &product);
    }
    /* In double precision cuBLAS's product is precise enough for a check, too. */
    const bool precise = kry_describe(step).term == KRY_TERM_PRECISE &&
                         !KRY_IS_SINGLE(work->type) && kry_reads_dense(work);
    if (by_vendor(work) && (is_plain(step) || precise)) {
        work->context->vendor_products++;
        KRY_TRY(kry_vendor_product(work, step, &product));
        return vector_step(work, step, &product);
    }
    if (is_plain(step) && is_at_odds(work, step) && !work->frame.z_flips)
        return reordered_step(work, step);
    if (step == KRY_STEP_adjoint_product && !work->scheme->method) /* which needs no sums */
        return bare_product(work, operation, work->frame.vector[KRY_FREE(0)],
                            work->frame.vector[KRY_FREE(1)]);
    if (!kry_reads_sparse(work))
        return dense_step(work, step);
    return kry_is_dressed(work) ? dressed_step(work, step) : sparse_step(work, step);
}

krylith_status kry_cuda_advance(kry_work *work, kry_step step)
{
    const kry_launch launch = describe(work, step, (kry_shape){0});
    const kry_grid grid = {.blocks = work->frame.rhs_count,
                           .threads = KRY_WARP,
                           .overlaps = kry_plan_of(work)->clusters};
    return kry_cuda_launch(work->context, kry_plan_of(work)->kernels.advance, &launch, grid);
}

static krylith_status interleaved_pass(kry_work *work)
{
    kry_plan *plan = kry_plan_of(work);
    if (!plan->primed)
        KRY_TRY(interleave(work, work->scheme->pass[0]));
    plan->primed = true;
    KRY_TRY(shared_step(work, work->scheme->pass[0], work->scheme->pass[1]));
    return shared_step(work, work->scheme->pass[1], work->scheme->pass[0]);
}

static krylith_status run_pass(kry_work *work)
{
    if (!by_vendor(work) && sharing_in(work, work->scheme->pass[0]) == KRY_IN_LINES)
        return interleaved_pass(work);
    kry_work paired = *work;
    paired.leads = paired.follows = true;
    KRY_TRY(kry_cuda_step(&paired, work->scheme->pass[0], NULL));
    return kry_cuda_step(&paired, work->scheme->pass[1], NULL);
}

krylith_status kry_cuda_iterate(kry_work *work, int64_t passes)
{
    if (kry_is_resident(work))
        return kry_iterate_resident(work, passes);
    KRY_TRY(kry_reorder_for_passes(work));
    for (int64_t k = 0; k < passes; k++)
        KRY_TRY(run_pass(work));
    return KRYLITH_OK;
}
