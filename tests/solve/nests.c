/* Random nests of composed matrices have the iterates of the same matrices written out, however
 * much of them a back end fuses. */
#include "support/support.h"

enum { STEPS = 3, DEEPEST = 3 };
enum { SCALED, LOW_RANK, HERMITIAN_KINDS, STACKED = HERMITIAN_KINDS, CENTRED, KINDS };

struct nest {
    krylith_type type;
    int rows, columns;
    bool hermitian;
    bool *calls_back;
    krylith_matrix *handle;
    scalar *entries; /* by rows */
};

static krylith_matrix *stored(krylith_type type, int rows, int columns, const scalar *entries,
                              int layout)
{
    return open_matrix(harness.context,
                       describe(matrix_from_rows(type, rows, columns, entries), LAYOUTS[layout]));
}

static void make_leaf(struct nest *a)
{
    static const int layouts[] = {PLAIN_CSR, PLAIN_DENSE, DENSE_BY_COLUMNS};
    const int layout = one_in(8) ? CALLBACKS : layouts[random_int(0, 2)], n = a->columns;
    scalar *e = a->entries = random_scalars(a->type, (int64_t)a->rows * n);
    const bool intercept = !a->hermitian && one_in(2);
    for (int i = 0; i < a->rows; i++) {
        if (intercept)
            e[i * n + 1] = 1;
        for (int j = 0; a->hermitian && j <= i; j++)
            e[j * n + i] = j == i ? creal(e[i * n + j]) : conj(e[i * n + j]);
    }
    *a->calls_back |= layout == CALLBACKS;
    a->handle = stored(a->type, a->rows, n, e, layout);
}

static scalar *weights(krylith_type type, int count)
{
    scalar *w = random_scalars(type, count);
    for (int i = 0; i < count; i++)
        w[i] = round(16 * creal(w[i])) / 32 + 1 + I * round(16 * cimag(w[i])) / 32;
    return w;
}

static void scale(struct nest *a, krylith_matrix *part)
{
    const int sides = a->hermitian ? 3 : random_int(1, 3);
    const scalar *left = weights(a->type, a->rows);
    scalar *right = weights(a->type, a->columns);
    for (int j = 0; a->hermitian && j < a->columns; j++)
        right[j] = conj(left[j]);
    for (int k = 0; k < a->rows * a->columns; k++)
        a->entries[k] *=
            (sides & 1 ? left[k / a->columns] : 1) * (sides & 2 ? right[k % a->columns] : 1);
    OK(krylith_matrix_scaled(
        part, sides & 1 ? stored(a->type, a->rows, 1, left, PLAIN_DENSE) : NULL,
        sides & 2 ? stored(a->type, a->columns, 1, right, PLAIN_DENSE) : NULL, &a->handle));
}

static void add_low_rank(struct nest *a, krylith_matrix *part)
{
    const int rank = random_int(1, 2);
    scalar *u = random_scalars(a->type, (int64_t)a->rows * rank);
    for (int k = 0; k < a->rows * rank; k++)
        u[k] /= 4;
    const scalar *v = a->hermitian ? u : random_scalars(a->type, (int64_t)a->columns * rank);
    for (int k = 0; k < a->rows * a->columns; k++)
        for (int r = 0; r < rank; r++)
            a->entries[k] += u[k / a->columns * rank + r] * conj(v[k % a->columns * rank + r]);
    OK(krylith_matrix_plus_low_rank(part, stored(a->type, a->rows, rank, u, PLAIN_DENSE),
                                    stored(a->type, a->columns, rank, v, DENSE_BY_COLUMNS),
                                    &a->handle));
}

static void centre(struct nest *a, krylith_matrix *part)
{
    for (int j = 0; j < a->columns; j++) {
        scalar sum = 0;
        for (int i = 0; i < a->rows; i++)
            sum += a->entries[i * a->columns + j];
        for (int i = 0; i < a->rows; i++)
            a->entries[i * a->columns + j] -= sum / a->rows;
    }
    OK(krylith_matrix_centred(part, &a->handle));
}

