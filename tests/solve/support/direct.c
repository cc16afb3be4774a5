#include "direct.h"

#include <math.h>

#include "harness.h"
#include "verify.h"

/* One column's problem as min |B dx - r|, with x = x0 + dx: B is [A; diag(damp)] or
 * A - diag(shift), whose diagonal entries then come in two parts. */
struct correction {
    struct matrix *b;
    scalar *r;
    const scalar *x0;
};

static struct correction correction_of(const struct task *task, int column)
{
    const struct matrix *a = task->a;
    const struct task one = task_column(task, column);
    bool minres = task->method == KRYLITH_MINRES;
    int tail = minres ? 0 : a->rows;
    struct matrix *b =
        matrix_new(KRYLITH_COMPLEX_DOUBLE, tail + a->columns, a->columns, a->count + a->columns);
    for (const struct entry *e = a->entries; e < a->entries + a->count; e++)
        matrix_add(b, e->row, e->column, e->value);
    for (int j = 0; j < a->columns; j++)
        matrix_add(b, tail + j, j, (minres ? -1 : 1) * parameter(task, column, j));

    const scalar *x0 = one.x0 ? one.x0 : NEW(scalar, a->columns);
    scalar *r = matrix_times(b, KRYLITH_FORWARD, x0, 1);
    for (int i = 0; i < b->rows; i++) {
        if (i < a->rows)
            r[i] = one.b[i] - r[i];
        else
            r[i] = task->options.damp_toward_x0 ? 0 : -r[i];
    }
    return (struct correction){b, r, x0};
}

struct direct direct_solution(const struct task *task, int column)
{
    struct correction problem = correction_of(task, column);
    const struct matrix *b = problem.b;
    scalar *dense = NEW(scalar, b->rows * b->columns);
    for (const struct entry *e = b->entries; e < b->entries + b->count; e++)
        dense[e->column * b->rows + e->row] += e->value;

    scalar *x = NEW(scalar, b->columns);
    struct direct direct = {.x = x};
    int info = reference_least_squares(b->rows, b->columns, dense, problem.r, x, &direct.spectrum);
    if (info == 0 && task->method == KRYLITH_MINRES && direct.spectrum.rank == b->columns)
        info = reference_hermitian(b->columns, dense, problem.r, x);
    REQUIRE(info == 0, "LAPACK failed with info = %d", info);
    for (int j = 0; j < b->columns; j++)
        x[j] += problem.x0[j];
    return direct;
}

void check_against(const struct task *task, struct outcome outcome, int column,
                   struct direct direct)
{
    const krylith_result *result = &outcome.results[column];
    int n = task->a->columns;
    const scalar *x = outcome.x + (int64_t)column * n;
    if (!CHECK(result->solved, "column %d: %s after %lld iterations and %lld restarts, |r| = %g",
               column, krylith_stop_name(result->stop), (long long)result->iterations,
               (long long)result->restarts, result->residual_norm))
        return;
    /* A preconditioner chooses another of the minimisers. */
    if (direct.spectrum.rank == 0 || (direct.spectrum.rank < n && is_preconditioned(task)))
        return;

    /* With s the least singular value, |x - x*| <= |r| / s and |x - x*| <= |A^H r| / s^2. Only
     * rounding adds anything in the null space. */
    struct truth truth = measure(task, column, x);
    long double s = direct.spectrum.smallest;
    long double a = checked_norm(task, result, &truth, direct.spectrum);
    long double bound = result->stop == KRYLITH_STOP_CONVERGED
                            ? residual_bound(task, a, &truth) / s
                            : normal_bound(task, a, &truth) / (s * s);
    long double start = task->x0 ? norm(task_column(task, column).x0, n) : 0;
    bound += 16 * epsilon(task->a->type) * (direct.spectrum.largest / s) *
             (norm(direct.x, n) + start + truth.damped_residual / s);
    CHECK(distance(x, direct.x, n) <= bound,
          "column %d: %s, but x is %Lg from the reference, of norm %Lg; the bound is %Lg", column,
          krylith_stop_name(result->stop), distance(x, direct.x, n), norm(direct.x, n), bound);
}

