/* More than 2^31 entries. The matrix is one block many times over, copied on the GPU, and then a
 * last block on unknowns of its own: those come out right only if the far end is read. */
#include "support/support.h"

static const int64_t ENTRIES = 1LL << 31;

struct pattern {
    int rows;  /* of a block; odd, so that an offset that wraps around lands out of step */
    int bands; /* of columns; a row has one entry in each */
    int width; /* of a band */
};

struct problem {
    const struct matrix *blocks[2]; /* repeated, and last */
    int64_t repeats;
    const scalar *x;
};

static const struct matrix *block_of(struct pattern pattern, bool last, double size)
{
    int half = pattern.bands * pattern.width;
    struct matrix *a =
        matrix_new(KRYLITH_FLOAT, pattern.rows, 2 * half, pattern.rows * pattern.bands);
    for (int i = 0; i < pattern.rows; i++) {
        for (int band = 0; band < pattern.bands; band++) {
            int column = last * half + band * pattern.width + random_int(0, pattern.width - 1);
            matrix_add(a, i, column, size * random_between(-1, 1));
        }
    }
    return a;
}

static struct problem problem_of(struct pattern pattern, int64_t row_entries)
{
    struct problem p = {.repeats = ENTRIES / (pattern.rows * row_entries) + 1};
    p.blocks[0] = block_of(pattern, false, 1);
    p.blocks[1] = block_of(pattern, true, sqrt((double)p.repeats));
    p.x = random_scalars(KRYLITH_FLOAT, p.blocks[0]->columns);
    return p;
}

/* A device array of `first` so many times and then `last`, each of so many bytes. */
static void *tile(const void *first, const void *last, size_t bytes, size_t repeats)
{
    char *array = device_allocate(bytes * (repeats + 1));
    REQUIRE(array, "the GPU has no room for %zu bytes", bytes * (repeats + 1));
    defer(device_free, array);
    bool copied = device_copy_async(array, first, bytes, NULL) &&
                  device_copy_async(array + repeats * bytes, last, bytes, NULL);
    for (size_t done = 1; copied && done < repeats; done *= 2)
        copied = device_copy_async(array + done * bytes, array,
                                   (2 * done < repeats ? done : repeats - done) * bytes, NULL);
    REQUIRE(copied && device_wait(NULL), "a copy failed");
    return array;
}

static krylith_matrix_desc describe_tiled(const struct problem *p, struct layout layout)
{
    krylith_matrix_desc desc = describe(p->blocks[0], layout);
    krylith_matrix_desc last = describe(p->blocks[1], layout);
    int64_t count = desc.format == KRYLITH_DENSE ? desc.rows * desc.columns : desc.entries;
    int64_t row_entries = count / desc.rows;
    desc.rows *= p->repeats + 1;
    desc.values = tile(desc.values, last.values, count * sizeof(float), p->repeats);
    desc.memory = usable(KRYLITH_DEVICE);
    if (desc.format == KRYLITH_DENSE)
        return desc;

    int64_t *offsets = NEW(int64_t, desc.rows + 1);
    for (int64_t i = 0; i <= desc.rows; i++)
        offsets[i] = i * row_entries;
    desc.entries = offsets[desc.rows];
    desc.offsets = place_bytes(offsets, (desc.rows + 1) * sizeof *offsets, KRYLITH_DEVICE);
    desc.column_indices =
        tile(desc.column_indices, last.column_indices, count * sizeof(int64_t), p->repeats);
    return desc;
}

static void check_solution(const struct problem *p, krylith_matrix *matrix)
{
    const struct placement host = {0};
    int rows = p->blocks[0]->rows;
    int n = p->blocks[0]->columns;
    krylith_vectors parts[2];
    for (int k = 0; k < 2; k++)
        parts[k] = place_block(KRYLITH_FLOAT, matrix_times(p->blocks[k], KRYLITH_FORWARD, p->x, 1),
                               rows, 1, host);
    krylith_vectors b =
        krylith_vector(tile(parts[0].data, parts[1].data, rows * sizeof(float), p->repeats),
                       rows * (p->repeats + 1), usable(KRYLITH_DEVICE));
    krylith_vectors x = place_block(KRYLITH_FLOAT, NULL, n, 1, host);

    krylith_options options;
    OK(krylith_options_init(&options, sizeof options, KRYLITH_LSMR, KRYLITH_FLOAT));
    options.max_iterations = 100;
    krylith_result result = {.size = sizeof result};
    OK(krylith_solver_solve(open_solver(harness.context, matrix, KRYLITH_LSMR), &b, &x, &options,
                            &result));
    CHECK_STOP(result, KRYLITH_STOP_CONVERGED);
    CHECK_CLOSE(read_block(KRYLITH_FLOAT, &x), p->x, n, 1e-4);
    printf("%lld rows: set-up %.2f s, %lld iterations in %.2f s, peak %.1f GB\n", (long long)b.rows,
           result.setup_seconds, (long long)result.iterations, result.solve_seconds,
           1e-9 * (double)context_info(harness.context).peak_bytes);
}

static void dense(void)
{
    struct problem p = problem_of((struct pattern){1031, 128, 1}, 256);
    check_solution(&p, open_matrix(harness.context, describe_tiled(&p, LAYOUTS[PLAIN_DENSE])));
}

/* The caller's 26 GB are freed before the solver transposes the matrix. */
static void sparse(void)
{
    struct problem p = problem_of((struct pattern){16411, 64, 64}, 64);
    size_t scope = scope_begin();
    krylith_matrix_desc desc =
        describe_tiled(&p, (struct layout){"CSR64", KRYLITH_CSR, KRYLITH_INT64});
    krylith_matrix *matrix = NULL;
    OK(krylith_matrix_create(harness.context, &desc, &matrix));
    scope_end(scope);
    defer(close_matrix, matrix);
    check_solution(&p, matrix);
}

const struct test huge_tests[] = {
    {ONCE(dense)},
    {ONCE(sparse)},
    {0},
};
