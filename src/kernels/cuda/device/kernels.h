/* What the host's C and the kernels agree on. Each kernel takes one struct. */
#ifndef KRY_CUDA_KERNELS_H
#define KRY_CUDA_KERNELS_H

#include "elementwise/maps.h"
#include "kernels/cuda/device/slices.h"
#include "methods/steps.h"
#include "workspace/flight.h"

enum {
    KRY_BLOCK = 256,
    KRY_BLOCK_WARPS = KRY_BLOCK / KRY_WARP,
    KRY_MAX_SLICES_PER_WARP = 16, /* in a stepwise kernel */
    KRY_BUNDLE = 4,               /* right-hand sides that one lane multiplies */
    KRY_LINE_BYTES = 128,         /* of the cache */
    KRY_READ_ONCE_BLOCK = 512,
    KRY_READ_ONCE_BYTES = 128,   /* of a row that a thread holds, or half that in the short shape */
    KRY_READ_ONCE_HEADER = 6144, /* shared memory before its line */
    KRY_MAX_CLUSTER = 8,
    KRY_MAX_TEAM = 256,
    KRY_TEAM_SLOTS = KRY_MAX_SUMS + 2, /* a block's sums, and a signal for each step */
    KRY_TEAM_COPIES = 4,
    KRY_RESIDENT_HEADER = 1536, /* shared memory that the resident kernel keeps for its scalars */
    KRY_PILOT_BYTES = 4096,     /* and what its pilot needs, while no pass runs */
    KRY_PACK_GROUP = 128        /* rows that are cut into slices together */
};

/* Interleaved right-hand sides fill a quarter, a half or the whole of a cache line. */
enum { KRY_RHS_WIDTHS = 3 };
#define KRY_RHS_BYTES(width) (KRY_LINE_BYTES / 4 << (width))
#define KRY_DENSE_BATCH(type) (64 / KRY_SIZE_OF(type))
#define KRY_SYMMETRIC_TILE(type) ((type) == KRYLITH_COMPLEX_DOUBLE ? 128 : 256)
#define KRY_RESIDENT_BLOCK(type) ((type) == KRYLITH_COMPLEX_DOUBLE ? 512 : 1024)
#define KRY_VECTOR_BATCH(type)                                                                     \
    ((type) == KRYLITH_FLOAT ? 4 : (type) == KRYLITH_COMPLEX_DOUBLE ? 1 : 2)
/* Where lanes share a row, its parts are loads enough. */
#define KRY_SHARED_BATCH(type, lanes) ((lanes) > 1 ? 1 : KRY_VECTOR_BATCH(type))

/* One step, or one product, on every running right-hand side. In a kernel that ends a step, one
 * more block for each right-hand side collects the sums and runs the recurrence. */
typedef struct kry_launch {
    kry_frame frame;
    kry_step step;
    kry_step next;              /* the step whose x this one interleaves, if it has one */
    int32_t blocks;             /* for each right-hand side */
    int32_t together;           /* how many of them take turns by block: all, or one a layer */
    int32_t group;              /* right-hand sides that a block takes together */
    int32_t slices_per_warp;    /* sparse.cuh */
    int32_t batches_per_thread; /* vector.cuh */
    int32_t columns_per_part;   /* dense.cuh */
    int32_t lanes;              /* threads of a block that share a row */
    int32_t crew;               /* those of them in one warp */
    int32_t backwards; /* begin where the kernel before ended, whose last rows are still in L2 */
    int32_t team;      /* blocks that share a row; a cluster counts as one block */
    kry_slices sparse;
    kry_dense dense;
    kry_given parts; /* a product, on its way from one kernel to the next */
    kry_dress dress;
    void *interleaved[2]; /* by side */
    double *sums;         /* the mailbox of the blocks' sums */
    double *pieces;       /* the mailbox of long rows' pieces, sparse or dense */
    double *panels;       /* the mailbox of the panels' sums */
} kry_launch;

/* A matrix, for each step of the pass. */
typedef struct kry_resident_matrix {
    kry_slices sparse[2];
    kry_dense dense[2];
} kry_resident_matrix;

/* Where the blocks of a team of pilots meet. Each block has one, and the first's is the barrier. */
typedef struct kry_berth {
    double sums[2][KRY_MAX_SUMS]; /* for meetings in turn */
    uint32_t arrived, round;
} kry_berth;

/* Many passes in one kernel, with a team of blocks on each right-hand side. */
typedef struct kry_resident {
    kry_frame frame;
    kry_resident_matrix matrix;
    int32_t lanes[2];
    int32_t team;
    int32_t clustered;     /* the team is a cluster, and meets in shared memory */
    int32_t warms[2];      /* the step first reads all of its x into L1 */
    int32_t passes;        /* 0 leaves them to other kernels */
    int32_t meeting_warps; /* that add up their sums in shared memory */
    int32_t shared_bytes;
    /* If the first is not 0, a block keeps a whole dense A there, with its lines so far apart. */
    int32_t staged_ld, staged_lanes[2];
    uint32_t staged[2]; /* the vectors that it keeps whole, and those of which its own rows */
    uint32_t on_side_1, reals; /* sets of vectors, from the scheme */
    double *sums, *pieces;

    kry_flight flight; /* without `rhs` if the host steers */
    kry_berth *berths;
    double *panels;
    int64_t panel_rows; /* in one right-hand side's part of that mailbox */
} kry_resident;

/* What holds a row in the read-once kernel, from the fastest on. */
enum {
    KRY_SHORT_ROWS,       /* a warp or less */
    KRY_MEDIUM_ROWS,      /* a block or less */
    KRY_LONG_ROWS,        /* a cluster */
    KRY_LONG_ROWS_ACROSS, /* the same, where the row lies across the lines of storage */
    KRY_LONGEST_ROWS,     /* blocks of a cooperative grid */
    KRY_ROW_KINDS
};

