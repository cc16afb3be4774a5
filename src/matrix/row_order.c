#include "matrix/row_order.h"

#include <stdlib.h>

#include "elementwise/building/maps.h"
#include "matrix/assemble.h"
#include "matrix/share.h"

/* The rows go by bands of 2^BAND_BITS columns of the factor with the most levels, whose gathers
 * then stay in L1. Within a band they go by the factor with the fewest, whose entries then share
 * sectors.
 */
enum { BAND_BITS = 6, MINOR_BITS = 10, KEY_BITS = 31 };
enum { PAIRS = 128, FAR_COLUMNS = 1 << 14 }; /* the second are more than L1 holds */

/* The parts that have the rows of the whole, in their order. */
static int row_parts(const krylith_matrix *matrix)
{
    const int format = (int)matrix->desc.format;
    return format == KRY_SHARE   ? kry_share_of(matrix)->whole
           : format == KRY_STACK ? 2
                                 : format > KRY_STACK;
}

/* Says whether neighbouring rows are as far apart as any others, in the place that varies most. */
static krylith_status choose_key(krylith_context *context, kry_row_sorting *args, bool *scattered)
{
    int32_t sample[PAIRS][2][KRY_SAMPLED_PLACES];
    double spread[KRY_SAMPLED_PLACES] = {0}, step[KRY_SAMPLED_PLACES] = {0};
    kry_buffer room;
    KRY_TRY(kry_allocate(context, &room, 1, sizeof sample));
    args->keys = room.data;
    krylith_status status =
        kry_run_map(context, KRY_MAP_sample_rows, args, sizeof sample / sizeof(int32_t));
    if (status == KRYLITH_OK)
        status = kry_fetch_bytes(context, sample, room.data, sizeof sample);
    kry_release(context, &room);
    KRY_TRY(status);
    for (int place = 0; place < KRY_SAMPLED_PLACES; place++) {
        for (int k = 0; k < PAIRS; k++) {
            spread[place] += abs(sample[k][0][place] - sample[(k + 1) % PAIRS][0][place]);
            step[place] += abs(sample[k][0][place] - sample[k][1][place]);
        }
        args->major = spread[place] > spread[args->major] ? place : args->major;
        const bool less = spread[place] < spread[args->minor] || spread[args->minor] == 0;
        args->minor = less && spread[place] > 0 ? place : args->minor;
    }
    *scattered = step[args->major] > fmax(spread[args->major] / 2, (double)PAIRS * FAR_COLUMNS);
    return KRYLITH_OK;
}

static krylith_status find_order(krylith_context *context, kry_row_sorting *args, int32_t columns)
{
    const int bits = ilogb(columns + 1.0) + 1;
    const int64_t rows = args->rows;
    kry_buffer room;
    KRY_TRY(kry_allocate(context, &room, 3 * rows, sizeof(int32_t)));
    args->keys = room.data;
    args->minor_bits = MINOR_BITS;
    args->shift = KRY_MAX(BAND_BITS, bits + MINOR_BITS - KEY_BITS);
    kry_sort sort = {{args->keys, args->keys + rows},
                     {{args->former, false}, {args->keys + 2 * rows, false}},
                     rows,
                     KRY_MAX(bits - args->shift, 0) + MINOR_BITS,
                     false};
    krylith_status status = kry_run_map(context, KRY_MAP_key_rows, args, rows);
    if (status == KRYLITH_OK)
        status = kry_sort_order(context, sort);
    kry_release(context, &room);
    return status;
}

