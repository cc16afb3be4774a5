/* A workspace: the vectors and states of a block of columns, and the running of steps on them. */
#ifndef KRY_WORK_H
#define KRY_WORK_H

#include "matrix/matrix.h"

struct kry_work {
    krylith_context *context;
    krylith_matrix *matrix;
    krylith_type type;
    krylith_method method;       /* 0 for bare products */
    krylith_operation layout[2]; /* the stored layout that serves A, and A^H */
    unsigned needs;              /* of the matrix */
    kry_step pass[2];            /* one iteration */
    int64_t capacity;            /* columns */
    bool product_elsewhere;      /* the back end has a library do the products */

    kry_frame frame;
    void *place[KRY_VECTOR_COUNT]; /* those held; a solve copies the ones it uses to the frame */
    kry_state *states;             /* the host's copy, with the running count after the last */
    kry_buffer vectors, optional_vectors, host_states, device_states;
    kry_buffer product;       /* an operator's or a vendor's output */
    kry_buffer plan, scratch; /* the back end's, on the host and in its own memory */
};

/* Builds what the matrix lacks, and allocates all but the optional vectors. After a failure too,
 * call kry_work_close. */
krylith_status kry_work_open(kry_work *work, krylith_matrix *matrix, krylith_method method,
                             unsigned needs, int64_t capacity);
void kry_work_close(kry_work *work);
krylith_status kry_require_product(kry_work *work);

/* Sets of vectors have a bit for each. The optional ones serve only some of a solve's options. */
#define KRY_PLACE(place) (1U << (place))
unsigned kry_optional_places(krylith_method method);
/* Adds any of these that the workspace lacks, which may clear the other optional vectors. */
krylith_status kry_require_vectors(kry_work *work, unsigned places);

/* Starts afresh with this many right-hand sides, all running, on an unscaled A. */
void kry_work_reset(kry_work *work, int64_t columns);
/* Copy the states from and to the host. Fetching waits. */
krylith_status kry_send_states(kry_work *work);
krylith_status kry_fetch_states(kry_work *work);

kry_block kry_block_of(const kry_work *work, int place);
/* Copies `count` columns from the column `first` on. */
krylith_status kry_copy_rhs(kry_work *work, int to, int from, int64_t first, int64_t count);
krylith_status kry_clear(kry_work *work, int place);
/* Runs a map over a vector's entries, leaving each column's result in its largest[slot]. */
krylith_status kry_map_rhs(kry_work *work, kry_map map, const void *args, int place, int slot);
enum { KRY_NO_SLOT = -1 };
krylith_status kry_fill_with_probe(kry_work *work, int place, uint64_t seed);

/* Calls an operator or a preconditioner on every column. */
krylith_status kry_call(kry_work *work, const char *name, krylith_apply_fn apply, void *user,
                        int from, const kry_block *to);
/* An operator's product with a vector, which `product` then describes. */
krylith_status kry_call_operator(kry_work *work, krylith_operation operation, int from,
                                 kry_block *product);
/* The place of a step's x where an operator or a library does the product, and all columns must
 * therefore have it in one vector. */
int kry_common_source(const kry_work *work, kry_step step);
/* One step, with the matrix's product or the operator's. */
krylith_status kry_do(kry_work *work, kry_step step);
/* One step whose product is in a block; NULL means that it is zero. */
krylith_status kry_do_given(kry_work *work, kry_step step, const kry_block *product);

/* The dense matrix that a step reads. MINRES iterates on one triangle, and checks on all of A. */
kry_dense kry_step_matrix(const kry_work *work, kry_step step);

/* transfer.c */

/* Reads and checks a caller's description, and fills in its ld. `columns` may be KRYLITH_UNSET. */
krylith_status kry_check_vectors(const krylith_matrix *matrix, const char *name,
                                 const krylith_vectors *given, int side, int64_t columns,
                                 krylith_vectors *full);
bool kry_overlap(krylith_type type, const krylith_vectors *a, const krylith_vectors *b);
/* Copies a caller's vectors to `place`, and notes their magnitudes in largest[slot]. One column
 * serves all. The memory at `stage` may be overwritten. */
krylith_status kry_import(kry_work *work, const krylith_vectors *from, int place, void *stage,
                          int slot);
/* Writes factor[slot] (from + addend) to a caller's vectors, through the memory at `stage`. */
krylith_status kry_export(kry_work *work, const krylith_vectors *to, int from, const void *addend,
                          void *stage, int slot);
/* Multiplies a vector by each column's factor[slot]. */
krylith_status kry_scale(kry_work *work, int place, int slot);

#endif
