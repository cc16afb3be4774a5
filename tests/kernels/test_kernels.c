/* Each kernel against a plain loop, at sizes on both sides of every warp, block and tile boundary:
 *
 *     test_kernels cpu|cuda [EVERY]
 *
 * runs every trial, or only one in EVERY. KRYLITH_QUICK=1 takes a sample, for compute-sanitizer,
 * and KRYLITH_TEST=name one test. Exit status 77 says that there is no GPU. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "trial.h"

#include <cmocka.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static krylith_backend backend;
static long every = 1;

/* `length` gives the entries of a row of a sparse matrix; without it the matrix is dense. */
typedef struct family {
    int rows, columns;
    int (*length)(int row, int size);
    int size;
    int stride; /* between the columns of a row */
    bool hermitian;
    int block; /* if not 0, each entry stands for a dense block of this order */
} family;

static void add_entry(plain_matrix *a, int row, int column, number value)
{
    a->row[a->count] = row;
    a->column[a->count] = column;
    a->value[a->count++] = value;
}

static int length_of(const family *f, int row)
{
    return f->length ? KRY_MIN(f->length(row, f->size), f->columns / f->stride) : f->columns;
}

static void add_block(plain_matrix *a, const family *f, krylith_type type, int row, int column)
{
    const int order = KRY_MAX(f->block, 1);
    for (int k = 0; k < order * order; k++) {
        const int i = order * row + k / order, j = order * column + k % order;
        /* Every other sparse matrix has few enough values for a table, and half of those only one.
         */
        const bool few = f->length && f->rows % 2 && !KRY_IS_COMPLEX(type);
        const number value =
            few ? (f->rows % 4 == 3 ? 0.75 : round(8 * draw()) / 8) : draw_number(type);
        if (!f->hermitian || j < i)
            add_entry(a, i, j, value);
        if (f->hermitian && j <= i)
            add_entry(a, j, i, j == i ? creal(value) : conj(value));
    }
}

static plain_matrix generate(const family *f, krylith_type type)
{
    const int order = KRY_MAX(f->block, 1);
    size_t room = 1;
    for (int i = 0; i < f->rows; i++)
        room += 2 * (size_t)length_of(f, i) * order * order;
    plain_matrix a = {order * f->rows,
                      order * f->columns,
                      0,
                      malloc(room * sizeof *a.row),
                      malloc(room * sizeof *a.column),
                      malloc(room * sizeof *a.value)};
    if (!a.row || !a.column || !a.value)
        abort();
    for (int i = 0; i < f->rows; i++) {
        for (int k = 0; k < length_of(f, i); k++) {
            /* A stride of 1 gives bands, and a larger one columns that wander. */
            const int wander = (int)((draw() + 1) / 2 * f->stride);
            add_block(&a, f, type, i, (i + k * f->stride + wander) % f->columns);
        }
    }
    return a;
}

static void release(const plain_matrix *a)
{
    free(a->row);
    free(a->column);
    free(a->value);
}

/* One matrix in every type under each tuning; the other settings take turns. The plain loops take
 * most of the time, so a GPU's trials run side by side. */
static int try_family(const family *f, const char *const *tunings, krylith_order order,
                      krylith_triangle triangle)
{
    enum { TYPES = 4, MOST_TUNINGS = 16 };
    static long trials;
    plain_matrix a[TYPES];
    trial chosen[TYPES * MOST_TUNINGS];
    int count = 0, faults = 0;
    for (krylith_type type = KRYLITH_FLOAT; type <= KRYLITH_COMPLEX_DOUBLE; type++) {
        const int64_t entries = (a[type - KRYLITH_FLOAT] = generate(f, type)).count;
        for (const char *const *tuning = tunings; *tuning; tuning++) {
            const int many = (f->rows + f->columns > 2000 ? 32 << trials % 2 : 32 << trials % 4) /
                                 (int)KRY_SIZE_OF(type) -
                             (KRY_SIZE_OF(type) < 16);
            const bool several = draw() > 0.4 && entries < 200000;
            const int bundled = 2 + (int)(trials % 8);
            chosen[count] = (trial){.backend = backend,
                                    .tuning = *tuning,
                                    .type = type,
                                    .method = f->hermitian ? KRYLITH_MINRES : KRYLITH_LSMR,
                                    .columns = strstr(*tuning, "wide=1")   ? many
                                               : strstr(*tuning, "wide=3") ? bundled
                                               : several                   ? 3
                                                                           : 1,
                                    .scaled = draw() > 0,
                                    .dense = !f->length,
                                    .order = order,
                                    .triangle = triangle,
                                    .seed = (uint64_t)++trials};
            count += trials % every == 0;
            if (backend == KRYLITH_BACKEND_CPU)
                break;
        }
    }
#ifdef _OPENMP
    const bool side_by_side = backend == KRYLITH_BACKEND_CUDA && every == 1;
#pragma omp parallel for schedule(dynamic) reduction(+ : faults) if (side_by_side)
#endif
    for (int k = 0; k < count; k++)
        faults += run_trial(&chosen[k], &a[chosen[k].type - KRYLITH_FLOAT]);
    for (int k = 0; k < TYPES; k++)
        release(&a[k]);
    return faults;
}

