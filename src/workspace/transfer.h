/* Vectors on their way between a caller and a workspace. */
#ifndef KRY_WORKSPACE_TRANSFER_H
#define KRY_WORKSPACE_TRANSFER_H

#include "workspace/work.h"

/* Whether the rows of a vector are in another order than the caller's (matrix/row_order.h). */
static inline bool kry_is_in_own_order(const kry_work *work, int place)
{
    return kry_side(work, place) == 0 && kry_has_row_order(work->a->handle);
}

/* Reads and checks a caller's description, and fills in its ld. `columns` may be KRYLITH_UNSET. */
krylith_status kry_check_vectors(const kry_operator *a, const char *name,
                                 const krylith_vectors *given, int side, int64_t columns,
                                 krylith_vectors *full);
bool kry_overlap(krylith_type type, const krylith_vectors *a, const krylith_vectors *b);
/* Copies a caller's vectors to `place`, and notes their magnitudes in largest[slot]. One column
 * serves all. The memory at `stage` may be overwritten. */
krylith_status kry_import(kry_work *work, const krylith_vectors *from, int place, void *stage,
                          int slot);
/* Describes a caller's vectors in the back end's memory, where `upload` holds them if they had to
 * be copied. */
krylith_status kry_reach_vectors(kry_work *work, const krylith_vectors *vectors, kry_buffer *upload,
                                 kry_block *block);
/* Writes factor[slot] (from + addend) to a caller's vectors, through the memory at `stage`, and
 * waits. */
krylith_status kry_export(kry_work *work, const krylith_vectors *to, int from, const void *addend,
                          void *stage, int slot);
/* Multiplies a vector by each right-hand side's factor[slot]. */
krylith_status kry_scale(kry_work *work, int place, int slot);

/* A caller's array with one real value for each unknown. */
typedef struct kry_diagonal {
    const char *name;
    const void *values;
    krylith_memory memory;
    bool is_signed; /* its values may be negative */
} kry_diagonal;

krylith_status kry_check_diagonal(const kry_operator *a, const kry_diagonal *diagonal);
/* Imports it for every right-hand side, and refuses a value that it may not have. */
krylith_status kry_import_diagonal(kry_work *work, const kry_diagonal *diagonal, int place,
                                   int slot);
/* Finds the first value of an imported diagonal that is below `least` or not finite, or -1. */
krylith_status kry_find_below(kry_work *work, int place, double least, long long *at);

/* The caller's own array. */
kry_block kry_block_in(const krylith_vectors *vectors, krylith_type type);

#endif
