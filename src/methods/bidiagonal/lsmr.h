/* The rotations of LSMR, in the letters of Fong and Saunders (SIAM J. Sci. Comput. 33, 2011).
 * bidiagonal.h supplies alpha and beta, and tests the estimates. */
#ifndef KRY_LSMR_H
#define KRY_LSMR_H

#include "methods/state.h"

KRY_INLINE void kry_lsmr_begin(kry_state *state)
{
    kry_lsmr *m = &state->lsmr;
    KRY_CLEAR(m);
    m->alphabar = state->alpha;
    m->zetabar = state->alpha * state->beta;
    m->betadd = state->beta;
    m->cbar = 1;
    m->rhod = 1;
    m->rhobar_min = INFINITY;
}

/* Iteration k, from alpha_k (`alpha_old`), beta_{k+1} and alpha_{k+1}. */
KRY_INLINE void kry_lsmr_rotate(kry_state *state, double alpha_old)
{
    kry_lsmr *m = &state->lsmr;
    const double alpha = state->alpha;
    const double beta = state->beta;

    /* Phat_k eliminates the damping, and P_k turns B_k into R_k. */
    kry_rotation phat = {1, 0, m->alphabar, 0};
    if (state->rotated > 0)
        phat = kry_givens(m->alphabar, state->rotated);
    const kry_rotation p = kry_givens(phat.r, beta); /* r = rho_k */
    const double theta = p.s * alpha;
    m->alphabar = p.c * alpha;

    /* Pbar_k turns R_k^T into Rbar_k. */
    const double thetabar = m->sbar * p.r;
    const double last_diagonal = m->cbar * p.r;
    const kry_rotation pbar = kry_givens(last_diagonal, theta); /* r = rhobar_k */
    const double zeta = pbar.c * m->zetabar;
    m->zetabar *= -pbar.s;

    /* hbar_k = h_k - thetabar_k rho_k / (rho_{k-1} rhobar_{k-1}) hbar_{k-1}
     * x_k = x_{k-1} + zeta_k / (rho_k rhobar_k) hbar_k
     * h_{k+1} = v_{k+1} - theta_{k+1} / rho_k h_k */
    state->weights.hbar_old = thetabar * p.r * m->rho_inverse * m->rhobar_inverse;
    state->weights.x_step = zeta * p.r_inverse * pbar.r_inverse;
    state->weights.h_old = theta * p.r_inverse;

    /* |r_k|: the rotations act on beta_1 e_1, and Ptilde_{k-1} turns Rbar_k^T into Rtilde_k. */
    const double betaacute = phat.c * m->betadd;
    const double betacheck = phat.s * m->betadd;
    const kry_rotation ptilde = kry_givens(m->rhod, thetabar);
    m->damping_squared += betacheck * betacheck;
    m->betadd = -p.s * betaacute;
    m->betad = ptilde.c * p.c * betaacute - ptilde.s * m->betad;
    m->tautilde = (m->zeta - m->thetatilde * m->tautilde) * ptilde.r_inverse;
    m->thetatilde = ptilde.s * pbar.r;
    m->rhod = ptilde.c * pbar.r;
    const double taud = m->rhod > 0 ? (zeta - m->thetatilde * m->tautilde) / m->rhod : 0;
    const double gap = m->betad - taud;
    state->residual = KRY_SQRT(m->damping_squared + gap * gap + m->betadd * m->betadd);
    state->normal_residual = fabs(m->zetabar);

    /* |A| is |B_k|_F, and cond(A) the spread of Rbar_k's diagonal. */
    state->norm_squared += alpha_old * alpha_old + beta * beta;
    state->condition_high = fmax(m->rhobar_max, last_diagonal);
    state->condition_low = fmin(m->rhobar_min, last_diagonal);
    m->rhobar_max = fmax(m->rhobar_max, pbar.r);
    m->rhobar_min = fmin(m->rhobar_min, pbar.r);

    m->zeta = zeta;
    m->cbar = pbar.c;
    m->sbar = pbar.s;
    m->rho_inverse = p.r_inverse;
    m->rhobar_inverse = pbar.r_inverse;
}

#endif
