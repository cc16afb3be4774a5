/* Dense inverses as parts of a program. */
#include "preconditioners/dense/cholesky.h"
#include "preconditioners/sparse/definite.h"
#include "runtime/algebra.h"

bool kry_can_factor(kry_site *site)
{
    if (site->status)
        return false;
    const krylith_status status = site->context->algebra->load(site->context);
    if (status == KRYLITH_ERROR_ARGUMENT)
        site->context->error.text[0] = '\0';
    else
        site->status = status;
    return status == KRYLITH_OK;
}

void kry_append_dense(kry_site *site, kry_program *program, void *dense, kry_semidefinite s, int x,
                      int y)
{
    kry_operator *m = kry_new_part(site, program);
    if (site->status)
        return;
    kry_hermitian a = {kry_take_over(site, dense), s.a.rows, s.size, NULL, s.regular};
    site->status = kry_invert_definite(site->system, &a, m);
    kry_append_apply(site, program, m, x, y);
}

void kry_append_factor(kry_site *site, kry_program *program, kry_semidefinite s, int x, int y)
{
    kry_append_dense(site, program, kry_densify(site, s.a), s, x, y);
}

void *kry_whole_inverse(kry_site *site, kry_rows a)
{
    kry_buffer inverse = {NULL, 0};
    const void *dense = kry_densify(site, a);
    if (site->status)
        return NULL;
    kry_hermitian whole = {.values = kry_take_over(site, dense), .order = a.rows};
    site->status = kry_dense_inverse(site->system, &whole, &inverse);
    return kry_lend(site, inverse);
}
