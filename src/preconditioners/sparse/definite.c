/* The choice among the inverses of a definite matrix. */
#include "preconditioners/sparse/definite.h"

static krylith_preconditioner append_whole(kry_site *site, kry_program *program, kry_semidefinite s,
                                           int x, int y)
{
    const bool small = s.a.rows <= s.dense_order && kry_can_factor(site);
    (small ? kry_append_factor : kry_append_cycle)(site, program, s, x, y);
    return small ? KRYLITH_PRECONDITIONER_FACTOR : KRYLITH_PRECONDITIONER_MULTIGRID;
}

krylith_preconditioner kry_append_definite(kry_site *site, kry_program *program, kry_semidefinite s,
                                           int x, int y)
{
    if (!KRY_LARGEST(site, find_linked_row, s.a.rows, s.a, NULL)) {
        const double *inverse = kry_reciprocals(site, kry_diagonal_of(site, s.a), s.a.rows, false);
        kry_append_weighing(site, program, inverse, KRYLITH_DOUBLE, false, x, y);
        return KRYLITH_PRECONDITIONER_JACOBI;
    }
    /* The caller's hints are about all the unknowns. */
    const bool hinted = s.hints && (s.hints->block_size > 1 || s.hints->near_null_count > 0);
    kry_subspace rest;
    if (s.a.rows <= s.dense_order || hinted || !kry_eliminate(site, program, &s, x, y, &rest))
        return append_whole(site, program, s, x, y);
    const krylith_preconditioner name = append_whole(site, program, s, rest.in, rest.out);
    kry_leave_subspace(site, program, rest, y, y);
    return name;
}