void verify_with_reference(const struct task *task, struct outcome outcome)
{
    verify(task, outcome);
    for (int c = 0; c < task->columns; c++)
        check_against(task, outcome, c, direct_solution(task, c));
}

/* The diagonal M for which the Krylov space is that of M B^H B, or of M B for MINRES. */
static double *metric(const struct task *task, const struct matrix *b)
{
    bool minres = task->method == KRYLITH_MINRES;
    double *m = NEW(double, b->columns);
    for (const struct entry *e = b->entries; e < b->entries + b->count; e++) {
        if (!minres)
            m[e->column] += creal(e->value * conj(e->value));
        else if (e->row == e->column)
            m[e->column] += creal(e->value);
    }
    for (int j = 0; j < b->columns; j++) {
        if (task->scaling)
            m[j] = minres ? task->scaling[j] : task->scaling[j] * task->scaling[j];
        else
            m[j] = task->options.preconditioner ? 1 / fabs(m[j]) : 1;
    }
    return m;
}

/* The vector whose norm the method minimises, for a residual r. */
static void objective(const struct task *task, const struct matrix *b, const double *m,
                      const scalar *r, scalar *out)
{
    if (task->method == KRYLITH_LSMR)
        r = matrix_times(b, KRYLITH_ADJOINT, r, 1);
    for (int i = 0; i < (task->method == KRYLITH_LSMR ? b->columns : b->rows); i++)
        out[i] = task->method == KRYLITH_LSQR ? r[i] : sqrt(m[i]) * r[i];
}

/* Makes column k of the basis orthonormal to those before it. */
static void orthonormalise(scalar *basis, int64_t n, int k)
{
    scalar *v = basis + k * n;
    for (const scalar *u = basis; u < v; u += n) {
        scalar dot = 0;
        for (int i = 0; i < n; i++)
            dot += conj(u[i]) * v[i];
        for (int i = 0; i < n; i++)
            v[i] -= dot * u[i];
    }
    double size = (double)norm(v, n);
    for (int i = 0; i < n; i++)
        v[i] /= size;
}

const scalar *krylov_optimum(const struct task *task, int column, int steps)
{
    struct correction problem = correction_of(task, column);
    const struct matrix *b = problem.b;
    const double *m = metric(task, b);
    int64_t n = b->columns;
    int64_t length = task->method == KRYLITH_LSMR ? n : b->rows;
    scalar *basis = NEW(scalar, n * steps);
    scalar *images = NEW(scalar, length * steps);
    const scalar *u = problem.r;
    for (int k = 0; k < steps; k++) {
        if (task->method != KRYLITH_MINRES)
            u = matrix_times(b, KRYLITH_ADJOINT, u, 1);
        for (int j = 0; j < n; j++)
            basis[k * n + j] = m[j] * u[j];
        orthonormalise(basis, n, k);
        u = matrix_times(b, KRYLITH_FORWARD, basis + k * n, 1);
        objective(task, b, m, u, images + k * length);
    }

    scalar *target = NEW(scalar, length);
    scalar *weights = NEW(scalar, steps);
    objective(task, b, m, problem.r, target);
    REQUIRE(reference_least_squares((int)length, steps, images, target, weights, NULL) == 0,
            "LAPACK failed");
    scalar *x = scaled(KRYLITH_COMPLEX_DOUBLE, problem.x0, n, 1);
    for (int k = 0; k < steps; k++)
        for (int j = 0; j < n; j++)
            x[j] += weights[k] * basis[k * n + j];
    return x;
}

/* Overwrites p with the unit vector along p - factor q, and returns the length of that. */
static double next_vector(scalar *p, double factor, const scalar *q, int n)
{
    for (int i = 0; i < n; i++)
        p[i] -= factor * q[i];
    double size = (double)norm(p, n);
    for (int i = 0; i < n; i++)
        p[i] /= size;
    return size;
}