static krylith_status sort_into(const krylith_matrix *matrix, kry_csr *to, kry_buffer *former)
{
    krylith_context *context = matrix->context;
    const kry_csr *csr = &matrix->csr[KRYLITH_FORWARD];
    const kry_values *entries = &csr->entries;
    kry_row_sorting args = {.offsets = csr->offsets.data,
                            .indices = csr->indices.data,
                            .values = entries->values.data,
                            .origins = kry_origins(entries),
                            .type = matrix->desc.type,
                            .rows = csr->rows};
    bool scattered;
    KRY_TRY(choose_key(context, &args, &scattered));
    if (!scattered && context->tuning.renumber != 1)
        return KRYLITH_OK;
    KRY_TRY(kry_allocate(context, former, csr->rows, sizeof(int32_t)));
    args.former = former->data;
    KRY_TRY(find_order(context, &args, csr->columns));

    KRY_TRY(kry_allocate(context, &to->offsets, csr->rows + 1LL, sizeof(int64_t)));
    KRY_TRY(kry_allocate(context, &to->indices, entries->count, sizeof(int32_t)));
    KRY_TRY(kry_allocate_values(context, &to->entries, args.type, entries->count,
                                entries->origins.data != NULL, entries->origins_are_64));
    args.to_offsets = to->offsets.data;
    args.to_indices = to->indices.data;
    args.to_values = to->entries.values.data;
    args.to_origins = kry_origins(&to->entries);
    KRY_TRY(kry_run_map(context, KRY_MAP_measure_rows, &args, csr->rows + 1LL));
    KRY_TRY(context->backend->scan(context, args.to_offsets, csr->rows + 1LL));
    return kry_run_map(context, KRY_MAP_gather_rows, &args, csr->rows);
}

/* Sorting helps one or two entries of a row, and only where u outgrows the cache. */
static bool may_gain(const krylith_matrix *matrix)
{
    const krylith_context *context = matrix->context;
    const krylith_matrix_desc *desc = &matrix->desc;
    const bool unused = matrix->csr[KRYLITH_FORWARD].offsets.data && !matrix->former_rows.data &&
                        !matrix->csr[KRYLITH_ADJOINT].offsets.data &&
                        !matrix->sliced[0].slices.data && !matrix->sliced[1].slices.data;
    if (!unused || desc->batch || desc->rows <= desc->columns)
        return false;
    if (context->tuning.renumber)
        return context->tuning.renumber == 1;
    return context->cache_bytes > 0 && desc->entries <= KRY_SAMPLED_PLACES * desc->rows &&
           2 * desc->rows * KRY_SIZE_OF(desc->type) > context->cache_bytes;
}

/* NOLINTNEXTLINE(misc-no-recursion): the nesting of parts is limited */
krylith_status kry_sort_rows(krylith_matrix *matrix)
{
    for (int k = 0; k < row_parts(matrix); k++)
        KRY_TRY(kry_sort_rows(matrix->parts[k]));
    if (!may_gain(matrix))
        return KRYLITH_OK;
    kry_csr *csr = &matrix->csr[KRYLITH_FORWARD];
    kry_csr sorted = {.rows = csr->rows, .columns = csr->columns};
    const krylith_status status = sort_into(matrix, &sorted, &matrix->former_rows);
    const bool done = status == KRYLITH_OK && matrix->former_rows.data;
    kry_release_csr(matrix->context, done ? csr : &sorted);
    if (done)
        *csr = sorted;
    else
        kry_release(matrix->context, &matrix->former_rows);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
bool kry_has_row_order(const krylith_matrix *matrix)
{
    for (int k = 0; matrix && k < row_parts(matrix); k++)
        if (kry_has_row_order(matrix->parts[k]))
            return true;
    return matrix && matrix->former_rows.data;
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
krylith_status kry_order_rows(const krylith_matrix *matrix, int64_t count, kry_block to,
                              kry_block from, bool back)
{
    krylith_context *context = matrix->context;
    const int32_t *former = matrix->former_rows.data;
    const kry_move_rows_args args = {to, from, back ? former : NULL,
                                     .from_rows = back ? NULL : former};
    if (row_parts(matrix) == 0)
        return context->backend->map(context, KRY_MAP_move_rows, &args, matrix->desc.rows, count,
                                     (kry_tally){NULL, 0});
    for (int k = 0; k < row_parts(matrix); k++) {
        const int64_t first = k * matrix->parts[0]->desc.rows;
        KRY_TRY(kry_order_rows(matrix->parts[k], count, kry_from_row(to, first),
                               kry_from_row(from, first), back));
    }
    return KRYLITH_OK;
}
