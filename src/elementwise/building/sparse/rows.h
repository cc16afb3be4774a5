/* Compressed rows as maps see them, and the arithmetic on their entries. Part of sparse.h. */

/* The indices of a row rise. */
typedef struct kry_rows {
    int64_t *offsets;
    int32_t *indices;
    void *values;
    int64_t count;
    int32_t rows, columns;
    krylith_type type;
} kry_rows;

/* So that no element of a map walks far along a long row, the entries are cut into stretches of
 * this many. One map reduces each stretch that lies within a row, and the next takes it whole. */
enum { KRY_STRETCH = 512 };

KRY_INLINE bool kry_begins_stretch(int64_t entry, int64_t end)
{
    return entry % KRY_STRETCH == 0 && entry + KRY_STRETCH <= end;
}

KRY_INLINE int64_t kry_row_length(const kry_rows *a, int64_t i)
{
    return a->offsets[i + 1] - a->offsets[i];
}

KRY_INLINE kry_number kry_value(const kry_rows *a, int64_t k)
{
    return kry_read(a->type, a->values, k);
}

KRY_INLINE bool kry_is_stored_zero(const kry_rows *a, int64_t k)
{
    return kry_magnitude_bits(kry_value(a, k)) == 0;
}

/* A map that makes a matrix by these two runs twice. While there is no room for entries, it leaves
 * only the lengths of the rows. */
KRY_INLINE void kry_put_entry(const kry_rows *a, int64_t i, int64_t place, int32_t j, kry_number x)
{
    if (!a->indices)
        return;
    a->indices[a->offsets[i] + place] = j;
    kry_write(a->type, a->values, a->offsets[i] + place, x);
}

KRY_INLINE void kry_end_row(const kry_rows *a, int64_t i, int64_t length)
{
    if (!a->indices)
        a->offsets[i] = length;
}

/* Where a_ii is stored, or -1. */
KRY_INLINE int64_t kry_find_diagonal(const kry_rows *a, int64_t i)
{
    const int64_t k = kry_lower_bound(a->indices, a->offsets[i], a->offsets[i + 1], i);
    return k < a->offsets[i + 1] && a->indices[k] == i ? k : -1;
}

KRY_INLINE kry_number kry_number_of(double re, double im)
{
    const kry_number number = {re, im};
    return number;
}

KRY_INLINE kry_number kry_conjugate_of(kry_number x)
{
    return kry_number_of(x.re, -x.im);
}

KRY_INLINE kry_number kry_multiple_of(double factor, kry_number x)
{
    return kry_number_of(factor * x.re, factor * x.im);
}

KRY_INLINE kry_number kry_sum_of(kry_number x, kry_number y)
{
    return kry_number_of(x.re + y.re, x.im + y.im);
}

KRY_INLINE kry_number kry_product_of_two(kry_number x, kry_number y)
{
    return kry_number_of(x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re);
}

KRY_INLINE double kry_square_of(kry_number x)
{
    return x.re * x.re + x.im * x.im;
}

KRY_INLINE double kry_modulus_of(kry_number x)
{
    return x.im == 0 ? fabs(x.re) : sqrt(kry_square_of(x));
}

/* x / |x|, or 1 for 0. */
KRY_INLINE kry_number kry_phase_of(kry_number x)
{
    const double modulus = kry_modulus_of(x);
    return modulus > 0 ? kry_number_of(x.re / modulus, x.im / modulus) : kry_number_of(1, 0);
}

KRY_INLINE void kry_add_into(krylith_type type, void *data, int64_t i, kry_number x)
{
    kry_write(type, data, i, kry_sum_of(kry_read(type, data, i), x));
}
