/* Chooses a right-hand side's units: the powers of two that put the largest entries of A, b and the
 * preconditioner near 1. Like a judge (verdict.h), this touches only scalars. */
#ifndef KRY_UNITS_H
#define KRY_UNITS_H

#include "methods/rhs.h"

/* Exponents that depend on the precision. */
typedef struct kry_ranges {
    int a_scale; /* the most that the vectors' type can undo of A's scale */
    int start;   /* an x0 this much too large would overflow, and is worse than none */
    int extreme; /* an x in units beyond this may not be representable */
} kry_ranges;

KRY_INLINE kry_ranges kry_ranges_of(krylith_type type)
{
    const kry_ranges of_single = {100, 30, 60}, of_double = {1000, 200, 700};
    return KRY_IS_SINGLE(type) ? of_single : of_double;
}

KRY_INLINE int kry_exponent_of(double magnitude, int limit)
{
    const int exponent = magnitude > 0 && isfinite(magnitude) ? ilogb(magnitude) : 0;
    return KRY_MAX(-limit, KRY_MIN(exponent, limit));
}

/* What the choice depends on, besides the magnitudes in the state. */
typedef struct kry_scales {
    krylith_type type;
    double damp_or_shift;
    double sizing; /* the one that sets the units: that, or on a path the least in size */
    bool damp_toward_x0;
    bool a_is_stored; /* its magnitude is an entry's, and so bounds |A| from below */
    bool m_follows_a; /* the preconditioner will be built from the scaled A */
    bool applies_m;   /* it is not a diagonal, so the weights must carry its scale */
} kry_scales;

/* Begins a right-hand side, or stops it if its input is not finite. */
KRY_INLINE void kry_choose_units(const kry_scales *scales, kry_rhs *rhs, kry_state *state)
{
    KRY_CLEAR(rhs);
    rhs->best_excess = INFINITY;
    rhs->scale_free_miss = NAN;
    rhs->condition = 1;

    const kry_ranges range = kry_ranges_of(scales->type);
    const double diagonal = kry_magnitude(state->largest[KRY_IO_DIAGONAL]);
    const double added = fmax(fabs(scales->damp_or_shift), diagonal);
    const double a = kry_magnitude(state->largest[KRY_IO_OPERATOR]);
    const double b = kry_magnitude(state->largest[KRY_IO_B]);
    const double x0 = kry_magnitude(state->largest[KRY_IO_X0]);
    const double m = kry_magnitude(state->largest[KRY_IO_SCALING]);
    if (!isfinite(a) || !isfinite(b) || !isfinite(x0) || !isfinite(m)) {
        kry_stop(rhs, KRYLITH_STOP_NON_FINITE, false);
        kry_lose_norms(rhs);
        return; /* with every factor 0 */
    }

    const int ea = kry_exponent_of(fmax(a, fmax(fabs(scales->sizing), diagonal)), range.a_scale);
    const int start = kry_exponent_of(x0, INT16_MAX) + ea; /* the size of A x0 */
    /* However small b is, a penalty on x - x0 or the bounds may hold x at this size. */
    const double anchor =
        scales->damp_toward_x0 && added > 0 ? x0 : kry_magnitude(state->largest[KRY_IO_X]);
    const int held = kry_exponent_of(anchor, INT16_MAX) + ea;
    int eb = kry_exponent_of(b, INT16_MAX);
    rhs->anchored = anchor > 0 && (b == 0 || held > eb);
    if (rhs->anchored)
        eb = held;
    rhs->a_exponent = ea;
    rhs->b_exponent = eb;
    rhs->m_exponent = scales->m_follows_a ? -ea : kry_exponent_of(m, range.a_scale);

    state->factor[KRY_IO_B] = kry_power_of_two(-eb);
    state->factor[KRY_IO_X] = kry_power_of_two(eb - ea);
    state->factor[KRY_IO_X_BACK] = kry_power_of_two(ea - eb);
    if ((b > 0 || anchor > 0) && start - eb <= range.start)
        state->factor[KRY_IO_X0] = kry_power_of_two(ea - eb);
    state->factor[KRY_IO_DIAGONAL] = kry_power_of_two(-ea);
    state->factor[KRY_IO_SCALING] = kry_power_of_two(-rhs->m_exponent);
    state->weights.a_scale = ldexp(1.0, -ea);
    state->weights.damp_or_shift = ldexp(scales->damp_or_shift, -ea);
    state->m_scale = scales->applies_m && !scales->m_follows_a ? ldexp(1.0, -rhs->m_exponent) : 1;
    state->tests.norm_floor = ldexp(fmax(scales->a_is_stored ? a : 0.0, added), -ea);
    rhs->extreme = eb - ea > range.extreme || eb - ea < -range.extreme;
}

#endif
