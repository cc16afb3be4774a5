/* The arithmetic of one scalar type, chosen by KRY_TYPE: the number of a krylith_type. */
#ifndef KRY_CPU_SCALAR_H
#define KRY_CPU_SCALAR_H

#include <complex.h>

#include "kernels/cpu/cpu.h"

/* Wider registers where the processor has them. The order of the sums does not change with them. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define WIDE_REGISTERS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_REGISTERS
#endif
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if KRY_TYPE == 1 || KRY_TYPE == 3
typedef float real;
#else
typedef double real;
#endif

#if KRY_TYPE <= 2
typedef real scalar;
typedef double wide;

static inline wide from_parts(double re, double im)
{
    return re;
}

static inline double imaginary_part(wide a)
{
    return 0;
}

static inline double real_part(wide a)
{
    return a;
}

static inline double real_dot(wide a, wide b)
{
    return a * b;
}

static inline wide times(wide a, wide b)
{
    return a * b;
}

static inline scalar narrow_times(scalar a, scalar b)
{
    return a * b;
}

static inline wide conjugate_if(bool condition, wide a)
{
    return a;
}
#else
#if KRY_TYPE == 3
typedef float complex scalar;
#else
typedef double complex scalar;
#endif
typedef double complex wide;

static inline wide from_parts(double re, double im)
{
    wide number;
    __real__ number = re;
    __imag__ number = im;
    return number;
}

static inline double imaginary_part(wide a)
{
    return cimag(a);
}

static inline double real_part(wide a)
{
    return creal(a);
}

/* Re(conj(a) b) */
static inline double real_dot(wide a, wide b)
{
    return creal(a) * creal(b) + cimag(a) * cimag(b);
}

/* Without the slow recovery of infinities that C's own product has. */
static inline wide times(wide a, wide b)
{
    return from_parts(creal(a) * creal(b) - cimag(a) * cimag(b),
                      creal(a) * cimag(b) + cimag(a) * creal(b));
}

static inline scalar narrow_times(scalar a, scalar b)
{
    scalar product;
    __real__ product = __real__ a * __real__ b - __imag__ a * __imag__ b;
    __imag__ product = __real__ a * __imag__ b + __imag__ a * __real__ b;
    return product;
}

static inline wide conjugate_if(bool condition, wide a)
{
    return condition ? conj(a) : a;
}
#endif

static inline wide widen(scalar a)
{
    return a;
}

static inline wide from_real(double a)
{
    return a;
}

static inline scalar narrow(wide a)
{
    return (scalar)a;
}

#endif