/* The kernels of one scalar type. */
typedef struct kry_kernels {
    /* By step; a step without a kernel of its own takes the one at KRY_STEP_COUNT. */
    const void *sparse[KRY_STEP_COUNT + 1];
    const void *vector[KRY_STEP_COUNT + 1];
    const void *panels[KRY_STEP_COUNT + 1];
    const void *many_rhs[KRY_RHS_WIDTHS][KRY_STEP_COUNT];
    const void *coded[KRY_STEP_COUNT], *coded_panels[KRY_STEP_COUNT]; /* read a table of values */
    const void *bundle[KRY_STEP_COUNT];
    const void *runs[KRY_LONGEST_RUN + 1][KRY_STEP_COUNT];
    const void *long_rows[KRY_STEP_COUNT]; /* where there is one, better for deep slices */
    const void *dressed[KRY_STEP_COUNT];   /* sparse, for a part of a larger matrix */
    const void *marked[KRY_STEP_COUNT];    /* the same, where the dress has marks */
    const void *dense[2]; /* leaves parts: [0] in the vectors' precision, and [1] of any term */
    const void *symmetric, *interleave, *advance;
    const void *read_once[2][KRY_ROW_KINDS];  /* by the operation of the step */
    const void *dressed_grid[KRY_STEP_COUNT]; /* the last of those kinds, with a dress */
    const void *resident[KRY_STEP_COUNT][2];  /* by the pass's first step, and whether A is dense */
} kry_kernels;

KRY_EXTERN void kry_kernels_float(kry_kernels *kernels);
KRY_EXTERN void kry_kernels_double(kry_kernels *kernels);
KRY_EXTERN void kry_kernels_complex_float(kry_kernels *kernels);
KRY_EXTERN void kry_kernels_complex_double(kry_kernels *kernels);

/* ---- Set-up ---- */

enum { KRY_MAP_ARGS_BYTES = 192 };

typedef struct kry_map_launch {
    int64_t args[KRY_MAP_ARGS_BYTES / sizeof(int64_t)];
    int64_t count, rhs_count;
    kry_tally tally;
} kry_map_launch;

KRY_EXTERN const void *kry_map_kernel(kry_map map);

/* From compressed rows to slices, and back to coordinates. */
typedef struct kry_packing {
    const int64_t *offsets;
    const int32_t *indices;
    const void *from_values;
    kry_indices from_origins;
    int32_t rows, panels, panel_width, slices_per_warp;
    int32_t depth, piece_depth; /* the most entries a lane, in general and of a row on its own */
    int32_t value_bytes;
    int32_t run;
    int32_t far;     /* columns this far apart do not share a cache */
    int64_t groups;  /* of rows, in one panel */
    int64_t *counts; /* by group: slices, and pieces in the upper half */
    int64_t *sizes;  /* by slice: values; then by slice: words; then two counts of scatter */
    int32_t slice_count;
    kry_slice *slices;
    int32_t *words, *run_words;
    void *values;
    kry_indices origins;
    int32_t *to_rows, *to_columns;
    const int32_t *former;
    /* For a table. `holders` has 1 + an entry of each code's value, and then how many there are. */
    int64_t value_count;
    uint8_t *codes;
    void *table;
    unsigned long long *holders;
} kry_packing;

typedef enum kry_pack_stage {
    KRY_BREAK_RUNS,
    KRY_COUNT_SLICES,
    KRY_CUT_SLICES,
    KRY_MEASURE_SLICES,
    KRY_FILL_SLICES,
    KRY_LOCATE_TILES,
    KRY_UNPACK_SLICES,
    KRY_CODE_VALUES
} kry_pack_stage;

KRY_EXTERN const void *kry_pack_kernel(kry_pack_stage stage);

/* The renumbering of compressed rows. A cell is a seed and the rows that it is nearest to. */
typedef struct kry_renumbering {
    const int64_t *offsets;
    const int32_t *indices;
    const void *values;
    kry_indices origins;
    int32_t rows, value_bytes;
    int32_t cell_size;        /* on average */
    const int32_t *cells;     /* each row's seed, or `rows` if none has reached it */
    const int32_t *fine;      /* the same for the smaller cells */
    int32_t *to;              /* a number for each row */
    int32_t *former, *fresh;  /* the two directions of the renumbering */
    int32_t *renamed;         /* the columns, in their old places */
    unsigned long long *near; /* counts the entries that come near the diagonal */
    int64_t *to_offsets;
    int32_t *to_indices;
    void *to_values;
    kry_indices to_origins;
} kry_renumbering;

typedef enum kry_cell_stage {
    KRY_SOW_SEEDS,
    KRY_GROW_CELLS,
    KRY_KEY_BY_CELL,
    KRY_INVERT_ORDER,
    KRY_RENAME_COLUMNS,
    KRY_MOVE_ENTRIES
} kry_cell_stage;

enum { KRY_ROW_LANES = 8 }; /* that share a row in the stages that read entries */

KRY_EXTERN const void *kry_cell_kernel(kry_cell_stage stage);

/* CUB's, each returning a cudaError_t. With NULL scratch they only say how much they need. */
KRY_EXTERN int kry_cub_sort(void *scratch, size_t *bytes, int32_t *const keys[2],
                            const kry_indices order[2], int64_t count, int bits, bool *swapped,
                            void *stream);
KRY_EXTERN int kry_cub_scan(void *scratch, size_t *bytes, int64_t *values, int64_t count,
                            void *stream);

#endif
