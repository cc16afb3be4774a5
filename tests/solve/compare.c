/* Products, iterates and solutions against the reference, in every layout. */
#include "support/support.h"

struct shape {
    const char *name;
    struct recipe recipe;
    double parameter; /* damp or shift */
    bool consistent;
};

static const struct shape LEAST_SQUARES[] = {
    {"tall", .recipe = {37, 18, 8}},
    {"tall and sparse", .recipe = {65, 33, 8, .sparse = true}},
    {"tall and consistent", {40, 17, 8}, .consistent = true},
    {"wide", .recipe = {15, 70, 8}},
    {"wide and sparse", .recipe = {31, 47, 8, .sparse = true}},
    {"square", .recipe = {32, 32, 8}},
    {"tall and rank-deficient", .recipe = {41, 23, 4, .deficiency = 6}},
    {"wide and rank-deficient", .recipe = {19, 34, 4, .deficiency = 5, .sparse = true}},
    {"tall and damped", {36, 21, 1e4}, .parameter = 0.25},
    {"wide, rank-deficient and damped", {14, 29, 8, .deficiency = 3}, .parameter = 0.5},
    {"thin", .recipe = {300, 3, 4}},
    {"flat", .recipe = {2, 259, 4}},
    {"larger", .recipe = {131, 67, 4}},
};

static const struct shape HERMITIAN[] = {
    {"definite", .recipe = {33, 33, 8, DEFINITE}},
    {"definite and sparse", .recipe = {65, 65, 8, DEFINITE, .sparse = true}},
    {"indefinite", .recipe = {32, 32, 8, INDEFINITE}},
    {"indefinite and sparse", .recipe = {47, 47, 8, INDEFINITE, .sparse = true}},
    {"shifted into the gap", {21, 21, 3, INDEFINITE}, .parameter = 0.125},
    {"singular but shifted", {30, 30, 1e4, DEFINITE, .deficiency = 4}, .parameter = -0.25},
    {"singular and consistent", {28, 28, 4, INDEFINITE, .deficiency = 5}, .consistent = true},
    {"larger", .recipe = {131, 131, 4, INDEFINITE}},
};

static void compare_shape(krylith_method method, krylith_type type, const struct shape *shape)
{
    struct task task = task_new(method, generate(type, shape->recipe), 1);
    set_parameter(&task, shape->parameter);
    if (shape->consistent)
        make_consistent(&task);
    struct direct direct = {0};
    for (int k = 0; k < layout_count(method); k++) {
        if (left_out(3, 37))
            continue;
        task.layout = LAYOUTS[k];
        task.b_place.memory = task.x_place.memory = task.layout.place.memory;
        note_task(&task, shape->name);
        if (!direct.x)
            direct = direct_solution(&task, 0);
        size_t scope = scope_begin();
        struct outcome outcome = solve(&task);
        verify(&task, outcome);
        check_against(&task, outcome, 0, direct);
        /* A restart would mend a wrong recurrence; these problems need none. */
        if (!is_single(type))
            CHECK_EQUAL(outcome.results->restarts, 0);
        scope_end(scope);
    }
    left_out(1, 1); /* so that the next shape meets other layouts */
}

static void lsmr(krylith_type type)
{
    for (int s = 0; s < COUNT(LEAST_SQUARES); s++)
        compare_shape(KRYLITH_LSMR, type, &LEAST_SQUARES[s]);
}

static void lsqr(krylith_type type)
{
    for (int s = 0; s < COUNT(LEAST_SQUARES); s++)
        compare_shape(KRYLITH_LSQR, type, &LEAST_SQUARES[s]);
}

static void minres(krylith_type type)
{
    for (int s = 0; s < COUNT(HERMITIAN); s++)
        compare_shape(KRYLITH_MINRES, type, &HERMITIAN[s]);
}

static void check_product(const struct matrix *a, krylith_matrix *matrix,
                          krylith_operation operation, int columns, struct placement place)
{
    int64_t inputs = operation == KRYLITH_FORWARD ? a->columns : a->rows;
    int64_t outputs = operation == KRYLITH_FORWARD ? a->rows : a->columns;
    const scalar *values = random_scalars(a->type, inputs * columns);
    krylith_vectors x = place_block(a->type, values, inputs, columns, place);
    krylith_vectors y = place_block(a->type, NULL, outputs, columns, place);
    OK(krylith_matrix_apply(matrix, operation, &x, &y));
    CHECK_CLOSE(read_block(a->type, &y), matrix_times(a, operation, values, columns),
                outputs * columns, 16 * epsilon(a->type));
}

