/* The GPU's maps, sort and scan, and the building of the sliced layout. */
#include "kernels/cuda/setup/setup.h"
#include "elementwise/building/maps.h"
#include "matrix/assemble.h"

krylith_status kry_cuda_map(krylith_context *context, kry_map map, const void *args, int64_t count,
                            int64_t rhs_count, kry_tally tally)
{
#define KRY_LIST_SIZE(name) sizeof(kry_##name##_args),
    static const size_t sizes[] = {KRY_ALL_MAPS(KRY_LIST_SIZE) KRY_CREW_MAPS(KRY_LIST_SIZE)};
    if (count == 0 || rhs_count == 0)
        return KRYLITH_OK;
    kry_map_launch launch = {.count = count, .rhs_count = rhs_count, .tally = tally};
    memcpy(launch.args, args, sizes[map]);
    const int layers = (int)KRY_MIN(rhs_count, UINT16_MAX);
    const int64_t enough = KRY_CEIL_DIV(64 * context->gpu->processors, layers);
    const int lanes = map >= KRY_FIRST_CREW_MAP ? *(const int32_t *)args : 1;
    const kry_grid grid = {.blocks = KRY_MIN(KRY_CEIL_DIV(count * lanes, KRY_BLOCK), enough),
                           .threads = KRY_BLOCK,
                           .layers = layers};
    return kry_cuda_launch(context, kry_map_kernel(map), &launch, grid);
}

krylith_status kry_cuda_sort(krylith_context *context, kry_sort *sort)
{
    cudaStream_t stream = context->gpu->stream;
    size_t bytes = 0;
    kry_buffer scratch;
    if (sort->count == 0)
        return KRYLITH_OK;
    KRY_CUDA(context, kry_cub_sort(NULL, &bytes, sort->keys, sort->order, sort->count, sort->bits,
                                   &sort->swapped, stream));
    KRY_TRY(kry_allocate(context, &scratch, (int64_t)bytes, 1));
    const cudaError_t error = kry_cub_sort(scratch.data, &bytes, sort->keys, sort->order,
                                           sort->count, sort->bits, &sort->swapped, stream);
    kry_release(context, &scratch);
    return kry_cuda_status(context, error, "a sort");
}

krylith_status kry_cuda_scan(krylith_context *context, int64_t *values, int64_t count)
{
    cudaStream_t stream = context->gpu->stream;
    size_t bytes = 0;
    kry_buffer scratch;
    KRY_CUDA(context, kry_cub_scan(NULL, &bytes, values, count, stream));
    KRY_TRY(kry_allocate(context, &scratch, (int64_t)bytes, 1));
    const cudaError_t error = kry_cub_scan(scratch.data, &bytes, values, count, stream);
    kry_release(context, &scratch);
    return kry_cuda_status(context, error, "a scan");
}

typedef struct packer {
    krylith_context *context;
    const kry_csr *csr;
    kry_sliced *sliced;
    kry_packing args;
    kry_buffer counts, sizes;
    kry_csr renumbered;
    int64_t far; /* scattered entries in levels that reach over much of x */
} packer;

static krylith_status run_stage(krylith_context *context, kry_pack_stage stage,
                                const kry_packing *args, int64_t threads)
{
    const kry_grid grid = {.blocks = KRY_CEIL_DIV(threads, KRY_BLOCK), .threads = KRY_BLOCK};
    return kry_cuda_launch(context, kry_pack_kernel(stage), args, grid);
}

/* Shallow slices give a small matrix enough warps, and keep those of its longest rows from being
 * much more work than the rest. Deep ones cost less, and cut fewer rows into pieces. */
static int choose_depth(const krylith_context *context, const kry_csr *csr, int panels, int run)
{
    const double entries = (double)csr->entries.count;
    const double a_row = entries / fmax(1, csr->rows) / panels;
    const double a_thread = entries / (1024.0 * context->gpu->processors);
    const double most = run > 1 ? KRY_MAX_DEPTH : fmax(32, fmin(a_thread / 8, KRY_MAX_DEPTH));
    if (context->tuning.depth > 0)
        return KRY_MIN(context->tuning.depth, KRY_MAX_DEPTH);
    return (int)fmax(
        panels > 1 ? 16 : 8,
        fmin(ceil(fmax(fmin(1.4 * a_thread, (panels > 1 ? 1.4 : 2) * a_row), a_row / 8)), most));
}

