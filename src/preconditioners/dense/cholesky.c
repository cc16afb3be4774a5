#include "preconditioners/dense/cholesky.h"
#include "preconditioners/dense/root.h"

static krylith_status find_root(const kry_system *system, kry_hermitian *given, kry_draft *d,
                                kry_array *w)
{
    static const double rounding[] = {0, 1e-15, 1e-14, 1e-13, 1e-12, 1e-10};
    const int n = (int)given->order;
    const kry_array values = {given->values.data, n, n, n, system->type};
    const krylith_status status = kry_begin_draft(system, d);
    d->held[0] = given->values;
    given->values = (kry_buffer){NULL, 0};
    KRY_TRY(status);

    kry_definite a = {kry_view_of(values, KRYLITH_LOWER), given->size, given->shift};
    if (!a.size) {
        double *diagonal;
        KRY_TRY(kry_take_diagonal(d, &a.s, &diagonal));
        a.size = diagonal;
    }
    if (!a.shift)
        a.shift = a.size;
    if (given->regular)
        for (size_t k = 0; !w->data && k < sizeof rounding / sizeof *rounding; k++)
            KRY_TRY(kry_cholesky_root(d, &a, rounding[k], 0, w));
    else
        KRY_TRY(kry_semidefinite_root(d, &a, w));
    KRY_REQUIRE(d->context, w->data, "the matrix is not positive semidefinite");
    return KRYLITH_OK;
}

krylith_status kry_invert_definite(const kry_system *system, kry_hermitian *a, kry_operator *m)
{
    kry_draft d;
    kry_array w = {0};
    const krylith_status status = find_root(system, a, &d, &w);
    return kry_end_draft(&d, status == KRYLITH_OK ? kry_outer_operator(&d, w, NULL, m) : status);
}

krylith_status kry_dense_inverse(const kry_system *system, kry_hermitian *a, kry_buffer *inverse)
{
    kry_draft d;
    kry_array w = {0};
    krylith_status status = find_root(system, a, &d, &w);
    if (status == KRYLITH_OK) {
        /* It goes where the values were. */
        const kry_array product = {d.held[0].data, w.rows, w.rows, w.rows, w.type};
        status = d.algebra->multiply(d.context, KRYLITH_FORWARD, w, KRYLITH_ADJOINT, w, product);
    }
    if (status == KRYLITH_OK) {
        *inverse = d.held[0];
        d.held[0] = (kry_buffer){NULL, 0};
    }
    return kry_end_draft(&d, status);
}
