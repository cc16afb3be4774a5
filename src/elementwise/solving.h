/* Maps that run between the steps of some solves. Part of building/maps.h. */
#include "methods/steps.h"

#define KRY_SOLVING_MAPS(X)                                                                        \
    X(fill_real)                                                                                   \
    X(weigh_rows)                                                                                  \
    X(scale_factors)                                                                               \
    X(suspect_constant)                                                                            \
    X(farthest_row)                                                                                \
    X(clear_suspects)                                                                              \
    X(move_rows)                                                                                   \
    X(mark_rows)                                                                                   \
    X(first_unlike) X(pick_running) X(first_bad_bound) X(step_within_bounds) X(hold_bound)

/* ---- Composed matrices ---- */

typedef struct kry_fill_real_args {
    kry_block to;
    double value;
} kry_fill_real_args;

KRY_INLINE uint64_t kry_fill_real(const kry_fill_real_args *a, int64_t i, int64_t rhs)
{
    const kry_number value = {a->value, 0};
    kry_write(a->to.type, a->to.data, kry_block_at(&a->to, i, rhs), value);
    return 0;
}

/* to <- of_to to + term(w) from, where the one vector w serves every right-hand side. Without data,
 * w is 1. */
typedef struct kry_weigh_rows_args {
    kry_block to, from, w;
    kry_term term;
    int32_t conjugate;
    double of_to;
} kry_weigh_rows_args;

KRY_INLINE uint64_t kry_weigh_rows(const kry_weigh_rows_args *a, int64_t i, int64_t rhs)
{
    const int64_t at = kry_block_at(&a->to, i, rhs);
    const kry_number x = kry_read(a->from.type, a->from.data, kry_block_at(&a->from, i, rhs));
    kry_number w = {1, 0}, sum = {0, 0};
    if (a->w.data)
        w = kry_read(a->w.type, a->w.data, i * a->w.row_stride);
    if (a->conjugate)
        w.im = -w.im;
    if (a->term == KRY_TERM_WEIGHED || a->term == KRY_TERM_ABSOLUTE) {
        w.re = a->term == KRY_TERM_WEIGHED ? w.re * w.re + w.im * w.im : hypot(w.re, w.im);
        w.im = 0;
    }
    if (a->of_to != 0)
        sum = kry_read(a->to.type, a->to.data, at);
    sum.re = a->of_to * sum.re + w.re * x.re - w.im * x.im;
    sum.im = a->of_to * sum.im + w.re * x.im + w.im * x.re;
    kry_write(a->to.type, a->to.data, at, sum);
    return 0;
}

/* The real x on which a term of the unscaled A gives that term of the scaled A on `from`. For
 * KRY_TERM_SQUARES it goes with KRY_TERM_WEIGHED. */
typedef struct kry_scale_factors_args {
    kry_block to, from;
    kry_term term;
    const kry_state *states;
    double term_scale; /* which that A has already */
} kry_scale_factors_args;

KRY_INLINE uint64_t kry_scale_factors(const kry_scale_factors_args *a, int64_t i, int64_t rhs)
{
    const double scale = a->states[rhs].weights.a_scale / a->term_scale;
    kry_number x = {1, 0};
    if (a->term == KRY_TERM_WEIGHED || a->term == KRY_TERM_ABSOLUTE)
        x = kry_read(a->from.type, a->from.data, kry_block_at(&a->from, i, rhs));
    const kry_number factor = {a->term == KRY_TERM_DIAGONAL   ? 1
                               : a->term == KRY_TERM_ABSOLUTE ? scale * hypot(x.re, x.im)
                                                              : scale * scale * x.re,
                               0};
    kry_write(a->to.type, a->to.data, kry_block_at(&a->to, i, rhs), factor);
    return 0;
}

/* The columns that may be constant. Their `weights` give each first entry a random size near 1, and
 * are 0 for the other columns. `row` has the conjugates of one row of A. */
typedef struct kry_suspects {
    kry_block row, weights, varies, negated_means;
    double least_spread; /* of a column that is no suspect, as a fraction of its first entry */
} kry_suspects;

KRY_INLINE double kry_share_of_suspect(int64_t column)
{
    return fabs(kry_probe_value((uint64_t)column));
}

KRY_INLINE void kry_weigh_suspect(const kry_suspects *a, int64_t i, kry_number weight, bool suspect)
{
    const kry_number zero = {0, 0}, one = {1, 0};
    kry_write(a->row.type, a->weights.data, i, suspect ? weight : zero);
    kry_write(a->row.type, a->varies.data, i, suspect ? zero : one);
}

/* Searches the first row for entries that are near their columns' means. */
typedef kry_suspects kry_suspect_constant_args;

KRY_INLINE uint64_t kry_suspect_constant(const kry_suspects *a, int64_t i, int64_t rhs)
{
    const kry_number d = kry_read(a->row.type, a->row.data, i);
    const kry_number v = kry_read(a->row.type, a->negated_means.data, i);
    const double size = hypot(d.re, d.im), share = kry_share_of_suspect(i) / size;
    const kry_number weight = {d.re / size * share, d.im / size * share};
    const bool suspect = hypot(d.re + v.re, d.im + v.im) < a->least_spread * size;
    kry_weigh_suspect(a, i, weight, suspect);
    return suspect;
}

