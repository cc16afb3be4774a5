#include "generate.h"

#include <math.h>

#include "harness.h"
#include "random.h"

struct dense {
    int rows;
    int columns;
    scalar *values; /* row-major */
};

/* (x, y) <- (c x + s y, c y - conj(s) x) */
static void rotate(scalar *x, scalar *y, int64_t count, int64_t stride, double c, scalar s)
{
    for (int64_t k = 0; k < count * stride; k += stride) {
        scalar old = x[k];
        x[k] = c * old + s * y[k];
        y[k] = c * y[k] - conj(s) * old;
    }
}

/* Rotates each row, each column or both against a random other: the singular values stay. */
static void mix(krylith_type type, struct dense a, bool rows, bool columns)
{
    int count = rows ? a.rows : a.columns;
    for (int i = 0; count > 1 && i < count; i++) {
        int j = (i + random_int(1, count - 1)) % count;
        double angle = random_between(0.3, 1.2);
        scalar s = sin(angle) * random_phase(type);
        if (rows)
            rotate(a.values + (int64_t)i * a.columns, a.values + (int64_t)j * a.columns, a.columns,
                   1, cos(angle), s);
        if (columns)
            rotate(a.values + i, a.values + j, a.rows, a.columns, cos(angle), conj(s));
    }
}

static struct dense full_rank_core(krylith_type type, struct recipe recipe)
{
    struct dense a = {recipe.rows - recipe.deficiency, recipe.columns - recipe.deficiency, NULL};
    a.values = NEW(scalar, a.rows * a.columns);
    int rank = a.rows < a.columns ? a.rows : a.columns;
    for (int i = 0; i < rank; i++) {
        double size = pow(recipe.condition, rank > 1 ? -i / (rank - 1.0) : 0);
        a.values[i * a.columns + i] = recipe.symmetry == INDEFINITE && i % 2 ? -size : size;
    }
    for (int sweep = 0; sweep < (recipe.sparse ? 1 : 4); sweep++) {
        mix(type, a, true, recipe.symmetry != GENERAL);
        if (recipe.symmetry == GENERAL)
            mix(type, a, false, true);
    }
    return a;
}

/* A row or column of the matrix is `factor` times that of the core at `source`. */
struct repeat {
    int source;
    double factor;
};

static struct repeat *choose_repeats(int count, int sources)
{
    static const double factors[] = {1, -1, 0.5, 0};
    struct repeat *repeats = NEW(struct repeat, count);
    for (int i = 0; i < count; i++) {
        int other = random_int(0, i);
        repeats[i] = repeats[other];
        repeats[other] = (struct repeat){i, 1};
        if (i >= sources) {
            repeats[other].source = random_int(0, sources - 1);
            repeats[other].factor = factors[random_int(0, COUNT(factors) - 1)];
        }
    }
    return repeats;
}

struct matrix *generate(krylith_type type, struct recipe recipe)
{
    bool hermitian = recipe.symmetry != GENERAL;
    struct dense core = full_rank_core(type, recipe);
    const struct repeat *rows = choose_repeats(recipe.rows, core.rows);
    const struct repeat *columns = hermitian ? rows : choose_repeats(recipe.columns, core.columns);
    struct matrix *a = matrix_new(type, recipe.rows, recipe.columns, recipe.rows * recipe.columns);
    for (int i = 0; i < a->rows; i++) {
        for (int j = 0; j < (hermitian ? i + 1 : a->columns); j++) {
            int row = rows[i].source;
            int column = columns[j].source;
            scalar value = core.values[row * core.columns + column];
            if (hermitian && row == column)
                value = creal(value);
            else if (hermitian && row < column)
                value = conj(core.values[column * core.columns + row]);
            /* What cancellation leaves would underflow when the matrix is scaled. */
            if (cabs(value) < 1e-14 || rows[i].factor * columns[j].factor == 0)
                continue;
            (hermitian ? matrix_add_pair : matrix_add)(a, i, j,
                                                       value * rows[i].factor * columns[j].factor);
        }
    }
    return a;
}

struct matrix *generate_easy(krylith_type type, krylith_method method, int unknowns)
{
    if (method == KRYLITH_MINRES)
        return generate(type, (struct recipe){unknowns, unknowns, 3, .symmetry = INDEFINITE});
    return generate(type, (struct recipe){unknowns + unknowns / 2, unknowns, .condition = 3});
}

static scalar random_entry(krylith_type type, double size)
{
    double factor = random_between(0.5, 1);
    return size * factor * random_phase(type);
}

static void add_hermitian_row(struct matrix *a, int row, int width, int hub)
{
    int reach = width / 2;
    matrix_add_pair(a, row, row, (row % 3 ? 1 : -1) * random_between(1.5, 2.5));
    if (row == hub)
        return;
    matrix_add_pair(a, row, hub, random_entry(a->type, 0.5 / sqrt(a->rows)));
    for (int j = row - random_int(0, 2 * reach); j < row; j++)
        if (j >= 0 && j != hub)
            matrix_add_pair(a, row, j, random_entry(a->type, 0.25 / sqrt(width)));
}

static void add_general_row(struct matrix *a, int row, int width, int hub)
{
    int diagonal = row % a->columns;
    int last = row == hub ? a->columns - 1 : diagonal + random_int(0, 2 * width - 2);
    double small = row == hub ? 0.5 / sqrt(a->columns) : 0.25 / sqrt(width);
    for (int j = row == hub ? 0 : diagonal; j <= last && j < a->columns; j++)
        if (j != hub || j == diagonal)
            matrix_add(a, row, j, random_entry(a->type, j == diagonal ? 2.5 : small));
    if (diagonal != hub)
        matrix_add(a, row, hub, random_entry(a->type, 0.5 / sqrt(a->rows)));
}

struct matrix *generate_skewed(krylith_type type, int rows, int columns, int width)
{
    struct matrix *a = matrix_new(type, rows, columns, rows * (2 * width + 3) + columns);
    int hub = (rows < columns ? rows : columns) / 3;
    for (int i = 0; i < rows; i++)
        (rows == columns ? add_hermitian_row : add_general_row)(a, i, width, hub);
    return a;
}

struct matrix *generate_laplacian(krylith_type type, int width, int height, double diagonal)
{
    int order = width * height;
    struct matrix *a = matrix_new(type, order, order, 5 * order);
    for (int i = 0; i < order; i++) {
        int x = i % width;
        int y = i / width;
        matrix_add(a, i, i, diagonal + (x > 0) + (x < width - 1) + (y > 0) + (y < height - 1));
        if (x > 0)
            matrix_add_pair(a, i, i - 1, -1);
        if (y > 0)
            matrix_add_pair(a, i, i - width, -1);
    }
    return a;
}

struct matrix *generate_diagonal(krylith_type type, int order, const double *values)
{
    struct matrix *a = matrix_new(type, order, order, order);
    for (int i = 0; i < order; i++)
        matrix_add(a, i, i, values[i]);
    return a;
}

struct matrix *generate_preconditioner(krylith_type type, krylith_method method, int order)
{
    struct matrix *m = matrix_new(type, order, order, 3 * order);
    for (int i = 0; i < order; i++) {
        matrix_add(m, i, i, random_between(1, 2));
        if (i > 0)
            (method == KRYLITH_MINRES ? matrix_add_pair : matrix_add)(m, i, i - 1,
                                                                      0.3 * random_phase(type));
    }
    return m;
}
