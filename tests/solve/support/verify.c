#include "verify.h"

#include <float.h>
#include <math.h>

#include "direct.h"
#include "harness.h"

/* LAPACK finds the spectrum of [A; diag(damp)] in about a millisecond up to this many cells. */
enum { MOST_CELLS = 1 << 13 };
/* One product with random signs estimates an operator's Frobenius norm. Even at rank one, the worst
 * case, the odds of this many times too much are those of as many standard deviations. */
enum { PROBE_EXCESS = 6 };

/* A sum, beside the sum of its terms' sizes. */
struct sum {
    wide_scalar value;
    long double size;
};

static long double size_of(wide_scalar value)
{
    return sqrtl(creall(value) * creall(value) + cimagl(value) * cimagl(value));
}

static void accumulate(struct sum *sum, wide_scalar factor, struct sum term)
{
    sum->value += factor * term.value;
    sum->size += size_of(factor) * term.size;
}

static struct sum exact(scalar value)
{
    return (struct sum){value, size_of(value)};
}

/* The norms of the values and of the sizes. */
static struct sum norms(const struct sum *sums, int count)
{
    long double values = 0;
    long double sizes = 0;
    for (int i = 0; i < count; i++) {
        values += creall(sums[i].value * conjl(sums[i].value));
        sizes += sums[i].size * sums[i].size;
    }
    return (struct sum){sqrtl(values), sqrtl(sizes)};
}

struct truth measure(const struct task *task, int column, const scalar *x)
{
    const struct matrix *a = task->a;
    const struct task one = task_column(task, column);
    bool minres = task->method == KRYLITH_MINRES;
    size_t scope = scope_begin();
    struct sum *r = NEW(struct sum, a->rows + a->columns);
    struct sum *tail = minres ? r : r + a->rows;
    struct sum *normal = NEW(struct sum, a->columns);
    long double entries = 0;
    long double parameters = 0;
    long double shift = 0;

    /* r = [b - A x; damp (centre - x)], or b - A x + shift x */
    for (int i = 0; i < a->rows; i++)
        r[i] = exact(one.b[i]);
    for (const struct entry *e = a->entries; e < a->entries + a->count; e++) {
        accumulate(&r[e->row], -e->value, exact(x[e->column]));
        entries += creall((wide_scalar)e->value * conj(e->value));
    }
    for (int j = 0; j < a->columns; j++) {
        long double d = parameter(task, column, j);
        accumulate(&tail[j], minres ? d : -d, exact(x[j]));
        if (task->options.damp_toward_x0 && one.x0)
            accumulate(&tail[j], d, exact(one.x0[j]));
        accumulate(&normal[j], minres ? -d : d, tail[j]);
        parameters += d * d;
        shift = minres ? fmaxl(shift, fabsl(d)) : 0;
    }
    for (const struct entry *e = a->entries; e < a->entries + a->count; e++)
        accumulate(&normal[e->column], conj(e->value), r[e->row]);

    struct sum whole = norms(r, a->rows + a->columns);
    struct sum gradient = norms(normal, a->columns);
    struct truth truth = {
        .b = norm(one.b, a->rows),
        .x = norm(x, a->columns),
        .residual = creall(norms(r, a->rows).value),
        .damped_residual = creall(whole.value),
        .normal_residual = creall(gradient.value),
        .frobenius = minres ? sqrtl(entries) + sqrtl(parameters) : sqrtl(entries + parameters),
        .shift = shift,
        .residual_rounding = 2 * epsilon(a->type) * whole.size,
        .normal_rounding = 2 * epsilon(a->type) * gradient.size,
    };
    scope_end(scope);
    return truth;
}

/* How far, as a share of |A|, rounding may take the singular values of the projected matrix outside
 * those of A. Each iteration adds the error of two products and two norms, taken as 16 eps each. */
static double drift(const struct task *task, const krylith_result *result)
{
    return 64 * epsilon(task->a->type) * ((double)result->iterations + 1);
}

