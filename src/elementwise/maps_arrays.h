/* Maps over vectors and plain arrays. Part of maps.h. */

/* Entry i of right-hand side c is data[i row_stride + c rhs_stride]. */
typedef struct kry_block {
    void *data;
    int64_t row_stride, rhs_stride;
    krylith_type type;
} kry_block;

KRY_INLINE int64_t kry_block_at(const kry_block *block, int64_t i, int64_t rhs)
{
    return i * block->row_stride + rhs * block->rhs_stride;
}

KRY_INLINE kry_block kry_from_row(kry_block block, int64_t row)
{
    block.data = (char *)block.data + row * block.row_stride * KRY_SIZE_OF(block.type);
    return block;
}

typedef struct kry_largest_entry_args {
    kry_block block;
    /* If `line` is positive, the block is a dense matrix in lines of that length, `ld` apart. */
    int64_t line, ld;
    krylith_triangle triangle; /* LOWER: only the entries of line k up to k are there */
} kry_largest_entry_args;

KRY_INLINE uint64_t kry_largest_entry(const kry_largest_entry_args *a, int64_t i, int64_t rhs)
{
    bool real = false;
    if (a->line > 0) {
        const int64_t line = i / a->line;
        const int64_t place = i - line * a->line;
        if (a->triangle == (place > line ? KRYLITH_LOWER : KRYLITH_UPPER) && place != line)
            return 0;
        real = a->triangle != KRYLITH_FULL && place == line;
        i = line * a->ld + place;
    }
    kry_number number = kry_read(a->block.type, a->block.data, kry_block_at(&a->block, i, rhs));
    if (real)
        number.im = 0;
    return kry_magnitude_bits(number);
}

/* Searches real values for one below `least`, or not finite. */
typedef struct kry_first_below_args {
    kry_block block;
    int64_t count;
    double least;
} kry_first_below_args;

KRY_INLINE uint64_t kry_first_below(const kry_first_below_args *a, int64_t i, int64_t rhs)
{
    const double value = kry_read(a->block.type, a->block.data, i * a->block.row_stride).re;
    return value >= a->least && isfinite(value) ? 0 : a->count - i;
}

/* to <- factor (from + addend), with each right-hand side's factor; a factor of 0 gives 0 even from
 * NaN. Returns the magnitude written. */
typedef struct kry_rescale_args {
    kry_block to, from;
    const void *addend;       /* laid out like `from`, or NULL */
    const kry_factor *factor; /* the first right-hand side's; NULL for a plain copy */
    int64_t factor_stride;    /* bytes to the next one's */
} kry_rescale_args;

KRY_INLINE uint64_t kry_rescale(const kry_rescale_args *a, int64_t i, int64_t rhs)
{
    const int64_t from = kry_block_at(&a->from, i, rhs);
    const int64_t to = kry_block_at(&a->to, i, rhs);
    kry_number number = kry_read(a->from.type, a->from.data, from);
    if (a->addend) {
        const kry_number addend = kry_read(a->from.type, a->addend, from);
        number.re += addend.re;
        number.im += addend.im;
    }
    if (a->factor) {
        const kry_factor factor =
            *(const kry_factor *)((const char *)a->factor + rhs * a->factor_stride);
        number.re = factor.first == 0 ? 0 : number.re * factor.first * factor.second;
        number.im = factor.first == 0 ? 0 : number.im * factor.first * factor.second;
    }
    kry_write(a->to.type, a->to.data, to, number);
    return kry_magnitude_bits(number);
}

/* A fixed pseudo-random number of either sign, with a magnitude in [0.5, 1.5). */
KRY_INLINE double kry_probe_value(uint64_t counter)
{
    uint64_t bits = (counter + 1) * UINT64_C(0x9E3779B97F4A7C15);
    for (int round = 0; round < 3; round++)
        bits = (bits ^ (bits >> 29)) * UINT64_C(0xD1342543DE82EF95);
    const double magnitude = 0.5 + (double)(bits >> 44 & 0x7FFFF) / 0x80000;
    return bits >> 63 ? -magnitude : magnitude;
}

KRY_INLINE kry_number kry_probe(krylith_type type, uint64_t seed, int64_t i)
{
    const uint64_t counter = (seed << 32) + 2 * (uint64_t)i;
    const kry_number number = {kry_probe_value(counter),
                               KRY_IS_COMPLEX(type) ? kry_probe_value(counter + 1) : 0};
    return number;
}

/* The same probe in every right-hand side. */
typedef struct kry_fill_probe_args {
    kry_block to;
    uint64_t seed;
} kry_fill_probe_args;

KRY_INLINE uint64_t kry_fill_probe(const kry_fill_probe_args *a, int64_t i, int64_t rhs)
{
    const kry_number number = kry_probe(a->to.type, a->seed, i);
    kry_write(a->to.type, a->to.data, kry_block_at(&a->to, i, rhs), number);
    return 0;
}
