/* A dense preconditioner in the making: the arrays that it holds, and short forms of what is done
 * to them. Whatever it still holds is released when it ends, so a step that fails just returns. */
#ifndef KRY_PRECONDITIONERS_DENSE_DRAFT_H
#define KRY_PRECONDITIONERS_DENSE_DRAFT_H

#include "elementwise/building/maps.h"
#include "preconditioners/inverse.h"
#include "runtime/algebra.h"

enum { KRY_MOST_HELD = 24 };

typedef struct kry_draft {
    krylith_context *context;
    const kry_algebra *algebra;
    krylith_type type; /* wide */
    bool single;       /* the solve's vectors are in single precision */
    kry_buffer held[KRY_MOST_HELD];
} kry_draft;

/* ---- draft.c ---- */

krylith_status kry_begin_draft(const kry_system *system, kry_draft *d);
/* Returns `status`. */
krylith_status kry_end_draft(kry_draft *d, krylith_status status);

/* `pointer` is the address of a pointer of any type. */
krylith_status kry_draft_items(kry_draft *d, int64_t count, int64_t size, void *pointer);
krylith_status kry_draft_array(kry_draft *d, int64_t rows, int64_t columns, kry_array *a);
/* The draft's hold on an allocation, to release it early or to take it over. */
kry_buffer *kry_held(kry_draft *d, const void *data);

static inline void kry_discard(kry_draft *d, const void *data)
{
    kry_release(d->context, kry_held(d, data));
}

static inline kry_view kry_view_of(kry_array a, krylith_triangle triangle)
{
    return (kry_view){
        {a.data, 1, a.ld, a.rows, a.columns, .triangle = triangle}, 1, .type = a.type};
}

/* Runs a copy that fills the packed array `to`. */
krylith_status kry_copy_into(kry_draft *d, kry_array to, kry_copy_dense_args copy);
/* A <- diag(left) A diag(right) */
krylith_status kry_scale_array(kry_draft *d, const double *left, kry_array a, const double *right);
krylith_status kry_take_diagonal(kry_draft *d, const kry_view *s, double **diagonal);
/* size^(-1/2), or 1 where that is not positive. */
krylith_status kry_units_of(kry_draft *d, const double *size, int64_t count, double **units);

/* ---- outer.c ---- */

/* Makes M = W W^H, or with `roots` M = diag(roots)^2 - W W^H. It takes both over from the draft. */
krylith_status kry_outer_operator(kry_draft *d, kry_array w, const double *roots, kry_operator *m);

#endif
