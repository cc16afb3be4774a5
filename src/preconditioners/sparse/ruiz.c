/* Ruiz's scaling: the s that brings the largest entry in each row of diag(s) S diag(s) near 1.
 * M = diag(s)^2. */
#include "preconditioners/sparse/algebra.h"

enum { MOST_SWEEPS = 10 }; /* each halves the logarithm of the imbalance */
#define BALANCED 0.01      /* a change of s below this is not worth another sweep */

krylith_status kry_build_ruiz(const kry_system *system, kry_inverse *inverse)
{
    KRY_REQUIRE(system->context, !system->normal,
                "the preconditioner ruiz is for MINRES: for least squares, take jacobi");
    kry_site place = kry_site_for(system);
    kry_site *site = &place;
    const int32_t order = (int32_t)system->a->desc.rows;
    kry_view view = {.scale = system->scale, .added = system->added, .type = system->a->desc.type};
    kry_rows a = {.count = KRY_SQUARE((int64_t)order), .rows = order};
    if (kry_is_dense(system->a))
        view.a = kry_matrix_dense(system->a, KRYLITH_FORWARD);
    else
        a = kry_stored_rows(site, system);

    const int64_t count = a.count / KRY_STRETCH;
    double *stretches = KRY_BORROW(site, double, count);
    double *room[2] = {KRY_BORROW(site, double, order), KRY_BORROW(site, double, order)};
    double *s = NULL; /* ones */
    double change = INFINITY;
    for (int sweep = 0; sweep < MOST_SWEEPS && change > BALANCED; sweep++) {
        KRY_EACH(site, survey_stretches, count, a, view, s, stretches, room[sweep % 2]);
        change = kry_magnitude(
            KRY_LARGEST(site, balance_rows, order, a, view, s, stretches, room[sweep % 2]));
        s = room[sweep % 2];
    }
    const kry_block result = {s, 1, 0, KRYLITH_DOUBLE};
    KRY_EACH(site, apply_weights, order, result, result, result, false);
    inverse->diagonal = kry_take_over(site, s);
    return kry_close_site(site);
}
