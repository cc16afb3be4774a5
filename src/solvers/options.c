/* The defaults of a solve, and the checks of what a caller asks for. */
#include "solvers/solve.h"

krylith_status krylith_options_init(krylith_options *options, size_t size, krylith_method method,
                                    krylith_type type)
{
    if (!options || size < sizeof options->size || method < KRYLITH_LSMR ||
        method > KRYLITH_MINRES || type < KRYLITH_FLOAT || type > KRYLITH_COMPLEX_DOUBLE)
        return KRYLITH_ERROR_ARGUMENT;
    krylith_options full = {.max_iterations = KRYLITH_UNSET, .fixed_iterations = KRYLITH_UNSET};
    if (method == KRYLITH_MINRES) {
        full.rtol = KRY_IS_SINGLE(type) ? 1e-5 : 1e-8;
    } else {
        full.atol = full.btol = KRY_IS_SINGLE(type) ? 1e-6 : 1e-8;
        full.conlim = 1e8;
    }
    kry_write_struct(options, size, &full, sizeof full);
    return KRYLITH_OK;
}

krylith_status kry_check_method(krylith_context *context, krylith_method method)
{
    KRY_REQUIRE(context, method >= KRYLITH_LSMR && method <= KRYLITH_MINRES,
                "method is %d, which is no krylith_method", (int)method);
    return KRYLITH_OK;
}

static krylith_status check_numbers(krylith_context *context, const krylith_options *o)
{
    const struct {
        const char *name;
        double value;
    } tolerances[] = {{"atol", o->atol}, {"btol", o->btol}, {"rtol", o->rtol}};
    for (size_t k = 0; k < sizeof tolerances / sizeof *tolerances; k++)
        KRY_REQUIRE(context, tolerances[k].value >= 0 && isfinite(tolerances[k].value),
                    "%s is %g: a tolerance must be finite and not negative", tolerances[k].name,
                    tolerances[k].value);
    KRY_REQUIRE(context, o->conlim >= 0, "conlim is %g: it must be positive, or 0 for no limit",
                o->conlim);
    KRY_REQUIRE(context, o->max_iterations >= KRYLITH_UNSET,
                "max_iterations is %lld: it cannot be negative", (long long)o->max_iterations);
    KRY_REQUIRE(context, o->fixed_iterations >= KRYLITH_UNSET,
                "fixed_iterations is %lld: it cannot be negative", (long long)o->fixed_iterations);
    KRY_REQUIRE(context, o->max_iterations < 0 || o->fixed_iterations <= o->max_iterations,
                "fixed_iterations is %lld, more than max_iterations, which is %lld",
                (long long)o->fixed_iterations, (long long)o->max_iterations);
    KRY_REQUIRE(context, o->progress_interval >= 0,
                "progress_interval is %lld: it cannot be negative",
                (long long)o->progress_interval);
    KRY_REQUIRE(context, o->history_capacity >= 0,
                "history_capacity is %lld: it cannot be negative", (long long)o->history_capacity);
    return kry_check_array(context, "history", o->history, KRYLITH_HOST, o->history_capacity,
                           sizeof(double));
}

static krylith_status check_unused(krylith_context *context, const krylith_options *o, bool minres)
{
    const struct {
        const char *name;
        bool given, of_minres;
    } fields[] = {{"btol", o->btol != 0, false},
                  {"conlim", o->conlim != 0, false},
                  {"damp", o->damp != 0, false},
                  {"damp_per_column", o->damp_per_column != NULL, false},
                  {"damp_diagonal", o->damp_diagonal != NULL, false},
                  {"damp_toward_x0", o->damp_toward_x0 != 0, false},
                  {"preconditioner_adjoint", o->preconditioner_adjoint != NULL, false},
                  {"rtol", o->rtol != 0, true},
                  {"shift", o->shift != 0, true},
                  {"shift_per_column", o->shift_per_column != NULL, true},
                  {"shift_diagonal", o->shift_diagonal != NULL, true},
                  {"min_length", o->min_length != 0, true}};
    for (size_t k = 0; k < sizeof fields / sizeof *fields; k++)
        KRY_REQUIRE(context, !fields[k].given || fields[k].of_minres == minres,
                    "%s belongs to %s, and has no meaning for %s", fields[k].name,
                    minres ? "LSMR and LSQR" : "MINRES", minres ? "MINRES" : "least squares");
    return KRYLITH_OK;
}

static krylith_status check_diagonal(const kry_solve *solve, const char *name, const void *diagonal,
                                     krylith_memory memory)
{
    const krylith_matrix_desc *desc = &solve->work->matrix->desc;
    return kry_check_array(solve->context, name, diagonal, memory, desc->columns,
                           KRY_SIZE_OF(KRY_REAL_TYPE(desc->type)));
}

