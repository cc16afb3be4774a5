/* Maps over the diagonals that scale and shift a dense matrix. Part of dense.h. */

#define KRY_DENSE_DIAGONAL_MAPS(X)                                                                 \
    X(read_view_diagonal)                                                                          \
    X(find_units)                                                                                  \
    X(cap_sizes)                                                                                   \
    X(shift_unit_diagonal)                                                                         \
    X(weigh_eigenvalues)                                                                           \
    X(weigh_by_units)

/* Returns whether an entry is not positive. */
typedef struct kry_read_view_diagonal_args {
    kry_view s;
    double *to;
} kry_read_view_diagonal_args;

KRY_INLINE uint64_t kry_read_view_diagonal(const kry_read_view_diagonal_args *a, int64_t i,
                                           int64_t rhs)
{
    a->to[i] = kry_view_entry(&a->s, i, i).re;
    return !(a->to[i] > 0);
}

/* max(size, delta floor)^(-1/2), or `otherwise` where that is not positive. The floor may be NULL.
 */
typedef struct kry_find_units_args {
    double *units;
    const double *size, *floor;
    double delta, otherwise;
} kry_find_units_args;

KRY_INLINE uint64_t kry_find_units(const kry_find_units_args *a, int64_t i, int64_t rhs)
{
    const double size = fmax(a->size[i], a->floor ? a->delta * a->floor[i] : 0);
    a->units[i] = size > 0 ? 1 / sqrt(size) : a->otherwise;
    return 0;
}

typedef struct kry_cap_sizes_args {
    double *to;
    const double *size;
    double factor, cap;
} kry_cap_sizes_args;

KRY_INLINE uint64_t kry_cap_sizes(const kry_cap_sizes_args *a, int64_t i, int64_t rhs)
{
    a->to[i] = fmin(a->factor * a->size[i], a->cap);
    return 0;
}

/* Adds delta shift / size to a diagonal, or 1 where an unknown has no size. */
typedef struct kry_shift_unit_diagonal_args {
    kry_block diagonal;
    const double *size, *shift;
    double delta;
} kry_shift_unit_diagonal_args;

KRY_INLINE uint64_t kry_shift_unit_diagonal(const kry_shift_unit_diagonal_args *a, int64_t i,
                                            int64_t rhs)
{
    const int64_t at = kry_block_at(&a->diagonal, i, 0);
    const double shift = a->size[i] > 0 ? a->delta * (a->shift ? a->shift[i] / a->size[i] : 1) : 1;
    kry_write(a->diagonal.type, a->diagonal.data, at,
              kry_number_of(kry_read(a->diagonal.type, a->diagonal.data, at).re + shift, 0));
    return 0;
}

/* |lambda|^(-1/2), of rising values. One that is negligible beside the largest counts as that. */
typedef struct kry_weigh_eigenvalues_args {
    double *weights;
    const double *values;
    int64_t count;
    double negligible;
} kry_weigh_eigenvalues_args;

KRY_INLINE uint64_t kry_weigh_eigenvalues(const kry_weigh_eigenvalues_args *a, int64_t i,
                                          int64_t rhs)
{
    const double largest = fmax(-a->values[0], a->values[a->count - 1]), size = fabs(a->values[i]);
    a->weights[i] = largest > 0 ? 1 / sqrt(size > a->negligible * largest ? size : largest) : 1;
    return 0;
}

/* to <- diag(units)^2 from */
typedef struct kry_weigh_by_units_args {
    kry_block to, from;
    const double *units;
} kry_weigh_by_units_args;

KRY_INLINE uint64_t kry_weigh_by_units(const kry_weigh_by_units_args *a, int64_t i, int64_t rhs)
{
    const kry_number z = kry_read(a->from.type, a->from.data, kry_block_at(&a->from, i, rhs));
    kry_write(a->to.type, a->to.data, kry_block_at(&a->to, i, rhs),
              kry_multiple_of(KRY_SQUARE(a->units[i]), z));
    return 0;
}
