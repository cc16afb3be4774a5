/* Random problems with every feature in combination. Each case has a seed of its own, which a
 * failure prints. */
#include "support/support.h"

enum { HISTORY = 16 };

/* What a case was drawn from. */
struct draw {
    struct task task;
    struct recipe recipe;
    bool consistent;
    bool updated; /* the matrix is created with other values */
    char text[512];
};

static double log_uniform(double low, double high)
{
    return (float)exp(random_between(log(low), log(high)));
}

static int random_size(void)
{
    return one_in(4) ? random_int(1, 5) : random_int(2, effort(40, 40, 12));
}

static struct recipe random_recipe(krylith_method method, double worst_condition)
{
    struct recipe recipe = {.rows = random_size()};
    bool hermitian = method == KRYLITH_MINRES || one_in(8);
    recipe.columns = hermitian ? recipe.rows : random_size();
    recipe.condition = log_uniform(1, worst_condition);
    recipe.sparse = one_in(2);
    if (hermitian)
        recipe.symmetry = one_in(3) ? DEFINITE : INDEFINITE;
    if (one_in(3))
        recipe.deficiency =
            random_int(0, (recipe.rows < recipe.columns ? recipe.rows : recipe.columns) / 2);
    return recipe;
}

static struct placement random_placement(void)
{
    struct placement place = {random_int(0, 1)};
    place.order = random_int(0, 1);
    place.padding = random_int(0, 2);
    place.offset = one_in(3);
    return place;
}

static void add_parameter(struct task *task, double low, double high)
{
    int form = random_int(0, 5);
    if (form == 0)
        set_parameter(task, *random_reals(1, low, high));
    else if (form == 1)
        set_parameter_per_column(task, random_reals(task->columns, low, high));
    else if (form == 2)
        task->diagonal = random_reals(task->a->columns, low, high);
    task->options.diagonal_memory = random_int(0, 1);
}

static void add_preconditioner(struct task *task, double spread, bool jacobi)
{
    int n = task->a->columns;
    int kind = random_int(0, 5);
    if (kind == 0 && jacobi && task->layout.format != KRYLITH_OPERATOR) {
        task->options.preconditioner = KRYLITH_PRECONDITIONER_JACOBI;
    } else if (kind == 1) {
        double *scaling = NEW(double, n);
        for (int j = 0; j < n; j++)
            scaling[j] = log_uniform(1, spread);
        task->scaling = scaling;
        task->options.preconditioner_memory = random_int(0, 1);
    } else if (kind == 2) {
        task->preconditioner = generate_preconditioner(task->a->type, task->method, n);
    }
}

static void add_start(struct task *task, double size)
{
    int64_t count = (int64_t)task->a->columns * task->columns;
    if (one_in(3)) {
        task->x0 = scaled(task->a->type, random_scalars(task->a->type, count), count, size);
        task->x0_in_x = one_in(2);
        task->options.damp_toward_x0 = task->method != KRYLITH_MINRES && one_in(3);
    } else if (task->method == KRYLITH_MINRES && !is_preconditioned(task)) {
        task->options.min_length = one_in(2);
    }
}

static int watch(void *user, const krylith_progress *progress)
{
    (void)user;
    CHECK(progress->running >= 1 && progress->running <= progress->columns, "%lld columns run",
          (long long)progress->running);
    return 0;
}

/* Features that must change nothing. */
static struct task with_trimmings(struct task task)
{
    task.b_place = random_placement();
    task.x_place = random_placement();
    task.x0_place = random_placement();
    if (one_in(2)) {
        task.options.history_capacity = random_int(1, HISTORY);
        task.options.history = NEW(krylith_record, task.options.history_capacity * task.columns);
    }
    if (one_in(2)) {
        task.options.progress = watch;
        task.options.progress_interval = random_int(0, 20);
        task.options.progress_x = one_in(2);
    }
    return task;
}

static struct draw draw_problem(krylith_type type, double worst_condition)
{
    krylith_method method = one_in(4) ? KRYLITH_MINRES : METHODS[random_int(0, 2)];
    struct draw draw = {.recipe = random_recipe(method, worst_condition)};
    const struct matrix *a = generate(type, draw.recipe);
    draw.task = task_new(method, a, one_in(3) ? random_int(2, 6) : 1);
    int layout = random_int(0, (draw.recipe.symmetry == GENERAL ? FULL_LAYOUTS : ALL_LAYOUTS) - 1);
    draw.task.layout = LAYOUTS[layout];
    draw.updated = draw.task.layout.updatable = layout != CALLBACKS && one_in(4);
    draw.consistent = one_in(3);
    if (draw.consistent)
        make_consistent(&draw.task);
    return draw;
}