long double checked_norm(const struct task *task, const krylith_result *result,
                         const struct truth *truth, struct reference_spectrum spectrum)
{
    /* Each column of the projected matrix is as long as A v for a unit v, and MINRES is one column
     * ahead. The estimate starts from a lower bound on the norm of A without its shift. */
    bool minres = task->method == KRYLITH_MINRES;
    double columns = is_preconditioned(task) ? 1 : fmax(1, (double)result->iterations + minres);
    long double most = sqrt(columns) * spectrum.largest + truth->shift;
    if (is_preconditioned(task) && !minres)
        most = (task->layout.format == KRYLITH_OPERATOR ? PROBE_EXCESS : 1) * truth->frobenius;
    return fminl(result->matrix_norm, (1 + drift(task, result)) * most);
}

long double residual_bound(const struct task *task, long double a, const struct truth *truth)
{
    const krylith_options *options = &task->options;
    double eps = epsilon(task->a->type);
    if (task->method == KRYLITH_MINRES)
        return fmaxl(fmax(options->rtol, eps) * truth->b, options->atol) + truth->residual_rounding;
    return fmax(options->btol, eps) * truth->b + truth->x * fmax(options->atol, eps) * a +
           truth->residual_rounding;
}

long double normal_bound(const struct task *task, long double a, const struct truth *truth)
{
    double eps = epsilon(task->a->type);
    /* MINRES keeps x at a ratio of 2 sqrt(eps); min_length then solves to rtol on b - r. */
    if (task->method == KRYLITH_MINRES)
        return 2 * sqrt(eps) * a * truth->residual + a * residual_bound(task, a, truth) +
               truth->normal_rounding;
    return fmax(task->options.atol, eps) * a * truth->damped_residual +
           eps * a * (truth->b + a * truth->x) + truth->normal_rounding;
}

static void check_norm(const char *name, int column, double reported, long double actual,
                       long double rounding, double eps)
{
    /* The result holds doubles, which a product of norms can overflow or underflow. */
    if (actual + rounding > DBL_MAX)
        return;
    CHECK(fabsl(reported - actual) <= rounding + 64 * eps * actual + DBL_MIN,
          "column %d: %s is reported as %.17g but is %.17Lg (rounding: %.3Lg)", column, name,
          reported, actual, rounding);
}

static void verify_norms(const struct task *task, const krylith_result *result,
                         const struct truth *truth, int column)
{
    double eps = epsilon(task->a->type);
    check_norm("residual_norm", column, result->residual_norm, truth->residual,
               truth->residual_rounding, eps);
    check_norm("damped_residual_norm", column, result->damped_residual_norm, truth->damped_residual,
               truth->residual_rounding, eps);
    check_norm("normal_residual_norm", column, result->normal_residual_norm, truth->normal_residual,
               truth->normal_rounding, eps);
    check_norm("solution_norm", column, result->solution_norm, truth->x, 0, eps);
}

/* Of a large matrix, only a bound on the largest singular value. */
static struct reference_spectrum spectrum_of(const struct task *task, const struct truth *truth,
                                             int column)
{
    int64_t cells = ((int64_t)task->a->rows + task->a->columns) * task->a->columns;
    if (cells == 0 || cells > MOST_CELLS)
        return (struct reference_spectrum){.largest = (double)truth->frobenius};
    size_t scope = scope_begin();
    struct reference_spectrum spectrum = direct_solution(task, column).spectrum;
    scope_end(scope);
    return spectrum;
}

/* The singular values of the projected matrix lie among those of A, if that has full column rank.
 * LSQR's estimate is in the Frobenius norm, which allows a factor of the iteration count. */
static void verify_condition(const struct task *task, const krylith_result *result,
                             const struct truth *truth, struct reference_spectrum spectrum,
                             int column)
{
    if (is_preconditioned(task) || spectrum.rank == 0 || spectrum.rank < task->a->columns)
        return;
    /* Least squares projects A^H A, so the drift acts on the squares. */
    long double blur = drift(task, result) * powl(spectrum.largest + truth->shift, 2);
    long double most =
        sqrtl((powl(spectrum.largest, 2) + blur) / fmaxl(powl(spectrum.smallest, 2) - blur, 0));
    if (task->method == KRYLITH_LSQR)
        most *= fmax(1, (double)result->iterations);
    CHECK(result->condition_estimate <= most,
          "column %d: condition_estimate is %g after %lld iterations, and LAPACK's is %g", column,
          result->condition_estimate, (long long)result->iterations,
          spectrum.largest / spectrum.smallest);
}