/* The result of a search for the largest relative distance: that in roundings, above its place. */
KRY_INLINE uint64_t kry_distance_at(krylith_type type, double distance, double size, int64_t i)
{
    const double roundings = distance == 0 ? 0 : distance / size / KRY_EPSILON_OF(type);
    return (uint64_t)fmin(roundings, (double)UINT32_MAX) << 32 | (uint64_t)i;
}

/* Searches for the entry that is farthest from the first. */
typedef struct kry_farthest_row_args {
    kry_block x;
} kry_farthest_row_args;

KRY_INLINE uint64_t kry_farthest_row(const kry_farthest_row_args *a, int64_t i, int64_t rhs)
{
    const kry_number x = kry_read(a->x.type, a->x.data, i), y = kry_read(a->x.type, a->x.data, 0);
    return kry_distance_at(a->x.type, hypot(x.re - y.re, x.im - y.im), fabs(y.re), i);
}

/* Clears the suspects that a later row shows to vary, and searches for the one that varies most. */
typedef kry_suspects kry_clear_suspects_args;

KRY_INLINE uint64_t kry_clear_suspects(const kry_suspects *a, int64_t i, int64_t rhs)
{
    const kry_number d = kry_read(a->row.type, a->row.data, i);
    const kry_number w = kry_read(a->row.type, a->weights.data, i);
    if (w.re == 0 && w.im == 0)
        return 0;
    const double share = kry_share_of_suspect(i);
    const double distance = hypot(d.re * w.re + d.im * w.im - share, d.re * w.im - d.im * w.re);
    kry_weigh_suspect(a, i, w, distance < a->least_spread * share);
    return kry_distance_at(a->row.type, distance, share, i);
}

/* ---- Shares ---- */

/* to[to_rows[i]] <- from[from_rows[i]], where NULL stands for i; or it adds. */
typedef struct kry_move_rows_args {
    kry_block to, from;
    const int32_t *to_rows, *from_rows;
    int32_t adds;
    /* If not NULL, `from` lies at `flipped` for the right-hand sides whose weights.flip is set. */
    const kry_state *flips;
    void *flipped;
} kry_move_rows_args;

KRY_INLINE void *kry_moved_data(const kry_move_rows_args *a, int64_t rhs)
{
    return a->flips && a->flips[rhs].weights.flip ? a->flipped : a->from.data;
}

KRY_INLINE uint64_t kry_move_rows(const kry_move_rows_args *a, int64_t i, int64_t rhs)
{
    const int64_t to = kry_block_at(&a->to, a->to_rows ? a->to_rows[i] : i, rhs);
    const int64_t from = kry_block_at(&a->from, a->from_rows ? a->from_rows[i] : i, rhs);
    const void *data = kry_moved_data(a, rhs);
    if (a->to.type == KRYLITH_DOUBLE && a->from.type == KRYLITH_DOUBLE) { /* for speed alone */
        double *target = (double *)a->to.data + to;
        *target = (a->adds ? *target : -0.0) + ((const double *)data)[from];
        return 0;
    }
    kry_number x = kry_read(a->from.type, data, from);
    if (a->adds) {
        const kry_number old = kry_read(a->to.type, a->to.data, to);
        x.re += old.re;
        x.im += old.im;
    }
    kry_write(a->to.type, a->to.data, to, x);
    return 0;
}

/* Sets the marks of a dress (methods/steps.h) for a list of rows. */
typedef struct kry_mark_rows_args {
    uint8_t *marks;
    const int32_t *rows;
} kry_mark_rows_args;

KRY_INLINE uint64_t kry_mark_rows(const kry_mark_rows_args *a, int64_t i, int64_t rhs)
{
    a->marks[a->rows[i] / KRY_ROWS_A_MARK] = 1;
    return 0;
}

/* Searches for a row in which x and y differ by more than so much of `sizes`, plus `least`. */
typedef struct kry_first_unlike_args {
    kry_block x;
    const void *y, *sizes;
    double of_sizes, least;
    int64_t count;
} kry_first_unlike_args;

KRY_INLINE uint64_t kry_first_unlike(const kry_first_unlike_args *a, int64_t i, int64_t rhs)
{
    const kry_number x = kry_read(a->x.type, a->x.data, i), y = kry_read(a->x.type, a->y, i);
    const double allowed = a->of_sizes * kry_read(a->x.type, a->sizes, i).re + a->least;
    return hypot(x.re - y.re, x.im - y.im) > allowed ? a->count - i : 0;
}

/* ---- Paths ---- */

/* Copies the vector of the first right-hand side that is running, from[weights.flip]. */
typedef struct kry_pick_running_args {
    void *to;
    kry_block from[2];
    const kry_state *states;
    int64_t count;
} kry_pick_running_args;

