/* The GPU's sparse layout. A slice is the work of one warp: up to 32 whole rows, or a piece of one.
 *
 * - A row takes as many lanes as it needs to stay within the layout's depth, so that slices hold
 *   similar numbers of entries whatever the lengths of the rows. Its entries go round its lanes.
 * - The entries are stored level by level: every lane's first, then every lane's second, and so on,
 *   leaving out the lanes that have run out. Loads are coalesced, and there is no padding.
 * - A level's columns are one base and an offset for each entry. The offsets take 2 bytes where
 *   they fit, and otherwise 4, without bases. They take none in a regular slice: 32 rows of equal
 *   length whose entries lie on diagonals, as in a stencil, so that they are the lanes' numbers.
 * - A row that is too long for a warp is cut into pieces. Each posts its sum, and the last adds up.
 * - If x is too large for L2 and is read at random, the columns are cut into panels. These are
 *   stored one below the other, so that the warps at work read the same part of x. Each posts its
 *   sum of a row, and the last adds up.
 * - If few values are distinct, each entry also has a code of one byte, its place in a table. The
 *   kernels of the passes read that in place of the value. If all are the same, they share one.
 * - In a matrix of small blocks, the entries of a row come in runs of adjacent columns. They go
 *   round its lanes a run at a time, and the passes read a second set of words, which has
 *   one column for a run.
 * - A scattered mesh is renumbered (setup/renumber.c). Its passes run on vectors in the new order.
 * - A tile is the slices of one block. If x is too large for L2, tiles run in the order of their
 *   first columns: the parts of a stacked matrix, such as a gradient, then read x together. */
#ifndef KRY_SLICES_H
#define KRY_SLICES_H

#include "base/layouts.h"

enum {
    KRY_WARP = 32,
    KRY_MAX_DEPTH = 64,
    KRY_WORD_PADDING = 8,
    KRY_LANE_BEGINS_ROW = 0x80,
    KRY_TABLE_SIZE = 256
};

enum { KRY_LONGEST_RUN = 3 }; /* a longer one is taken as several */

typedef struct kry_slice {
    int64_t value;   /* where its values begin */
    int64_t word;    /* where its bases begin, followed by its offsets; a multiple of the run */
    int32_t row;     /* the first */
    int32_t piece;   /* its slot in the mailbox of pieces */
    int32_t earlier; /* pieces to add up, in the slots before; -1 - k in piece k before the last */
    uint8_t depth;   /* levels */
    uint8_t width;   /* bytes an offset */
    uint8_t span;    /* the most lanes that one row has */
    uint8_t panel;
    uint8_t lanes[KRY_WARP]; /* each one's number of entries, with KRY_LANE_BEGINS_ROW */
} kry_slice;

/* What a kernel needs of the layout. One more slice marks the end. One zero follows the values, and
 * KRY_WORD_PADDING zeros follow the words. */
typedef struct kry_slices {
    const kry_slice *slices;
    const int32_t *words, *run_words;
    const void *values;
    const int32_t *order; /* of the tiles; NULL for the natural one */
    const uint8_t *codes;
    const void *table;
    const int32_t *former; /* if not NULL, the vectors have row or column k at former[k] */
    int32_t code_mask;     /* of an entry's place: 0 if all have the same value, and otherwise -1 */
    int32_t count;
    int32_t piece_count;
    int32_t last_panel;
} kry_slices;

#endif
