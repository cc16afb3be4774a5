/* The solver handle, and the public calls that solve. */
#include "api/call.h"
#include "api/options.h"
#include "runtime/ranks.h"
#include "workspace/reduction.h"

typedef struct expense {
    double seconds;
    int64_t launches, waits, vendor_products;
} expense;

struct krylith_solver {
    kry_buffer self;
    krylith_matrix *matrix;
    kry_solver solver;
    kry_reduction reduction; /* for a rank's share */
    double setup_seconds;
    expense of_queueing;
    int references; /* the caller's, and that of a solve under way */
};

static void drop_solver(void *handle)
{
    krylith_solver *solver = handle;
    krylith_matrix *matrix = solver->matrix;
    if (--solver->references > 0)
        return;
    kry_matrix_shed_rows(matrix);
    kry_solver_close(&solver->solver);
    kry_release_host(matrix->context, &solver->self);
    kry_matrix_drop(matrix);
}

static krylith_status check_method(krylith_context *context, krylith_method method)
{
    KRY_REQUIRE(context, kry_method_of(method), "method is %d, which is no krylith_method",
                (int)method);
    return KRYLITH_OK;
}

static krylith_status create(krylith_matrix *matrix, krylith_method method,
                             const krylith_solver_options *options, krylith_solver **made)
{
    const double start = kry_seconds();
    krylith_context *context = matrix->context;

    krylith_solver_options full = {0};
    KRY_REQUIRE(context, made, "solver is NULL");
    KRY_TRY(check_method(context, method));
    if (options)
        KRY_TRY(kry_read_struct(&context->error, "options", &full, sizeof full, options,
                                sizeof full.size));
    KRY_REQUIRE(context, full.columns >= 0 && full.history_capacity >= 0,
                "columns is %lld and history_capacity %lld: neither can be negative",
                (long long)full.columns, (long long)full.history_capacity);
    if (full.columns > INT32_MAX)
        return KRY_FAIL(context, KRYLITH_ERROR_LIMIT, "columns is %lld: the limit is %d",
                        (long long)full.columns, INT32_MAX);

    const kry_setting settings[] = {{"method", method},
                                    {"skip_symmetry_check", full.skip_symmetry_check != 0}};
    KRY_TRY(kry_require_same(context, settings, 2));

    kry_buffer self;
    KRY_TRY(kry_allocate_host(context, &self, 1, sizeof **made));
    krylith_solver *solver = self.data;
    *solver = (krylith_solver){.self = self,
                               .matrix = matrix,
                               .references = 1,
                               .solver = {.method = kry_method_of(method),
                                          .a = kry_operator_of(matrix),
                                          .epoch = context->epoch,
                                          .trusts_symmetry = full.skip_symmetry_check,
                                          .lean = full.lean}};
    if (solver->solver.a.share) {
        solver->reduction = kry_reduction_of(matrix);
        solver->solver.reduction = &solver->reduction;
    }
    matrix->references++;
    matrix->keeps_rows = solver->solver.method->choose && !matrix->desc.batch;
    context->keeps_idle = matrix->keeps_rows; /* for what its first solve may build */

    krylith_options plain;
    krylith_options_init(&plain, sizeof plain, method, matrix->desc.type);
    const kry_method *chosen;
    krylith_status status = kry_solver_choose(&solver->solver, &plain, &chosen);
    const kry_scheme *named = solver->solver.method->scheme;
    const bool renumbers =
        named && !matrix->desc.batch && (!full.keep_numbering || context->tuning.renumber == 1);
    matrix->may_renumber = renumbers && named->needs & KRY_NEED_SYMMETRY;
    if (status == KRYLITH_OK && renumbers && !matrix->may_renumber)
        status = kry_sort_rows(matrix);
    if (status == KRYLITH_OK)
        status =
            kry_solver_reserve(&solver->solver, chosen,
                               matrix->desc.batch ? matrix->desc.batch : KRY_MAX(full.columns, 1),
                               full.history_capacity);
    matrix->may_renumber = false;
    if (status == KRYLITH_OK)
        status = context->backend->wait(context);
    status = kry_meet(context, status);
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
    return solver ? kry_destroy(solver->matrix->context, drop_solver, solver) : KRYLITH_OK;
}

static krylith_status check_results(krylith_context *context, const krylith_result *results)
{
    KRY_REQUIRE(context, results, "results is NULL");
    KRY_REQUIRE(context, kry_is_struct_size(results->size, offsetof(krylith_result, iterations)),
                "results[0].size is %zu: set it to the size of the struct (%zu)", results->size,
                sizeof *results);
    return KRYLITH_OK;
}

static expense spent_since(const krylith_context *context, expense start)
{
    return (expense){kry_seconds() - start.seconds, context->launches - start.launches,
                     context->waits - start.waits,
                     context->vendor_products - start.vendor_products};
}

