/* What a matrix shows of the vectors that it nearly annihilates: its blocks, and the signs and the
 * units of its unknowns. */
#include "preconditioners/sparse/level.h"

enum {
    LARGEST_BLOCK = 6, /* three displacements and three rotations */
    SAMPLED_NODES = 1024,
    MOST_ROUNDS = 24, /* of aggregation, each of which at least halves a mesh */
    SWEEPS = 20       /* each spreads the knowledge of t by one link */
};
#define MOST_NODES 0.75 /* boundary conditions may break the pattern of the rest */
/* A vector with A t >= 0 is as good as any. A mean shortfall above this is no rounding, and no
 * accident of a few rows. */
#define SHORTFALL 1e-3

int32_t kry_find_block_size(kry_site *site, kry_rows a)
{
    double *alike = KRY_BORROW(site, double, SAMPLED_NODES);
    int32_t block = LARGEST_BLOCK;
    for (; block > 1; block--) {
        if (a.rows == 0 || a.rows % block != 0)
            continue;
        KRY_EACH(site, compare_node_rows, SAMPLED_NODES, a, block, alike);
        if (kry_total(site, alike, SAMPLED_NODES) >= MOST_NODES * SAMPLED_NODES)
            break;
    }
    kry_return(site, alike);
    return block;
}

/* Phases that make the heaviest links negative. Within an aggregate they follow from the links by
 * which it grew. The aggregates, with the sums of the links between them, pose the same problem
 * again, until each component is one. */
static void *find_phases(kry_site *site, kry_graph graph)
{
    const int scope = kry_begin_scope(site);
    const int32_t order = graph.a.rows;
    const int64_t size = KRY_SIZE_OF(site->type);
    void *phases = kry_borrow(site, order, size);
    kry_aggregates aggregates = kry_aggregate(site, graph, phases);
    int32_t *labels = aggregates.labels;
    void *latest = phases;
    for (int round = 0; aggregates.count > 1 && round < MOST_ROUNDS; round++) {
        const int32_t fine_order = graph.a.rows;
        const int inner = kry_begin_scope(site);
        const kry_rows t = kry_membership(site, aggregates, fine_order, 1, 1, latest);
        const kry_rows adjoint = kry_adjoint(site, t);
        graph.kinds = kry_coarse_kinds(site, adjoint, graph.kinds);
        kry_outlast(site, inner, graph.kinds);
        const kry_rows coarse = kry_multiply(site, adjoint, kry_multiply(site, graph.a, t));
        graph.a = kry_end_scope_with(site, inner, coarse);

        const int32_t before = aggregates.count;
        latest = kry_borrow(site, before, size);
        aggregates = kry_aggregate(site, graph, latest);
        KRY_EACH(site, compose_phases, order, site->type, phases, labels, latest,
                 aggregates.labels);
        if (aggregates.count == before) /* all are alone */
            break;
    }
    return kry_end_scope(site, scope, phases);
}

/* The mean over the rows of what a map leaves in `each`. */
static double mean(kry_site *site, const double *each, int32_t rows)
{
    return kry_total(site, each, rows) / fmax(rows, 1);
}

/* The phases, if they halve the part of the links that is not negative. */
static void *useful_phases(kry_site *site, const kry_level *level)
{
    const int scope = kry_begin_scope(site);
    const int32_t order = level->a.rows;
    const kry_graph graph = {level->a, level->kinds, NULL, KRY_STRONG};
    double *each = KRY_BORROW(site, double, order);
    KRY_EACH(site, measure_frustration, order, graph, NULL, each);
    const double before = mean(site, each, order);
    if (before == 0)
        return kry_end_scope(site, scope, NULL);
    void *phases = find_phases(site, graph);
    KRY_EACH(site, measure_frustration, order, graph, phases, each);
    return kry_end_scope(site, scope, mean(site, each, order) < before / 2 ? phases : NULL);
}

static double shortfall(kry_site *site, kry_graph graph)
{
    double *each = KRY_BORROW(site, double, graph.a.rows);
    KRY_EACH(site, measure_shortfall, graph.a.rows, graph, each);
    const double result = mean(site, each, graph.a.rows);
    kry_return(site, each);
    return result;
}

/* The constant vector serves if the unknowns share their units. If not, the guess that no units
 * affect is the constant of the scaled matrix. */
static void settle_units(kry_site *site, kry_level *level)
{
    kry_graph graph = kry_graph_of(level);
    const double as_given = shortfall(site, graph);
    level->t_is_a_guess = as_given > SHORTFALL;
    if (!level->t_is_a_guess)
        return;
    double *unused = kry_diagonal_of(site, level->a);
    graph.t = unused;
    if (shortfall(site, graph) < as_given) {
        double *ones = unused;
        unused = level->t;
        level->t = ones;
    }
    kry_return(site, unused);
}

void kry_relax_guess(kry_site *site, kry_level *level)
{
    double *t[2] = {level->t, KRY_BORROW(site, double, level->a.rows)};
    kry_graph graph = kry_graph_of(level);
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        graph.t = t[sweep % 2];
        KRY_EACH(site, relax_positive, level->a.rows, graph, t[1 - sweep % 2]);
    }
    level->t = t[SWEEPS % 2];
    kry_return(site, t[1 - SWEEPS % 2]);
}

static void *turn(kry_site *site, kry_rows a, void *phases)
{
    if (phases) {
        const int32_t *lines = kry_lines(site, a);
        KRY_EACH(site, turn_entries, a.count, a, lines, phases);
        kry_return(site, lines);
    }
    return phases;
}

void *kry_find_near_null(kry_site *site, kry_level *level, const kry_system *hints)
{
    const int32_t order = level->a.rows;
    const int32_t count = hints ? (int32_t)hints->near_null_count : 0;
    if (count == 0) {
        void *phases = turn(site, level->a, useful_phases(site, level));
        settle_units(site, level);
        return phases;
    }
    void *modes = kry_borrow(site, (int64_t)order * count, KRY_SIZE_OF(site->type));
    KRY_EACH(site, read_modes, order, hints->near_null, level->t, count, site->type, modes);
    if (count == 1) {
        KRY_EACH(site, split_mode, order, site->type, modes, level->t);
        return turn(site, level->a, modes);
    }
    level->modes = modes;
    level->mode_count = count;
    return NULL;
}
