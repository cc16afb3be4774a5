/* Maps for dense factors. Part of building/maps.h. What they write is packed and column-major. */

#define KRY_DENSE_BUILDING_MAPS(X)                                                                 \
    X(copy_dense)                                                                                  \
    X(read_dense_diagonal)                                                                         \
    X(invert_roots)                                                                                \
    X(shift_dense_diagonal)                                                                        \
    X(write_identity)                                                                              \
    X(weigh_vectors)

/* The matrix `scale` A + diag(added), or if `stacked` [`scale` A; diag(added)^(1/2)]. */
typedef struct kry_view {
    kry_dense a;
    double scale;
    const double *added; /* may be NULL */
    krylith_type type;
    int32_t stacked;
} kry_view;

KRY_INLINE kry_number kry_stretched(double factor, kry_number z)
{
    const kry_number product = {factor * z.re, factor * z.im};
    return product;
}

KRY_INLINE kry_number kry_view_entry(const kry_view *s, int64_t i, int64_t j)
{
    const kry_dense *a = &s->a;
    if (i >= a->rows) {
        const kry_number below = {s->added && i - a->rows == j ? sqrt(s->added[j]) : 0, 0};
        return below;
    }
    const bool mirrored = i != j && a->triangle == (i < j ? KRYLITH_LOWER : KRYLITH_UPPER);
    const int64_t at = mirrored ? j * a->row_stride + i * a->column_stride
                                : i * a->row_stride + j * a->column_stride;
    kry_number z = kry_stretched(s->scale, kry_read(s->type, a->values, at));
    if (mirrored != (a->conjugate != 0))
        z.im = -z.im;
    if (i == j && a->triangle != KRYLITH_FULL)
        z.im = 0;
    if (i == j && s->added && !s->stacked)
        z.re += s->added[i];
    return z;
}

/* to <- diag(left) S diag(right), or its adjoint. It may overwrite S in place. */
typedef struct kry_copy_dense_args {
    kry_view from;
    void *to;
    int64_t rows;               /* of `to` */
    const double *left, *right; /* NULL for I */
    int64_t first;              /* the first row of S to take */
    kry_indices order;          /* if present, the rows to take */
    int32_t adjoint, lower_only;
} kry_copy_dense_args;

KRY_INLINE uint64_t kry_copy_dense(const kry_copy_dense_args *a, int64_t at, int64_t rhs)
{
    const int64_t across = at / a->rows, down = at - across * a->rows;
    const int64_t place = a->adjoint ? across : down, j = a->adjoint ? down : across;
    const int64_t i = a->order.data ? (int64_t)kry_index(a->order, place) : a->first + place;
    kry_number z = {0, 0};
    if (!a->lower_only || down >= across)
        z = kry_stretched(a->right ? a->right[j] : 1,
                          kry_stretched(a->left ? a->left[i] : 1, kry_view_entry(&a->from, i, j)));
    if (a->adjoint)
        z.im = -z.im;
    kry_write(KRY_WIDE_TYPE(a->from.type), a->to, at, z);
    return 0;
}

/* Returns the magnitude. */
typedef struct kry_read_dense_diagonal_args {
    kry_view from;
    double *to;
} kry_read_dense_diagonal_args;

KRY_INLINE uint64_t kry_read_dense_diagonal(const kry_read_dense_diagonal_args *a, int64_t i,
                                            int64_t rhs)
{
    const kry_number entry = {kry_view_entry(&a->from, i, i).re, 0};
    a->to[i] = entry.re;
    return kry_magnitude_bits(entry);
}

/* to <- from^(-1/2), or 1 where that is not positive. */
typedef struct kry_invert_roots_args {
    double *to;
    const double *from;
} kry_invert_roots_args;

KRY_INLINE uint64_t kry_invert_roots(const kry_invert_roots_args *a, int64_t i, int64_t rhs)
{
    a->to[i] = a->from[i] > 0 ? 1 / sqrt(a->from[i]) : 1;
    return 0;
}

/* Adds delta shift / size to the diagonal, or 1 where an unknown has no size. */
typedef struct kry_shift_dense_diagonal_args {
    kry_block diagonal;
    const double *size, *shift;
    double delta;
} kry_shift_dense_diagonal_args;

KRY_INLINE uint64_t kry_shift_dense_diagonal(const kry_shift_dense_diagonal_args *a, int64_t i,
                                             int64_t rhs)
{
    const int64_t at = kry_block_at(&a->diagonal, i, 0);
    kry_number z = {kry_read(a->diagonal.type, a->diagonal.data, at).re, 0};
    z.re += a->size[i] > 0 ? a->delta * a->shift[i] / a->size[i] : 1;
    kry_write(a->diagonal.type, a->diagonal.data, at, z);
    return 0;
}

typedef struct kry_write_identity_args {
    void *to;
    int64_t order;
    krylith_type type;
} kry_write_identity_args;

KRY_INLINE uint64_t kry_write_identity(const kry_write_identity_args *a, int64_t at, int64_t rhs)
{
    const kry_number z = {at % (a->order + 1) == 0 ? 1.0 : 0.0, 0};
    kry_write(a->type, a->to, at, z);
    return 0;
}

/* to <- diag(roots)^2 from */
typedef struct kry_weigh_vectors_args {
    kry_block to, from;
    const double *roots;
} kry_weigh_vectors_args;

KRY_INLINE uint64_t kry_weigh_vectors(const kry_weigh_vectors_args *a, int64_t i, int64_t rhs)
{
    const kry_number z = kry_read(a->from.type, a->from.data, kry_block_at(&a->from, i, rhs));
    kry_write(a->to.type, a->to.data, kry_block_at(&a->to, i, rhs),
              kry_stretched(KRY_SQUARE(a->roots[i]), z));
    return 0;
}
