#include "task.h"

#include <math.h>
#include <string.h>

#include "callback.h"
#include "device.h"
#include "generate.h"
#include "harness.h"
#include "random.h"

const krylith_method METHODS[3] = {KRYLITH_LSMR, KRYLITH_LSQR, KRYLITH_MINRES};

const char *method_name(krylith_method method)
{
    static const char *const names[] = {"LSMR", "LSQR", "MINRES"};
    return names[method - KRYLITH_LSMR];
}

struct task task_new(krylith_method method, const struct matrix *a, int columns)
{
    struct task task = {method, a, LAYOUTS[PLAIN_CSR], .columns = columns};
    task.b = random_scalars(a->type, (int64_t)a->rows * columns);
    REQUIRE(krylith_options_init(&task.options, sizeof task.options, method, a->type) == KRYLITH_OK,
            "there are no default options");
    return task;
}

struct task task_easy(krylith_method method, krylith_type type, int columns)
{
    return task_new(method, generate_easy(type, method, effort(24, 24, 10)), columns);
}

const scalar *make_consistent(struct task *task)
{
    const scalar *x = random_scalars(task->a->type, (int64_t)task->a->columns * task->columns);
    task->b = matrix_times(task->a, KRYLITH_FORWARD, x, task->columns);
    return x;
}

void set_tolerance(struct task *task, double tolerance)
{
    if (task->method == KRYLITH_MINRES)
        task->options.rtol = tolerance;
    else
        task->options.atol = task->options.btol = tolerance;
}

void set_parameter(struct task *task, double value)
{
    *(task->method == KRYLITH_MINRES ? &task->options.shift : &task->options.damp) = value;
}

void set_parameter_per_column(struct task *task, const double *values)
{
    if (task->method == KRYLITH_MINRES)
        task->options.shift_per_column = values;
    else
        task->options.damp_per_column = values;
}

static const double *per_column(const struct task *task)
{
    return task->method == KRYLITH_MINRES ? task->options.shift_per_column
                                          : task->options.damp_per_column;
}

double parameter(const struct task *task, int column, int unknown)
{
    if (task->diagonal)
        return task->diagonal[unknown];
    if (per_column(task))
        return per_column(task)[column];
    return task->method == KRYLITH_MINRES ? task->options.shift : task->options.damp;
}

bool is_preconditioned(const struct task *task)
{
    return task->scaling || task->preconditioner || task->options.preconditioner;
}

static double *scaled_reals(const double *values, int count, int exponent)
{
    double *copy = values ? NEW(double, count) : NULL;
    for (int i = 0; copy && i < count; i++)
        copy[i] = ldexp(values[i], exponent);
    return copy;
}

struct task task_rescaled(const struct task *task, int a_exponent, int b_exponent)
{
    const struct matrix *a = task->a;
    struct task copy = *task;
    copy.a = matrix_scaled(a, ldexp(1, a_exponent));
    copy.b = scaled(a->type, task->b, (int64_t)a->rows * task->columns, ldexp(1, b_exponent));
    copy.x0 = scaled(a->type, task->x0, (int64_t)a->columns * task->columns,
                     ldexp(1, b_exponent - a_exponent));
    copy.diagonal = scaled_reals(task->diagonal, a->columns, a_exponent);
    set_parameter_per_column(&copy, scaled_reals(per_column(task), task->columns, a_exponent));
    copy.options.damp = ldexp(task->options.damp, a_exponent);
    copy.options.shift = ldexp(task->options.shift, a_exponent);
    if (task->method == KRYLITH_MINRES)
        copy.options.atol = ldexp(task->options.atol, b_exponent);
    return copy;
}

struct task task_column(const struct task *task, int column)
{
    struct task one = *task;
    one.columns = 1;
    one.b += (int64_t)column * task->a->rows;
    if (task->x0)
        one.x0 += (int64_t)column * task->a->columns;
    if (per_column(task)) {
        set_parameter_per_column(&one, NULL);
        set_parameter(&one, per_column(task)[column]);
    }
    return one;
}

void note_task(const struct task *task, const char *what)
{
    note("%s; %s, %s, %d x %d, %s, %d right-hand sides", what, method_name(task->method),
         type_name(task->a->type), task->a->rows, task->a->columns, task->layout.name,
         task->columns);
}

