/* Dense algebra by BLAS and LAPACK. Our own threads share out the products, in tiles that depend on
 * the sizes alone. A factorisation runs on one thread. */
#include "kernels/cpu/algebra_library.h"
#include "kernels/cpu/cpu.h"

enum {
    TILE = 256,       /* long enough that packing its operands costs BLAS little */
    LAPACK_BLOCK = 64 /* workspace for each column, which covers LAPACK's block size */
};

static const double one[2] = {1, 0};

/* C <- alpha op(A) op(B) + beta C, or what `square` and `divide` make of these. */
typedef struct job {
    const kry_lapack *lapack;
    krylith_operation of_a, of_b;
    kry_array a, b, c;
    double alpha[2], beta[2];
    kry_triangle t;
} job;

static const char *letter(krylith_operation operation)
{
    return operation == KRYLITH_ADJOINT ? "C" : "N";
}

/* Where row i of op(A) begins. */
static const void *row_of(krylith_operation of_a, kry_array a, int i)
{
    return (of_a == KRYLITH_ADJOINT ? kry_part(a, 0, i, 0, 0) : kry_part(a, i, 0, 0, 0)).data;
}

/* Tile (i, j) of C. Without a B, op(B) is op(A)^H and the upper triangle is left out. */
static uint64_t multiply_tile(const void *shared, int64_t tile)
{
    const job *p = shared;
    const int across = KRY_CEIL_DIV(p->c.columns, TILE);
    const int i = (int)(tile / across) * TILE, j = (int)(tile % across) * TILE;
    const kry_array c =
        kry_part(p->c, i, j, KRY_MIN(TILE, p->c.rows - i), KRY_MIN(TILE, p->c.columns - j));
    const kry_array b = p->b.data ? p->b : p->a;
    const int depth = p->of_a == KRYLITH_ADJOINT ? p->a.rows : p->a.columns;
    const void *left = row_of(p->of_a, p->a, i);
    if (p->b.data || i > j)
        p->lapack->gemm(letter(p->of_a), letter(p->of_b), &c.rows, &c.columns, &depth, p->alpha,
                        left, &p->a.ld, row_of(1 - p->of_b, b, j), &b.ld, p->beta, c.data, &c.ld, 1,
                        1);
    else if (i == j)
        p->lapack->herk("L", letter(p->of_a), &c.rows, &depth, p->alpha, left, &p->a.ld, p->beta,
                        c.data, &c.ld, 1, 1);
    return 0;
}

static uint64_t divide_tile(const void *shared, int64_t tile)
{
    const job *p = shared;
    const int j = (int)tile * TILE;
    const kry_array c = kry_part(p->c, 0, j, p->c.rows, KRY_MIN(TILE, p->c.columns - j));
    p->lapack->trsm("L", p->t == KRY_UPPER ? "U" : "L", letter(p->of_a),
                    p->t == KRY_UNIT_LOWER ? "U" : "N", &c.rows, &c.columns, one, p->a.data,
                    &p->a.ld, c.data, &c.ld, 1, 1, 1, 1);
    return 0;
}

static krylith_status share(krylith_context *context, kry_chunk_fn *run, job p, int rows)
{
    p.lapack = kry_borrow_lapack(p.c.type);
    kry_parallel_for(context, &context->team, run, &p,
                     (int64_t)KRY_CEIL_DIV(rows, TILE) * KRY_CEIL_DIV(p.c.columns, TILE), 1);
    kry_return_lapack();
    return KRYLITH_OK;
}

static krylith_status multiply(krylith_context *context, krylith_operation of_a, kry_array a,
                               krylith_operation of_b, kry_array b, kry_array c)
{
    return share(context, multiply_tile, (job){NULL, of_a, of_b, a, b, c, {1}, {0}, 0}, c.rows);
}

static krylith_status square(krylith_context *context, double alpha, krylith_operation of_a,
                             kry_array a, double beta, kry_array c)
{
    return share(context, multiply_tile, (job){NULL, of_a, 1 - of_a, a, {0}, c, {alpha}, {beta}, 0},
                 c.rows);
}

