/* Solving in a loop: new values, diagonal damp and shift, and who owns which array. */
#include "support/support.h"

/* The same pattern with other values; Hermitian if `a` is. */
static const struct matrix *changed(const struct matrix *a, int round)
{
    struct matrix *copy = matrix_new(a->type, a->rows, a->columns, a->count);
    for (const struct entry *e = a->entries; e < a->entries + a->count; e++)
        matrix_add(copy, e->row, e->column,
                   e->value * ldexp(1 + (e->row + e->column + round) % 5 / 8.0, 20 * round));
    return copy;
}

static struct task updatable_task(krylith_type type, int layout)
{
    krylith_method method = layout < FULL_LAYOUTS ? METHODS[random_int(0, 2)] : KRYLITH_MINRES;
    struct task task =
        task_new(method, generate_skewed(type, method == KRYLITH_MINRES ? 45 : 70, 45, 4), 1);
    task.layout = LAYOUTS[layout];
    task.layout.updatable = true;
    task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    task.options.max_iterations = effort(200, 200, 3);
    note_task(&task, "updatable");
    return task;
}

/* Only a borrowed matrix must get its new values where it had the old. */
static void update(krylith_matrix *matrix, const struct task *task)
{
    struct layout layout = task->layout;
    if (layout.format != KRYLITH_DENSE || layout.ownership == KRYLITH_COPY)
        layout.place.memory = one_in(2) ? KRYLITH_HOST : KRYLITH_DEVICE;
    krylith_matrix_desc desc = describe(task->a, layout);
    OK(krylith_matrix_update(matrix, desc.values, desc.memory));
}

static void solvers_and_jacobi_follow_an_update(krylith_type type)
{
    for (int k = 0; k < ALL_LAYOUTS; k++) {
        if (k == CALLBACKS || left_out(2, 6))
            continue;
        size_t scope = scope_begin();
        struct task task = updatable_task(type, k);
        struct task second = task_new(KRYLITH_LSQR, task.a, 1);
        second.layout = task.layout;
        second.options.max_iterations = 2;
        krylith_matrix *matrix = open_matrix(harness.context, describe(task.a, task.layout));
        krylith_solver *solver = open_solver(harness.context, matrix, task.method);
        krylith_solver *second_solver = open_solver(harness.context, matrix, second.method);
        solve_with(harness.context, solver, &task);

        task.a = second.a = changed(task.a, one_in(2) ? 1 : -1);
        update(matrix, &task);
        struct outcome outcome = solve_with(harness.context, solver, &task);
        (harness.quick ? verify : verify_solved)(&task, outcome);
        verify(&second, solve_with(harness.context, second_solver, &second));
        if (!harness.quick)
            CHECK_IDENTICAL(&task, outcome, solve(&task));
        scope_end(scope);
    }
}

/* A library that stores equal values once, or drops zeros, must still take the update. */
static void an_update_may_change_equal_or_zero_values(krylith_type type)
{
    for (int value = 0; value < 2; value++) {
        struct task task = updatable_task(type, PLAIN_CSR);
        struct matrix *flat = matrix_scaled(task.a, 0);
        for (int k = 0; k < flat->count; k++)
            flat->entries[k].value = value;
        krylith_matrix *matrix = open_matrix(harness.context, describe(flat, task.layout));
        krylith_solver *solver = open_solver(harness.context, matrix, task.method);
        update(matrix, &task);
        verify_with_reference(&task, solve_with(harness.context, solver, &task));
    }
}

static void an_update_mends_a_non_finite_matrix(krylith_type type)
{
    for (int k = PLAIN_CSR; k <= PLAIN_DENSE; k++) {
        struct task task = updatable_task(type, k);
        krylith_matrix *matrix = open_matrix(harness.context, describe(task.a, task.layout));
        krylith_solver *solver = open_solver(harness.context, matrix, task.method);
        struct task spoilt = task;
        spoilt.a = matrix_scaled(task.a, NAN);
        update(matrix, &spoilt);
        CHECK_STOP(*solve_with(harness.context, solver, &task).results, KRYLITH_STOP_NON_FINITE);
        update(matrix, &task);
        verify_solved(&task, solve_with(harness.context, solver, &task));
    }
}

static void overwrite(const void *array, const void *with, size_t bytes, krylith_memory memory)
{
    REQUIRE(copy_bytes((void *)array, with, bytes, memory, NULL), "the copy failed");
}

