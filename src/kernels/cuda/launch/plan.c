/* Plans a workspace: finds its kernels, and sets aside the memory that they need. */
#include "kernels/cuda/launch/launch.h"

#define H100_PROCESSORS 132.0
/* An entry of x that comes from afar takes as long as so many entries of the matrix. */
#define SCATTERED_COST 3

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
    /* A step on some of a composed matrix's rows may have more blocks than one on all. */
    demand most = {.blocks =
                       work->a->stored ? 0 : KRY_VECTOR_WAVES * work->context->gpu->processors};
    for (int step = 0; step < KRY_STEP_COUNT; step++) {
        const krylith_operation operation = kry_describe(step).operation;
        note_parts(work, step, 0, &most);
        if (kry_reads_sparse(work)) {
            const kry_sliced *sliced = kry_sliced_of(work, operation);
            most.blocks = KRY_MAX(most.blocks, kry_sparse_shape(work, step).blocks);
            most.pieces = KRY_MAX(most.pieces, sliced->piece_count);
            if (sliced->former.data) /* room to put the vectors in another order */
                note_parts(work, step, 2, &most);
            most.panel_rows =
                KRY_MAX(most.panel_rows, (sliced->panels - 1) * work->frame.ld[operation]);
            if (kry_group_rhs(work, work->capacity).sharing == KRY_IN_LINES)
                most.blocks = KRY_MAX(most.blocks, kry_many_rhs_shape(work, step).blocks);
        } else if (kry_reads_dense(work)) {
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
    const bool read = side == 1 || kry_describe(work->scheme->pass[1]).operation == KRYLITH_ADJOINT;
    const kry_grouping groups = kry_group_rhs(work, work->capacity);
    if (!read || groups.sharing != KRY_IN_LINES)
        return 0;
    return KRY_LINE_BYTES +
           groups.count * groups.size * (work->frame.ld[side] + 1) * KRY_SIZE_OF(work->type);
}

static krylith_status allocate_scratch(kry_work *work)
{
    enum { SUMS, PIECES, PANELS, TEAMS, PARTS, BERTHS, INTERLEAVED, REGIONS = INTERLEAVED + 2 };
    krylith_context *context = work->context;
    kry_plan *plan = kry_plan_of(work);
    const demand most = find_demand(work);
    const int64_t wide = KRY_WIDE_SIZE_OF(work->type);
    const int64_t slot = sizeof(double);
    const int64_t bytes[REGIONS] = {
        [SUMS] = work->capacity * most.blocks * KRY_MAX_SUMS * slot,
        [PIECES] = work->capacity * most.pieces * wide,
        [PANELS] = work->capacity * most.panel_rows * wide,
        [TEAMS] = kry_team_mailbox_bytes(work),
        [PARTS] = work->capacity * most.part_entries * wide,
        [BERTHS] = work->scheme->method ? context->gpu->processors * (int64_t)sizeof(kry_berth) : 0,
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
    plan->berths = (kry_berth *)(scratch + start[BERTHS]);
    plan->panel_rows = most.panel_rows;
    /* A part of a matrix also takes the products of right-hand sides that have halted. */
    const int64_t cleared = start[work->needs & KRY_NEED_TERMS ? PARTS : BERTHS];
    if (start[REGIONS] > cleared)
        KRY_TRY(context->backend->fill(context, scratch + cleared, 0,
                                       (size_t)(start[REGIONS] - cleared)));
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

    KRY_TRY(kry_allocate_host(context, &work->plan, 1, sizeof(kry_plan)));
    kry_plan *plan = kry_plan_of(work);
    tables[work->type](&plan->kernels);
    plan->clusters = kry_has_clusters(context->gpu);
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
    const kry_operator *a = work->a;
    const int64_t entries = a->stored ? a->stored->desc.entries : 0;
    const int64_t scattered = kry_reads_sparse(work) ? kry_sliced_of(work, 0)->scattered +
                                                           kry_sliced_of(work, 1)->scattered
                                                     : 0;
    const double size =
        (double)(entries + 4 * (a->rows + a->columns)) * (double)work->frame.rhs_count;
    const double speed = fmin(1, work->context->gpu->processors / H100_PROCESSORS);
    /* A batch takes a small part of a tenth of a second, so that a solve can be watched and
     * stopped. */
    if (kry_is_resident(work))
        return (kry_pace){(int64_t)fmax(16, fmin(speed * 2.5e10 / (size + 1), 4000)), false};
    const double gathers = SCATTERED_COST * (double)scattered * (double)work->frame.rhs_count;
    return (kry_pace){(int64_t)fmax(1, fmin(speed * 4e9 / (size + gathers + 1), 64)), true};
}
