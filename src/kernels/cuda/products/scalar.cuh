// The arithmetic of one scalar type, chosen by KRY_TYPE, and the methods' rows in that type.
#pragma once

#include "kernels/cuda/device/warp.cuh"

namespace krylith::KRY_NAMESPACE
{

template <bool FIRST, class A, class B>
struct choice {
    using type = A;
};

template <class A, class B>
struct choice<false, A, B> {
    using type = B;
};

template <bool FIRST, class A, class B>
using either = typename choice<FIRST, A, B>::type;

using real = either<KRY_IS_SINGLE(KRY_TYPE), float, double>;
using scalar = either<KRY_IS_COMPLEX(KRY_TYPE), complex<real>, real>;
using wide = either<KRY_IS_COMPLEX(KRY_TYPE), complex<double>, double>;

template <class T>
KRY_INLINE wide widen(T a)
{
    return by_parts(a, [](auto part) { return double(part); });
}

template <class T>
KRY_INLINE scalar narrow(T a)
{
    return by_parts(a, [](auto part) { return real(part); });
}

KRY_INLINE wide from_real(double a)
{
    return wide{a};
}

#if KRY_TYPE <= 2
KRY_INLINE double real_part(wide a)
{
    return a;
}

KRY_INLINE double real_dot(wide a, wide b)
{
    return a * b;
}
#else
KRY_INLINE double real_part(wide a)
{
    return a.re;
}

KRY_INLINE double real_dot(wide a, wide b)
{
    return a.re * b.re + a.im * b.im;
}
#endif

#include "kernels/terms.h"
#include "methods/rows.h"

} // namespace krylith::KRY_NAMESPACE
