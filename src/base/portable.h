/* What a header needs in order to compile both as C and as CUDA. */
#ifndef KRY_PORTABLE_H
#define KRY_PORTABLE_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "krylith.h"

#ifdef __CUDACC__
#define KRY_INLINE static __device__ __forceinline__
#define KRY_RSQRT(x) kry_rsqrt(x)
#define KRY_SQRT(x) kry_sqrt(x)
#define KRY_EXTERN extern "C"
#define KRY_CLEAR(object) (*(object) = {}) /* as a GPU's memset goes byte by byte */

/* The recurrences run on one thread while the rest wait, and CUDA's own roots branch for numbers
 * that are subnormal or infinite. Here the first count as zero, and the second give NaN. */
KRY_INLINE double kry_rsqrt(double x)
{
#ifdef __CUDA_ARCH__
    double y;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    const double error = fma(-x * y, y, 1.0);
    return fma(y * error, fma(error, 0.375, 0.5), y);
#else
    return 1 / sqrt(x);
#endif
}

KRY_INLINE double kry_sqrt(double x)
{
    const double root = x * kry_rsqrt(x);
    return x < DBL_MIN ? 0 : root;
}
#else
#define KRY_INLINE static inline
#define KRY_RSQRT(x) (1 / sqrt(x))
#define KRY_SQRT(x) sqrt(x)
#define KRY_EXTERN extern
#define KRY_CLEAR(object) memset(object, 0, sizeof *(object))
#endif

#define KRY_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KRY_MAX(a, b) ((a) > (b) ? (a) : (b))
#define KRY_SQUARE(a) ((a) * (a))
#define KRY_CEIL_DIV(a, b) (((a) + (b)-1) / (b))

#define KRY_IS_SINGLE(type) ((type) == KRYLITH_FLOAT || (type) == KRYLITH_COMPLEX_FLOAT)
#define KRY_IS_COMPLEX(type) ((type) == KRYLITH_COMPLEX_FLOAT || (type) == KRYLITH_COMPLEX_DOUBLE)
#define KRY_REAL_TYPE(type) (KRY_IS_SINGLE(type) ? KRYLITH_FLOAT : KRYLITH_DOUBLE)
#define KRY_SIZE_OF(type) ((int64_t)(KRY_IS_SINGLE(type) ? 4 : 8) * (KRY_IS_COMPLEX(type) ? 2 : 1))
/* A "wide" scalar is the type's counterpart in double precision. */
#define KRY_WIDE_TYPE(type) (KRY_IS_COMPLEX(type) ? KRYLITH_COMPLEX_DOUBLE : KRYLITH_DOUBLE)
#define KRY_WIDE_SIZE_OF(type) ((int64_t)(KRY_IS_COMPLEX(type) ? 16 : 8))
#define KRY_EPSILON_OF(type) (KRY_IS_SINGLE(type) ? (double)FLT_EPSILON : DBL_EPSILON)
/* In scaled units, a squared norm below this has no safe inverse in the precision. */
#define KRY_TINY_SQUARED(single) ((single) ? 1e-60 : 1e-280)

#endif
