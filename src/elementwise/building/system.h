/* Maps over the diagonal that damp or shift adds to a system. Part of building/maps.h. */

#define KRY_SYSTEM_MAPS(X) X(take_added)

/* Writes what damp or shift adds to the diagonal: d^2 or -d, where d is `one` or is in `each`.
 * Returns whether that differs from what was there. */
typedef struct kry_take_added_args {
    double *added;
    kry_block each;
    double one;
    int32_t squares;
} kry_take_added_args;

KRY_INLINE uint64_t kry_take_added(const kry_take_added_args *a, int64_t i, int64_t rhs)
{
    const double d = a->each.data
                         ? kry_read(a->each.type, a->each.data, kry_block_at(&a->each, i, 0)).re
                         : a->one;
    const double before = a->added[i];
    a->added[i] = a->squares ? d * d : -d;
    return a->added[i] != before;
}
