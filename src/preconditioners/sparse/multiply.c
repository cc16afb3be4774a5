/* The product of two sparse matrices. A short row of it is gathered by one element of a map. The
 * partial products of the other rows are listed, sorted and added up. */
#include "matrix/assemble.h"
#include "preconditioners/sparse/algebra.h"

/* The partial products of those rows of A B whose `lengths` are KRY_LONG_ROW, sorted. */
static kry_rows sort_partial_products(kry_site *site, kry_rows a, kry_rows b,
                                      const int64_t *lengths)
{
    const int scope = kry_begin_scope(site);
    const int32_t *lines = kry_lines(site, a);
    int64_t *starts = KRY_BORROW(site, int64_t, a.count + 1);
    KRY_EACH(site, count_partial_products, a.count, a, b, lines, lengths, starts);
    const int64_t count = kry_accumulate(site, starts, a.count);

    int32_t *rows = KRY_BORROW(site, int32_t, count);
    int32_t *columns = KRY_BORROW(site, int32_t, count);
    void *values = kry_borrow(site, count, KRY_SIZE_OF(site->type));
    KRY_EACH(site, list_partial_products, count, a, b, lines, starts, rows, columns, values);
    kry_return(site, lines);
    kry_return(site, starts);

    kry_csr csr = {0};
    kry_entries entries = {
        .rows = a.rows, .columns = b.columns, .count = count, .type = site->type, .values = values};
    if (!site->status) {
        entries.row_indices = kry_take_over(site, rows);
        entries.column_indices = kry_take_over(site, columns);
        site->status = kry_assemble(site->context, &entries, &csr, NULL);
    }
    return kry_end_scope_with(site, scope, kry_lend_rows(site, &csr));
}

static kry_runs number_runs(kry_site *site, kry_rows terms)
{
    const kry_runs runs = {terms, kry_lines(site, terms),
                           KRY_BORROW(site, int64_t, terms.count + 1)};
    KRY_EACH(site, mark_runs, terms.count, {runs.lines, terms.indices, terms.count, KRYLITH_FULL},
             runs.numbers);
    kry_accumulate(site, runs.numbers, terms.count);
    KRY_EACH(site, fold_stretches, terms.count / KRY_STRETCH, runs);
    return runs;
}

kry_rows kry_multiply(kry_site *site, kry_rows a, kry_rows b)
{
    const int scope = kry_begin_scope(site);
    kry_rows c = kry_begin_rows(site, a.rows, b.columns);
    kry_runs runs = {0};
    if (KRY_LARGEST(site, count_short_rows, a.rows, a, b, c, NULL)) {
        runs = number_runs(site, sort_partial_products(site, a, b, c.offsets));
        KRY_EACH(site, count_long_rows, a.rows, runs, c);
    }
    kry_make_room(site, &c);
    KRY_EACH(site, multiply_short_rows, a.rows, a, b, c, runs.terms.offsets);
    KRY_EACH(site, add_up_runs, runs.terms.count, runs, c);
    return kry_end_scope_with(site, scope, c);
}