static int64_t iteration_limit(const struct task *task)
{
    int64_t smaller = task->a->rows < task->a->columns ? task->a->rows : task->a->columns;
    if (task->options.fixed_iterations != KRYLITH_UNSET)
        return task->options.fixed_iterations;
    if (task->options.max_iterations != KRYLITH_UNSET)
        return task->options.max_iterations;
    return 20 * smaller > 100 ? 20 * smaller : 100;
}

static void verify_stop(const struct task *task, const krylith_result *result, long double a,
                        const struct truth *truth, int column)
{
    bool minres = task->method == KRYLITH_MINRES;
    bool minimal = result->stop == KRYLITH_STOP_LEAST_SQUARES;
    bool converged = result->stop == KRYLITH_STOP_CONVERGED;
    CHECK_EQUAL(result->solved, converged || (minimal && (!minres || task->options.min_length)));
    if (converged)
        CHECK(truth->damped_residual <= residual_bound(task, a, truth),
              "column %d: converged, but |r| = %Lg exceeds %Lg", column, truth->damped_residual,
              residual_bound(task, a, truth));
    if (minimal && (result->solved || !is_preconditioned(task)))
        CHECK(truth->normal_residual <= normal_bound(task, a, truth),
              "column %d: least_squares, but |A^H r| = %Lg exceeds %Lg", column,
              truth->normal_residual, normal_bound(task, a, truth));

    CHECK(result->iterations >= 0 && result->iterations <= iteration_limit(task),
          "column %d: %lld iterations, with a limit of %lld", column, (long long)result->iterations,
          (long long)iteration_limit(task));
    if (result->stop == KRYLITH_STOP_ITERATION_LIMIT && task->options.fixed_iterations < 0)
        CHECK_EQUAL(result->iterations, iteration_limit(task));
    if (result->stop == KRYLITH_STOP_ILL_CONDITIONED)
        CHECK(task->options.conlim > 0 && result->condition_estimate >= task->options.conlim,
              "column %d: ill_conditioned at an estimate of %g", column,
              result->condition_estimate);
}

void verify_column(const struct task *task, struct outcome outcome, int column)
{
    const krylith_result *result = &outcome.results[column];
    CHECK_EQUAL(result->size, sizeof *result);
    CHECK_EQUAL(result->backend, harness.options.backend);
    CHECK_EQUAL(result->device, harness.gpu ? 0 : -1);
    if (!CHECK(result->stop >= KRYLITH_STOP_CONVERGED && result->stop <= KRYLITH_STOP_INTERRUPTED &&
                   result->stop != KRYLITH_STOP_NON_FINITE,
               "column %d: finite input stops as %s after %lld iterations", column,
               krylith_stop_name(result->stop), (long long)result->iterations))
        return;
    struct truth truth = measure(task, column, outcome.x + (int64_t)column * task->a->columns);
    if (!CHECK(isfinite(truth.x), "column %d: x is not finite, and the stop is %s", column,
               krylith_stop_name(result->stop)))
        return;
    verify_norms(task, result, &truth, column);
    struct reference_spectrum spectrum = spectrum_of(task, &truth, column);
    long double a = checked_norm(task, result, &truth, spectrum);
    CHECK(a >= 0 && a == result->matrix_norm,
          "column %d: matrix_norm is %.17g after %lld iterations, not between 0 and %.17Lg", column,
          result->matrix_norm, (long long)result->iterations, a);
    verify_condition(task, result, &truth, spectrum, column);
    verify_stop(task, result, a, &truth, column);
}

void verify(const struct task *task, struct outcome outcome)
{
    for (int c = 0; c < task->columns; c++)
        verify_column(task, outcome, c);
}

