/* The scalars that LSMR and LSQR add to a kry_state, in the letters of their papers. */
#ifndef KRY_BIDIAGONAL_SCALARS_H
#define KRY_BIDIAGONAL_SCALARS_H

typedef struct kry_lsmr {
    double alphabar, zeta, zetabar, rho_inverse, rhobar_inverse, cbar, sbar;
    double betadd, betad, rhod, tautilde, thetatilde, damping_squared;
    double rhobar_max, rhobar_min;
} kry_lsmr;

typedef struct kry_lsqr {
    double rhobar, phibar, damping_squared, w_squared, d_squared;
} kry_lsqr;

/* Inner products of h, hbar and the cycle's correction y, without the preconditioner's factor. */
typedef struct kry_gram {
    double h_h, h_hbar, hbar_hbar, y_h, y_hbar, y_y;
} kry_gram;

#endif