static krylith_status divide(krylith_context *context, krylith_operation of_t, kry_triangle t,
                             kry_array a, kry_array b)
{
    return share(context, divide_tile, (job){.of_a = of_t, .a = a, .c = b, .t = t}, 1);
}

static krylith_status cholesky(krylith_context *context, kry_array a, bool *definite)
{
    int info;
    kry_borrow_lapack(a.type)->potrf("L", &a.rows, a.data, &a.ld, &info, 1);
    kry_return_lapack();
    *definite = info == 0;
    return KRYLITH_OK;
}

static krylith_status lu(krylith_context *context, kry_array a, bool *regular)
{
    int info;
    kry_buffer pivots;
    KRY_TRY(kry_allocate(context, &pivots, a.rows, sizeof(int)));
    kry_borrow_lapack(a.type)->getrf(&a.rows, &a.rows, a.data, &a.ld, pivots.data, &info);
    kry_return_lapack();
    kry_release(context, &pivots);
    *regular = info == 0;
    return KRYLITH_OK;
}

static krylith_status ldl(krylith_context *context, kry_array a, int32_t *pivots, bool *regular)
{
    const int room = LAPACK_BLOCK * a.rows;
    int info;
    kry_buffer work;
    KRY_TRY(kry_allocate(context, &work, room + a.rows, KRY_SIZE_OF(a.type)));
    kry_borrow_lapack(a.type)->hetrf("L", &a.rows, a.data, &a.ld, pivots, work.data, &room, &info,
                                     1);
    kry_return_lapack();
    kry_release(context, &work);
    *regular = info == 0;
    return KRYLITH_OK;
}

static krylith_status qr(krylith_context *context, kry_array a)
{
    const int room = LAPACK_BLOCK * a.columns;
    int info;
    kry_buffer work;
    KRY_TRY(kry_allocate(context, &work, room + a.columns, KRY_SIZE_OF(a.type)));
    void *tau = (char *)work.data + room * KRY_SIZE_OF(a.type);
    kry_borrow_lapack(a.type)->geqrf(&a.rows, &a.columns, a.data, &a.ld, tau, work.data, &room,
                                     &info);
    kry_return_lapack();
    kry_release(context, &work);
    return KRYLITH_OK;
}

static krylith_status diagonalise(krylith_context *context, kry_array a, double *values,
                                  bool *converged)
{
    /* What LAPACK asks for, and room for its blocks. */
    const int n = a.rows, integers = 3 + 5 * n, reals = 1 + (6 + LAPACK_BLOCK) * n + 2 * n * n;
    const int complexes = KRY_IS_COMPLEX(a.type) ? (2 + LAPACK_BLOCK) * n + n * n : 0;
    int info;
    kry_buffer work;
    KRY_TRY(
        kry_allocate(context, &work, 2 * (int64_t)complexes + reals + integers, sizeof(double)));
    double *real_work = (double *)work.data + 2 * (int64_t)complexes;
    const kry_lapack *lapack = kry_borrow_lapack(a.type);
    if (complexes)
        lapack->heevd("V", "L", &n, a.data, &a.ld, values, work.data, &complexes, real_work, &reals,
                      real_work + reals, &integers, &info, 1, 1);
    else
        lapack->syevd("V", "L", &n, a.data, &a.ld, values, real_work, &reals, real_work + reals,
                      &integers, &info, 1, 1);
    kry_return_lapack();
    kry_release(context, &work);
    *converged = info == 0;
    return KRYLITH_OK;
}

const kry_algebra kry_cpu_algebra = {.load = kry_load_lapack,
                                     .multiply = multiply,
                                     .square = square,
                                     .divide = divide,

                                     .cholesky = cholesky,
                                     .lu = lu,
                                     .ldl = ldl,
                                     .qr = qr,
                                     .diagonalise = diagonalise};
