// From the product of a stored part to that of the whole matrix; see kry_dress.
#pragma once

#include "kernels/cuda/products/step.cuh"

namespace krylith::KRY_NAMESPACE
{

KRY_INLINE const scalar *w_of(const kry_dress &d, int64_t row)
{
    return static_cast<const scalar *>(d.w) + row * d.w_stride;
}

KRY_INLINE const scalar *g_of(const kry_dress &d, int64_t rhs, int64_t row)
{
    return static_cast<const scalar *>(d.g) + rhs * d.g_rhs_stride + row * d.g_stride;
}

KRY_INLINE const scalar *c_of(const kry_dress &d, int64_t rhs)
{
    return static_cast<const scalar *>(d.c) + rhs * d.c_rhs_stride;
}

KRY_INLINE scalar dressed(const kry_dress &d, scalar t, const scalar &w, const scalar &g,
                          const scalar *c)
{
    const scalar added = !d.g ? scalar{} : d.c ? *c * g : g;
    if (d.weighs_g)
        t = t + added;
    if (d.w)
        t = conjugate_if(d.conjugates_w, w) * t;
    return d.weighs_g ? t : t + added;
}

// One row's w and g.
struct dress_row {
    scalar w, g;

    dress_row() = default;

    KRY_MEMBER dress_row(const kry_dress &d, int64_t rhs, int64_t row)
        : w(load_if<from::global>(d.w, w_of(d, row))),
          g(load_if<from::global>(d.g, g_of(d, rhs, row)))
    {
    }

    KRY_MEMBER scalar on(const kry_dress &d, int64_t rhs, scalar t) const
    {
        return dressed(d, t, w, g, c_of(d, rhs));
    }
};

// The x of a launch's product, which its dress may replace.
KRY_INLINE const scalar *dressed_x(const kry_launch &a, int64_t rhs, const scalar *own)
{
    const int64_t ld = a.frame.ld[1 - kry_describe(a.step).operation];
    return a.dress.x ? static_cast<const scalar *>(a.dress.x) + rhs * ld : own;
}

template <class Taker>
struct dressing_taker {
    Taker &whole;
    const kry_dress &dress;
    dress_row own;

    KRY_MEMBER void load(int64_t row, operands &in)
    {
        whole.load(row, in);
        own = dress_row(dress, whole.rhs, row);
    }

    KRY_MEMBER void take(int64_t row, scalar t, const operands &in)
    {
        whole.take(row, own.on(dress, whole.rhs, t), in);
    }
};

// For a dress that has only a g, with marks. Few rows are marked, and only they wait for it.
template <class Taker>
struct marked_taker {
    Taker &whole;
    const kry_dress &dress;
    int marked;

    KRY_MEMBER void load(int64_t row, operands &in)
    {
        whole.load(row, in);
        marked = load_if<from::global>(true, dress.marks + unsigned(row) / KRY_ROWS_A_MARK);
    }

    KRY_MEMBER void take(int64_t row, scalar t, const operands &in)
    {
        whole.take(row, marked ? t + *g_of(dress, whole.rhs, row) : t, in);
    }
};

} // namespace krylith::KRY_NAMESPACE
