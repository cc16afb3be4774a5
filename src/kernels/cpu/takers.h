/* The loops that hand a run of rows to a step's row function, for one scalar type. */
#ifndef KRY_CPU_TAKERS_H
#define KRY_CPU_TAKERS_H

#include "kernels/cpu/scalar.h"

#include "methods/rows.h"

enum { RUN = 512, LANES = 16 }; /* the most rows at a time, and the partial sums of a run */

#ifdef __clang__
#define INDEPENDENT_ROWS
#else
#define INDEPENDENT_ROWS _Pragma("GCC ivdep")
#endif

typedef void take_fn(const kry_frame *shared_frame, const kry_weights *shared_weights,
                     int64_t first, int count, const wide *t, double *total);

/* Sums in a fixed order, which vectors of any width can follow. */
WIDE_REGISTERS static double sum_of(const double *terms, int count)
{
    double lanes[LANES] = {0};
    int r = 0;
    for (; r + LANES <= count; r += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += terms[r + lane];
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int lane = 0; lane < width; lane++)
            lanes[lane] += lanes[lane + width];
    for (; r < count; r++)
        lanes[0] += terms[r];
    return lanes[0];
}

/* Adding to -0.0 changes nothing, and so compiles to nothing. */
#define EACH_ROW(sum_count, ...)                                                                   \
    INDEPENDENT_ROWS for (int r = 0; r < count; r++)                                               \
    {                                                                                              \
        double sums[KRY_MAX_SUMS] = {-0.0, -0.0, -0.0, -0.0};                                      \
        __VA_ARGS__;                                                                               \
        for (int k = 0; k < (sum_count); k++)                                                      \
            terms[k][r] = sums[k];                                                                 \
    }

/* A loop is vectorised only if it has no branches. So the steps of an iteration get a copy of it
 * for each usual choice of options, in which the compiler knows how the branches go. */
#define EITHER(condition, ...)                                                                     \
    if (condition) {                                                                               \
        __VA_ARGS__                                                                                \
    } else {                                                                                       \
        __VA_ARGS__                                                                                \
    }
#define WHEN(condition, ...)                                                                       \
    if (condition) {                                                                               \
        __VA_ARGS__                                                                                \
    } else
#define USUAL (!frame.applies_m && !frame.vector[KRY_DIAGONAL] && !weights.keep)
#define COPIES(step, ...)                                                                          \
    WHEN(step == KRY_STEP_bidiagonal_v && USUAL,                                                   \
         EITHER(frame.has_scaling,                                                                 \
                EITHER(weights.tail, EITHER(frame.vector[KRY_HBAR], __VA_ARGS__))))                \
    WHEN(step == KRY_STEP_lanczos_update && USUAL,                                                 \
         EITHER(frame.has_scaling, EITHER(frame.z == KRY_Z, __VA_ARGS__)))                         \
    __VA_ARGS__

/* The local frame and weights tell the compiler that no store to a vector changes them. */
#define DEFINE_TAKER(function, sum_count, ...)                                                     \
    WIDE_REGISTERS __attribute__((flatten)) static void function(                                  \
        const kry_frame *shared_frame, const kry_weights *shared_weights, int64_t first,           \
        int count, const wide *t, double *total)                                                   \
    {                                                                                              \
        const kry_frame frame = *shared_frame;                                                     \
        const kry_weights weights = *shared_weights;                                               \
        double terms[sum_count][RUN];                                                              \
        __VA_ARGS__                                                                                \
        for (int k = 0; k < (sum_count); k++)                                                      \
            total[k] += sum_of(terms[k], count);                                                   \
    }

#define DEFINE_STEP(name, operation, term, source, sum_count, load, tail, when)                    \
    DEFINE_TAKER(                                                                                  \
        take_##name, sum_count,                                                                    \
        COPIES(KRY_STEP_##name,                                                                    \
               EACH_ROW(sum_count, operands in = {0}; load(&frame, &weights, first + r, &in);      \
                        name(&frame, &weights, first + r, t[r], &in, sums))))                      \
    DEFINE_TAKER(tail_##name, sum_count,                                                           \
                 EACH_ROW(sum_count, tail(&frame, &weights, first + r, sums)))
KRY_STEPS(DEFINE_STEP) /* NOLINT(bugprone-branch-clone) */

#define LIST_STEP(name, ...) {take_##name, tail_##name},
static const struct {
    take_fn *rows, *tail;
} takers[] = {KRY_STEPS(LIST_STEP)};

#endif
