/* The sizes of numbers, and the powers of two that change their units. */
#ifndef KRY_BASE_MAGNITUDE_H
#define KRY_BASE_MAGNITUDE_H

#include "base/portable.h"

/* A power of two as the product of two, since one alone may not be representable. */
typedef struct kry_factor {
    double first, second;
} kry_factor;

KRY_INLINE kry_factor kry_power_of_two(int exponent)
{
    const int bounded = KRY_MAX(-2040, KRY_MIN(exponent, 2040));
    const kry_factor factor = {ldexp(1.0, bounded / 2), ldexp(1.0, bounded - bounded / 2)};
    return factor;
}

/* A magnitude from its bits, which as integers order like the magnitudes, with NaN on top. */
KRY_INLINE double kry_magnitude(uint64_t bits)
{
    double magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return magnitude;
}

#endif
