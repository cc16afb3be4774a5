#include "preconditioners/dense/cholesky.h"
#include "preconditioners/dense/root.h"

static kry_array root_of(kry_site *site, kry_hermitian *given)
{
    static const double rounding[] = {0, 1e-15, 1e-14, 1e-13, 1e-12, KRY_SHIFT};
    const int n = (int)given->order;
    const kry_array values = {kry_lend(site, given->values), n, n, n, site->type};
    given->values = (kry_buffer){NULL, 0};
    const kry_view s = kry_view_of(values, KRYLITH_LOWER);
    const kry_definite a = {s, given->size ? given->size : kry_view_diagonal(site, s),
                            given->shift};

    kry_array w = {0};
    if (given->regular)
        for (size_t k = 0; !w.data && k < sizeof rounding / sizeof *rounding; k++)
            w = kry_cholesky_root(site, a, rounding[k], 0);
    else
        w = kry_semidefinite_root(site, a);
    KRY_SUITS(site, w.data, "the matrix is not positive semidefinite");
    kry_return(site, values.data);
    return w;
}

krylith_status kry_invert_definite(const kry_system *system, kry_hermitian *a, kry_operator *m)
{
    kry_site site = kry_dense_site_for(system);
    kry_invert_by_root(&site, root_of(&site, a), m);
    return kry_close_site(&site);
}

krylith_status kry_dense_inverse(const kry_system *system, kry_hermitian *a, kry_buffer *inverse)
{
    kry_site site = kry_dense_site_for(system);
    const kry_array w = root_of(&site, a);
    const kry_array product = kry_array_product(&site, w, KRYLITH_ADJOINT, w);
    if (!site.status)
        *inverse = kry_take_over(&site, product.data);
    return kry_close_site(&site);
}
