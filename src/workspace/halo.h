/* Products with a share's outer part, for which the halo of x travels there, or that of A^H u back.
 * Only distributed.c uses this. */
#ifndef KRY_WORKSPACE_HALO_H
#define KRY_WORKSPACE_HALO_H

#include "workspace/composed.h"

/* Each has all the right-hand sides. Those that travel have them side by side in each row. */
enum {
    SENT = KRY_SENT, /* these two hold the lists of the halo */
    RECEIVED = KRY_RECEIVED,
    HALO,     /* the outer part's x, unless RECEIVED can serve as that */
    BOUNDARY, /* its product, if that lacks some of the rows */
    SUMMED,   /* a whole A^H u in double precision, and the rider */
    PRECISE,  /* for the check of a solve in single precision: A x in double */
    ZERO,
    ADDED,             /* by side, for least squares: the outer parts' products, among zeros */
    MARKS = ADDED + 2, /* by side: where those are */
    BUFFERS = MARKS + 2
};

typedef struct kry_distributed {
    kry_operator parts[2];
    int64_t capacity, ld[2], outer_ld[2], precise_ld;
    unsigned needs;
    kry_buffer buffers[BUFFERS];
} kry_distributed;

static inline const kry_operator *kry_part_of(const kry_operator *a, int part)
{
    return &((const kry_distributed *)a->own.data)->parts[part];
}

static inline krylith_status kry_move(const kry_operator *a, int64_t rows, int64_t count,
                                      kry_move_rows_args args)
{
    return rows == 0 || args.to.data == args.from.data
               ? KRYLITH_OK
               : a->context->backend->map(a->context, KRY_MAP_move_rows, &args, rows, count,
                                          (kry_tally){NULL, 0});
}

/* What the outer part's product does to the rows of y that it reaches. */
typedef enum kry_joining {
    REPLACES,
    ADDS,
    FOLLOWS_INNER /* it adds to the inner part's, which is done while the halo travels */
} kry_joining;

krylith_status kry_cross(const kry_operator *a, kry_passage p, kry_block x, kry_block y,
                         kry_joining how);
/* Takes a step of a pass on a share that has both an inner part and a split x. */
krylith_status kry_descend_across(const kry_operator *a, kry_descent d);
/* Fills MARKS, from zeros. */
krylith_status kry_mark_reached(const kry_operator *a);

#endif
