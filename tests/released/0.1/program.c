/* A user of 0.1.0, with every struct and call of that header. Later libraries must run it as it is.
 * Its matrix is A = [2 1; 1 3], and its answers are worked out by hand. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "krylith.h"

#define CHECK(condition) check(__LINE__, #condition, (condition))
#define OK(call) CHECK((call) == KRYLITH_OK)
#define NEW(type) ((type *)fenced(1, sizeof(type)))

/* The default tolerance of 1e-8, times a condition number under 3 and norms under 10, with room. */
static const double CLOSE = 1e-6;

static void check(int line, const char *text, int holds)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: %s\n", __FILE__, line, text);
    exit(1);
}

static int near(const double *pair, double first, double second)
{
    return hypot(pair[0] - first, pair[1] - second) <= CLOSE;
}

/* Each struct has a slot of its own. The rest of that is a fence, which a library whose structs
 * have grown must neither write nor take for the new fields. */
enum { SLOTS = 32, SLOT_BYTES = 2048, FENCE = 0xA5 };
static struct {
    unsigned char *bytes;
    size_t used;
} slots[SLOTS];
static int slot_count;

static void *fenced(size_t count, size_t size)
{
    unsigned char *bytes = malloc(SLOT_BYTES);
    CHECK(bytes && slot_count < SLOTS);
    memset(bytes, FENCE, SLOT_BYTES);
    memset(bytes, 0, count * size);
    memcpy(bytes, &size, sizeof size);
    slots[slot_count].bytes = bytes;
    slots[slot_count++].used = count * size;
    return bytes;
}

static void check_fences(void)
{
    for (int s = 0; s < slot_count; s++) {
        for (size_t i = slots[s].used; i < SLOT_BYTES; i++)
            CHECK(slots[s].bytes[i] == FENCE);
        free(slots[s].bytes);
    }
}

static krylith_vectors *vectors(const double *data, int64_t columns)
{
    krylith_vectors *block = NEW(krylith_vectors);
    *block = krylith_vector(data, 2, KRYLITH_HOST);
    block->columns = columns;
    return block;
}

static krylith_options *defaults(krylith_method method)
{
    krylith_options *options = NEW(krylith_options);
    OK(krylith_options_init(options, sizeof *options, method, KRYLITH_DOUBLE));
    return options;
}

static krylith_matrix_desc *describe(krylith_format format)
{
    krylith_matrix_desc *desc = NEW(krylith_matrix_desc);
    desc->format = format;
    desc->type = KRYLITH_DOUBLE;
    desc->rows = desc->columns = 2;
    return desc;
}

static void *allocate(void *held, size_t bytes, krylith_memory memory, void *stream)
{
    (void)memory, (void)stream;
    *(size_t *)held += bytes;
    return malloc(bytes);
}

static void release(void *held, void *pointer, size_t bytes, krylith_memory memory, void *stream)
{
    (void)memory, (void)stream;
    *(size_t *)held -= bytes;
    free(pointer);
}

/* Its user pointer is also the context's stream. */
static int multiply(void *user, void *stream, int64_t columns, const void *in, int64_t ldx,
                    void *out, int64_t ldy)
{
    for (int64_t c = 0; c < columns; c++) {
        const double *x = (const double *)in + c * ldx;
        double *y = (double *)out + c * ldy;
        y[0] = 2 * x[0] + x[1];
        y[1] = x[0] + 3 * x[1];
    }
    return user != stream;
}

static int interrupt(void *calls, const krylith_progress *progress)
{
    CHECK(progress->size >= sizeof *progress && progress->iteration == 1);
    CHECK(progress->columns == 1 && progress->running == 1 && progress->x->rows == 2);
    /* For b = (1, 0), one step gives x = (2/5, 0) and r = (1/5, -2/5). */
    CHECK(near(progress->x->data, 0.4, 0));
    CHECK(fabs(progress->records[0].residual_norm - sqrt(0.2)) <= CLOSE);
    return ++*(int *)calls;
}

