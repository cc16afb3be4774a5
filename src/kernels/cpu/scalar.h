/* The arithmetic of one scalar type, chosen by KRY_TYPE: the number of a krylith_type. */
#ifndef KRY_CPU_SCALAR_H
#define KRY_CPU_SCALAR_H

#include <complex.h>

#if KRY_TYPE == 1 || KRY_TYPE == 3
typedef float real;
#else
typedef double real;
#endif

#if KRY_TYPE <= 2
typedef real scalar;
typedef double wide;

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
    const union {
        double parts[2];
        wide number;
    } both = {{re, im}};
    return both.number;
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
