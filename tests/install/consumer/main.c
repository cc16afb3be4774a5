/* A user's program, valid as both C99 and C++11. The solution is (1, 2). */
#include <krylith.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    const double values[] = {2, 1, 1, -3}, rhs[] = {4, -5};
    double solution[] = {0, 0};
    const krylith_vectors b = krylith_vector(rhs, 2, KRYLITH_HOST);
    const krylith_vectors x = krylith_vector(solution, 2, KRYLITH_HOST);
    krylith_matrix_desc A;
    krylith_result result;
    krylith_error error;

    memset(&A, 0, sizeof A);
    A.size = sizeof A;
    A.format = KRYLITH_DENSE;
    A.type = KRYLITH_DOUBLE;
    A.rows = A.columns = 2;
    A.values = values;
    result.size = sizeof result;
    if (krylith_solve(NULL, KRYLITH_MINRES, &A, &b, &x, NULL, &result, &error) != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    printf("%s %s %.6f %.6f\n", krylith_version(), krylith_stop_name(result.stop), solution[0],
           solution[1]);
    return 0;
}
