#include "multigrid_problems.h"

/* Edge e joins node e / 2 to the next along axis e % 2. Returns that node, or -1 past the end. */
static int far_end(int side, int edge)
{
    int node = edge / 2;
    if (edge % 2)
        return node / side < side - 1 ? node + side : -1;
    return node % side < side - 1 ? node + 1 : -1;
}

struct matrix *grid_gradient(krylith_type type, int side)
{
    int edges = 2 * side * side;
    struct matrix *a = matrix_new(type, edges, side * side, 2 * edges);
    for (int edge = 0; edge < edges; edge++) {
        scalar weight = random_between(0.25, 1) * random_phase(type);
        if (far_end(side, edge) >= 0) {
            matrix_add(a, edge, edge / 2, -weight);
            matrix_add(a, edge, far_end(side, edge), weight);
        }
    }
    return a;
}

struct matrix *chain_design(krylith_type type, int rows, int factors, bool intercept)
{
    enum { REACH = 24 };
    struct matrix *a = matrix_new(type, rows, 0, (factors + 1) * rows);
    for (int factor = 0, size = 4; factor < factors; factor++, size *= 4) {
        for (int i = 0; i < rows; i++)
            matrix_add(a, i, a->columns + (i + random_int(0, REACH)) / size, 1);
        a->columns += (rows + REACH) / size + 1;
    }
    for (int i = 0; intercept && i < rows; i++)
        matrix_add(a, i, a->columns, 1);
    a->columns += intercept;
    return a;
}

struct matrix *truss(krylith_type type, int side, const scalar **modes)
{
    int order = 2 * side * side;
    struct matrix *a = matrix_new(type, order, order, 18 * order);
    scalar *rigid = NEW(scalar, 3 * order);
    for (int i = 0; i < order; i++) {
        int x = i / 2 % side;
        int y = i / 2 / side;
        double own[2] = {x == 0 && i % 2 == 0, x == 0 && i % 2 == 1};
        for (int k = 0; k < 9; k++) {
            int d[2] = {k % 3 - 1, k / 3 - 1};
            if (k == 4 || x + d[0] < 0 || x + d[0] >= side || y + d[1] < 0 || y + d[1] >= side)
                continue;
            for (int c = 0; c < 2; c++) {
                own[c] += d[i % 2] * d[c];
                matrix_add(a, i, 2 * (i / 2 + d[0] + d[1] * side) + c, -d[i % 2] * d[c]);
            }
        }
        for (int c = 0; c < 2; c++)
            matrix_add(a, i, i / 2 * 2 + c, own[c]);
        rigid[i % 2 * order + i] = 1;
        rigid[2 * order + i] = i % 2 ? x : -y;
    }
    *modes = rigid;
    return a;
}

struct matrix *flow(krylith_type type, int side, double stiffness, bool walls, double lower)
{
    int edges = 2 * side * side;
    int order = edges + side * side;
    struct matrix *a = matrix_new(type, order, order, 10 * order);
    for (int edge = 0; edge < edges; edge++) {
        int x = edge / 2 % side;
        int y = edge / 2 / side;
        int degree = (x > 0) + (x < side - 1) + (y > 0) + (y < side - 1);
        matrix_add(a, edge, edge, 1 + (walls ? 4 : degree) * stiffness);
        for (int axis = 0; axis < 2; axis++) {
            int next = far_end(side, edge / 2 * 2 + axis);
            if (next >= 0)
                matrix_add_pair(a, edge, 2 * next + edge % 2, -stiffness);
        }
        if (far_end(side, edge) >= 0) {
            matrix_add_pair(a, edge, edges + edge / 2, -1);
            matrix_add_pair(a, edge, edges + far_end(side, edge), 1);
        }
    }
    for (int i = edges; lower != 0 && i < order; i++)
        matrix_add(a, i, i, -lower);
    return a;
}

/* The factors are exact, so that a singular matrix stays singular. */
struct task disguised(struct task task, enum disguise disguise)
{
    static const scalar turns[] = {1, -1, I, -I};
    bool minres = task.method == KRYLITH_MINRES;
    int n = task.a->columns;
    int *place = NEW(int, n);
    scalar *factor = NEW(scalar, n);
    for (int j = 0; j < n; j++) {
        int other = disguise == SHUFFLED ? random_int(0, j) : j;
        place[j] = place[other];
        place[other] = j;
        factor[j] = disguise == TURNED     ? turns[random_int(0, is_complex(task.a->type) ? 3 : 1)]
                    : disguise == RESCALED ? ldexp(1, random_int(-3, 3))
                                           : 1;
    }
    struct matrix *a = matrix_scaled(task.a, disguise == NEGATED ? -1 : 1);
    for (struct entry *e = a->entries; e < a->entries + a->count; e++) {
        e->value *= factor[e->column] * (minres ? conj(factor[e->row]) : 1);
        e->row = minres ? place[e->row] : e->row;
        e->column = place[e->column];
    }
    task.a = a;
    make_consistent(&task);
    return task;
}

struct task task_with(krylith_preconditioner preconditioner, krylith_method method,
                      const struct matrix *a, int columns)
{
    struct task task = task_new(method, a, columns);
    task.options.preconditioner = preconditioner;
    set_tolerance(&task, is_single(a->type) ? 1e-4 : 1e-8);
    make_consistent(&task);
    return task;
}

/* A consistent b comes from an x with parts in [-1, 1]. */
struct outcome solve_within(const struct task *task, int iterations)
{
    enum { LARGEST_X = 100 };
    struct outcome outcome = solve(task);
    verify_solved(task, outcome);
    for (int c = 0; c < task->columns; c++) {
        int n = task->a->columns;
        long double size = norm(outcome.x + (int64_t)c * n, n) / sqrt(n);
        CHECK(outcome.results[c].iterations <= iterations, "%lld iterations, not %d or fewer",
              (long long)outcome.results[c].iterations, iterations);
        CHECK(size <= LARGEST_X, "the entries of x are about %Lg", size);
    }
    return outcome;
}

void check_task_refused(const struct task *task, const char *words)
{
    const struct call *call = prepare(task);
    CHECK_REFUSED(call_solver(open_task(harness.context, task), call), KRYLITH_ERROR_ARGUMENT,
                  words);
    CHECK(is_untouched(task->a->type, &call->x), "x changed");
}
