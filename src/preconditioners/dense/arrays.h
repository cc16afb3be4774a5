/* Dense arrays on a site. Each result is wide, packed and on loan. */
#ifndef KRY_PRECONDITIONERS_DENSE_ARRAYS_H
#define KRY_PRECONDITIONERS_DENSE_ARRAYS_H

#include "preconditioners/inverse.h"
#include "preconditioners/site.h"
#include "runtime/algebra.h"

/* Calls a function of the back end's algebra. */
#define KRY_ALGEBRA(site, function, ...)                                                           \
    KRY_ON(site, (site)->context->algebra->function((site)->context, __VA_ARGS__))

/* A site on which the algebra is ready. */
kry_site kry_dense_site_for(const kry_system *system);

static inline kry_view kry_view_of(kry_array a, krylith_triangle triangle)
{
    return (kry_view){.a = {a.data, 1, a.ld, a.rows, a.columns, .triangle = triangle},
                      .scale = 1,
                      .type = a.type};
}

/* S, or for a normal system the stacked matrix of which S is the Gram matrix. */
kry_view kry_view_of_system(const kry_system *system);
/* With A^H in place of A. */
kry_view kry_adjoint_view(kry_view s);

kry_array kry_new_array(kry_site *site, int64_t rows, int64_t columns);
kry_array kry_identity(kry_site *site, int order);
kry_array kry_copy_of(kry_site *site, int64_t rows, int64_t columns, kry_copy_view_args copy);
/* Overwrites A by diag(left) A diag(right). NULL stands for ones. */
void kry_scale_array(kry_site *site, const double *left, kry_array a, const double *right);
/* A op(B) */
kry_array kry_array_product(kry_site *site, kry_array a, krylith_operation of_b, kry_array b);

double *kry_view_diagonal(kry_site *site, kry_view s);
double *kry_view_row_squares(kry_site *site, kry_view s);
/* size^(-1/2), where that is positive. */
double *kry_units_for(kry_site *site, const double *size, int64_t count, double otherwise);
double kry_largest_real(kry_site *site, const double *values, int64_t count);

kry_sketch kry_new_sketch(kry_site *site, int length, int width, uint64_t seed);
/* to <- S^H Omega */
void kry_sketch_into(kry_site *site, kry_array to, kry_view s, kry_sketch omega);

#endif
