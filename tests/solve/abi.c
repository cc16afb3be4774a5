/* What programs built against this header rely on. Lines may be added here, but never changed. */
#include "support/support.h"

#define FIELD(type, name, offset, size)                                                            \
    {                                                                                              \
#type "." #name, offsetof(type, name), sizeof(((type *)NULL)->name), offset, size          \
    }
#define VALUE(name, value)                                                                         \
    {                                                                                              \
#name, name, value                                                                         \
    }

/* With 64-bit pointers. */
// NOLINTBEGIN(bugprone-sizeof-expression)
static const struct field {
    const char *name;
    size_t offset, size, pinned_offset, pinned_size;
} FIELDS[] = {
    FIELD(krylith_error, text, 0, 512),
    FIELD(krylith_context_options, size, 0, 8),
    FIELD(krylith_context_options, backend, 8, 4),
    FIELD(krylith_context_options, device, 12, 4),
    FIELD(krylith_context_options, kernels, 16, 4),
    FIELD(krylith_context_options, threads, 20, 4),
    FIELD(krylith_context_options, stream, 24, 8),
    FIELD(krylith_context_options, allocate, 32, 8),
    FIELD(krylith_context_options, release, 40, 8),
    FIELD(krylith_context_options, allocator_user, 48, 8),
    FIELD(krylith_context_options, tuning, 56, 8),
    FIELD(krylith_context_info, size, 0, 8),
    FIELD(krylith_context_info, backend, 8, 4),
    FIELD(krylith_context_info, device, 12, 4),
    FIELD(krylith_context_info, bytes, 16, 8),
    FIELD(krylith_context_info, peak_bytes, 24, 8),
    FIELD(krylith_context_info, allocations, 32, 8),
    FIELD(krylith_context_info, name, 40, 128),
    FIELD(krylith_vectors, size, 0, 8),
    FIELD(krylith_vectors, data, 8, 8),
    FIELD(krylith_vectors, rows, 16, 8),
    FIELD(krylith_vectors, columns, 24, 8),
    FIELD(krylith_vectors, ld, 32, 8),
    FIELD(krylith_vectors, order, 40, 4),
    FIELD(krylith_vectors, memory, 44, 4),
    FIELD(krylith_matrix_desc, size, 0, 8),
    FIELD(krylith_matrix_desc, format, 8, 4),
    FIELD(krylith_matrix_desc, type, 12, 4),
    FIELD(krylith_matrix_desc, rows, 16, 8),
    FIELD(krylith_matrix_desc, columns, 24, 8),
    FIELD(krylith_matrix_desc, entries, 32, 8),
    FIELD(krylith_matrix_desc, offsets, 40, 8),
    FIELD(krylith_matrix_desc, row_indices, 48, 8),
    FIELD(krylith_matrix_desc, column_indices, 56, 8),
    FIELD(krylith_matrix_desc, values, 64, 8),
    FIELD(krylith_matrix_desc, index_type, 72, 4),
    FIELD(krylith_matrix_desc, memory, 76, 4),
    FIELD(krylith_matrix_desc, ld, 80, 8),
    FIELD(krylith_matrix_desc, order, 88, 4),
    FIELD(krylith_matrix_desc, ownership, 92, 4),
    FIELD(krylith_matrix_desc, triangle, 96, 4),
    FIELD(krylith_matrix_desc, updatable, 100, 4),
    FIELD(krylith_matrix_desc, apply, 104, 8),
    FIELD(krylith_matrix_desc, apply_adjoint, 112, 8),
    FIELD(krylith_matrix_desc, user, 120, 8),
    FIELD(krylith_record, residual_norm, 0, 8),
    FIELD(krylith_record, normal_residual_norm, 8, 8),
    FIELD(krylith_progress, size, 0, 8),
    FIELD(krylith_progress, iteration, 8, 8),
    FIELD(krylith_progress, columns, 16, 8),
    FIELD(krylith_progress, running, 24, 8),
    FIELD(krylith_progress, records, 32, 8),
    FIELD(krylith_progress, x, 40, 8),
    FIELD(krylith_options, size, 0, 8),
    FIELD(krylith_options, atol, 8, 8),
    FIELD(krylith_options, btol, 16, 8),
    FIELD(krylith_options, rtol, 24, 8),
    FIELD(krylith_options, conlim, 32, 8),
    FIELD(krylith_options, max_iterations, 40, 8),
    FIELD(krylith_options, fixed_iterations, 48, 8),
    FIELD(krylith_options, x0, 56, 8),
    FIELD(krylith_options, damp, 64, 8),
    FIELD(krylith_options, damp_per_column, 72, 8),
    FIELD(krylith_options, damp_diagonal, 80, 8),
    FIELD(krylith_options, shift, 88, 8),
    FIELD(krylith_options, shift_per_column, 96, 8),
    FIELD(krylith_options, shift_diagonal, 104, 8),
    FIELD(krylith_options, diagonal_memory, 112, 4),
    FIELD(krylith_options, damp_toward_x0, 116, 4),
    FIELD(krylith_options, min_length, 120, 4),
    FIELD(krylith_options, preconditioner, 124, 4),
    FIELD(krylith_options, preconditioner_diagonal, 128, 8),
    FIELD(krylith_options, preconditioner_memory, 136, 4),
    FIELD(krylith_options, progress_x, 140, 4),
    FIELD(krylith_options, preconditioner_apply, 144, 8),
    FIELD(krylith_options, preconditioner_adjoint, 152, 8),
    FIELD(krylith_options, preconditioner_user, 160, 8),
    FIELD(krylith_options, progress, 168, 8),
    FIELD(krylith_options, progress_user, 176, 8),
    FIELD(krylith_options, progress_interval, 184, 8),
    FIELD(krylith_options, history, 192, 8),
    FIELD(krylith_options, history_capacity, 200, 8),
    FIELD(krylith_result, size, 0, 8),
    FIELD(krylith_result, stop, 8, 4),
    FIELD(krylith_result, solved, 12, 4),
    FIELD(krylith_result, iterations, 16, 8),
    FIELD(krylith_result, restarts, 24, 8),
    FIELD(krylith_result, residual_norm, 32, 8),
    FIELD(krylith_result, damped_residual_norm, 40, 8),
    FIELD(krylith_result, normal_residual_norm, 48, 8),
    FIELD(krylith_result, solution_norm, 56, 8),
    FIELD(krylith_result, matrix_norm, 64, 8),
    FIELD(krylith_result, condition_estimate, 72, 8),
    FIELD(krylith_result, setup_seconds, 80, 8),
    FIELD(krylith_result, solve_seconds, 88, 8),
    FIELD(krylith_result, kernel_launches, 96, 8),
    FIELD(krylith_result, host_waits, 104, 8),
    FIELD(krylith_result, backend, 112, 4),
    FIELD(krylith_result, device, 116, 4),
    FIELD(krylith_solver_options, size, 0, 8),
    FIELD(krylith_solver_options, columns, 8, 8),
    FIELD(krylith_solver_options, history_capacity, 16, 8),
    FIELD(krylith_solver_options, skip_symmetry_check, 24, 4),
    FIELD(krylith_solver_options, lean, 28, 4),
    FIELD(krylith_solver_options, keep_numbering, 32, 8),
    FIELD(krylith_matrix_desc, index_base, 128, 8),
    FIELD(krylith_options, preconditioner_matrix, 208, 8),
    FIELD(krylith_options, preconditioner_is_inverse, 216, 4),
    FIELD(krylith_options, keep_preconditioner, 220, 4),
    FIELD(krylith_options, classic_tests, 224, 4),
    FIELD(krylith_options, block_size, 232, 8),
    FIELD(krylith_options, near_null, 240, 8),
    FIELD(krylith_options, damps, 248, 8),
    FIELD(krylith_options, shifts, 256, 8),
    FIELD(krylith_options, radius, 264, 8),
    FIELD(krylith_options, direction, 272, 8),
    FIELD(krylith_options, stop_at_negative_curvature, 280, 4),
    FIELD(krylith_options, bounds_memory, 284, 4),
    FIELD(krylith_options, lower, 288, 8),
    FIELD(krylith_options, upper, 296, 8),
    FIELD(krylith_result, method, 120, 4),
    FIELD(krylith_result, preconditioner, 124, 4),
    FIELD(krylith_result, kernels, 128, 4),
    FIELD(krylith_result, preconditioner_seconds, 136, 8),
    FIELD(krylith_result, scaled_residual, 144, 8),
    FIELD(krylith_result, advice, 152, 8),
    FIELD(krylith_matrix_desc, layout, 136, 4),
    FIELD(krylith_matrix_desc, own_columns, 144, 8),
    FIELD(krylith_matrix_desc, batch, 152, 8),
    FIELD(krylith_context_options, communicator, 64, 8),
    FIELD(krylith_context_info, transport, 168, 8),
    FIELD(krylith_message, data, 0, 8),
    FIELD(krylith_message, bytes, 8, 8),
    FIELD(krylith_message, rank, 16, 8),
    FIELD(krylith_communicator, size, 0, 8),
    FIELD(krylith_communicator, rank, 8, 4),
    FIELD(krylith_communicator, ranks, 12, 4),
    FIELD(krylith_communicator, node_rank, 16, 4),
    FIELD(krylith_communicator, node_ranks, 20, 4),
    FIELD(krylith_communicator, all_reduce, 24, 8),
    FIELD(krylith_communicator, exchange, 32, 8),
    FIELD(krylith_communicator, user, 40, 8),
    FIELD(krylith_communicator, transport, 48, 4),
};
// NOLINTEND(bugprone-sizeof-expression)