static void a_borrowed_matrix_changes_in_place(krylith_type type)
{
    struct task task = updatable_task(type, PLAIN_DENSE);
    size_t bytes = scalar_size(type) * task.a->rows * task.a->columns;
    krylith_matrix_desc desc = describe(task.a, task.layout);
    int64_t held = context_info(harness.context).bytes;
    krylith_matrix *matrix = open_matrix(harness.context, desc);
    held = context_info(harness.context).bytes - held;
    task.layout.ownership = KRYLITH_COPY;
    int64_t copied = context_info(harness.context).bytes;
    open_matrix(harness.context, describe(task.a, task.layout));
    copied = context_info(harness.context).bytes - copied;
    CHECK(copied - held >= (int64_t)bytes, "borrowing %zu bytes takes %lld, and copying them %lld",
          bytes, (long long)held, (long long)copied);

    krylith_solver *solver = open_solver(harness.context, matrix, task.method);
    solve_with(harness.context, solver, &task);
    task.a = changed(task.a, 1);
    overwrite(desc.values, describe(task.a, task.layout).values, bytes, desc.memory);
    OK(krylith_matrix_update(matrix, desc.values, desc.memory));
    verify(&task, solve_with(harness.context, solver, &task));
}

/* The arrays are spoilt and freed between making the matrix and making the solver. */
static void all_other_arrays_are_copied(krylith_type type)
{
    for (int k = 0; k < ALL_LAYOUTS; k++) {
        if (k == CALLBACKS || left_out(3, 1))
            continue;
        struct task task = updatable_task(type, k);
        task.layout.updatable = false;
        task.layout.ownership = KRYLITH_COPY;
        krylith_matrix *matrix = NULL;
        size_t scope = scope_begin();
        krylith_matrix_desc desc = describe(task.a, task.layout);
        OK(krylith_matrix_create(harness.context, &desc, &matrix));
        size_t count = desc.format == KRYLITH_DENSE ? desc.rows * desc.columns : desc.entries;
        const void *zeros = NEW(scalar, count);
        overwrite(desc.values, zeros, count * scalar_size(type), desc.memory);
        const void *indices = desc.row_indices ? desc.row_indices : desc.column_indices;
        if (indices)
            overwrite(indices, zeros, count * sizeof(int32_t), desc.memory);
        scope_end(scope);

        krylith_solver *solver = open_solver(harness.context, matrix, task.method);
        OK(krylith_matrix_destroy(matrix));
        verify_solved(&task, solve_with(harness.context, solver, &task));
    }
}

static void diagonal_damp_or_shift(struct task task)
{
    krylith_solver *solver = open_task(harness.context, &task);
    for (int round = 0; round < 2; round++) {
        double *diagonal = task.method == KRYLITH_MINRES
                               ? random_reals(task.a->columns, -0.125, 0.125)
                               : random_reals(task.a->columns, 0, 2);
        diagonal[3] = 0;
        task.diagonal = diagonal;
        task.options.diagonal_memory = round ? KRYLITH_HOST : KRYLITH_DEVICE;
        struct outcome outcome = solve_with(harness.context, solver, &task);
        verify_with_reference(&task, outcome);
        task.x0 = outcome.x;
    }
}

/* Every option that needs workspace comes only after the first, plain solve. */
static void a_loop_allocates_nothing(krylith_type type)
{
    for (int k = 0; k < ALL_LAYOUTS; k++) {
        if (k == CALLBACKS || left_out(3, 11))
            continue;
        size_t scope = scope_begin();
        struct task task = updatable_task(type, k);
        task.options.preconditioner = KRYLITH_PRECONDITIONER_NONE;
        krylith_matrix *matrix = open_matrix(harness.context, describe(task.a, task.layout));
        krylith_solver *solver = open_solver(harness.context, matrix, task.method);
        task.x0 = solve_with(harness.context, solver, &task).x;
        /* The first values from the host may need a buffer on the GPU. */
        struct layout on_host = task.layout;
        on_host.place.memory = KRYLITH_HOST;
        OK(krylith_matrix_update(matrix, describe(task.a, on_host).values, KRYLITH_HOST));
        int64_t allocations = context_info(harness.context).allocations;
        for (int round = 0; round < 3; round++) {
            task.a = changed(task.a, 0);
            update(matrix, &task);
            task.diagonal = random_reals(task.a->columns, 0, 0.25);
            task.options.preconditioner = round ? KRYLITH_PRECONDITIONER_JACOBI : 0;
            task.b_place.memory = task.x_place.memory = round % 2;
            struct outcome outcome = solve_with(harness.context, solver, &task);
            verify(&task, outcome);
            task.x0 = outcome.x;
        }
        CHECK_EQUAL(context_info(harness.context).allocations, allocations);
        scope_end(scope);
    }
}

const struct test updates_tests[] = {
    {EACH_TYPE(solvers_and_jacobi_follow_an_update)},
    {EACH_TYPE(an_update_may_change_equal_or_zero_values), .slow = true},
    {EACH_TYPE(an_update_mends_a_non_finite_matrix), .slow = true},
    {EACH_TYPE(a_borrowed_matrix_changes_in_place)},
    {EACH_TYPE(all_other_arrays_are_copied), .slow = true},
    {EACH_TASK(diagonal_damp_or_shift), .columns = 2},
    {EACH_TYPE(a_loop_allocates_nothing)},
    {0},
};