static int try_sparse(family f)
{
    static const char *const tunings[] = {"path=stepwise",
                                          "path=stepwise,depth=1,slices=3",
                                          "path=stepwise,depth=1,slices=3,wide=2",
                                          "path=stepwise,depth=64,panels=3",
                                          "path=stepwise,depth=2,wide=1",
                                          "path=stepwise,depth=5,wide=1,panels=2",
                                          "path=stepwise,table=1,wide=2,renumber=1",
                                          "path=stepwise,table=1,wide=2,depth=4,panels=2",
                                          "path=stepwise,wide=3,slices=2,depth=9",
                                          "path=resident,team=1,depth=50",
                                          "path=resident,team=3,depth=1",
                                          "path=resident,team=11,depth=3",
                                          NULL};
    return try_family(&f, tunings, KRYLITH_ROW_MAJOR, KRYLITH_FULL);
}

static int try_dense(int rows, int columns, bool hermitian, krylith_triangle triangle)
{
    static const char *const tunings[] = {"path=stepwise",        "path=stepwise,team=1",
                                          "path=stepwise,team=3", "path=stepwise,team=35",
                                          "path=resident,team=1", "path=resident,team=5",
                                          "path=resident,team=9", NULL};
    const family f = {rows, columns, NULL, 0, 1, hermitian};
    return try_family(&f, tunings, KRYLITH_ROW_MAJOR, triangle) +
           try_family(&f, tunings, KRYLITH_COLUMN_MAJOR, triangle);
}

static int even(int row, int size)
{
    (void)row;
    return size;
}

static int ragged(int row, int size)
{
    return row * 7 % (size + 1);
}

static int one_long(int row, int size)
{
    return row == 2 || row == 3 ? size : row % 3;
}

/* Stretches of `size` rows: of one length each, or with only the mean length of the first row. */
static int stretches(int row, int size)
{
    const int length = row / size % 5;
    return length < 4 ? length : (int[]){2, 1, 3, 2}[row % 4];
}

static void numbers_of_rows(void **state)
{
    const int sizes[] = {1,   31,  32,  33,  127,  128,  129,  255,
                         256, 257, 511, 513, 1023, 1025, 2731, 4097};
    (void)state;
    for (int k = 0; k < COUNT(sizes); k++) {
        assert_int_equal(
            try_sparse((family){sizes[k], sizes[(k + 5) % COUNT(sizes)], even, 3, 1, false}), 0);
        assert_int_equal(
            try_sparse((family){sizes[k], sizes[k], ragged, 9, KRY_MAX(sizes[k] / 9, 1), true}), 0);
    }
}

static void tall_with_many_entries(void **state)
{
    (void)state;
    assert_int_equal(try_sparse((family){9001, 700, ragged, 70, 10, false}), 0);
}

static void tall_with_short_rows(void **state)
{
    static const char *const tunings[] = {"path=stepwise", NULL};
    const family f = {180000, 300, stretches, 3000, 100, false};
    (void)state;
    assert_int_equal(try_family(&f, tunings, KRYLITH_ROW_MAJOR, KRYLITH_FULL), 0);
}

static void lengths_of_rows(void **state)
{
    const int lengths[] = {0,  1,  2,   4,   5,   8,    9,    31,   32,  33,
                           64, 65, 255, 256, 257, 1023, 1024, 1025, 4200};
    (void)state;
    for (int k = 0; k < COUNT(lengths); k++) {
        const int columns = 2 * lengths[k] + 7;
        assert_int_equal(
            try_sparse((family){37, columns, k % 2 ? even : ragged, lengths[k], 2, false}), 0);
        assert_int_equal(try_sparse((family){70, columns, one_long, lengths[k], 1, false}), 0);
    }
}

/* The other trials leave it to chance whether these two meet, and a sample may miss them. */
static void several_right_hand_sides_and_several_slices_a_warp(void **state)
{
    (void)state;
    for (int k = 0; k < 8; k++) {
        const family f = {700, 700, ragged, 9, 70, k >= 4};
        const trial settings = {.backend = backend,
                                .tuning = "path=stepwise,depth=1,slices=3",
                                .type = KRYLITH_FLOAT + k % 4,
                                .method = f.hermitian ? KRYLITH_MINRES : KRYLITH_LSMR,
                                .columns = 3,
                                .scaled = k % 3 == 0};
        const plain_matrix a = generate(&f, settings.type);
        const int faults = run_trial(&settings, &a);
        release(&a);
        assert_int_equal(faults, 0);
    }
}

static void widths_of_offsets(void **state)
{
    (void)state;
    for (int diagonals = 1; diagonals <= 17; diagonals++)
        assert_int_equal(try_sparse((family){100, 130, even, diagonals, 1, false}), 0);
    for (int stride = 32700; stride <= 32800; stride += 100)
        assert_int_equal(try_sparse((family){40, 2 * stride + 80, ragged, 2, stride, false}), 0);
    assert_int_equal(try_sparse((family){64, 70000, even, 1, 70000, false}), 0);
}

