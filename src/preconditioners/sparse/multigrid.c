/* The levels of multigrid, and one V-cycle through them. Each level is scaled to A = I + N, so that
 * every step of the cycle is one fused product, and only N is stored. */
#include "preconditioners/sparse/definite.h"
#include "preconditioners/sparse/level.h"
#include "preconditioners/sparse/spectrum.h"

enum {
    LANCZOS_STEPS = 10,
    SMOOTHED_RANGE = 8, /* the smoother damps the eigenvalues down to this part of the largest */
    WIDEST = 4, /* entries in a row of P; more would fill the coarse levels for little gain */
    /* A dense level takes one launch where a sparse one takes six. Up to the first order it is too
     * small to count, and beyond the second its factor costs more than the launches do. */
    ALWAYS_DENSE = 48,
    NEVER_DENSE = 700
};
#define RITZ_MARGIN 1.1 /* Ritz values lie below the largest eigenvalue */
#define WITH_ALL_BELOW                                                                             \
    1.8 /* a coarse level and all below it take about so many times its bytes                      \
         */
#define INDEFINITE "multigrid needs a definite matrix, and this one is indefinite"

/* The way back up through a level. */
typedef struct stage {
    const kry_operator *n;
    double omega[2]; /* Jacobi steps of these lengths make the Chebyshev polynomial of degree 2 */
    int b, x, spare;
    kry_subspace coarse;
} stage;

/* In bytes. Only matrices are bound by the room; a dense level leaves some for the vectors too. */
typedef struct memory {
    double room, vectors;
} memory;

static bool ends_dense(const kry_level *level, const memory *left)
{
    const double order = level->a.rows;
    const double bytes = order * order * (double)KRY_SIZE_OF(level->a.type);
    return order <= ALWAYS_DENSE || (order <= NEVER_DENSE && left->vectors + bytes <= left->room);
}

/* Scales the level by the reciprocal roots of its diagonal, and returns those. The roots are the
 * constant vector in the new units. A diagonal entry that has cancelled belongs to a singular
 * component, which has shrunk to one unknown: that is dropped. */
static double *scale_to_unit(kry_site *site, kry_level *level)
{
    const int32_t order = level->a.rows;
    double *scales = KRY_BORROW(site, double, order);
    level->t = kry_diagonal_of(site, level->a);
    const bool negative = KRY_LARGEST(site, find_unit_scales, order, level->t, level->size, scales,
                                      pow(site->epsilon, 0.75), sqrt(site->epsilon));
    KRY_SUITS(site, !negative, INDEFINITE);
    kry_scale_rows(site, level->a, scales, scales);
    if (level->modes) {
        const kry_block modes = {level->modes, level->mode_count, 1, site->type};
        KRY_EACH(site, read_modes, order, modes, level->t, level->mode_count, site->type,
                 level->modes);
    }
    return scales;
}

/* Returns the weights w such that the level's matrix is diag(w)^H A diag(w). */
static void *begin_finest(kry_site *site, const kry_semidefinite *s, kry_level *level)
{
    const int32_t order = s->a.rows;
    const int64_t given = s->hints ? s->hints->block_size : 0;
    *level = (kry_level){.a = s->a, .size = kry_diagonal_of(site, s->a)};
    if (s->size)
        KRY_ON(site, kry_copy_bytes(site->context, level->size, s->size, order * sizeof(double)));
    level->block = given ? (int32_t)given : kry_find_block_size(site, s->a);
    level->kinds = kry_assign_kinds(site, s->a, s->kinds, level->block);
    double *scales = scale_to_unit(site, level);
    void *phases = kry_find_near_null(site, level, s->hints);
    void *weights = kry_borrow(site, order, KRY_SIZE_OF(site->type));
    KRY_EACH(site, turn_scales, order, scales, phases, site->type, weights);
    kry_return(site, scales);
    kry_return(site, phases);
    return weights;
}

static void return_level(kry_site *site, const kry_level *level)
{
    kry_return_rows(site, level->a);
    kry_return(site, level->size);
    kry_return(site, level->kinds);
    kry_return(site, level->t);
    kry_return(site, level->modes);
}

typedef struct transfer {
    kry_rows p, adjoint;
} transfer;

/* Makes P and the coarse matrix P^H A P, and takes the bytes of P from the room. Where that would
 * not last, P is made narrower. It has no columns if the level cannot be coarsened. */
