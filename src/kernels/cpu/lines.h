/* Products with a few lines of a dense matrix's storage, 32 bytes at a time. */
#ifndef KRY_CPU_LINES_H
#define KRY_CPU_LINES_H

#include "kernels/cpu/scalar.h"

/* A pack holds real and imaginary parts in turn. PAIRS repeats two numbers, SWAPPED exchanges
 * neighbours, and EVERY_OTHER sums the even or the odd places. They are macros, because a function
 * that passes a pack has another ABI where registers are wider. */
typedef real pack __attribute__((vector_size(32), aligned(sizeof(real)), may_alias));
typedef double wide_pack __attribute__((vector_size(32), aligned(sizeof(double)), may_alias));
#define PACK_AT(pointer) (*(const pack *)(pointer))
#if KRY_TYPE == 1 || KRY_TYPE == 3
#define PAIRS(a, b) ((pack){a, b, a, b, a, b, a, b})
#define SWAPPED(p) ((pack){p[1], p[0], p[3], p[2], p[5], p[4], p[7], p[6]})
#define EVERY_OTHER(p, k) ((double)((p[k] + p[k + 4]) + (p[k + 2] + p[k + 6])))
#define ADD_WIDE(to, p)                                                                            \
    (((wide_pack *)(to))[0] += (wide_pack){p[0], p[1], p[2], p[3]},                                \
     ((wide_pack *)(to))[1] += (wide_pack){p[4], p[5], p[6], p[7]})
#else
#define ADD_WIDE(to, p) (*(wide_pack *)(to) += p)
#define PAIRS(a, b) ((pack){a, b, a, b})
#define SWAPPED(p) ((pack){p[1], p[0], p[3], p[2]})
#define EVERY_OTHER(p, k) (p[k] + p[k + 2])
#endif

enum {
    GROUP = 4,
    PACKED = sizeof(pack) / sizeof(scalar),
    PLACES = sizeof(pack) / sizeof(real),
    IS_COMPLEX = sizeof(scalar) > sizeof(real),
    LONGEST_SUM = 2048 /* entries, after which a dot product's packs are emptied into a wide sum */
};

/* Unrolled early, so that the arrays it indexes stay in registers. */
#define EACH_LINE(k) _Pragma("GCC unroll 4") for (int k = 0; k < group; k++)

/* Lines of `length` entries, `stride` apart. What lies `ahead` of each entry is wanted soon. */
typedef struct lines {
    const scalar *corner;
    int64_t stride, count, length, ahead;
    bool conjugate; /* in dot products; sums of lines take the opposite */
    bool widened;   /* all arithmetic is in double precision, at the price of packs */
} lines;

/* Reads `group` lines from `first` on, once. With `dot`, dots[k] += line k . x, and with `add`,
 * sum += factors[k - lag] line (k - lag). The group and the two flags should be constants. */
ALWAYS_INLINE void read_group(const lines *a, int64_t first, int group, bool dot, const scalar *x,
                              wide *dots, bool add, int64_t lag, const scalar *factors, wide *sum)
{
    const int64_t stride = a->stride, ahead = a->ahead, length = a->length;
    const scalar *corner = a->corner + first * stride;
    const scalar *added = corner - lag * stride;
    const int64_t packed = a->widened ? 0 : length - length % PACKED;
    const real sign = IS_COMPLEX && !a->conjugate ? -1 : 1;
    wide total[GROUP];
    /* The factors are laid out as packs here. Given two numbers, GCC builds them in every round. */
    real re[GROUP][PLACES], im[GROUP][PLACES];
    EACH_LINE(k)
    {
        const scalar f = add ? factors[first + k - lag] : 0;
        total[k] = 0;
        for (int place = 0; place < PLACES; place++) {
            re[k][place] = (place % 2 ? sign : 1) * (real)real_part(f);
            im[k][place] = (place % 2 ? -sign : 1) * (real)imaginary_part(f);
        }
    }

    for (int64_t j = 0; j < packed;) {
        pack straight[GROUP], crossed[GROUP];
        EACH_LINE(k) straight[k] = crossed[k] = PAIRS(0, 0);
        for (const int64_t end = KRY_MIN(j + LONGEST_SUM, packed); j < end; j += PACKED) {
            const pack along = dot ? PACK_AT(x + j) : PAIRS(0, 0);
            pack by_re = PAIRS(-0.0, -0.0), by_im = by_re;
            /* A cache line is two packs, so lines take turns. The fetching is split between dot
             * products and sums, so that memory stays busy while one follows the other. */
            const scalar *soon = corner + j + ahead + (j & PACKED ? stride : 0);
            if (dot && group == GROUP)
                __builtin_prefetch(soon, 0, 2);
            if (add && group == GROUP)
                __builtin_prefetch(soon + 2 * stride, 0, 2);
            EACH_LINE(k)
            {
                const pack entries = PACK_AT(corner + k * stride + j);
                straight[k] += entries * along;
                crossed[k] += entries * SWAPPED(along);
                const pack earlier = PACK_AT(added + k * stride + j);
                by_re += earlier * PACK_AT(re[k]);
                by_im += earlier * PACK_AT(im[k]);
            }
            if (IS_COMPLEX)
                by_re += SWAPPED(by_im);
            if (add)
                ADD_WIDE(sum + j, by_re);
        }
        EACH_LINE(k)
        {
            const pack s = straight[k], c = crossed[k];
            total[k] += from_parts(EVERY_OTHER(s, 0) + sign * EVERY_OTHER(s, 1),
                                   EVERY_OTHER(c, 0) - sign * EVERY_OTHER(c, 1));
        }
    }
    for (int64_t j = packed; j < length; j++) {
        wide terms = 0;
        EACH_LINE(k)
        {
            if (dot)
                total[k] += times(conjugate_if(a->conjugate, corner[k * stride + j]), x[j]);
            if (add)
                terms += times(conjugate_if(!a->conjugate, added[k * stride + j]),
                               factors[first + k - lag]);
        }
        if (add)
            sum[j] += terms;
    }
    EACH_LINE(k)
    {
        if (dot)
            dots[first + k] += total[k];
    }
}

ALWAYS_INLINE void read_lines(const lines *a, bool dot, const scalar *x, wide *dots, bool add,
                              int64_t lag, const scalar *factors, wide *sum)
{
    int64_t k = 0;
    for (; k + GROUP <= a->count; k += GROUP)
        read_group(a, k, GROUP, dot, x, dots, add, lag, factors, sum);
    for (; k < a->count; k++)
        read_group(a, k, 1, dot, x, dots, add, lag, factors, sum);
}

WIDE_REGISTERS static void dot_lines(const lines *a, const scalar *x, wide *dots)
{
    read_lines(a, true, x, dots, false, 0, NULL, NULL);
}

WIDE_REGISTERS static void add_lines(const lines *a, const scalar *factors, wide *sum)
{
    read_lines(a, false, NULL, NULL, true, 0, factors, sum);
}

WIDE_REGISTERS static void dot_and_add_lines(const lines *a, const scalar *x, wide *dots,
                                             const scalar *factors, wide *sum)
{
    read_lines(a, true, x, dots, true, 0, factors, sum);
}

/* Adds the lines just before these, as many. They are still in a cache, and so fill the wait for
 * memory. */
WIDE_REGISTERS static void dot_lines_and_add_earlier(const lines *a, const scalar *x, wide *dots,
                                                     const scalar *factors, wide *sum)
{
    read_lines(a, true, x, dots, true, a->count, factors, sum);
}

#endif