static void products(krylith_type type)
{
    const struct matrix *general = generate_skewed(type, 203, 77, 9);
    const struct matrix *hermitian = generate_skewed(type, 141, 141, 9);
    for (int k = 0; k < ALL_LAYOUTS; k++) {
        if (left_out(1, 3))
            continue;
        size_t scope = scope_begin();
        const struct matrix *a = k < FULL_LAYOUTS ? general : hermitian;
        note("%s", LAYOUTS[k].name);
        krylith_matrix *matrix = open_matrix(harness.context, describe(a, LAYOUTS[k]));
        struct placement plain = {.memory = KRYLITH_DEVICE};
        struct placement odd = {k % 2, k / 2 % 2, k % 3, true};
        check_product(a, matrix, KRYLITH_FORWARD, 1, plain);
        check_product(a, matrix, KRYLITH_ADJOINT, 1, odd);
        check_product(a, matrix, KRYLITH_FORWARD, 2 + k, odd);
        check_product(a, matrix, KRYLITH_ADJOINT, 2 + k, plain);
        scope_end(scope);
    }
}

/* A wrong coefficient may only slow a solve down, but it cannot give the right iterate. */
static void check_iterate(struct task task, int steps)
{
    size_t scope = scope_begin();
    task.options.fixed_iterations = steps;
    struct outcome outcome = solve(&task);
    verify(&task, outcome);
    int64_t n = task.a->columns;
    for (int c = 0; c < task.columns; c++) {
        CHECK_EQUAL(outcome.results[c].iterations, steps);
        CHECK_CLOSE(outcome.x + c * n, krylov_optimum(&task, c, steps), n,
                    200 * epsilon(task.a->type));
    }
    scope_end(scope);
}

/* Each bit of `features` adds one. */
static struct task with_features(struct task task, unsigned features)
{
    const struct matrix *a = task.a;
    if (features & 1U)
        task.x0 = random_scalars(a->type, (int64_t)a->columns * task.columns);
    if (features & 2U)
        set_parameter(&task, 0.25);
    else if (features & 4U)
        task.diagonal = random_reals(a->columns, 0, 0.25);
    if (features & 8U)
        task.scaling = random_reals(a->columns, 0.5, 1.5);
    else if (features & 16U && task.layout.format != KRYLITH_OPERATOR)
        task.options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    return task;
}

static void iterates_minimise_over_the_krylov_space(krylith_type type)
{
    for (int m = 0; m < COUNT(METHODS); m++) {
        const struct matrix *a =
            generate_skewed(type, METHODS[m] == KRYLITH_MINRES ? 70 : 99, 70, 6);
        for (int k = 0; k < 64; k++) {
            if (left_out(3, 23))
                continue;
            struct task task = task_new(METHODS[m], a, k % 7 == 6 ? 5 : 1);
            task.layout = LAYOUTS[random_int(0, layout_count(task.method) - 1)];
            char what[64];
            snprintf(what, sizeof what, "features %d, %d steps", k % 32, 1 + k % 5);
            note_task(&task, what);
            check_iterate(with_features(task, k % 32), 1 + k % 5);
        }
    }
}

/* STEPS takes the norm's estimate well past the largest entry, from which it starts, and is too few
 * for the basis to lose its orthogonality. So the estimates are as accurate as the iterates. */
enum { STEPS = 5, ESTIMATE_ULPS = 200 };

static void check_estimate(const char *name, double reported, double expected, double tolerance)
{
    CHECK(fabs(reported - expected) <= tolerance * expected, "%s is %.17g, not %.17g", name,
          reported, expected);
}

