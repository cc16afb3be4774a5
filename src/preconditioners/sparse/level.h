/* One level of multigrid, and the ways from it to the next. */
#ifndef KRY_PRECONDITIONERS_SPARSE_LEVEL_H
#define KRY_PRECONDITIONERS_SPARSE_LEVEL_H

#include "preconditioners/sparse/aggregates.h"

/* The coarse levels must hold the vectors that A nearly annihilates. Those are either one positive
 * vector t, whose part in each kind counts on its own, or several modes that the caller gave. */
typedef struct kry_level {
    kry_rows a;   /* its diagonal is 1, or 0 in a row that is all zero */
    double *size; /* what the diagonal would be without cancellation */
    int8_t *kinds;
    double *t;
    bool t_is_a_guess;
    void *modes; /* row by row; NULL if t is used */
    int32_t mode_count;
    int32_t block; /* the unknowns of a node */
} kry_level;

static inline kry_graph kry_graph_of(const kry_level *level)
{
    return (kry_graph){level->a, level->kinds, level->t, KRY_STRONG};
}

/* ---- near_null.c ---- */

/* The largest size of block that the pattern shows, or 1. */
int32_t kry_find_block_size(kry_site *site, kry_rows a);
/* Settles the finest level's near-null vectors, from the hints or from A. It expects in t the roots
 * of the diagonal by which A was scaled. Returns the phases by which it has turned A, or NULL. */
void *kry_find_near_null(kry_site *site, kry_level *level, const kry_system *hints);
/* Brings t nearer to A t = 0. */
void kry_relax_guess(kry_site *site, kry_level *level);

/* ---- prolongator.c ---- */

/* P, and the coarse level's modes. `top` is the largest eigenvalue of A. Without modes, a row of P
 * has at most `width` entries. */
kry_rows kry_prolongator(kry_site *site, const kry_level *fine, double top, int32_t width,
                         kry_level *coarse);

#endif