static void prepare_options(const struct task *task, krylith_options *options)
{
    const struct matrix *a = task->a;
    *options = task->options;
    options->diagonal_memory = usable(options->diagonal_memory);
    options->preconditioner_memory = usable(options->preconditioner_memory);
    *(task->method == KRYLITH_MINRES ? &options->shift_diagonal : &options->damp_diagonal) =
        place_reals(a->type, task->diagonal, a->columns, options->diagonal_memory);
    if (task->scaling) {
        options->preconditioner = KRYLITH_PRECONDITIONER_DIAGONAL;
        options->preconditioner_diagonal =
            place_reals(a->type, task->scaling, a->columns, options->preconditioner_memory);
    }
    if (task->preconditioner) {
        options->preconditioner = KRYLITH_PRECONDITIONER_CALLBACK;
        options->preconditioner_apply = callback_forward;
        options->preconditioner_adjoint = task->method == KRYLITH_MINRES ? NULL : callback_adjoint;
        options->preconditioner_user = callback_new(task->preconditioner);
    }
}

struct call *prepare(const struct task *task)
{
    const struct matrix *a = task->a;
    struct call *call = NEW(struct call, 1);
    prepare_options(task, &call->options);
    call->b = place_block(a->type, task->b, a->rows, task->columns, task->b_place);
    call->x = place_block(a->type, task->x0_in_x ? task->x0 : NULL, a->columns, task->columns,
                          task->x_place);
    if (task->x0) {
        call->x0 = task->x0_in_x
                       ? call->x
                       : place_block(a->type, task->x0, a->columns, task->columns, task->x0_place);
        call->options.x0 = &call->x0;
    }
    call->results = NEW(krylith_result, task->columns);
    call->results[0].size = sizeof(krylith_result);
    return call;
}

krylith_status call_solver(krylith_solver *solver, const struct call *call)
{
    return krylith_solver_solve(solver, &call->b, &call->x, &call->options, call->results);
}

static void close_context(void *context)
{
    krylith_context_destroy(context);
}

void close_matrix(void *matrix)
{
    krylith_matrix_destroy(matrix);
}

static void close_solver(void *solver)
{
    krylith_solver_destroy(solver);
}

krylith_context *open_context(krylith_context_options options)
{
    krylith_context *context = NULL;
    krylith_error error = {""};
    REQUIRE(krylith_context_create(&options, &context, &error) == KRYLITH_OK, "%s", error.text);
    defer(close_context, context);
    return context;
}

krylith_context *context_on(void *stream)
{
    krylith_context_options options = harness.options;
    options.stream = stream;
    return open_context(options);
}

int go_on(void *user, const krylith_progress *progress)
{
    (void)user, (void)progress;
    return 0;
}

void *open_stream(void)
{
    if (!harness.gpu)
        return NEW(char, 1);
    void *stream = device_stream_create();
    REQUIRE(stream, "no stream");
    defer(device_stream_destroy, stream);
    return stream;
}

krylith_matrix *open_matrix(krylith_context *context, krylith_matrix_desc desc)
{
    krylith_matrix *matrix = NULL;
    OK_IN(context, krylith_matrix_create(context, &desc, &matrix));
    defer(close_matrix, matrix);
    return matrix;
}

krylith_solver *open_solver(krylith_context *context, krylith_matrix *matrix, krylith_method method)
{
    krylith_solver *solver = NULL;
    OK_IN(context, krylith_solver_create(matrix, method, NULL, &solver));
    defer(close_solver, solver);
    return solver;
}

krylith_solver *open_task(krylith_context *context, const struct task *task)
{
    krylith_matrix *matrix = open_matrix(context, describe(task->a, task->layout));
    return open_solver(context, matrix, task->method);
}

krylith_context_info context_info(krylith_context *context)
{
    krylith_context_info info = {.size = sizeof info};
    OK_IN(context, krylith_context_get_info(context, &info));
    return info;
}

struct outcome outcome_of(const struct task *task, const struct call *call)
{
    krylith_result *results = NEW(krylith_result, task->columns);
    memcpy(results, call->results, task->columns * sizeof *results);
    return (struct outcome){read_block(task->a->type, &call->x), results};
}

struct outcome solve_with(krylith_context *context, krylith_solver *solver, const struct task *task)
{
    const struct call *call = prepare(task);
    OK_IN(context, call_solver(solver, call));
    return outcome_of(task, call);
}

struct outcome solve(const struct task *task)
{
    return solve_with(harness.context, open_task(harness.context, task), task);
}

void for_each_easy_task(krylith_type type, int columns, void (*body)(struct task task))
{
    static int quick_turn;
    int cases = COUNT(METHODS) * BASIC_LAYOUTS;
    quick_turn = (quick_turn + 4) % cases;
    for (int k = 0; k < cases; k++) {
        if (harness.quick ? k != quick_turn : left_out(2, 1))
            continue;
        size_t scope = scope_begin();
        struct task task = task_easy(METHODS[k / BASIC_LAYOUTS], type, columns);
        task.layout = LAYOUTS[k % BASIC_LAYOUTS];
        note_task(&task, "easy");
        body(task);
        scope_end(scope);
    }
}