static void check_estimates(struct task task)
{
    /* One product estimates an operator's Frobenius norm. With 70 singular values of like size its
     * standard deviation is about a tenth. */
    const double probe_error = 0.5;
    double rounding = ESTIMATE_ULPS * epsilon(task.a->type);
    task.options.fixed_iterations = STEPS;
    struct outcome outcome = solve(&task);
    for (int c = 0; c < task.columns; c++) {
        const krylith_result *result = &outcome.results[c];
        struct estimates plain = krylov_estimates(&task, c, STEPS);
        check_estimate("condition_estimate", result->condition_estimate, plain.condition, rounding);
        if (!is_preconditioned(&task))
            check_estimate("matrix_norm", result->matrix_norm, plain.norm, rounding);
        else if (task.method != KRYLITH_MINRES)
            check_estimate("matrix_norm", result->matrix_norm,
                           (double)measure(&task, c, outcome.x).frobenius,
                           task.layout.format == KRYLITH_OPERATOR ? probe_error : rounding);
    }
}

static void estimates_match_a_plain_loop(krylith_type type)
{
    for (int m = 0; m < COUNT(METHODS); m++) {
        const struct matrix *a =
            generate_skewed(type, METHODS[m] == KRYLITH_MINRES ? 70 : 99, 70, 6);
        for (int k = 0; k < 24; k++) {
            if (left_out(3, 23))
                continue;
            size_t scope = scope_begin();
            struct task task = task_new(METHODS[m], a, k % 5 == 4 ? 3 : 1);
            task.layout = LAYOUTS[random_int(0, layout_count(task.method) - 1)];
            char what[64];
            snprintf(what, sizeof what, "features %d", k);
            note_task(&task, what);
            check_estimates(with_features(task, k));
            scope_end(scope);
        }
    }
}

/* Several blocks' worth of entries, with rows and columns of very different lengths. */
static void long_rows_and_columns(krylith_type type)
{
    static const struct {
        krylith_method method;
        int rows, columns, width, right_hand_sides, layout;
    } cases[] = {
        {KRYLITH_LSMR, 2501, 701, 3, 1, PLAIN_CSR},
        {KRYLITH_MINRES, 2309, 2309, 4, 1, FULL_LAYOUTS},
        {KRYLITH_LSQR, 613, 2999, 20, 2, PLAIN_CSR},
        {KRYLITH_LSMR, 1301, 263, 2, 1, PLAIN_DENSE},
        {KRYLITH_MINRES, 523, 523, 30, 2, PLAIN_DENSE},
        {KRYLITH_LSQR, 67, 4201, 5, 1, PLAIN_DENSE},
        {KRYLITH_MINRES, 1025, 1025, 12, 9, PLAIN_CSR},
    };
    for (int k = 0; k < effort(COUNT(cases), COUNT(cases), 2); k++) {
        if (left_out(2, 1))
            continue;
        size_t scope = scope_begin();
        const struct matrix *a =
            generate_skewed(type, cases[k].rows, cases[k].columns, cases[k].width);
        struct task task = task_new(cases[k].method, a, cases[k].right_hand_sides);
        task.layout = LAYOUTS[cases[k].layout];
        note_task(&task, "skewed");
        check_iterate(task, 3);
        if (!harness.quick)
            verify_solved(&task, solve(&task));
        scope_end(scope);
    }
}

static void single_call(krylith_type type)
{
    for (int m = 0; m < COUNT(METHODS); m++) {
        struct task task = task_easy(METHODS[m], type, 1);
        note_task(&task, "default options");
        krylith_matrix_desc desc = describe(task.a, task.layout);
        const struct call *call = prepare(&task);
        OK(krylith_solve(harness.context, task.method, &desc, &call->b, &call->x, NULL,
                         call->results, NULL));
        struct outcome outcome = outcome_of(&task, call);
        verify_with_reference(&task, outcome);
        CHECK_IDENTICAL(&task, outcome, solve(&task));
    }
}

const struct test compare_tests[] = {
    {EACH_TYPE(products), .thorough = true},
    {EACH_TYPE(iterates_minimise_over_the_krylov_space), .thorough = true},
    {EACH_TYPE(estimates_match_a_plain_loop), .slow = true},
    {EACH_TYPE(lsmr)},
    {EACH_TYPE(lsqr)},
    {EACH_TYPE(minres)},
    {EACH_TYPE(long_rows_and_columns), .thorough = true},
    {EACH_TYPE(single_call), .slow = true},
    {0},
};