static const struct constant {
    const char *name;
    int value, pinned;
} CONSTANTS[] = {
    VALUE(KRYLITH_OK, 0),
    VALUE(KRYLITH_ERROR_ARGUMENT, 1),
    VALUE(KRYLITH_ERROR_MEMORY, 2),
    VALUE(KRYLITH_ERROR_LIMIT, 3),
    VALUE(KRYLITH_ERROR_NO_DEVICE, 4),
    VALUE(KRYLITH_ERROR_DEVICE, 5),
    VALUE(KRYLITH_ERROR_CALLBACK, 6),
    VALUE(KRYLITH_STOP_CONVERGED, 1),
    VALUE(KRYLITH_STOP_LEAST_SQUARES, 2),
    VALUE(KRYLITH_STOP_ILL_CONDITIONED, 3),
    VALUE(KRYLITH_STOP_STAGNATED, 4),
    VALUE(KRYLITH_STOP_ITERATION_LIMIT, 5),
    VALUE(KRYLITH_STOP_NON_FINITE, 6),
    VALUE(KRYLITH_STOP_INDEFINITE_PRECONDITIONER, 7),
    VALUE(KRYLITH_STOP_INTERRUPTED, 8),
    VALUE(KRYLITH_LSMR, 1),
    VALUE(KRYLITH_LSQR, 2),
    VALUE(KRYLITH_MINRES, 3),
    VALUE(KRYLITH_FLOAT, 1),
    VALUE(KRYLITH_DOUBLE, 2),
    VALUE(KRYLITH_COMPLEX_FLOAT, 3),
    VALUE(KRYLITH_COMPLEX_DOUBLE, 4),
    VALUE(KRYLITH_HOST, 0),
    VALUE(KRYLITH_DEVICE, 1),
    VALUE(KRYLITH_COLUMN_MAJOR, 0),
    VALUE(KRYLITH_ROW_MAJOR, 1),
    VALUE(KRYLITH_BACKEND_AUTO, 0),
    VALUE(KRYLITH_BACKEND_CPU, 1),
    VALUE(KRYLITH_BACKEND_CUDA, 2),
    VALUE(KRYLITH_KERNELS_FUSED, 0),
    VALUE(KRYLITH_KERNELS_VENDOR, 1),
    VALUE(KRYLITH_CSR, 1),
    VALUE(KRYLITH_CSC, 2),
    VALUE(KRYLITH_COO, 3),
    VALUE(KRYLITH_DENSE, 4),
    VALUE(KRYLITH_OPERATOR, 5),
    VALUE(KRYLITH_INT32, 0),
    VALUE(KRYLITH_INT64, 1),
    VALUE(KRYLITH_FULL, 0),
    VALUE(KRYLITH_LOWER, 1),
    VALUE(KRYLITH_UPPER, 2),
    VALUE(KRYLITH_BORROW, 0),
    VALUE(KRYLITH_COPY, 1),
    VALUE(KRYLITH_FORWARD, 0),
    VALUE(KRYLITH_ADJOINT, 1),
    VALUE(KRYLITH_PRECONDITIONER_NONE, 0),
    VALUE(KRYLITH_PRECONDITIONER_JACOBI, 1),
    VALUE(KRYLITH_PRECONDITIONER_DIAGONAL, 2),
    VALUE(KRYLITH_PRECONDITIONER_CALLBACK, 3),
    VALUE(KRYLITH_UNSET, -1),
    VALUE(KRYLITH_ERROR_FILE, 7),
    VALUE(KRYLITH_STOP_ON_BOUNDARY, 9),
    VALUE(KRYLITH_STOP_NEGATIVE_CURVATURE, 10),
    VALUE(KRYLITH_AUTO, 4),
    VALUE(KRYLITH_INT64_OFFSETS, 2),
    VALUE(KRYLITH_SUM_OF_DOUBLES, 0),
    VALUE(KRYLITH_MAX_OF_INT64, 1),
    VALUE(KRYLITH_TRANSPORT_STAGED, 1),
    VALUE(KRYLITH_TRANSPORT_DIRECT, 2),
    VALUE(KRYLITH_LAYOUT_WHOLE, 1),
    VALUE(KRYLITH_LAYOUT_SPLIT, 2),
    VALUE(KRYLITH_PRECONDITIONER_MATRIX, 4),
    VALUE(KRYLITH_PRECONDITIONER_AUTO, 5),
    VALUE(KRYLITH_PRECONDITIONER_FACTOR, 6),
    VALUE(KRYLITH_PRECONDITIONER_NYSTROM, 7),
    VALUE(KRYLITH_PRECONDITIONER_MULTIGRID, 8),
    VALUE(KRYLITH_PRECONDITIONER_SADDLE, 9),
    VALUE(KRYLITH_PRECONDITIONER_RUIZ, 10),
};