static void write_results(const krylith_solver *solver, const kry_solve *solve, expense spent,
                          krylith_result *results)
{
    const size_t size = results->size;
    for (int64_t c = 0; c < solve->count; c++) {
        krylith_result result = kry_result_of(solve, c);
        result.setup_seconds = solver->setup_seconds;
        result.solve_seconds = spent.seconds;
        result.kernel_launches = spent.launches;
        result.host_waits = spent.waits;
        result.kernels = spent.vendor_products > 0 ? KRYLITH_KERNELS_VENDOR : KRYLITH_KERNELS_FUSED;
        kry_write_struct((char *)results + (size_t)c * size, size, &result, sizeof result);
    }
}

static krylith_status solve_all(krylith_solver *solver, const krylith_vectors *b,
                                const krylith_vectors *x, const krylith_options *options,
                                krylith_result *results)
{
    krylith_context *context = solver->matrix->context;
    const expense start = spent_since(context, (expense){0});
    kry_solve solve;
    KRY_TRY(kry_check_solve(&solver->solver, b, x, options, &solve));
    if (solve.count == 0)
        return KRYLITH_OK;
    KRY_TRY(check_results(context, results));
    const krylith_status status = kry_solver_run(&solver->solver, &solve);
    kry_matrix_shed_rows(solver->matrix);
    if (status == KRYLITH_OK)
        write_results(solver, &solve, spent_since(context, start), results);
    return status;
}

krylith_status krylith_solver_solve(krylith_solver *solver, const krylith_vectors *b,
                                    const krylith_vectors *x, const krylith_options *options,
                                    krylith_result *results)
{
    if (!solver)
        return KRYLITH_ERROR_ARGUMENT;
    krylith_context *context = solver->matrix->context;
    KRY_TRY(kry_enter(context, "krylith solve"));
    solver->references++;
    const krylith_status status = solve_all(solver, b, x, options, results);
    drop_solver(solver);
    return kry_leave(context, status);
}

static krylith_status queue(krylith_solver *solver, const void *values, const krylith_vectors *b,
                            const krylith_vectors *x, const krylith_options *options)
{
    krylith_context *context = solver->matrix->context;
    const expense start = spent_since(context, (expense){0});
    kry_solve solve;
    KRY_REQUIRE(context, !solver->solver.method->choose,
                "the automatic method cannot be queued, as the host makes its choices: name one");
    KRY_TRY(kry_check_solve(&solver->solver, b, x, options, &solve));
    KRY_REQUIRE(context, solve.count > 0, "b has no columns, so there is nothing to queue");
    KRY_TRY(kry_solver_queue(&solver->solver, &solve, values));
    solver->of_queueing = spent_since(context, start);
    return KRYLITH_OK;
}

krylith_status krylith_solver_queue(krylith_solver *solver, const void *values,
                                    const krylith_vectors *b, const krylith_vectors *x,
                                    const krylith_options *options)
{
    if (!solver)
        return KRYLITH_ERROR_ARGUMENT;
    krylith_context *context = solver->matrix->context;
    KRY_TRY(kry_enter_to_queue(context));
    solver->references++;
    const krylith_status status = queue(solver, values, b, x, options);
    drop_solver(solver);
    return kry_leave(context, status);
}

krylith_status krylith_solver_result(krylith_solver *solver, krylith_result *results)
{
    if (!solver)
        return KRYLITH_ERROR_ARGUMENT;
    krylith_context *context = solver->matrix->context;
    KRY_TRY(kry_enter(context, "krylith result"));
    krylith_status status = check_results(context, results);
    if (status == KRYLITH_OK)
        status = kry_solver_collect(&solver->solver);
    if (status == KRYLITH_OK)
        write_results(solver, &solver->solver.queued.solve, solver->of_queueing, results);
    return kry_leave(context, status);
}

/* Renumbering takes as long as it saves in about so many iterations, and a built preconditioner
 * leaves far fewer. */
static bool repays_renumbering(const krylith_options *given)
{
    enum { WORTHWHILE = 150 };
    krylith_options o = {.max_iterations = KRYLITH_UNSET, .fixed_iterations = KRYLITH_UNSET};
    if (given && kry_read_struct(NULL, "options", &o, sizeof o, given, sizeof o.size) != KRYLITH_OK)
        return false;
    return (uint64_t)o.max_iterations >= WORTHWHILE && (uint64_t)o.fixed_iterations >= WORTHWHILE &&
           o.preconditioner <= KRYLITH_PRECONDITIONER_DIAGONAL;
}

krylith_status krylith_solve(krylith_context *context, krylith_method method,
                             const krylith_matrix_desc *matrix, const krylith_vectors *b,
                             const krylith_vectors *x, const krylith_options *options,
                             krylith_result *results, krylith_error *error)
{
    const krylith_solver_options once = {
        .size = sizeof once, .lean = 1, .keep_numbering = !repays_renumbering(options)};
    krylith_context *own = NULL;
    krylith_matrix *stored = NULL;
    krylith_solver *solver = NULL;
    if (!context) {
        KRY_TRY(krylith_context_create(NULL, &own, error));
        context = own;
    }
    krylith_status status = kry_has_ranks(context) ? KRYLITH_OK : check_method(context, method);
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
