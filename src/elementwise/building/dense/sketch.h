/* Maps for a sparse sketch. Part of dense.h. */

#define KRY_SKETCH_MAPS(X)                                                                         \
    X(draw_sketch)                                                                                 \
    X(apply_sketch)                                                                                \
    X(add_sketch)

/* An Omega with orthonormal columns, and one entry of random sign in each row. Its rows come in
 * rounds of `width`, and each round deals one to every column, from a random start. So neighbouring
 * columns read neighbouring rows. Round t gives column c the entry t width + c. */
typedef struct kry_sketch {
    int32_t *row;
    double *value; /* 0 where the last round has run out */
    int32_t length, width, rounds;
} kry_sketch;

typedef struct kry_draw_sketch_args {
    kry_sketch omega;
    uint64_t seed;
} kry_draw_sketch_args;

KRY_INLINE int64_t kry_dealt_row(const kry_draw_sketch_args *a, int64_t round, int64_t column)
{
    const int64_t width = a->omega.width;
    const double start = fabs(kry_probe(KRYLITH_DOUBLE, 2 * a->seed, round).re) * (double)width;
    return round * width + (column + (int64_t)start) % width;
}

KRY_INLINE uint64_t kry_draw_sketch(const kry_draw_sketch_args *a, int64_t k, int64_t rhs)
{
    const kry_sketch *o = &a->omega;
    const int64_t column = k % o->width, row = kry_dealt_row(a, k / o->width, column);
    const int count = o->rounds - (kry_dealt_row(a, o->rounds - 1, column) >= o->length);
    const double sign = kry_probe(KRYLITH_DOUBLE, 2 * a->seed + 1, row).re;
    o->row[k] = row < o->length ? (int32_t)row : 0;
    o->value[k] = row < o->length ? copysign(1 / sqrt((double)count), sign) : 0;
    return 0;
}

/* to <- S^H Omega. Neighbouring elements read neighbouring entries of S in either order. */
typedef struct kry_apply_sketch_args {
    kry_view s;
    kry_sketch omega;
    void *to;
} kry_apply_sketch_args;

KRY_INLINE uint64_t kry_apply_sketch(const kry_apply_sketch_args *a, int64_t at, int64_t rhs)
{
    const kry_sketch *o = &a->omega;
    const int64_t line = a->s.a.by_rows ? a->s.a.columns : o->width;
    const int64_t slow = at / line, fast = at - slow * line;
    const int64_t j = a->s.a.by_rows ? fast : slow, column = a->s.a.by_rows ? slow : fast;
    kry_number sum = {0, 0};
    for (int64_t k = column; k < (int64_t)o->rounds * o->width; k += o->width)
        sum = kry_sum_of(sum, kry_multiple_of(o->value[k], kry_view_entry(&a->s, o->row[k], j)));
    kry_write(KRY_WIDE_TYPE(a->s.type), a->to, j + column * a->s.a.columns, kry_conjugate_of(sum));
    return 0;
}

/* to <- to + factor Omega */
typedef struct kry_add_sketch_args {
    kry_sketch omega;
    double factor;
    void *to;
    krylith_type type;
} kry_add_sketch_args;

KRY_INLINE uint64_t kry_add_sketch(const kry_add_sketch_args *a, int64_t k, int64_t rhs)
{
    const kry_sketch *o = &a->omega;
    if (o->value[k] != 0)
        kry_add_into(a->type, a->to, o->row[k] + k % o->width * o->length,
                     kry_number_of(a->factor * o->value[k], 0));
    return 0;
}
