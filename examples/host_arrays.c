/* Least squares from host arrays, in one call: on the GPU if there is one, otherwise on the CPU.
 *
 * A surveyor measures the heights of three points, and the differences between them. The six
 * measurements disagree a little, and the best heights minimise |Ax - b|. */
#include <krylith.h>
#include <math.h>
#include <stdio.h>

int main(void)
{
    /* The rows of A, in CSR: x0, x1, x2, x1 - x0, x2 - x0, x2 - x1. */
    const int32_t offsets[] = {0, 1, 2, 3, 5, 7, 9};
    const int32_t columns[] = {0, 1, 2, 0, 1, 0, 2, 1, 2};
    const double values[] = {1, 1, 1, -1, 1, -1, 1, -1, 1};
    const double measured[] = {10.2, 25.0, 31.8, 15.3, 21.7, 7.3};
    double heights[3];

    const krylith_matrix_desc A = {.size = sizeof A,
                                   .format = KRYLITH_CSR,
                                   .type = KRYLITH_DOUBLE,
                                   .rows = 6,
                                   .columns = 3,
                                   .entries = 9,
                                   .offsets = offsets,
                                   .column_indices = columns,
                                   .values = values};
    const krylith_vectors b = krylith_vector(measured, 6, KRYLITH_HOST);
    const krylith_vectors x = krylith_vector(heights, 3, KRYLITH_HOST);
    krylith_result result = {.size = sizeof result};
    krylith_error error;

    if (krylith_solve(NULL, KRYLITH_LSMR, &A, &b, &x, NULL, &result, &error) != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    printf("%s after %lld iterations, |b - Ax| = %.3f\n", krylith_stop_name(result.stop),
           (long long)result.iterations, result.residual_norm);

    /* The normal equations are (4I - ones) x = (-26.8, 33.0, 60.8). */
    const double exact[] = {10.05, 25.0, 31.95};
    int right = result.solved;
    for (int i = 0; i < 3; i++) {
        printf("height %d: %.3f\n", i, heights[i]);
        right = right && fabs(heights[i] - exact[i]) < 1e-6;
    }
    return right ? 0 : 1;
}
