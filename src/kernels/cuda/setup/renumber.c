/* Renumbers a mesh so that neighbours get near numbers, and a product's gathers find them in L1.
 *
 * Random seeds grow into cells, by one link a round. The rows are sorted by coarse cell, and within
 * that by fine cell. Unlike a search from one corner, this takes only a few rounds. */
#include "kernels/cuda/setup/setup.h"
#include "matrix/assemble.h"

/* A fine cell is about a warp's rows, and a coarse one a block's. The rounds cover a cell in
 * three dimensions; rows that they miss in two stay with their fine cell. */
enum { FINE = 32, FINE_ROUNDS = 4, COARSE = 512, COARSE_ROUNDS = 8 };

enum { FINE_CELLS, CELLS, KEYS, SPARE_KEYS, SPARE_ORDER, ARRAYS };

typedef struct renumberer {
    krylith_context *context;
    kry_renumbering args;
    kry_buffer arrays, renamed;
} renumberer;

static int32_t *array(const renumberer *r, int which)
{
    return (int32_t *)r->arrays.data + (int64_t)which * r->args.rows;
}

static krylith_status run(const renumberer *r, kry_cell_stage stage, int lanes)
{
    const kry_grid grid = {.blocks = KRY_CEIL_DIV((r->args.rows + 1LL) * lanes, KRY_BLOCK),
                           .threads = KRY_BLOCK};
    return kry_cuda_launch(r->context, kry_cell_kernel(stage), &r->args, grid);
}

/* `rounds` is even, so that the cells end where they began. */
static krylith_status form_cells(renumberer *r, int which, int size, int rounds)
{
    int32_t *const turns[] = {array(r, which), array(r, KEYS)};
    r->args.cell_size = size;
    r->args.to = turns[0];
    KRY_TRY(run(r, KRY_SOW_SEEDS, 1));
    for (int round = 0; round < rounds; round++) {
        r->args.cells = turns[round % 2];
        r->args.to = turns[1 - round % 2];
        KRY_TRY(run(r, KRY_GROW_CELLS, KRY_ROW_LANES));
    }
    return KRYLITH_OK;
}

static krylith_status sort_by(renumberer *r, const int32_t *cells)
{
    kry_sort sort = {{array(r, KEYS), array(r, SPARE_KEYS)},
                     {{r->args.former, false}, {array(r, SPARE_ORDER), false}},
                     r->args.rows,
                     ilogb(r->args.rows + 1.0) + 1,
                     false};
    r->args.cells = cells;
    r->args.to = sort.keys[0];
    KRY_TRY(run(r, KRY_KEY_BY_CELL, 1));
    return kry_sort_order(r->context, sort);
}

static krylith_status renumber(renumberer *r, krylith_type type, const kry_values *entries,
                               kry_csr *to, kry_buffer *former)
{
    krylith_context *context = r->context;
    kry_renumbering *args = &r->args;
    KRY_TRY(kry_allocate(context, &r->arrays, args->rows, ARRAYS * sizeof(int32_t)));
    KRY_TRY(kry_allocate(context, &r->renamed, entries->count, sizeof(int32_t)));
    KRY_TRY(kry_allocate(context, former, args->rows, sizeof(int32_t)));
    KRY_TRY(kry_allocate(context, &to->offsets, args->rows + 1LL, sizeof(int64_t)));
    args->fine = array(r, FINE_CELLS);
    args->former = former->data;
    args->fresh = array(r, KEYS);
    args->renamed = r->renamed.data;
    args->near = context->tally.data;
    args->to_offsets = to->offsets.data;
    KRY_TRY(form_cells(r, FINE_CELLS, FINE, FINE_ROUNDS));
    KRY_TRY(form_cells(r, CELLS, COARSE, COARSE_ROUNDS));
    KRY_TRY(sort_by(r, NULL));
    KRY_TRY(sort_by(r, array(r, CELLS)));
    KRY_TRY(run(r, KRY_INVERT_ORDER, 1));

    int64_t near;
    KRY_TRY(context->backend->fill(context, args->near, 0, sizeof near));
    KRY_TRY(run(r, KRY_RENAME_COLUMNS, KRY_ROW_LANES));
    KRY_TRY(kry_fetch_bytes(context, &near, args->near, sizeof near));
    /* In a graph without a geometry, little more than the diagonal and the cells' own links is. */
    if (2 * (near - args->rows) < entries->count - args->rows && context->tuning.renumber != 1) {
        kry_release(context, former);
        return KRYLITH_OK;
    }

    KRY_TRY(kry_cuda_scan(context, args->to_offsets, args->rows + 1LL));
    KRY_TRY(kry_allocate(context, &to->indices, entries->count, sizeof(int32_t)));
    KRY_TRY(kry_allocate_values(context, &to->entries, type, entries->count,
                                entries->origins.data != NULL, entries->origins_are_64));
    args->to_indices = to->indices.data;
    args->to_values = to->entries.values.data;
    args->to_origins = kry_origins(&to->entries);
    return run(r, KRY_MOVE_ENTRIES, KRY_ROW_LANES);
}

krylith_status kry_renumber(krylith_context *context, krylith_type type, const kry_csr *csr,
                            kry_csr *renumbered, kry_buffer *former)
{
    renumberer r = {.context = context,
                    .args = {.offsets = csr->offsets.data,
                             .indices = csr->indices.data,
                             .values = csr->entries.values.data,
                             .origins = kry_origins(&csr->entries),
                             .rows = csr->rows,
                             .value_bytes = (int32_t)KRY_SIZE_OF(type)}};
    *renumbered = (kry_csr){.rows = csr->rows, .columns = csr->columns};
    const krylith_status status = renumber(&r, type, &csr->entries, renumbered, former);
    kry_release(context, &r.arrays);
    kry_release(context, &r.renamed);
    return status;
}
