/* The scalars that MINRES adds to a kry_state. */
#ifndef KRY_LANCZOS_SCALARS_H
#define KRY_LANCZOS_SCALARS_H

/* Which x of MINRES a check looks at. */
typedef enum kry_pick { KRY_PICK_CURRENT, KRY_PICK_KEPT } kry_pick;

typedef struct kry_minres {
    double c, s, deltabar, epsilon, gammabar, phibar, gamma_inverse, gamma_inverse_old;
    double stretch_squared; /* (|r|_2 / |r|_M)^2 */
    double column_squared;  /* the largest column of T */
    double near_near, near_far, far_far;
    double inverse_squared; /* |R^-1|_F^2, with T = Q R */
    double kept_residual, kept_phibar, kept_normal, kept_x_squared;
} kry_minres;

#endif