KRY_INLINE uint64_t kry_pick_running(const kry_pick_running_args *a, int64_t i, int64_t rhs)
{
    while (rhs < a->count - 1 && a->states[rhs].halt != KRY_RUNNING)
        rhs++;
    const kry_block from = a->states[rhs].weights.flip ? a->from[1] : a->from[0];
    kry_write(from.type, a->to, i, kry_read(from.type, from.data, kry_block_at(&from, i, rhs)));
    return 0;
}

/* ---- Bounds. All is real, and only the running right-hand sides are changed. ---- */

typedef struct kry_box {
    const void *lower, *upper; /* in the caller's units; either may be NULL */
    krylith_type type;
    int32_t scaled; /* x is in each right-hand side's own units */
    const kry_state *states;
} kry_box;

typedef struct kry_interval {
    double low, high;
} kry_interval;

KRY_INLINE kry_interval kry_interval_at(const kry_box *box, int64_t i, int64_t rhs)
{
    kry_interval bounds = {box->lower ? kry_read(box->type, box->lower, i).re : -INFINITY,
                           box->upper ? kry_read(box->type, box->upper, i).re : INFINITY};
    if (box->scaled) {
        const kry_factor factor = box->states[rhs].factor[KRY_IO_X_BACK];
        bounds.low = bounds.low * factor.first * factor.second;
        bounds.high = bounds.high * factor.first * factor.second;
    }
    if (KRY_IS_SINGLE(box->type)) { /* so that x can equal a bound that has underflowed */
        bounds.low = (float)bounds.low;
        bounds.high = (float)bounds.high;
    }
    return bounds;
}

/* Searches for bounds with no number between them. */
typedef struct kry_first_bad_bound_args {
    kry_box box;
    int64_t count;
} kry_first_bad_bound_args;

KRY_INLINE uint64_t kry_first_bad_bound(const kry_first_bad_bound_args *a, int64_t i, int64_t rhs)
{
    const kry_interval bounds = kry_interval_at(&a->box, i, rhs);
    return bounds.low <= bounds.high && bounds.low < INFINITY && bounds.high > -INFINITY
               ? 0
               : a->count - i;
}

/* x <- P(from + t (to - from)), with t in weights.x_step. Without `to`, x <- P(x), and the result
 * is the magnitude of x. Otherwise it is the step over the room that it has, which is above 1 if
 * the whole step leaves the bounds. */
typedef struct kry_step_within_bounds_args {
    kry_box box;
    kry_block x;
    const void *from, *to;
} kry_step_within_bounds_args;

KRY_INLINE uint64_t kry_step_within_bounds(const kry_step_within_bounds_args *a, int64_t i,
                                           int64_t rhs)
{
    if (a->box.states[rhs].halt != KRY_RUNNING)
        return 0;
    const int64_t at = kry_block_at(&a->x, i, rhs);
    const kry_interval bounds = kry_interval_at(&a->box, i, rhs);
    const double t = a->box.states[rhs].weights.x_step;
    kry_number x = kry_read(a->x.type, a->to ? a->from : a->x.data, at), reach = {0, 0};
    const double end = a->to ? kry_read(a->x.type, a->to, at).re : x.re;
    if (t > 0 && end != x.re) {
        const double bound = end > x.re ? bounds.high : bounds.low;
        reach.re = bound == x.re ? 1 + DBL_EPSILON : (end - x.re) / (bound - x.re);
        x.re = t * reach.re >= 1 - 2 * DBL_EPSILON ? bound : t == 1 ? end : x.re + t * (end - x.re);
    }
    x.re = fmin(fmax(x.re, bounds.low), bounds.high);
    kry_write(a->x.type, a->x.data, at, x);
    return kry_magnitude_bits(a->to ? reach : x);
}

/* Clears the gradient at the bound unknowns, and the scaling at those that the next cycle holds.
 * methods/bidiagonal/bounds.h says which; weights.x_step is the last t. */
typedef struct kry_hold_bound_args {
    kry_box box;
    kry_block x;
    void *gradient, *scaling;
    const void *whole_scaling; /* NULL for ones */
} kry_hold_bound_args;

KRY_INLINE uint64_t kry_hold_bound(const kry_hold_bound_args *a, int64_t i, int64_t rhs)
{
    if (a->box.states[rhs].halt != KRY_RUNNING)
        return 0;
    const krylith_type type = a->x.type;
    const int64_t at = kry_block_at(&a->x, i, rhs);
    const kry_interval bounds = kry_interval_at(&a->box, i, rhs);
    const double x = kry_read(type, a->x.data, at).re, g = kry_read(type, a->gradient, at).re;
    const bool low = x <= bounds.low, high = x >= bounds.high;
    const bool bound = (low && g <= 0) || (high && g >= 0);
    const bool held = bound || ((low || high) && a->box.states[rhs].weights.x_step < 1);
    const kry_number zero = {0, 0}, one = {1, 0};
    if (bound)
        kry_write(type, a->gradient, at, zero);
    kry_write(type, a->scaling, at,
              held               ? zero
              : a->whole_scaling ? kry_read(type, a->whole_scaling, at)
                                 : one);
    return 0;
}