static void fields_stay_in_place(void)
{
    for (const struct field *field = FIELDS; field < FIELDS + COUNT(FIELDS); field++) {
        note("%s", field->name);
        CHECK_EQUAL(field->offset, field->pinned_offset);
        CHECK_EQUAL(field->size, field->pinned_size);
    }
}

static void constants_keep_their_values(void)
{
    for (int k = 0; k < COUNT(CONSTANTS); k++) {
        note("%s", CONSTANTS[k].name);
        CHECK_EQUAL(CONSTANTS[k].value, CONSTANTS[k].pinned);
    }
}

/* The allocation ends with the older struct, so that the sanitizers see any access beyond it. */
static void an_older_options_struct_gets_the_later_defaults(void)
{
    size_t size = offsetof(krylith_options, fixed_iterations);
    for (int m = 0; m < COUNT(METHODS); m++) {
        struct task task = task_easy(METHODS[m], KRYLITH_DOUBLE, 1);
        task.options.max_iterations = 3;
        void *older = scratch(1, size);
        OK(krylith_options_init(older, size, task.method, KRYLITH_DOUBLE));
        CHECK_EQUAL(*(size_t *)older, size);
        *(int64_t *)((char *)older + offsetof(krylith_options, max_iterations)) = 3;
        const struct call *call = prepare(&task);
        OK(krylith_solver_solve(open_task(harness.context, &task), &call->b, &call->x, older,
                                call->results));
        CHECK_IDENTICAL(&task, outcome_of(&task, call), solve(&task));
    }
}

