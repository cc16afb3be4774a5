#include "preconditioners/ruiz.h"
#include "preconditioners/sparse/algebra.h"

enum { MOST_SWEEPS = 10 }; /* each halves the logarithm of the imbalance */
#define BALANCED 0.01      /* a change of s below this is not worth another sweep */

/* Returns whether another is worth while. */
static bool sweep(kry_site *site, const kry_view *dense, const double *s, double *next)
{
    const kry_system *system = site->system;
    if (dense) {
        KRY_EACH(site, balance_view_rows, dense->a.rows, *dense, s, next);
        return true;
    }
    const kry_rows a = kry_stored_rows(site, system);
    const int64_t count = a.count / KRY_STRETCH;
    double *stretches = KRY_BORROW(site, double, count);
    KRY_EACH(site, survey_stretches, count, a, system->scale, system->added, s, stretches, next);
    const uint64_t change = KRY_LARGEST(site, balance_rows, a.rows, a, system->scale, system->added,
                                        s, stretches, next);
    kry_return(site, stretches);
    return kry_magnitude(change) > BALANCED;
}

double *kry_equilibrate(kry_site *site, const kry_view *dense)
{
    const int32_t order = (int32_t)site->system->a->desc.rows;
    double *s[2] = {NULL, kry_borrow_zeros(site, order, sizeof(double))};
    s[0] = kry_units_for(site, s[1], order, 1); /* ones */
    int count = 0;
    for (bool more = true; more && count < MOST_SWEEPS; count++)
        more = sweep(site, dense, s[count % 2], s[1 - count % 2]);
    return s[count % 2];
}

krylith_status kry_build_ruiz(const kry_system *system, kry_inverse *inverse)
{
    KRY_REQUIRE(system->context, !system->normal,
                "the preconditioner ruiz is for MINRES: for least squares, take jacobi");
    kry_site site = kry_site_for(system);
    const int32_t order = (int32_t)system->a->desc.rows;
    const kry_view view = kry_view_of_system(system);
    const kry_block result = {kry_equilibrate(&site, kry_is_dense(system->a) ? &view : NULL), 1, 0,
                              KRYLITH_DOUBLE};
    KRY_EACH(&site, apply_weights, order, result, result, result, false);
    inverse->diagonal = kry_take_over(&site, result.data);
    return kry_close_site(&site);
}
