/* Newton's method for a constrained minimum: one set-up, then an update and a warm start a step.
 *
 *     minimise  sum (x_i - c_i)^2 / 2 + x_i^4 / 4   subject to  x_2j + x_2j+1 + x_2j+2 = 1
 *
 * With the gradient g, the Hessian H and the constraints C x = 1, the next point and its
 * multipliers solve a symmetric indefinite system, and the present ones are a good first guess:
 *
 *     [ H  C^T ] [ x_next ]   [ H x - g ]
 *     [ C   0  ] [ y_next ] = [    1    ]
 */
#include <krylith.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 1000, N = 2 * M + 1, ENTRIES = N + 3 * M, MAX_STEPS = 20 };

/* The lower triangle in COO: the diagonal of H, then C. */
static int32_t rows[ENTRIES], columns[ENTRIES];
static double values[ENTRIES];
static double point[N + M]; /* x, then y */
static double rhs[N + M];

static double gradient(int i)
{
    return point[i] - 3 * sin(i) + pow(point[i], 3);
}

static void describe_system(void)
{
    for (int i = 0; i < N; i++)
        rows[i] = columns[i] = i;
    for (int k = 0; k < 3 * M; k++) {
        const int j = k / 3;
        rows[N + k] = N + j;
        columns[N + k] = 2 * j + k % 3;
        values[N + k] = 1;
        rhs[N + j] = 1;
    }
}

static void linearise(void)
{
    for (int i = 0; i < N; i++) {
        values[i] = 1 + 3 * point[i] * point[i];
        rhs[i] = values[i] * point[i] - gradient(i);
    }
}

/* The norm of (g + C^T y, C x - 1), which is zero at the minimum. */
static double optimality(void)
{
    double residual[N + M];
    for (int i = 0; i < N + M; i++)
        residual[i] = i < N ? gradient(i) : -1;
    for (int k = N; k < ENTRIES; k++) {
        residual[columns[k]] += values[k] * point[rows[k]];
        residual[rows[k]] += values[k] * point[columns[k]];
    }
    double norm = 0;
    for (int i = 0; i < N + M; i++)
        norm = hypot(norm, residual[i]);
    return norm;
}

static void check(const krylith_context *context, krylith_status status)
{
    if (status != KRYLITH_OK) {
        fprintf(stderr, "%s\n", krylith_context_error(context));
        exit(1);
    }
}

int main(void)
{
    krylith_context *context = NULL;
    krylith_error error;
    if (krylith_context_create(NULL, &context, &error) != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }

    describe_system();
    const krylith_matrix_desc desc = {.size = sizeof desc,
                                      .format = KRYLITH_COO,
                                      .type = KRYLITH_DOUBLE,
                                      .rows = N + M,
                                      .columns = N + M,
                                      .entries = ENTRIES,
                                      .row_indices = rows,
                                      .column_indices = columns,
                                      .values = values,
                                      .triangle = KRYLITH_LOWER,
                                      .updatable = 1};
    krylith_matrix *matrix = NULL;
    krylith_solver *solver = NULL;
    check(context, krylith_matrix_create(context, &desc, &matrix));
    check(context, krylith_solver_create(matrix, KRYLITH_MINRES, NULL, &solver));

    const krylith_vectors b = krylith_vector(rhs, N + M, KRYLITH_HOST);
    const krylith_vectors x = krylith_vector(point, N + M, KRYLITH_HOST);
    krylith_options options;
    krylith_options_init(&options, sizeof options, KRYLITH_MINRES, KRYLITH_DOUBLE);
    options.x0 = &x;
    options.rtol = 1e-12;

    const double tolerance = 1e-9;
    for (int step = 1; step <= MAX_STEPS && optimality() > tolerance; step++) {
        krylith_result result = {.size = sizeof result};
        linearise();
        check(context, krylith_matrix_update(matrix, values, KRYLITH_HOST));
        check(context, krylith_solver_solve(solver, &b, &x, &options, &result));
        printf("step %d: %s after %3lld iterations, optimality %.1e\n", step,
               krylith_stop_name(result.stop), (long long)result.iterations, optimality());
        if (!result.solved)
            break;
    }

    krylith_solver_destroy(solver);
    krylith_matrix_destroy(matrix);
    krylith_context_destroy(context);
    return optimality() <= tolerance ? 0 : 1;
}