static transfer coarsen(kry_site *site, const kry_level *fine, double top, double *room,
                        kry_level *coarse)
{
    for (int32_t width = WIDEST;; width /= 2) {
        transfer t = {.p = kry_prolongator(site, fine, top, width, coarse)};
        if (t.p.columns == 0 || t.p.columns == t.p.rows)
            return (transfer){0};
        t.adjoint = kry_adjoint(site, t.p);
        const kry_rows ap = kry_multiply(site, fine->a, t.p);
        coarse->a = kry_multiply(site, t.adjoint, ap);
        kry_return_rows(site, ap);

        const double left = *room - kry_bytes_of(t.p) - kry_bytes_of(t.adjoint);
        const double bytes = kry_bytes_of(coarse->a);
        if (WITH_ALL_BELOW * bytes <= left || width == 1 || fine->modes) {
            KRY_SUITS(site, bytes <= left || coarse->a.rows <= ALWAYS_DENSE,
                      "the levels of multigrid fill in, to over %d times the matrix",
                      KRY_MULTIGRID_MEMORY);
            *room = left;
            return t;
        }
        kry_return_rows(site, t.p);
        kry_return_rows(site, t.adjoint);
        kry_return_rows(site, coarse->a);
    }
}

/* Completes the coarse level, and appends the restriction of the residual b - A x to it. */
static void descend(kry_site *site, kry_program *program, const kry_level *fine, transfer t,
                    kry_level *coarse, stage *at)
{
    coarse->size = kry_row_squares(site, t.adjoint, fine->size);
    coarse->kinds = kry_coarse_kinds(site, t.adjoint, fine->kinds);
    const double *scales = scale_to_unit(site, coarse);
    kry_scale_rows(site, t.p, NULL, scales);
    kry_scale_rows(site, t.adjoint, scales, NULL);
    kry_return(site, scales);
    kry_append_blend(site, program, at->n, at->x, at->spare, (kry_terms){-1, 1, at->b, -1, at->x});
    at->coarse = kry_enter_subspace(site, program, t.p, t.adjoint, at->spare);
}

/* Stores the level's matrix, and appends the smoothing from x = 0:
 * x = (omega_0 + omega_1) b - omega_0 omega_1 A b. Returns the largest eigenvalue. */
static double smooth_first(kry_site *site, kry_program *program, const kry_level *level,
                           memory *left, stage *at)
{
    const kry_rows n = kry_off_diagonal(site, level->a);
    left->room -= kry_bytes_of(n);
    left->vectors += 3.0 * n.rows * (double)KRY_SIZE_OF(n.type);
    at->n = kry_store(site, program, n);
    at->spare = kry_new_vector(site, program, level->a.rows);
    const kry_range ritz = kry_ritz_range(site, at->n, LANCZOS_STEPS);
    KRY_SUITS(site, ritz.low >= -sqrt(site->epsilon) * ritz.top, INDEFINITE);
    const double top = RITZ_MARGIN * fmax(ritz.top, 1);
    const double low = top / SMOOTHED_RANGE;
    at->omega[0] = 2 / (top + low + (top - low) * sqrt(0.5));
    at->omega[1] = 2 / (top + low - (top - low) * sqrt(0.5));
    kry_append_blend(site, program, at->n, at->b, at->x,
                     (kry_terms){.of_product = -at->omega[0] * at->omega[1],
                                 .of_u = at->omega[0] + at->omega[1] - at->omega[0] * at->omega[1],
                                 .u = at->b});
    return top / RITZ_MARGIN;
}

/* x <- x + P x_coarse, and twice x <- x + omega (b - A x). */
static void ascend(kry_site *site, kry_program *program, const stage *at)
{
    const int x[2] = {at->x, at->spare};
    kry_leave_subspace(site, program, at->coarse, at->x, at->x);
    for (int k = 0; k < 2; k++)
        kry_append_blend(site, program, at->n, x[k], x[1 - k],
                         (kry_terms){-at->omega[k], at->omega[k], at->b, 1 - at->omega[k], x[k]});
}

void kry_append_cycle(kry_site *site, kry_program *program, kry_semidefinite s, int x, int y)
{
    memory left = {.room = fmax(KRY_MULTIGRID_MEMORY * kry_bytes_of(s.a), s.spare_bytes)};
    kry_level level;
    const void *weights = begin_finest(site, &s, &level);
    stage stages[KRY_MOST_LEVELS] = {{.b = kry_new_vector(site, program, s.a.rows), .x = y}};
    stage *at = stages;
    kry_append_weighing(site, program, weights, site->type, true, x, at->b);

    for (; !site->status; at++) {
        if (ends_dense(&level, &left) && kry_can_factor(site)) {
            const kry_semidefinite last = {.a = level.a, .size = level.size};
            kry_append_factor(site, program, last, at->b, at->x);
            break;
        }
        const double top = smooth_first(site, program, &level, &left, at);
        if (level.t_is_a_guess)
            kry_relax_guess(site, &level);
        kry_level coarse = {.t_is_a_guess = level.t_is_a_guess};
        const transfer t = coarsen(site, &level, top, &left.room, &coarse);
        if (t.p.columns == 0 || at == stages + KRY_MOST_LEVELS - 1)
            break; /* the smoother does the rest */
        descend(site, program, &level, t, &coarse, at);
        at[1] = (stage){.b = at->coarse.in, .x = at->coarse.out};
        return_level(site, &level);
        level = coarse;
    }
    return_level(site, &level);

    while (at > stages)
        ascend(site, program, --at);
    kry_append_weighing(site, program, weights, site->type, false, y, y);
}