/* Writes k columns of the lower bidiagonal matrix that starts from u. */
static void golub_kahan(const struct matrix *b, scalar *u, int k, int ld, double *projected)
{
    const scalar *v = NEW(scalar, b->columns);
    double beta = next_vector(u, 0, u, b->rows);
    for (int j = 0; j < k; j++) {
        scalar *p = matrix_times(b, KRYLITH_ADJOINT, u, 1);
        double alpha = projected[j * ld + j] = next_vector(p, beta, v, b->columns);
        v = p;
        p = matrix_times(b, KRYLITH_FORWARD, v, 1);
        beta = projected[j * ld + j + 1] = next_vector(p, alpha, u, b->rows);
        u = p;
    }
}

/* Writes k columns of the tridiagonal matrix that starts from v. */
static void lanczos(const struct matrix *b, scalar *v, int k, int ld, double *projected)
{
    const scalar *previous = NEW(scalar, b->rows);
    double beta = next_vector(v, 0, v, b->rows);
    for (int j = 0; j < k; j++) {
        scalar *p = matrix_times(b, KRYLITH_FORWARD, v, 1);
        double alpha = 0;
        for (int i = 0; i < b->rows; i++) {
            p[i] -= beta * previous[i];
            alpha += creal(conj(v[i]) * p[i]);
        }
        if (j > 0)
            projected[j * ld + j - 1] = beta;
        projected[j * ld + j] = alpha;
        beta = projected[j * ld + j + 1] = next_vector(p, alpha, v, b->rows);
        previous = v;
        v = p;
    }
}

static double frobenius(const double *values, int count)
{
    double size = 0;
    for (int i = 0; i < count; i++)
        size = hypot(size, values[i]);
    return size;
}

/* With R from the QR factorisation of the projected matrix, LSQR takes |R|_F |R^-1|_F, MINRES the
 * spread of R's diagonal, and LSMR that spread once R^T has been factorised in turn. */
static double condition_of(krylith_method method, int k, int ld, double *r)
{
    REQUIRE(reference_triangle(k + 1, k, ld, r) == 0, "LAPACK failed");
    if (method == KRYLITH_LSQR) {
        double size = frobenius(r, k * ld);
        REQUIRE(reference_invert_triangle(k, ld, r) == 0, "LAPACK failed");
        return size * frobenius(r, k * ld);
    }
    if (method == KRYLITH_LSMR) {
        double *transposed = NEW(double, (k * ld));
        for (int i = 0; i < k * k; i++)
            transposed[i / k * ld + i % k] = r[i % k * ld + i / k];
        r = transposed;
        REQUIRE(reference_triangle(k, k, ld, r) == 0, "LAPACK failed");
    }
    double high = 0;
    double low = INFINITY;
    for (int j = 0; j < k; j++) {
        high = fmax(high, fabs(r[j * ld + j]));
        low = fmin(low, fabs(r[j * ld + j]));
    }
    return high / low;
}

struct estimates krylov_estimates(const struct task *task, int column, int steps)
{
    bool minres = task->method == KRYLITH_MINRES;
    struct correction problem = correction_of(task, column);
    struct matrix *b = problem.b;
    const double *m = metric(task, b);
    for (struct entry *e = b->entries; e < b->entries + b->count; e++)
        e->value *= sqrt(m[e->column] * (minres ? m[e->row] : 1));
    for (int i = 0; minres && i < b->rows; i++)
        problem.r[i] *= sqrt(m[i]);

    /* MINRES is one column ahead of its x. */
    int columns = steps + minres;
    int ld = columns + 1;
    double *projected = NEW(double, (columns * ld));
    (minres ? lanczos : golub_kahan)(b, problem.r, columns, ld, projected);
    double size = frobenius(projected, columns * ld);
    /* Like Fong and Saunders's code, LSMR leaves out a damp that its rotations take care of. */
    if (task->method == KRYLITH_LSMR && !task->x0 && !task->diagonal && !is_preconditioned(task))
        size = sqrt(size * size - steps * pow(parameter(task, column, 0), 2));
    return (struct estimates){size, condition_of(task->method, steps, ld, projected)};
}
