/* The recurrences of MINRES (Paige and Saunders, SIAM J. Numer. Anal. 12, 1975), with z = M q:
 *
 *     p = (A - shift) z_k / beta_k - (beta_k / beta_{k-1}) q_{k-1},   alpha_k = z_k^H p / beta_k
 *     q_{k+1} = p - (alpha_k / beta_k) q_k,                  beta_{k+1}^2 = q_{k+1}^H z_{k+1}
 *     gamma_k w_k = z_k / beta_k - delta_k w_{k-1} - epsilon_k w_{k-2},  x_k = x_{k-1} + phi_k w_k
 *
 * Memory holds gamma_k w_k, which can be formed before gamma_k is known. A cycle solves for a
 * correction from zero, so "x" here is that correction. */
#ifndef KRY_MINRES_H
#define KRY_MINRES_H

#include "methods/lanczos/thresholds.h"
#include "methods/steps.h"

/* Takes beta from q^H M q. */
KRY_INLINE void kry_minres_next_beta(kry_state *state)
{
    const double beta_inverse_old = state->beta_inverse;
    state->replaced = state->beta;
    kry_norm(state, state->m_scale * state->squares.qz, &state->beta, &state->beta_inverse);
    state->weights.z_unit = state->m_scale * state->beta_inverse;
    state->weights.q_previous = state->beta * beta_inverse_old;
}

KRY_INLINE bool kry_minres_indefinite(const kry_state *state)
{
    return state->tests.preconditioned && state->squares.qz <= 0 &&
           state->squares.q > state->tests.tiny;
}

/* Begins a cycle with the residual in q. */
KRY_INLINE void kry_minres_restart(kry_state *state)
{
    const double q_squared = state->squares.q;
    kry_minres *m = &state->minres;
    KRY_CLEAR(m);
    state->beta_inverse = state->norm_squared = state->weights.x_step = 0;
    state->condition_high = 0;
    state->condition_low = INFINITY;
    state->settled = state->has_kept = state->weights.keep = 0;
    state->phase = KRY_PHASE_FIRST;
    kry_minres_next_beta(state);
    if (kry_minres_indefinite(state))
        state->halt = KRY_HALT_INDEFINITE;
    m->c = -1;
    m->phibar = state->beta;
    m->stretch_squared = q_squared * state->beta_inverse * state->beta_inverse;
    state->record.residual_norm = state->residual = KRY_SQRT(q_squared);
    state->exhausted = state->beta == 0;
}

KRY_INLINE void kry_minres_after_product(kry_state *state, double zp)
{
    kry_minres *m = &state->minres;
    const double unshifted = state->weights.z_unit * zp;
    const double alpha = unshifted - state->rotated; /* a shift moves only the diagonal of T */
    const double delta = m->c * m->deltabar + m->s * alpha;
    m->gammabar = m->s * m->deltabar - m->c * alpha;
    state->alpha = alpha;
    state->weights.q_current = unshifted * state->beta_inverse;
    state->weights.w_near = delta * m->gamma_inverse;
    state->weights.w_far = m->epsilon * m->gamma_inverse_old;
}

KRY_INLINE void kry_minres_after_update(kry_state *state)
{
    kry_minres_next_beta(state);
    state->weights.flip ^= 1;
}

KRY_INLINE bool kry_minres_weighs(kry_step step)
{
    return step == KRY_STEP_lanczos_weigh || step == KRY_STEP_lanczos_apply_m;
}

KRY_INLINE bool kry_minres_ends_iteration(kry_step step, const kry_state *state)
{
    if (step == KRY_STEP_lanczos_update)
        return !state->deferred;
    return kry_minres_weighs(step) && state->phase != KRY_PHASE_START;
}

KRY_INLINE void kry_minres_advance(kry_step step, kry_state *state, const double *sums)
{
    kry_squares *squares = &state->squares;
    if (step == KRY_STEP_lanczos_product || step == KRY_STEP_lanczos_join) {
        kry_minres_after_product(state, sums[0]);
    } else if (step == KRY_STEP_lanczos_update || kry_minres_weighs(step)) {
        squares->qz = sums[0];
        if (step == KRY_STEP_lanczos_update) {
            squares->x = sums[1];
            squares->q = sums[2];
        }
        if (kry_minres_ends_iteration(step, state))
            kry_minres_after_update(state);
    } else if (step == KRY_STEP_lanczos_start) {
        squares->qz = sums[0];
        squares->q = sums[1];
    } else if (step == KRY_STEP_shifted_residual) {
        kry_note_residual(squares, sums);
    } else if (step == KRY_STEP_shifted_normal) {
        squares->normal = sums[0];
    }
}

/* The w are the columns of R^-1 in the Lanczos basis. Follows the inner products of the last two
 * gamma w, to which each new Lanczos vector is orthogonal. */
KRY_INLINE void kry_minres_follow_w(kry_minres *m, const kry_weights *weights)
{
    const double with_near = weights->w_near * m->near_near + weights->w_far * m->near_far;
    const double with_far = weights->w_near * m->near_far + weights->w_far * m->far_far;
    m->far_far = m->near_near;
    m->near_far = -with_near;
    m->near_near = 1 + fabs(weights->w_near * with_near + weights->w_far * with_far);
    m->inverse_squared += m->near_near * m->gamma_inverse * m->gamma_inverse;
}

/* Where b lies outside the range of A, |A r| / (|A| |r|) bottoms out near sqrt(epsilon), and then x
 * explodes. Such an x is set aside, and true is returned once rounding in x outweighs its residual.
 * The host then decides, on true residuals, whether A is singular or merely ill-conditioned. */
