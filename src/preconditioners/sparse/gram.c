/* The Gram matrix, within a budget. */
#include "preconditioners/sparse/algebra.h"

/* Products for each entry of the matrix: about what ten iterations cost. A small matrix may fill a
 * dense one. */
enum { FILL = 10 };

double kry_product_budget(kry_rows a)
{
    return fmax(FILL * (double)a.count, KRY_SQUARE((double)KRY_DENSE_ORDER));
}

double kry_total_length(kry_site *site, kry_rows a, int power, int64_t limit, const double *marks)
{
    double *lengths = KRY_BORROW(site, double, a.rows);
    KRY_EACH(site, weigh_lengths, a.rows, a, power, limit, marks, lengths);
    const double total = kry_total(site, lengths, a.rows);
    kry_return(site, lengths);
    return total;
}

/* The largest length such that the shorter rows are within the budget, given that not all are. */
static int64_t affordable_length(kry_site *site, kry_rows b)
{
    int64_t within = 1;
    int64_t beyond = b.columns + 1LL;
    while (beyond - within > 1) {
        const int64_t middle = within + (beyond - within) / 2;
        if (kry_total_length(site, b, 2, middle, NULL) <= kry_product_budget(b))
            within = middle;
        else
            beyond = middle;
    }
    return within;
}

kry_rows kry_gram_matrix(kry_site *site, kry_rows b, kry_rows adjoint)
{
    if (kry_total_length(site, b, 2, INT64_MAX, NULL) <= kry_product_budget(b))
        return kry_multiply(site, adjoint, b);

    const int scope = kry_begin_scope(site);
    const int64_t limit = affordable_length(site, b);
    const double short_entries = kry_total_length(site, b, 1, limit, NULL);
    KRY_SUITS(site, 2 * short_entries >= (double)b.count,
              "the Gram matrix would fill in: most entries lie in rows of %lld or more",
              (long long)limit);
    double *is_short = KRY_BORROW(site, double, b.rows);
    double *is_long = KRY_BORROW(site, double, b.rows);
    KRY_EACH(site, part_by_length, b.rows, b, limit, is_short, is_long);
    const double *squares = kry_row_squares(site, adjoint, is_long);
    const kry_rows masked = kry_combine(site, 1, adjoint, NULL);
    kry_scale_rows(site, masked, NULL, is_short);
    const kry_rows product = kry_multiply(site, masked, b);
    return kry_end_scope_with(site, scope, kry_combine(site, 1, product, squares));
}