static void note_draw(struct draw *draw, long long seed)
{
    const struct task *task = &draw->task;
    const krylith_options *o = &task->options;
    snprintf(
        draw->text, sizeof draw->text,
        "KRYLITH_SEED=%lld KRYLITH_CASES=1: condition %.2g, deficiency %d, consistent %d, "
        "damp or shift %.2g, x0 %d, preconditioner %s, min_length %d, tolerance %.2g, fixed %lld",
        seed, draw->recipe.condition, draw->recipe.deficiency, draw->consistent,
        parameter(task, 0, 0), (task->x0 != NULL) + o->damp_toward_x0,
        task->scaling          ? "diagonal"
        : task->preconditioner ? "callback"
        : o->preconditioner    ? "Jacobi"
                               : "none",
        o->min_length, o->rtol + o->btol, (long long)o->fixed_iterations);
    note_task(task, draw->text);
}

/* Solves twice on one solver, plainly and with trimmings, and then in other units. */
static struct outcome check_invariants(const struct draw *draw)
{
    const struct task *task = &draw->task;
    const struct matrix *first = draw->updated ? matrix_scaled(task->a, -3) : task->a;
    krylith_matrix *matrix = open_matrix(harness.context, describe(first, task->layout));
    krylith_solver *solver = open_solver(harness.context, matrix, task->method);
    if (draw->updated) {
        krylith_matrix_desc desc = describe(task->a, task->layout);
        OK(krylith_matrix_update(matrix, desc.values, desc.memory));
    }
    struct outcome outcome = solve_with(harness.context, solver, task);
    verify(task, outcome);
    if (harness.quick)
        return outcome;

    struct task trimmed = with_trimmings(*task);
    CHECK_IDENTICAL(task, outcome, solve_with(harness.context, solver, &trimmed));
    int widest = widest_exponent(task->a->type);
    int a_exponent = random_int(-widest, widest);
    int b_exponent = random_int(-widest, widest);
    if (can_rescale(task, outcome, a_exponent, b_exponent))
        check_rescaled(task, outcome, a_exponent, b_exponent);
    return outcome;
}

/* Default tolerances on a well-conditioned problem: every column must come out right. */
static void tame_case(krylith_type type, long long seed)
{
    struct draw draw = draw_problem(type, 10);
    struct task *task = &draw.task;
    bool minres = task->method == KRYLITH_MINRES;
    /* A shift must keep clear of the eigenvalues, and Jacobi needs a diagonal of some weight. */
    if (!minres)
        add_parameter(task, 0.1, 2);
    else if (draw.recipe.symmetry == DEFINITE)
        add_parameter(task, -2, -0.1);
    else if (draw.recipe.deficiency == 0)
        add_parameter(task, -0.03, 0.03);
    add_preconditioner(task, 3, !minres || draw.recipe.symmetry == DEFINITE);
    add_start(task, 1);
    note_draw(&draw, seed);

    struct outcome outcome = check_invariants(&draw);
    for (int c = 0; c < task->columns; c++) {
        struct direct direct = direct_solution(task, c);
        bool unsolvable = minres && !draw.consistent && direct.spectrum.rank < task->a->columns;
        if (unsolvable && !task->options.min_length)
            CHECK_STOP(outcome.results[c], KRYLITH_STOP_LEAST_SQUARES);
        else
            check_against(task, outcome, c, direct);
    }
}

static void add_limits(struct task *task)
{
    if (one_in(2))
        set_tolerance(task, one_in(4) ? 0 : log_uniform(epsilon(task->a->type), 0.1));
    if (task->method == KRYLITH_MINRES && one_in(6))
        task->options.atol = log_uniform(1e-6, 1);
    if (task->method != KRYLITH_MINRES && one_in(2))
        task->options.conlim = one_in(2) ? 0 : log_uniform(2, 1e6);
    int most = effort(400, 60, 10);
    if (one_in(6))
        task->options.fixed_iterations = random_int(0, most);
    else if (one_in(6) || harness.gpu)
        task->options.max_iterations = random_int(0, most);
}

/* Any conditioning and any options: a solve may fail, but whatever it reports must be true. */
static void wild_case(krylith_type type, long long seed)
{
    struct draw draw = draw_problem(type, one_in(2) ? 100 : 100 / epsilon(type));
    struct task *task = &draw.task;
    double size = log_uniform(epsilon(type), 100);
    add_parameter(task, task->method == KRYLITH_MINRES ? -size : 0, size);
    add_preconditioner(task, log_uniform(1, 1e4), true);
    add_start(task, log_uniform(1e-4, 1e4));
    add_limits(task);
    note_draw(&draw, seed);
    check_invariants(&draw);
}

static void run_cases(krylith_type type, void (*run_case)(krylith_type type, long long seed))
{
    long long first = setting("KRYLITH_SEED", 1);
    long long cases = setting("KRYLITH_CASES", effort(400, 50, 8));
    for (long long seed = first; seed < first + cases; seed++) {
        size_t scope = scope_begin();
        random_seed((uint64_t)seed * COUNT(TYPES) + type);
        run_case(type, seed);
        scope_end(scope);
    }
}

static void tame_problems_are_solved(krylith_type type)
{
    run_cases(type, tame_case);
}

static void wild_problems_are_reported_truly(krylith_type type)
{
    run_cases(type, wild_case);
}

const struct test properties_tests[] = {
    {EACH_TYPE(tame_problems_are_solved)},
    {EACH_TYPE(wild_problems_are_reported_truly)},
    {0},
};
