/* The levels of multigrid, and one V-cycle through them. Each level is scaled to a unit diagonal,
 * so that every step of the cycle is one fused product. */
#include "preconditioners/sparse/definite.h"
#include "preconditioners/sparse/level.h"
#include "preconditioners/sparse/spectrum.h"

enum {
    LANCZOS_STEPS = 10,
    SMOOTHED_RANGE = 8, /* the smoother damps the eigenvalues down to this part of the largest */
    MEMORY = 3,         /* the most that the cycle holds, in units of the finest matrix */
    /* A dense level takes one launch where a sparse one takes six. Up to the first order it is too
     * small to count, and beyond the second its factor costs more than the launches do. */
    ALWAYS_DENSE = 48,
    NEVER_DENSE = 700
};
#define RITZ_MARGIN 1.1 /* Ritz values lie below the largest eigenvalue */
#define INDEFINITE "multigrid needs a definite matrix, and this one is indefinite"

/* The way back up through a level. */
typedef struct stage {
    const kry_operator *a;
    double omega[2]; /* Jacobi steps of these lengths make the Chebyshev polynomial of degree 2 */
    int b, x, spare;
    kry_subspace coarse; /* without `q` if the level is the last */
} stage;

/* Bytes of compressed rows, and of vectors. */
typedef struct holdings {
    double allowed, matrices, vectors;
} holdings;

static double bytes_of(kry_rows a)
{
    return (double)a.count * (double)(KRY_SIZE_OF(a.type) + 4) + 8.0 * a.rows;
}

static bool ends_dense(const kry_level *level, const holdings *held)
{
    const double order = level->a.rows;
    const double bytes = order * order * (double)KRY_SIZE_OF(level->a.type);
    return order <= ALWAYS_DENSE ||
           (order <= NEVER_DENSE && held->matrices + held->vectors + bytes <= held->allowed);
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

/* Makes the coarse matrix P^H A P, and appends the restriction of the residual to it. */
static kry_subspace descend(kry_site *site, kry_program *program, const kry_level *fine, kry_rows p,
                            kry_level *coarse, int residual)
{
    const kry_rows adjoint = kry_adjoint(site, p);
    const kry_rows ap = kry_multiply(site, fine->a, p);
    coarse->a = kry_multiply(site, adjoint, ap);
    kry_return_rows(site, ap);
    coarse->size = kry_row_squares(site, adjoint, fine->size);
    coarse->kinds = kry_coarse_kinds(site, adjoint, fine->kinds);
    const double *scales = scale_to_unit(site, coarse);
    kry_scale_rows(site, p, NULL, scales);
    kry_scale_rows(site, adjoint, scales, NULL);
    kry_return(site, scales);
    return kry_enter_subspace(site, program, p, adjoint, residual);
}

/* Stores the level's matrix, and appends the smoothing from x = 0:
 * x = (omega_0 + omega_1) b - omega_0 omega_1 A b. Returns the largest eigenvalue. */
static double smooth_first(kry_site *site, kry_program *program, const kry_level *level, stage *at)
{
    at->a = kry_store(site, program, kry_combine(site, 1, level->a, NULL));
    at->spare = kry_new_vector(site, program, level->a.rows);
    const kry_range ritz = kry_ritz_range(site, at->a, LANCZOS_STEPS);
    KRY_SUITS(site, ritz.low >= -sqrt(site->epsilon) * ritz.top, INDEFINITE);
    const double top = RITZ_MARGIN * fmax(ritz.top, 1);
    const double low = top / SMOOTHED_RANGE;
    at->omega[0] = 2 / (top + low + (top - low) * sqrt(0.5));
    at->omega[1] = 2 / (top + low - (top - low) * sqrt(0.5));
    kry_append_blend(site, program, at->a, at->b, at->x,
                     (kry_terms){.of_product = -at->omega[0] * at->omega[1],
                                 .of_u = at->omega[0] + at->omega[1],
                                 .u = at->b});
    return top / RITZ_MARGIN;
}

/* x <- x + P x_coarse, and twice x <- x + omega (b - A x). */
static void ascend(kry_site *site, kry_program *program, const stage *at)
{
    const int x[2] = {at->x, at->spare};
    kry_leave_subspace(site, program, at->coarse, at->x, at->x);
    for (int k = 0; k < 2; k++)
        kry_append_blend(site, program, at->a, x[k], x[1 - k],
                         (kry_terms){-at->omega[k], at->omega[k], at->b, 1, x[k]});
}

void kry_append_cycle(kry_site *site, kry_program *program, kry_semidefinite s, int x, int y)
{
    const double entry = (double)KRY_SIZE_OF(site->type);
    holdings held = {.allowed = MEMORY * bytes_of(s.a)};
    kry_level level;
    const void *weights = begin_finest(site, &s, &level);
    stage stages[KRY_MOST_LEVELS] = {{.b = kry_new_vector(site, program, s.a.rows), .x = y}};
    stage *at = stages;
    kry_append_weighing(site, program, weights, site->type, true, x, at->b);

    for (; !site->status; at++) {
        if (ends_dense(&level, &held)) {
            const kry_semidefinite last = {.a = level.a, .size = level.size};
            kry_append_factor(site, program, last, at->b, at->x);
            break;
        }
        const double top = smooth_first(site, program, &level, at);
        if (level.t_is_a_guess)
            kry_relax_guess(site, &level);
        kry_level coarse = {.t_is_a_guess = level.t_is_a_guess};
        const kry_rows p = kry_prolongator(site, &level, top, &coarse);
        if (p.columns == 0 || p.columns == p.rows || at == stages + KRY_MOST_LEVELS - 1)
            break; /* the smoother does the rest */

        held.matrices += bytes_of(level.a) + 2 * bytes_of(p) - 8.0 * (p.rows - p.columns);
        held.vectors += 3 * entry * p.rows;
        KRY_SUITS(site, held.matrices <= held.allowed,
                  "the coarse levels of multigrid fill in, beyond %d times the matrix", MEMORY);
        kry_append_blend(site, program, at->a, at->x, at->spare,
                         (kry_terms){.of_product = -1, .of_u = 1, .u = at->b});
        at->coarse = descend(site, program, &level, p, &coarse, at->spare);
        at[1] = (stage){.b = at->coarse.in, .x = at->coarse.out};
        return_level(site, &level);
        level = coarse;
    }
    return_level(site, &level);

    while (at > stages)
        ascend(site, program, --at);
    kry_append_weighing(site, program, weights, site->type, false, y, y);
}