static void runs_of_columns(void **state)
{
    static const char *const tunings[] = {
        "path=stepwise,runs=1,wide=2",          "path=stepwise,runs=1,wide=2,depth=1,slices=3",
        "path=stepwise,runs=1,wide=2,depth=64", "path=stepwise,runs=1,wide=1,depth=7",
        "path=resident,runs=1,team=3",          NULL};
    static const family families[] = {{45, 45, ragged, 9, 5, true},
                                      {30, 70, even, 20, 1, false},
                                      {11, 90, one_long, 45, 2, false},
                                      {20, 40000, ragged, 3, 12000, false}};
    (void)state;
    for (int k = 0; k < 3 * COUNT(families); k++) {
        family f = families[k / 3];
        f.block = 2 + k % 3;
        assert_int_equal(try_family(&f, tunings, KRYLITH_ROW_MAJOR, KRYLITH_FULL), 0);
    }
}

static void dense_shapes(void **state)
{
    const int lines[] = {1,  3,  4,  5,   8,   9,   16,  17,  31, 32,
                         33, 64, 65, 127, 129, 256, 257, 512, 513};
    (void)state;
    for (int k = 0; k < COUNT(lines); k++) {
        assert_int_equal(try_dense(k % 2 ? 255 : 515, lines[k], false, KRYLITH_FULL), 0);
        assert_int_equal(try_dense(lines[k], k % 2 ? 257 : 63, false, KRYLITH_FULL), 0);
    }
    assert_int_equal(try_dense(1031, 515, false, KRYLITH_FULL), 0);
    assert_int_equal(try_dense(3, 20000, false, KRYLITH_FULL), 0);
    assert_int_equal(try_dense(17, 16385, false, KRYLITH_FULL), 0);
    assert_int_equal(try_dense(32767, 9, false, KRYLITH_FULL), 0);
    assert_int_equal(try_dense(257, 4096, false, KRYLITH_FULL), 0);
    assert_int_equal(try_dense(257, 4097, false, KRYLITH_FULL), 0);
}

/* Each kind of read-once kernel, on either side, at a size that needs no sampling. */
static void holders_of_a_dense_row(void **state)
{
    static const struct {
        int rows, length;
        const char *tunings[3];
    } cases[] = {{9, 40, {"path=stepwise", "path=stepwise,team=9"}},
                 {33, 100, {"path=stepwise,team=1", "path=stepwise,team=2"}},
                 {33, 520, {"path=stepwise,team=1"}}};
    const long sample = every;
    int faults = 0;
    (void)state;
    every = 1;
    for (int k = 0; k < 2 * COUNT(cases); k++) {
        const int sides[] = {cases[k / 2].rows, cases[k / 2].length};
        const family f = {sides[k % 2], sides[1 - k % 2], NULL, 0, 1, false};
        faults += try_family(&f, cases[k / 2].tunings, KRYLITH_ROW_MAJOR, KRYLITH_FULL) +
                  try_family(&f, cases[k / 2].tunings, KRYLITH_COLUMN_MAJOR, KRYLITH_FULL);
    }
    every = sample;
    assert_int_equal(faults, 0);
}

static void symmetric_tiles(void **state)
{
    const int orders[] = {1, 2, 31, 33, 127, 128, 129, 255, 256, 257, 511, 513, 770};
    (void)state;
    for (int k = 0; k < COUNT(orders); k++) {
        assert_int_equal(try_dense(orders[k], orders[k], true, (krylith_triangle)(k % 3)), 0);
        assert_int_equal(try_dense(orders[k], orders[k], true, (krylith_triangle)((k + 1) % 3)), 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_rows),
        cmocka_unit_test(lengths_of_rows),
        cmocka_unit_test(widths_of_offsets),
        cmocka_unit_test(runs_of_columns),
        cmocka_unit_test(dense_shapes),
        cmocka_unit_test(symmetric_tiles),
        cmocka_unit_test(tall_with_many_entries),
        cmocka_unit_test(holders_of_a_dense_row),
        cmocka_unit_test(several_right_hand_sides_and_several_slices_a_warp),
        cmocka_unit_test(tall_with_short_rows),
    };
    const char *quick = getenv("KRYLITH_QUICK");
    if (quick && strtol(quick, NULL, 10) != 0)
        every = 37;
    if (getenv("KRYLITH_TEST"))
        cmocka_set_test_filter(getenv("KRYLITH_TEST"));
    if (argc > 2)
        every = strtol(argv[2], NULL, 10);
    if (argc < 2 || every < 1) {
        fputs("usage: test_kernels cpu|cuda [EVERY]\n", stderr);
        return 2;
    }
    backend = strcmp(argv[1], "cuda") == 0 ? KRYLITH_BACKEND_CUDA : KRYLITH_BACKEND_CPU;

    const krylith_context_options options = {.size = sizeof options, .backend = backend};
    krylith_context *context;
    krylith_error error;
    const krylith_status status = krylith_context_create(&options, &context, &error);
    if (status != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return status == KRYLITH_ERROR_NO_DEVICE ? 77 : 1;
    }
    krylith_context_destroy(context);
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