static void a_newer_options_struct_may_not_use_its_new_fields(void)
{
    struct {
        krylith_options known;
        double later;
    } newer = {.later = 1};
    struct task task = task_easy(KRYLITH_LSMR, KRYLITH_DOUBLE, 1);
    krylith_solver *solver = open_task(harness.context, &task);
    const struct call *call = prepare(&task);
    OK(krylith_options_init(&newer.known, sizeof newer, task.method, KRYLITH_DOUBLE));
    OK(krylith_solver_solve(solver, &call->b, &call->x, &newer.known, call->results));
    verify_solved(&task, outcome_of(&task, call));
    newer.later = 1;
    CHECK_REFUSED(krylith_solver_solve(solver, &call->b, &call->x, &newer.known, call->results),
                  KRYLITH_ERROR_ARGUMENT, "options|size");
}

static void results_of_another_size_lie_that_far_apart(void)
{
    const size_t sizes[] = {offsetof(krylith_result, solution_norm), sizeof(krylith_result) + 24};
    struct task task = task_easy(KRYLITH_LSQR, KRYLITH_FLOAT, 3);
    task.options.max_iterations = 3;
    krylith_solver *solver = open_task(harness.context, &task);
    const krylith_result *expected = solve_with(harness.context, solver, &task).results;
    for (int k = 0; k < COUNT(sizes); k++) {
        struct call *call = prepare(&task);
        char *results = scratch(task.columns, sizes[k]);
        memcpy(results, &sizes[k], sizeof sizes[k]);
        call->results = (krylith_result *)results;
        OK(call_solver(solver, call));
        for (int c = 0; c < task.columns; c++) {
            krylith_result result = {0};
            memcpy(&result, results + c * sizes[k], sizes[0]);
            CHECK_EQUAL(result.size, sizes[k]);
            CHECK(result.residual_norm == expected[c].residual_norm, "column %d is misplaced", c);
        }
    }
}

const struct test abi_tests[] = {
    {ONCE(fields_stay_in_place)},
    {ONCE(constants_keep_their_values)},
    {ONCE(an_older_options_struct_gets_the_later_defaults), .slow = true},
    {ONCE(a_newer_options_struct_may_not_use_its_new_fields), .slow = true},
    {ONCE(results_of_another_size_lie_that_far_apart), .slow = true},
    {0},
};
