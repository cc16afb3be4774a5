/* Roots from triangular factors. The inverse is explicit, so that an iteration needs only products.
 */
#include "preconditioners/dense/root.h"

enum {
    INVERSE_ITERATIONS = 3,
    PANELS = 4,       /* skipping the zeros below each halves the work of an inverse */
    LEAST_PANEL = 512 /* columns; narrower ones would leave a GPU idle */
};

krylith_status kry_invert_triangle(kry_draft *d, krylith_operation of_a, kry_array a, kry_array *x)
{
    const int n = a.columns, width = KRY_MAX(KRY_CEIL_DIV(n, PANELS), LEAST_PANEL);
    KRY_TRY(kry_draft_array(d, n, n, x));
    const kry_write_identity_args identity = {x->data, n, d->type};
    KRY_TRY(kry_run_map(d->context, KRY_MAP_write_identity, &identity, (int64_t)n * n));
    for (int first = 0; first < n; first += width) {
        const int end = KRY_MIN(first + width, n);
        KRY_TRY(d->algebra->divide(d->context, of_a, kry_part(a, 0, 0, end, end),
                                   kry_part(*x, 0, first, end, end - first)));
    }
    return KRYLITH_OK;
}

krylith_status kry_least_eigenvalue(kry_draft *d, kry_array w, double *least)
{
    kry_array both;
    KRY_TRY(kry_draft_array(d, w.rows, 2, &both));
    const kry_array v = kry_part(both, 0, 0, w.rows, 1), t = kry_part(both, 0, 1, w.rows, 1);
    const kry_fill_probe_args probe = {{v.data, 1, 0, d->type}, 0};
    KRY_TRY(kry_run_map(d->context, KRY_MAP_fill_probe, &probe, v.rows));
    for (int k = 0; k < INVERSE_ITERATIONS; k++) {
        KRY_TRY(d->algebra->multiply(d->context, KRYLITH_ADJOINT, w, KRYLITH_FORWARD, v, t));
        KRY_TRY(d->algebra->multiply(d->context, KRYLITH_FORWARD, w, KRYLITH_FORWARD, t, v));
    }

    /* The Rayleigh quotient |t|^2 / |W t|^2. */
    kry_array squares;
    double fetched[8];
    KRY_TRY(kry_draft_array(d, 2, 2, &squares));
    KRY_TRY(
        d->algebra->multiply(d->context, KRYLITH_ADJOINT, both, KRYLITH_FORWARD, both, squares));
    KRY_TRY(kry_fetch_bytes(d->context, fetched, squares.data, 4 * (size_t)KRY_SIZE_OF(d->type)));
    *least = kry_read(d->type, fetched, 3).re / kry_read(d->type, fetched, 0).re;
    kry_discard(d, squares.data);
    kry_discard(d, both.data);
    return KRYLITH_OK;
}

/* With U = diag(size)^(-1/2) and U S U = L L^H, the root is U L^-H. */
krylith_status kry_cholesky_root(kry_draft *d, const kry_definite *a, double delta, double safe,
                                 kry_array *w)
{
    const int n = a->s.a.rows;
    double *units, least = INFINITY;
    kry_array l;
    bool definite;
    KRY_TRY(kry_units_of(d, a->size, n, &units));
    KRY_TRY(kry_draft_array(d, n, n, &l));
    KRY_TRY(kry_copy_into(
        d, l, (kry_copy_dense_args){a->s, .left = units, .right = units, .lower_only = true}));
    const kry_shift_dense_diagonal_args shift = {
        {l.data, n + 1, 0, d->type}, a->size, a->shift, delta};
    KRY_TRY(kry_run_map(d->context, KRY_MAP_shift_dense_diagonal, &shift, n));
    KRY_TRY(d->algebra->cholesky(d->context, l, &definite));

    *w = (kry_array){0};
    if (definite) {
        KRY_TRY(kry_invert_triangle(d, KRYLITH_ADJOINT, l, w));
        if (safe > 0)
            KRY_TRY(kry_least_eigenvalue(d, *w, &least));
        if (least > safe) {
            KRY_TRY(kry_scale_array(d, units, *w, NULL));
        } else {
            kry_discard(d, w->data);
            w->data = NULL;
        }
    }
    kry_discard(d, l.data);
    kry_discard(d, units);
    return KRYLITH_OK;
}

krylith_status kry_shifted_root(kry_draft *d, const kry_definite *a, kry_array *w)
{
    const double last_resort = 100; /* what this much more does not mend is indefinite */
    KRY_TRY(kry_cholesky_root(d, a, kry_singular_shift(d), 0, w));
    return w->data ? KRYLITH_OK
                   : kry_cholesky_root(d, a, last_resort * kry_singular_shift(d), 0, w);
}

krylith_status kry_semidefinite_root(kry_draft *d, const kry_definite *a, kry_array *w)
{
    KRY_TRY(kry_cholesky_root(d, a, 0, KRY_SAFE, w));
    return w->data ? KRYLITH_OK : kry_shifted_root(d, a, w);
}