static void stored_matrix(krylith_context *context)
{
    krylith_matrix_desc *desc = describe(KRYLITH_CSR);
    desc->entries = 4;
    desc->offsets = (int32_t[]){0, 2, 4};
    desc->column_indices = (int32_t[]){0, 1, 0, 1};
    desc->values = (double[]){1, 2, 3, 4};
    desc->updatable = 1;
    krylith_matrix *matrix;
    OK(krylith_matrix_create(context, desc, &matrix));
    double x[4];
    OK(krylith_matrix_apply(matrix, KRYLITH_ADJOINT, vectors((double[]){1, 1}, 1), vectors(x, 1)));
    CHECK(near(x, 4, 6));
    OK(krylith_matrix_update(matrix, (double[]){2, 1, 1, 3}, KRYLITH_HOST));

    enum { CAPACITY = 4 };
    krylith_solver_options *room = NEW(krylith_solver_options);
    room->columns = 2;
    room->history_capacity = CAPACITY;
    krylith_solver *solver;
    OK(krylith_solver_create(matrix, KRYLITH_LSMR, room, &solver));
    krylith_options *options = defaults(KRYLITH_LSMR);
    CHECK(options->btol == 1e-8 && options->max_iterations == KRYLITH_UNSET);
    options->damp_per_column = (double[]){0, 1};
    options->history = fenced((size_t)2 * CAPACITY, sizeof(krylith_record));
    options->history_capacity = CAPACITY;
    krylith_result *results = fenced(2, sizeof *results);
    const krylith_vectors *b = vectors((double[]){3, 4, 41, 0}, 2);
    OK(krylith_solver_solve(solver, b, vectors(x, 2), options, results));
    /* The second column solves (A^2 + I) x = A b, and its residual is (11, -5). */
    CHECK(near(x, 1, 1) && near(x + 2, 17, -4));
    CHECK(results[0].stop == KRYLITH_STOP_CONVERGED && results[0].solved);
    CHECK(results[1].stop == KRYLITH_STOP_LEAST_SQUARES && results[1].iterations == 2);
    CHECK(fabs(results[1].residual_norm - hypot(11, 5)) <= CLOSE);
    CHECK(fabs(results[1].solution_norm - hypot(17, 4)) <= CLOSE);
    CHECK(results[1].backend == KRYLITH_BACKEND_CPU && results[1].device == -1);
    CHECK(fabs(options->history[CAPACITY].residual_norm - 41) <= CLOSE);

    options->damp_per_column = NULL;
    options->damp = -1;
    CHECK(krylith_solver_solve(solver, b, vectors(x, 2), options, results) ==
          KRYLITH_ERROR_ARGUMENT);
    CHECK(strstr(krylith_context_error(context), "damp") && near(x, 1, 1));
    OK(krylith_solver_destroy(solver));
    OK(krylith_matrix_destroy(matrix));
}

static void callbacks(krylith_context *context)
{
    int calls = 0;
    OK(krylith_context_set_stream(context, &calls));
    krylith_matrix_desc *desc = describe(KRYLITH_OPERATOR);
    desc->apply = desc->apply_adjoint = multiply;
    desc->user = &calls;
    krylith_matrix *matrix;
    double mismatch = 1;
    OK(krylith_matrix_create(context, desc, &matrix));
    OK(krylith_matrix_check_adjoint(matrix, &mismatch));
    CHECK(mismatch <= CLOSE);
    OK(krylith_matrix_destroy(matrix));

    krylith_options *options = defaults(KRYLITH_MINRES);
    options->progress = interrupt;
    options->progress_user = &calls;
    options->progress_interval = options->progress_x = 1;
    double x[2];
    krylith_result *result = NEW(krylith_result);
    OK(krylith_solve(context, KRYLITH_MINRES, desc, vectors((double[]){1, 0}, 1), vectors(x, 1),
                     options, result, NULL));
    CHECK(calls == 1 && result->stop == KRYLITH_STOP_INTERRUPTED && !result->solved);
}

static void single_call(krylith_context *context)
{
    krylith_matrix_desc *desc = describe(KRYLITH_DENSE);
    desc->values = (double[]){2, 1, NAN, 3};
    desc->triangle = KRYLITH_LOWER;
    krylith_options *options = defaults(KRYLITH_LSQR);
    options->preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    double x[2] = {7, 7};
    options->x0 = vectors(x, 1);
    const krylith_vectors *b = vectors((double[]){1, -2}, 1);
    krylith_result *result = NEW(krylith_result);
    krylith_error *error = NEW(krylith_error);
    OK(krylith_solve(context, KRYLITH_LSQR, desc, b, options->x0, options, result, error));
    CHECK(result->solved && near(x, 1, -1));
    desc->rows = -1;
    CHECK(krylith_solve(context, KRYLITH_LSQR, desc, b, options->x0, options, result, error) ==
          KRYLITH_ERROR_ARGUMENT);
    CHECK(strstr(error->text, "rows") != NULL);
}

int main(void)
{
    CHECK(strcmp(krylith_version(), "0.1.0") >= 0);
    CHECK(strcmp(krylith_stop_name(KRYLITH_STOP_LEAST_SQUARES), "least_squares") == 0);
    CHECK(strstr(krylith_status_name(KRYLITH_ERROR_MEMORY), "memory") != NULL);
    CHECK(krylith_has_cuda() == 0 || krylith_has_cuda() == 1);

    size_t held = 0;
    krylith_context_options *options = NEW(krylith_context_options);
    options->backend = KRYLITH_BACKEND_CPU;
    options->allocate = allocate;
    options->release = release;
    options->allocator_user = &held;
    krylith_context *context;
    OK(krylith_context_create(options, &context, NULL));
    stored_matrix(context);
    callbacks(context);
    single_call(context);

    krylith_context_info *info = NEW(krylith_context_info);
    OK(krylith_context_get_info(context, info));
    CHECK(info->backend == KRYLITH_BACKEND_CPU && strcmp(info->name, "CPU") == 0);
    CHECK(info->peak_bytes > 0 && info->allocations > 0);
    OK(krylith_context_destroy(context));
    CHECK(held == 0);
    check_fences();
    return 0;
}