/* Cuts the rows into slices, and finds where each one's values and words will lie. */
static krylith_status lay_out(packer *p, int panels)
{
    krylith_context *context = p->context;
    kry_packing *args = &p->args;
    kry_sliced *sliced = p->sliced;
    const int64_t groups = args->groups * panels;
    int64_t totals[3];
    args->panels = sliced->panels = panels;
    const int run = args->run = sliced->run = panels == 1 ? args->run : 1;
    const int depth = choose_depth(context, p->csr, panels, run);
    const int piece_depth = context->tuning.depth > 0 ? depth : KRY_MAX(depth, 16);
    args->depth = KRY_MAX(depth / run, 1) * run;
    args->piece_depth = KRY_MAX(piece_depth / run, 1) * run;
    args->panel_width = (int32_t)KRY_CEIL_DIV((int64_t)p->csr->columns, panels);
    kry_release(context, &p->counts);
    kry_release(context, &p->sizes);
    kry_release(context, &sliced->slices);

    KRY_TRY(kry_allocate(context, &p->counts, groups + 1, sizeof(int64_t)));
    args->counts = p->counts.data;
    KRY_TRY(run_stage(context, KRY_COUNT_SLICES, args, (groups + 1) * KRY_WARP));
    KRY_TRY(kry_cuda_scan(context, args->counts, groups + 1));
    KRY_TRY(kry_fetch_bytes(context, totals, args->counts + groups, sizeof *totals));
    const int64_t count = totals[0] & UINT32_MAX;
    if (count >= INT32_MAX)
        return KRY_FAIL(context, KRYLITH_ERROR_LIMIT, "the matrix has too many entries");
    args->slice_count = sliced->slice_count = (int32_t)count;
    sliced->piece_count = (int32_t)(totals[0] >> 32);

    KRY_TRY(kry_allocate(context, &sliced->slices, count + 1, sizeof(kry_slice)));
    KRY_TRY(kry_allocate(context, &p->sizes, 2 * count + 4, sizeof(int64_t)));
    KRY_TRY(context->backend->fill(context, p->sizes.data, 0, p->sizes.bytes));
    args->slices = sliced->slices.data;
    args->sizes = p->sizes.data;
    KRY_TRY(run_stage(context, KRY_CUT_SLICES, args, groups * KRY_WARP));
    KRY_TRY(run_stage(context, KRY_MEASURE_SLICES, args, count * KRY_WARP));
    KRY_TRY(kry_cuda_scan(context, args->sizes, 2 * count + 2));
    KRY_TRY(kry_fetch_bytes(context, totals, args->sizes + 2 * count + 1, sizeof totals));
    sliced->word_count = totals[0] - p->csr->entries.count;
    sliced->scattered = totals[1];
    p->far = totals[2];
    return KRYLITH_OK;
}

/* Panels pay where x would be read at random from beyond L2, and often enough to make up for the
 * partial sum that each panel leaves of each row. */
static int choose_panels(const packer *p)
{
    const kry_csr *csr = p->csr;
    const double l2_bytes = p->context->gpu->l2_bytes;
    const double x_bytes = (double)csr->columns * p->args.value_bytes;
    if (x_bytes < 0.6 * l2_bytes || (double)p->far < 0.15 * (double)csr->entries.count)
        return 1;
    const double wanted = ceil(x_bytes / (0.3 * l2_bytes));
    const double affordable = (double)p->far / fmax(1, csr->rows) / 2;
    const double panels = fmin(fmin(wanted, affordable), UINT8_MAX);
    return x_bytes / panels < 0.7 * l2_bytes ? (int)panels : 1;
}

/* A warp takes enough slices to outweigh the beginning and end of its block, and few enough that
 * the last blocks do not leave the GPU idle: fewer where long rows make slices uneven, and more
 * where they are quickly done, for a table of values and near gathers. */
static int choose_slices_per_warp(const krylith_context *context, krylith_type type,
                                  const kry_sliced *sliced)
{
    const int64_t count = KRY_MAX(sliced->slice_count, 1);
    const bool quick = sliced->codes.data && 10 * sliced->scattered < sliced->entries.count;
    const int64_t entries = sliced->piece_count > 0                        ? 1024
                            : quick                                        ? 4096
                            : type == KRYLITH_FLOAT || sliced->former.data ? 2048
                                                                           : 1400;
    const int64_t weighty = entries / (sliced->entries.count / count + 2 * (int64_t)KRY_WARP);
    const int64_t spread = count / context->gpu->processors / (16 * (int64_t)KRY_BLOCK_WARPS);
    const int64_t chosen =
        context->tuning.slices > 0 ? context->tuning.slices : KRY_MIN(weighty, spread);
    return (int)KRY_MAX(1, KRY_MIN(chosen, KRY_MAX_SLICES_PER_WARP));
}

