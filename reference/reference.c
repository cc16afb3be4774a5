#include "reference.h"

#include <lapacke.h>
#include <stdbool.h>
#include <stdlib.h>

static const double RANK_THRESHOLD = 1e-13;

/* LAPACK overwrites its input, so it gets copies: of doubles, or of interleaved pairs. */
struct system {
    bool is_real;
    void *a;
    void *b;
};

static bool all_real(const double complex *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cimag(values[i]) != 0)
            return false;
    return true;
}

static void *copy_values(const double complex *values, size_t count, size_t room, bool is_real)
{
    void *copy = calloc(room, sizeof(double complex));
    for (size_t i = 0; copy && i < count; i++) {
        if (is_real)
            ((double *)copy)[i] = creal(values[i]);
        else
            ((double complex *)copy)[i] = values[i];
    }
    return copy;
}

static struct system copy_system(size_t rows, size_t columns, const double complex *a,
                                 const double complex *b)
{
    bool is_real = all_real(a, rows * columns) && all_real(b, rows);
    /* A gets a spare column, as OpenBLAS's zgemv may read one entry beyond the end of a row. */
    return (struct system){is_real, copy_values(a, rows * columns, rows * (columns + 1), is_real),
                           copy_values(b, rows, rows + columns, is_real)};
}

/* Reads the solution, which LAPACK leaves in b, and frees the copies. */
static int finish(struct system system, int info, int unknowns, double complex *x)
{
    for (int i = 0; info == 0 && i < unknowns; i++)
        x[i] = system.is_real ? ((double *)system.b)[i] : ((double complex *)system.b)[i];
    free(system.a);
    free(system.b);
    return info;
}

int reference_least_squares(int rows, int columns, const double complex *a, const double complex *b,
                            double complex *x, struct reference_spectrum *spectrum)
{
    struct system system = copy_system(rows, columns, a, b);
    double *singular = calloc(columns, sizeof *singular);
    lapack_int rank = 0;
    lapack_int info = LAPACK_WORK_MEMORY_ERROR;
    if (system.a && system.b && singular) {
        info = system.is_real
                   ? LAPACKE_dgelsd(LAPACK_COL_MAJOR, rows, columns, 1, system.a, rows, system.b,
                                    rows + columns, singular, RANK_THRESHOLD, &rank)
                   : LAPACKE_zgelsd(LAPACK_COL_MAJOR, rows, columns, 1, system.a, rows, system.b,
                                    rows + columns, singular, RANK_THRESHOLD, &rank);
    }
    if (info == 0 && spectrum)
        *spectrum = (struct reference_spectrum){rank, singular[0], rank ? singular[rank - 1] : 0};
    free(singular);
    return finish(system, info, columns, x);
}

int reference_hermitian(int order, const double complex *a, const double complex *b,
                        double complex *x)
{
    struct system system = copy_system(order, order, a, b);
    lapack_int *pivots = calloc(order, sizeof *pivots);
    lapack_int info = LAPACK_WORK_MEMORY_ERROR;
    if (system.a && system.b && pivots) {
        info = system.is_real ? LAPACKE_dsysv(LAPACK_COL_MAJOR, 'L', order, 1, system.a, order,
                                              pivots, system.b, order)
                              : LAPACKE_zhesv(LAPACK_COL_MAJOR, 'L', order, 1, system.a, order,
                                              pivots, system.b, order);
    }
    free(pivots);
    return finish(system, info, order, x);
}

int reference_triangle(int rows, int columns, int ld, double *a)
{
    double *tau = calloc(columns, sizeof *tau);
    lapack_int info = tau ? LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, columns, a, ld, tau)
                          : LAPACK_WORK_MEMORY_ERROR;
    free(tau);
    return info ? info : LAPACKE_dlaset(LAPACK_COL_MAJOR, 'L', rows - 1, columns, 0, 0, a + 1, ld);
}

int reference_invert_triangle(int order, int ld, double *r)
{
    return LAPACKE_dtrtri(LAPACK_COL_MAJOR, 'U', 'N', order, r, ld);
}