/* A column that one centring has left as rounding would stop another, so there is only one. */
/* NOLINTNEXTLINE(misc-no-recursion): to the given depth */
static struct nest grow(struct nest a, int depth, bool may_centre)
{
    if (depth == 0) {
        make_leaf(&a);
        return a;
    }
    const int kind = random_int(0, (a.hermitian ? HERMITIAN_KINDS : KINDS - !may_centre) - 1);
    struct nest part = a;
    if (kind == STACKED)
        part.rows = random_int(a.rows / 3, 2 * a.rows / 3);
    part = grow(part, depth - 1, may_centre && kind != CENTRED);
    a.entries = NEW(scalar, a.rows * a.columns);
    memcpy(a.entries, part.entries, sizeof(scalar) * part.rows * a.columns);
    if (kind == STACKED) {
        struct nest lower = a;
        lower.rows -= part.rows;
        lower = grow(lower, random_int(0, depth - 1), may_centre);
        memcpy(a.entries + (int64_t)part.rows * a.columns, lower.entries,
               sizeof(scalar) * lower.rows * a.columns);
        OK(krylith_matrix_stack(part.handle, lower.handle, &a.handle));
    } else {
        (kind == SCALED ? scale : kind == LOW_RANK ? add_low_rank : centre)(&a, part.handle);
    }
    defer(close_matrix, a.handle);
    return a;
}

/* In the caller's order, whatever order a solver has given the rows. */
static void check_products(const struct nest *a, const struct matrix *entries)
{
    for (int operation = 0; operation < 2 - a->hermitian; operation++) {
        const int from = operation ? a->rows : a->columns, to = operation ? a->columns : a->rows;
        const scalar *x = random_scalars(a->type, from);
        const krylith_vectors in = place_block(a->type, x, from, 1, (struct placement){0});
        const krylith_vectors out = place_block(a->type, NULL, to, 1, (struct placement){0});
        OK(krylith_matrix_apply(a->handle, operation, &in, &out));
        CHECK_CLOSE(read_block(a->type, &out), matrix_times(entries, operation, x, 1), to,
                    100 * epsilon(a->type));
    }
}

static void random_nests_have_the_iterates_of_their_entries(krylith_type type)
{
    for (int trial = 0; trial < effort(120, 24, 5); trial++) {
        const krylith_method method = METHODS[random_int(0, 2)];
        bool calls_back = false;
        struct nest a = {type, random_int(60, 150), 0, method == KRYLITH_MINRES, &calls_back};
        a.columns = a.hermitian ? a.rows : one_in(2) ? random_int(8, 20) : random_int(150, 200);
        a = grow(a, random_int(1, DEEPEST), true);

        struct task task = task_new(method, matrix_from_rows(type, a.rows, a.columns, a.entries),
                                    random_int(1, 3));
        note("trial %d, %s, %d x %d", trial, method_name(method), a.rows, a.columns);
        task.options.fixed_iterations = STEPS;
        set_parameter(&task, 0.5);
        if (one_in(2))
            task.x0 = random_scalars(type, (int64_t)a.columns * task.columns);
        if (!calls_back && !a.hermitian && one_in(2))
            task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
        if (one_in(3)) { /* a pause must not lose a product that was done ahead */
            task.options.progress = go_on;
            task.options.progress_interval = 1;
        }
        krylith_solver *solver = open_solver(harness.context, a.handle, method);
        for (int again = 0; again < 2; again++) {
            const scalar *x = solve_with(harness.context, solver, &task).x;
            for (int c = 0; c < task.columns; c++)
                CHECK_CLOSE(x + (int64_t)c * a.columns, krylov_optimum(&task, c, STEPS), a.columns,
                            2000 * epsilon(type));
        }
        check_products(&a, task.a);
    }
}

const struct test nests_tests[] = {
    {EACH_TYPE(random_nests_have_the_iterates_of_their_entries)},
    {0},
};