static krylith_status order_tiles(packer *p)
{
    krylith_context *context = p->context;
    kry_sliced *sliced = p->sliced;
    const int64_t tiles = KRY_CEIL_DIV((int64_t)sliced->slice_count,
                                       (int64_t)sliced->slices_per_warp * KRY_BLOCK_WARPS);
    kry_release(context, &p->counts);
    KRY_TRY(kry_allocate(context, &p->counts, 3 * tiles, sizeof(int32_t)));
    KRY_TRY(kry_allocate(context, &sliced->order, tiles, sizeof(int32_t)));
    int32_t *spare = p->counts.data;
    kry_sort sort = {{spare, spare + tiles},
                     {{sliced->order.data, 0}, {spare + 2 * tiles, 0}},
                     tiles,
                     31,
                     false};
    p->args.slices_per_warp = sliced->slices_per_warp;
    p->args.to_rows = sliced->order.data;
    p->args.to_columns = spare;
    KRY_TRY(run_stage(context, KRY_LOCATE_TILES, &p->args, tiles * KRY_WARP));
    return kry_sort_order(context, sort);
}

/* A smaller matrix stays in L2, or runs in the resident kernel. */
static bool is_large(const krylith_context *context, krylith_type type, int64_t entries)
{
    return entries * KRY_SIZE_OF(type) > context->gpu->l2_bytes;
}

/* Whether to look for runs or for a table. `forced` is the tuning: 1 at any size, and 2 never. */
static bool is_worth_a_look(const packer *p, krylith_type type, int forced)
{
    const int64_t count = p->csr->entries.count;
    return !KRY_IS_COMPLEX(type) && count > 0 && forced != 2 &&
           (forced || is_large(p->context, type, count));
}

/* For a stage that strides over the entries: one each, up to as many as the GPU holds at once. */
static int64_t striding_threads(const packer *p)
{
    return KRY_MIN(p->csr->entries.count, 2048 * (int64_t)p->context->gpu->processors);
}

static krylith_status find_run(packer *p, krylith_type type)
{
    krylith_context *context = p->context;
    uint8_t broken[KRY_LONGEST_RUN + 1];
    p->args.run = 1;
    if (!is_worth_a_look(p, type, context->tuning.runs))
        return KRYLITH_OK;
    p->args.counts = context->tally.data;
    KRY_TRY(context->backend->fill(context, p->args.counts, 0, sizeof broken));
    KRY_TRY(run_stage(context, KRY_BREAK_RUNS, &p->args, striding_threads(p)));
    KRY_TRY(kry_fetch_bytes(context, broken, p->args.counts, sizeof broken));
    for (int run = 2; run <= KRY_LONGEST_RUN; run++)
        if (!broken[run])
            p->args.run = run;
    return KRYLITH_OK;
}

static krylith_status allocate_words(packer *p, kry_buffer *words, int run)
{
    KRY_TRY(kry_allocate(p->context, words, p->sliced->word_count / run + KRY_WORD_PADDING,
                         sizeof(int32_t)));
    return p->context->backend->fill(p->context, words->data, 0, words->bytes);
}

static krylith_status tabulate(packer *p, krylith_type type)
{
    krylith_context *context = p->context;
    kry_sliced *sliced = p->sliced;
    const int64_t count = sliced->entries.count;
    uint64_t distinct;
    if (sliced->entries.origins.data || !is_worth_a_look(p, type, context->tuning.table))
        return KRYLITH_OK;
    kry_release(context, &p->counts);
    KRY_TRY(kry_allocate(context, &p->counts, KRY_TABLE_SIZE + 1, sizeof distinct));
    KRY_TRY(kry_allocate(context, &sliced->table, KRY_TABLE_SIZE, KRY_SIZE_OF(type)));
    KRY_TRY(kry_allocate(context, &sliced->codes, count + KRY_WARP, 1));
    KRY_TRY(context->backend->fill(context, (char *)sliced->codes.data + count, 0, KRY_WARP));
    KRY_TRY(context->backend->fill(context, sliced->table.data, 0, sliced->table.bytes));
    KRY_TRY(context->backend->fill(context, p->counts.data, 0, p->counts.bytes));
    p->args.codes = sliced->codes.data;
    p->args.table = sliced->table.data;
    p->args.holders = p->counts.data;
    /* One block alone shows most matrices to have too many values, and sooner than all would. */
    for (int whole = 0; whole < 2; whole++) {
        p->args.value_count = whole ? count : KRY_MIN(count, 2LL * KRY_BLOCK);
        KRY_TRY(run_stage(context, KRY_CODE_VALUES, &p->args, whole ? striding_threads(p) : 1));
        KRY_TRY(
            kry_fetch_bytes(context, &distinct, p->args.holders + KRY_TABLE_SIZE, sizeof distinct));
        if (distinct > KRY_TABLE_SIZE / 2) {
            kry_release(context, &sliced->codes);
            kry_release(context, &sliced->table);
            break;
        }
    }
    sliced->has_one_value = distinct == 1;
    return KRYLITH_OK;
}

