/* The solver handle, and the public calls that solve. */
#include "solvers/solve.h"

struct krylith_solver {
    kry_buffer self;
    kry_work work;
    kry_buffer columns; /* on the host: a kry_rhs and a krylith_record each */
    kry_buffer history;
    double setup_seconds;
    bool lean;
};

static void drop_solver(void *handle)
{
    krylith_solver *solver = handle;
    krylith_context *context = solver->work.context;
    krylith_matrix *matrix = solver->work.matrix;
    kry_work_close(&solver->work);
    kry_release_host(context, &solver->columns);
    kry_release(context, &solver->history);
    kry_release_host(context, &solver->self);
    kry_matrix_drop(matrix);
}

/* Makes room for a solve. After a failure the solver is as it was. */
static krylith_status reserve(krylith_solver *solver, int64_t columns, int64_t history_capacity)
{
    kry_work *work = &solver->work;
    krylith_context *context = work->context;
    if (columns > work->capacity) {
        kry_work larger = {0};
        kry_buffer records = {NULL, 0};
        krylith_status status =
            kry_work_open(&larger, work->matrix, work->method, work->needs, columns);
        if (status == KRYLITH_OK && !solver->lean)
            status = kry_require_vectors(&larger, kry_optional_places(work->method));
        if (status == KRYLITH_OK)
            status = kry_allocate_host(context, &records, columns,
                                       sizeof(kry_rhs) + sizeof(krylith_record));
        kry_work_close(status == KRYLITH_OK ? work : &larger);
        KRY_TRY(status);
        kry_release_host(context, &solver->columns);
        solver->columns = records;
        *work = larger;
    }

    const int64_t bytes = columns * (int64_t)sizeof(krylith_record);
    if ((double)history_capacity * (double)bytes > (double)solver->history.bytes) {
        kry_buffer history;
        KRY_TRY(kry_allocate(context, &history, history_capacity, bytes));
        kry_release(context, &solver->history);
        solver->history = history;
    }
    work->frame.history = solver->history.data;
    return KRYLITH_OK;
}

static krylith_status create(krylith_matrix *matrix, krylith_method method,
                             const krylith_solver_options *options, krylith_solver **made)
{
    const double start = kry_seconds();
    krylith_context *context = matrix->context;
    const krylith_matrix_desc *desc = &matrix->desc;
    krylith_solver_options full = {0};
    KRY_REQUIRE(context, made, "solver is NULL");
    KRY_TRY(kry_check_method(context, method));
    if (options)
        KRY_TRY(kry_read_struct(&context->error, "options", &full, sizeof full, options,
                                sizeof full.size));
    KRY_REQUIRE(context, full.columns >= 0 && full.history_capacity >= 0,
                "columns is %lld and history_capacity %lld: neither can be negative",
                (long long)full.columns, (long long)full.history_capacity);
    if (full.columns > INT32_MAX)
        return KRY_FAIL(context, KRYLITH_ERROR_LIMIT, "columns is %lld: the limit is %d",
                        (long long)full.columns, INT32_MAX);
    KRY_REQUIRE(context, method != KRYLITH_MINRES || desc->rows == desc->columns,
                "MINRES needs a square matrix, and this one is %lld x %lld", (long long)desc->rows,
                (long long)desc->columns);

    unsigned needs = KRY_NEED_FORWARD | KRY_NEED_ADJOINT;
    if (method == KRYLITH_MINRES)
        needs = KRY_NEED_FORWARD | (full.skip_symmetry_check ? 0 : KRY_NEED_SYMMETRY);
    kry_buffer self;
    KRY_TRY(kry_allocate_host(context, &self, 1, sizeof **made));
    krylith_solver *solver = self.data;
    solver->self = self;
    solver->lean = full.lean != 0;
    solver->work =
        (kry_work){.context = context, .matrix = matrix, .method = method, .needs = needs};
    matrix->references++;

    krylith_status status = reserve(solver, KRY_MAX(full.columns, 1), full.history_capacity);
    if (status == KRYLITH_OK)
        status = context->backend->wait(context);
    if (status != KRYLITH_OK) {
        drop_solver(solver);
        return status;
    }
    solver->setup_seconds = matrix->setup_seconds + kry_seconds() - start;
    context->references++;
    *made = solver;
    return KRYLITH_OK;
}

