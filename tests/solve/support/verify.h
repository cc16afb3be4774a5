/* Judges an outcome by arithmetic of the tests' own. */
#ifndef VERIFY_H
#define VERIFY_H

#include <reference.h>

#include "task.h"

/* The norms that belong to one x, computed in long double. */
struct truth {
    long double b;
    long double x;
    long double residual;
    long double damped_residual;
    long double normal_residual;
    long double frobenius; /* of [A; diag(damp)], or a bound on that of A - diag(shift) */
    long double shift;     /* the largest in size; 0 for least squares */
    /* How far rounding in the task's type can move the residuals: 2 eps (|b| + |A| |x|), taken
     * entry by entry, and |A^H| times that. */
    long double residual_rounding;
    long double normal_rounding;
};
struct truth measure(const struct task *task, int column, const scalar *x);

/* The |A| of the stop tests: matrix_norm, cut to the most that the spectrum allows it to be. */
long double checked_norm(const struct task *task, const krylith_result *result,
                         const struct truth *truth, struct reference_spectrum spectrum);

/* The largest residual and normal residual that pass the stop tests with |A| = a, rounding
 * included. */
long double residual_bound(const struct task *task, long double a, const struct truth *truth);
long double normal_bound(const struct task *task, long double a, const struct truth *truth);

/* What holds for every solve of finite input: the reported norms are those of x, a success meets
 * its test, the estimates are not inflated, and the limits were kept. */
void verify_column(const struct task *task, struct outcome outcome, int column);
void verify(const struct task *task, struct outcome outcome);
/* verify, and every column is solved. */
void verify_solved(const struct task *task, struct outcome outcome);

/* Of the powers of two by which A and b may be scaled: 1e100, or 1e15 in single precision. */
int widest_exponent(krylith_type type);
/* Whether A, b, x0 and x all keep their digits in those units. */
bool can_rescale(const struct task *task, struct outcome outcome, int a_exponent, int b_exponent);
/* Solves task_rescaled, which must stop as `outcome` did. */
void check_rescaled(const struct task *task, struct outcome outcome, int a_exponent,
                    int b_exponent);

#define CHECK_STOP(result, expected)                                                               \
    CHECK((result).stop == (expected), "the stop is %s after %lld iterations, not %s",             \
          krylith_stop_name((result).stop), (long long)(result).iterations,                        \
          krylith_stop_name(expected))
/* In the relative 2-norm; absolute where the expected vector is zero. */
#define CHECK_CLOSE(x, expected, count, tolerance)                                                 \
    check_close_at(__FILE__, __LINE__, x, expected, count, tolerance)
/* x and all that the results say of it are the same to the bit. */
#define CHECK_IDENTICAL(task, first, second)                                                       \
    check_identical_at(__FILE__, __LINE__, task, first, second)

void check_close_at(const char *file, int line, const scalar *x, const scalar *expected,
                    int64_t count, double tolerance);
void check_identical_at(const char *file, int line, const struct task *task, struct outcome first,
                        struct outcome second);

#endif