void verify_solved(const struct task *task, struct outcome outcome)
{
    verify(task, outcome);
    for (int c = 0; c < task->columns; c++) {
        const krylith_result *result = &outcome.results[c];
        CHECK(result->solved, "column %d: %s after %lld iterations and %lld restarts, |r| = %g", c,
              krylith_stop_name(result->stop), (long long)result->iterations,
              (long long)result->restarts, result->residual_norm);
    }
}

void check_close_at(const char *file, int line, const scalar *x, const scalar *expected,
                    int64_t count, double tolerance)
{
    long double size = norm(expected, count);
    long double error = distance(x, expected, count) / (size > 0 ? size : 1);
    check_at(file, line, error <= tolerance, "the error is %Lg, above %g", error, tolerance);
}

void check_identical_at(const char *file, int line, const struct task *task, struct outcome first,
                        struct outcome second)
{
    int64_t n = task->a->columns;
    for (int c = 0; c < task->columns; c++) {
        const krylith_result *p = &first.results[c];
        const krylith_result *q = &second.results[c];
        bool same = same_bits(first.x + c * n, second.x + c * n, n) && p->stop == q->stop &&
                    p->iterations == q->iterations && p->restarts == q->restarts &&
                    p->residual_norm == q->residual_norm &&
                    p->normal_residual_norm == q->normal_residual_norm &&
                    p->solution_norm == q->solution_norm && p->matrix_norm == q->matrix_norm &&
                    p->condition_estimate == q->condition_estimate;
        check_at(file, line, same,
                 "column %d differs: %s after %lld with |r| = %a, then %s after %lld with |r| = %a;"
                 " x moved by %Lg",
                 c, krylith_stop_name(p->stop), (long long)p->iterations, p->residual_norm,
                 krylith_stop_name(q->stop), (long long)q->iterations, q->residual_norm,
                 distance(first.x + c * n, second.x + c * n, n));
    }
}

int widest_exponent(krylith_type type)
{
    return is_single(type) ? 49 : 332;
}

/* The factor of two allows for a value that a layout splits into halves. */
static bool keep_their_digits(krylith_type type, const scalar *values, int64_t count, int exponent)
{
    double least = 2 * (is_single(type) ? FLT_MIN : DBL_MIN);
    for (int64_t i = 0; values && i < 2 * count; i++) {
        double part = fabs(i % 2 ? cimag(values[i / 2]) : creal(values[i / 2]));
        if (part > 0 && !(ldexp(part, exponent) >= least && ldexp(part, exponent) <= 1 / least))
            return false;
    }
    return true;
}

bool can_rescale(const struct task *task, struct outcome outcome, int a_exponent, int b_exponent)
{
    const struct matrix *a = task->a;
    int64_t unknowns = (int64_t)a->columns * task->columns;
    for (int k = 0; k < a->count; k++)
        if (!keep_their_digits(a->type, &a->entries[k].value, 1, a_exponent))
            return false;
    return keep_their_digits(a->type, task->b, (int64_t)a->rows * task->columns, b_exponent) &&
           keep_their_digits(a->type, task->x0, unknowns, b_exponent - a_exponent) &&
           keep_their_digits(a->type, outcome.x, unknowns, b_exponent - a_exponent);
}

void check_rescaled(const struct task *task, struct outcome outcome, int a_exponent, int b_exponent)
{
    size_t scope = scope_begin();
    struct task rescaled = task_rescaled(task, a_exponent, b_exponent);
    struct outcome other = solve(&rescaled);
    verify(&rescaled, other);
    for (int c = 0; c < task->columns; c++) {
        const krylith_result *before = &outcome.results[c];
        const krylith_result *after = &other.results[c];
        CHECK(after->stop == before->stop && after->iterations == before->iterations,
              "column %d: %s after %lld, but with A 2^%d and b 2^%d, %s after %lld", c,
              krylith_stop_name(before->stop), (long long)before->iterations, a_exponent,
              b_exponent, krylith_stop_name(after->stop), (long long)after->iterations);
    }
    scope_end(scope);
}
