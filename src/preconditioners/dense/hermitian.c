/* The factor of a dense Hermitian matrix. MINRES needs a definite M, whatever the matrix is. */
#include "preconditioners/dense/root.h"
#include "preconditioners/ruiz.h"

/* Cholesky, for an S that is semidefinite and has a positive diagonal. */
static kry_array definite_root(kry_site *site, kry_view s)
{
    double *diagonal = KRY_BORROW(site, double, s.a.rows);
    if (KRY_LARGEST(site, read_view_diagonal, s.a.rows, s, diagonal))
        return (kry_array){0};
    return kry_semidefinite_root(site, (kry_definite){.s = s, .size = diagonal});
}

/* With U S U = V D V^H, the root is U V |D|^(-1/2), and M S has the eigenvalues 1 and -1. Unlike a
 * triangular L D L^H, this shows the null space, which M must not magnify, and cuSOLVER has it for
 * complex matrices. */
static kry_array indefinite_root(kry_site *site, kry_view s)
{
    const int n = s.a.rows;
    const double *units = kry_equilibrate(site, &s);
    const kry_array v =
        kry_copy_of(site, n, n, (kry_copy_view_args){s, .left = units, .right = units});
    double *values = KRY_BORROW(site, double, n), *weights = KRY_BORROW(site, double, n);
    bool converged = false;
    KRY_ALGEBRA(site, diagonalise, v, values, &converged);
    KRY_SUITS(site, converged, "the eigenvalues of the matrix did not converge");
    KRY_EACH(site, weigh_eigenvalues, n, weights, values, n, fmax(KRY_SAFE, site->epsilon));
    kry_scale_array(site, units, v, weights);
    return v;
}

void kry_factor_hermitian(kry_site *site, kry_view s, kry_operator *m)
{
    if (s.a.by_rows) /* the same matrix, in the order of its copies */
        s = kry_adjoint_view(s);
    kry_array w = definite_root(site, s);
    s.negated = true;
    if (!w.data)
        w = definite_root(site, s);
    if (!w.data)
        w = indefinite_root(site, s);
    kry_invert_by_root(site, w, m);
}