KRY_INLINE bool kry_minres_watch(kry_state *state, double ratio_squared, double x_squared)
{
    kry_minres *m = &state->minres;
    const kry_tests *tests = &state->tests;
    const double floor_squared = tests->norm_floor * tests->norm_floor;
    const double norm_squared =
        tests->preconditioned ? state->norm_squared : fmax(state->norm_squared, floor_squared);
    const double two_norm_squared =
        tests->preconditioned ? floor_squared : fmax(m->column_squared, floor_squared);
    const double rounding_squared = tests->epsilon * tests->epsilon * two_norm_squared * x_squared;
    const double residual_squared = state->residual * state->residual;

    if (state->has_kept && rounding_squared >= m->kept_residual * m->kept_residual)
        return true;
    if (ratio_squared > KRY_SQUARE(KRY_STATIONARY_RATIO) * tests->epsilon * norm_squared)
        return false;
    if (rounding_squared >= residual_squared)
        return true;
    const double normal = state->record.normal_residual_norm;
    const bool fallen = !state->has_kept || m->phibar < KRY_WORTHWHILE * m->kept_phibar;
    const bool modest =
        x_squared <= KRY_SQUARE(KRY_MODEST_GROWTH) * m->kept_x_squared ||
        two_norm_squared * x_squared <= KRY_SQUARE(KRY_MODEST_SIZE) * residual_squared;
    const bool better = fallen || (modest && normal < m->kept_normal);
    const bool sound = tests->epsilon * tests->epsilon * m->column_squared * m->inverse_squared <=
                       KRY_SOUND_SINGULARITY_SQUARED;
    if (!state->has_kept || (better && sound)) {
        if (fallen)
            m->kept_x_squared = x_squared;
        m->kept_phibar = m->phibar;
        m->kept_residual = state->residual;
        m->kept_normal = normal;
        state->weights.keep = 1;
    }
    return false;
}

KRY_INLINE kry_halt kry_minres_test(kry_state *state, double ratio_squared, double x_squared)
{
    const kry_tests *tests = &state->tests;
    if (!isfinite(x_squared))
        return state->has_kept ? KRY_HALT_SINGULAR : KRY_HALT_NON_FINITE;
    if (state->exhausted || (tests->obey && state->residual <= tests->residual))
        return KRY_HALT_TOLERANCE;
    if (!isfinite(state->alpha + state->beta))
        return KRY_HALT_NON_FINITE;
    /* r_{k-1}^H M (A - shift) M r_{k-1} = -phibar_{k-1}^2 c_{k-1} gammabar_k */
    if (tests->seeks_curvature && state->minres.c * state->minres.gammabar >= 0)
        return KRY_HALT_CURVATURE;
    if (state->iteration >= tests->limit)
        return KRY_HALT_LIMIT;
    if (!state->settled && kry_minres_watch(state, ratio_squared, x_squared)) {
        if (tests->obey)
            return KRY_HALT_SINGULAR;
        state->settled = 1;
    }
    return KRY_RUNNING;
}

/* Tests x_{k-1}, which the pass has just formed, and rotates column k of T. */
KRY_INLINE void kry_minres_conclude(kry_state *state)
{
    kry_minres *m = &state->minres;
    const double above = state->phase == KRY_PHASE_FIRST ? 0 : state->replaced;
    const double beta = state->beta;
    const double column_squared = above * above + state->alpha * state->alpha + beta * beta;
    state->norm_squared += column_squared;
    m->column_squared = fmax(m->column_squared, column_squared);
    m->epsilon = m->s * beta;
    m->deltabar = -m->c * beta;

    /* |A r_{k-1}| = phibar_{k-1} |(gammabar_k, deltabar_{k+1})| */
    const double ratio_squared = m->gammabar * m->gammabar + m->deltabar * m->deltabar;
    kry_count_iteration(state);
    if (!state->settled) {
        state->record.residual_norm = state->residual;
        state->record.normal_residual_norm = m->phibar * KRY_SQRT(ratio_squared);
    }
    state->has_kept |= state->weights.keep;
    state->weights.keep = 0;
    state->halt = kry_minres_test(state, ratio_squared, state->squares.x);
    if (state->halt == KRY_RUNNING && kry_minres_indefinite(state))
        state->halt = KRY_HALT_INDEFINITE;
    if (state->halt != KRY_RUNNING)
        return;

    kry_rotation q = kry_givens(m->gammabar, beta); /* r = gamma_k */
    if (q.r == 0)
        q.s = 1; /* T is singular: x and its residual stay as they are */
    state->weights.x_step = state->settled ? 0 : q.c * m->phibar * q.r_inverse;
    m->phibar *= q.s;
    m->c = q.c;
    m->s = q.s;
    m->gamma_inverse_old = m->gamma_inverse;
    m->gamma_inverse = q.r_inverse;
    kry_minres_follow_w(m, &state->weights);
    state->condition_high = fmax(state->condition_high, q.r);
    state->condition_low = fmin(state->condition_low, q.r);
    state->exhausted = beta == 0;

    /* phibar is |r|_M. As r_k = s^2 r_{k-1} - c phibar_k q_{k+1} / beta_{k+1}, treating the two
     * terms as orthogonal estimates |r|_2 without another vector. */
    state->residual = m->phibar;
    if (state->tests.preconditioned) {
        const double c_unit = q.c * state->beta_inverse;
        m->stretch_squared = q.s * q.s * m->stretch_squared + c_unit * c_unit * state->squares.q;
        state->residual *= KRY_SQRT(m->stretch_squared);
    }
}

#endif