krylith_status krylith_solver_create(krylith_matrix *matrix, krylith_method method,
                                     const krylith_solver_options *options, krylith_solver **solver)
{
    if (solver)
        *solver = NULL;
    if (!matrix)
        return KRYLITH_ERROR_ARGUMENT;
    KRY_TRY(kry_enter(matrix->context, "krylith set-up"));
    return kry_leave(matrix->context, create(matrix, method, options, solver));
}

krylith_status krylith_solver_destroy(krylith_solver *solver)
{
    return solver ? kry_destroy(solver->work.context, drop_solver, solver) : KRYLITH_OK;
}

static krylith_status run(krylith_solver *solver, kry_solve *solve)
{
    kry_work *work = &solver->work;
    const krylith_options *o = &solve->options;
    const bool minres = work->method == KRYLITH_MINRES;
    KRY_TRY(kry_matrix_require(work->matrix, work->needs)); /* an update may have broken symmetry */
    KRY_TRY(reserve(solver, solve->count, o->history_capacity));
    solve->columns = solver->columns.data;
    solve->records = (krylith_record *)(solve->columns + work->capacity);

    KRY_TRY(kry_load(solve));
    KRY_TRY(minres ? kry_solve_minres(solve) : kry_solve_least_squares(solve));
    return kry_deliver(solve);
}

static krylith_status solve_columns(krylith_solver *solver, const krylith_vectors *b,
                                    const krylith_vectors *x, const krylith_options *options,
                                    krylith_result *results)
{
    const double start = kry_seconds();
    krylith_context *context = solver->work.context;
    const int64_t launches = context->launches;
    const int64_t waits = context->waits;
    kry_solve solve = {.context = context, .work = &solver->work, .last_progress = start};
    KRY_TRY(kry_check_solve(&solve, b, x, options));
    if (solve.count == 0)
        return KRYLITH_OK;
    KRY_REQUIRE(context, results, "results is NULL");
    const size_t size = results->size;
    KRY_REQUIRE(context, size >= offsetof(krylith_result, iterations) && size <= KRY_LARGEST_STRUCT,
                "results[0].size is %zu: set it to the size of the struct (%zu)", size,
                sizeof *results);

    KRY_TRY(run(solver, &solve));
    const double seconds = kry_seconds() - start;
    for (int64_t c = 0; c < solve.count; c++) {
        krylith_result result = kry_result_of(&solve, c);
        result.setup_seconds = solver->setup_seconds;
        result.solve_seconds = seconds;
        result.kernel_launches = context->launches - launches;
        result.host_waits = context->waits - waits;
        kry_write_struct((char *)results + (size_t)c * size, size, &result, sizeof result);
    }
    return KRYLITH_OK;
}

krylith_status krylith_solver_solve(krylith_solver *solver, const krylith_vectors *b,
                                    const krylith_vectors *x, const krylith_options *options,
                                    krylith_result *results)
{
    if (!solver)
        return KRYLITH_ERROR_ARGUMENT;
    krylith_context *context = solver->work.context;
    KRY_TRY(kry_enter(context, "krylith solve"));
    return kry_leave(context, solve_columns(solver, b, x, options, results));
}

krylith_status krylith_solve(krylith_context *context, krylith_method method,
                             const krylith_matrix_desc *matrix, const krylith_vectors *b,
                             const krylith_vectors *x, const krylith_options *options,
                             krylith_result *results, krylith_error *error)
{
    const krylith_solver_options once = {.size = sizeof once, .lean = 1};
    krylith_context *own = NULL;
    krylith_matrix *stored = NULL;
    krylith_solver *solver = NULL;
    if (!context) {
        KRY_TRY(krylith_context_create(NULL, &own, error));
        context = own;
    }
    krylith_status status = kry_check_method(context, method);
    if (status == KRYLITH_OK)
        status = krylith_matrix_create(context, matrix, &stored);
    if (status == KRYLITH_OK)
        status = krylith_solver_create(stored, method, &once, &solver);
    if (status == KRYLITH_OK)
        status = krylith_solver_solve(solver, b, x, options, results);
    kry_explain(error, "%s", krylith_context_error(context));
    krylith_solver_destroy(solver);
    krylith_matrix_destroy(stored);
    krylith_context_destroy(own);
    return status;
}