/* Whether the rows are short and their entries scattered, as those of a mesh in no order are. */
static bool may_be_a_mesh(const packer *p, krylith_type type)
{
    enum { LONGEST_MEAN_ROW = 128 };
    const int64_t entries = p->csr->entries.count;
    const int forced = p->context->tuning.renumber;
    return forced ? forced == 1
                  : is_large(p->context, type, entries / 2) && p->sliced->piece_count == 0 &&
                        entries <= LONGEST_MEAN_ROW * (int64_t)p->csr->rows && 2 * p->far > entries;
}

static void read_from(packer *p, const kry_csr *csr)
{
    p->csr = csr;
    p->args.offsets = csr->offsets.data;
    p->args.indices = csr->indices.data;
    p->args.from_values = csr->entries.values.data;
    p->args.from_origins = kry_origins(&csr->entries);
}

static krylith_status pack(packer *p, krylith_type type, bool may_renumber)
{
    krylith_context *context = p->context;
    const kry_values *entries = &p->csr->entries;
    kry_sliced *sliced = p->sliced;
    KRY_TRY(find_run(p, type));
    KRY_TRY(lay_out(p, KRY_MAX(context->tuning.panels, 1)));
    if (may_renumber && may_be_a_mesh(p, type))
        KRY_TRY(kry_renumber(context, type, p->csr, &p->renumbered, &sliced->former));
    if (sliced->former.data) {
        read_from(p, &p->renumbered);
        KRY_TRY(find_run(p, type));
        KRY_TRY(lay_out(p, KRY_MAX(context->tuning.panels, 1)));
    }
    if (context->tuning.panels == 0 && choose_panels(p) > 1)
        KRY_TRY(lay_out(p, choose_panels(p)));

    KRY_TRY(allocate_words(p, &sliced->words, 1));
    if (sliced->run > 1)
        KRY_TRY(allocate_words(p, &sliced->run_words, sliced->run));
    KRY_TRY(kry_allocate_values(context, &sliced->entries, type, entries->count,
                                entries->origins.data != NULL, entries->origins_are_64));
    p->args.words = sliced->words.data;
    p->args.run_words = sliced->run_words.data;
    p->args.values = sliced->entries.values.data;
    p->args.origins = kry_origins(&sliced->entries);
    KRY_TRY(run_stage(context, KRY_FILL_SLICES, &p->args,
                      ((int64_t)sliced->slice_count + 1) * KRY_WARP));
    KRY_TRY(tabulate(p, type));
    sliced->slices_per_warp = choose_slices_per_warp(context, type, sliced);

    /* Pieces and panels depend on the natural order. */
    const bool large = (int64_t)p->csr->columns * p->args.value_bytes > context->gpu->l2_bytes / 4;
    const bool free_order = sliced->piece_count == 0 && sliced->panels == 1 && !sliced->former.data;
    return free_order && (large || context->tuning.slices > 0) ? order_tiles(p) : KRYLITH_OK;
}

krylith_status kry_cuda_pack(krylith_context *context, krylith_type type, const kry_csr *csr,
                             bool may_renumber, kry_sliced *sliced)
{
    packer p = {.context = context,
                .sliced = sliced,
                .args = {.rows = csr->rows,
                         .value_bytes = (int32_t)KRY_SIZE_OF(type),
                         .far = (int32_t)(context->gpu->l2_bytes / 16 / KRY_SIZE_OF(type)),
                         .groups = KRY_CEIL_DIV((int64_t)csr->rows, KRY_PACK_GROUP)}};
    read_from(&p, csr);
    const krylith_status status = pack(&p, type, may_renumber);
    kry_release_csr(context, &p.renumbered);
    kry_release(context, &p.counts);
    kry_release(context, &p.sizes);
    return status;
}

krylith_status kry_cuda_unpack(krylith_context *context, const kry_sliced *sliced, int32_t *rows,
                               int32_t *columns)
{
    const kry_packing args = {.slice_count = sliced->slice_count,
                              .slices = sliced->slices.data,
                              .words = sliced->words.data,
                              .former = sliced->former.data,
                              .to_rows = rows,
                              .to_columns = columns};
    return run_stage(context, KRY_UNPACK_SLICES, &args, (int64_t)sliced->slice_count * KRY_WARP);
}