/* damp or shift, in its three forms. */
static krylith_status check_offset(const kry_solve *solve, bool minres)
{
    krylith_context *context = solve->context;
    const krylith_options *o = &solve->options;
    const char *name = minres ? "shift" : "damp";
    const char *rule = minres ? "finite" : "finite and not negative";
    const double one = minres ? o->shift : o->damp;
    const double *each = minres ? o->shift_per_column : o->damp_per_column;
    const void *diagonal = minres ? o->shift_diagonal : o->damp_diagonal;

    KRY_REQUIRE(context, isfinite(one) && (minres || one >= 0), "%s is %g: it must be %s", name,
                one, rule);
    KRY_REQUIRE(context, (one != 0) + (each != NULL) + (diagonal != NULL) <= 1,
                "give only one of %s, %s_per_column and %s_diagonal", name, name, name);
    if (each)
        KRY_TRY(kry_check_array(context, minres ? "shift_per_column" : "damp_per_column", each,
                                KRYLITH_HOST, solve->count, sizeof *each));
    for (int64_t c = 0; each && c < solve->count; c++)
        KRY_REQUIRE(context, isfinite(each[c]) && (minres || each[c] >= 0),
                    "%s_per_column[%lld] is %g: it must be %s", name, (long long)c, each[c], rule);
    if (diagonal)
        KRY_TRY(check_diagonal(solve, minres ? "shift_diagonal" : "damp_diagonal", diagonal,
                               o->diagonal_memory));
    return KRYLITH_OK;
}

static krylith_status check_preconditioner(const kry_solve *solve)
{
    krylith_context *context = solve->context;
    const krylith_options *o = &solve->options;
    const krylith_preconditioner kind = o->preconditioner;
    KRY_REQUIRE(context, (unsigned)kind <= KRYLITH_PRECONDITIONER_CALLBACK,
                "preconditioner is %d, which is no krylith_preconditioner", (int)kind);
    KRY_REQUIRE(
        context, kind != KRYLITH_PRECONDITIONER_JACOBI || !kry_is_operator(solve->work->matrix),
        "the Jacobi preconditioner needs a stored matrix: for an operator, give a diagonal");
    KRY_REQUIRE(context, kind == KRYLITH_PRECONDITIONER_DIAGONAL || !o->preconditioner_diagonal,
                "preconditioner_diagonal is given, but preconditioner is not "
                "KRYLITH_PRECONDITIONER_DIAGONAL");
    KRY_REQUIRE(
        context,
        kind == KRYLITH_PRECONDITIONER_CALLBACK ||
            !(o->preconditioner_apply || o->preconditioner_adjoint),
        "preconditioner_apply or preconditioner_adjoint is given, but preconditioner is not "
        "KRYLITH_PRECONDITIONER_CALLBACK");
    KRY_REQUIRE(context, kind != KRYLITH_PRECONDITIONER_CALLBACK || o->preconditioner_apply,
                "preconditioner_apply is NULL");
    KRY_REQUIRE(context, !o->min_length || kind == KRYLITH_PRECONDITIONER_NONE,
                "min_length cannot go with a preconditioner, which changes what is shortest");
    KRY_REQUIRE(context, !o->min_length || !o->x0,
                "min_length cannot go with an x0, whose part in the null space would remain");
    if (kind == KRYLITH_PRECONDITIONER_DIAGONAL)
        KRY_TRY(check_diagonal(solve, "preconditioner_diagonal", o->preconditioner_diagonal,
                               o->preconditioner_memory));
    return KRYLITH_OK;
}

static void complete(kry_solve *solve, bool minres)
{
    const krylith_matrix_desc *desc = &solve->work->matrix->desc;
    krylith_options *o = &solve->options;
    solve->epsilon = KRY_EPSILON_OF(desc->type);
    solve->has_x0 = o->x0 != NULL;
    solve->preconditioned = o->preconditioner != KRYLITH_PRECONDITIONER_NONE;
    if (minres) {
        o->rtol = fmax(o->rtol, solve->epsilon);
    } else {
        o->atol = fmax(o->atol, solve->epsilon);
        o->btol = fmax(o->btol, solve->epsilon);
    }
    if (o->fixed_iterations != KRYLITH_UNSET)
        o->max_iterations = o->fixed_iterations;
    if (o->max_iterations == KRYLITH_UNSET)
        o->max_iterations = KRY_MAX(100, 20 * KRY_MIN(desc->rows, desc->columns));
    /* Far beyond any solve, and safe to add to. */
    o->max_iterations = KRY_MIN(o->max_iterations, INT64_MAX / 4);
    o->progress_interval = KRY_MIN(o->progress_interval, INT64_MAX / 4);
}

krylith_status kry_check_solve(kry_solve *solve, const krylith_vectors *b, const krylith_vectors *x,
                               const krylith_options *options)
{
    krylith_context *context = solve->context;
    const kry_work *work = solve->work;
    const bool minres = work->method == KRYLITH_MINRES;
    krylith_options *o = &solve->options;

    KRY_TRY(krylith_options_init(o, sizeof *o, work->method, work->type));
    if (options)
        KRY_TRY(kry_read_struct(&context->error, "options", o, sizeof *o, options, sizeof o->size));
    KRY_TRY(kry_check_vectors(work->matrix, "b", b, 0, KRYLITH_UNSET, &solve->b));
    solve->count = solve->b.columns;
    KRY_TRY(kry_check_vectors(work->matrix, "x", x, 1, solve->count, &solve->x));
    KRY_REQUIRE(context, !kry_overlap(work->type, &solve->b, &solve->x), "b and x overlap");
    if (o->x0)
        KRY_TRY(kry_check_vectors(work->matrix, "x0", o->x0, 1, solve->count, &solve->x0));
    KRY_TRY(check_numbers(context, o));
    KRY_TRY(check_unused(context, o, minres));
    KRY_TRY(check_offset(solve, minres));
    KRY_TRY(check_preconditioner(solve));
    complete(solve, minres);
    return KRYLITH_OK;
}
