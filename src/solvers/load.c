/* Brings a problem into the workspace, and chooses its units: the powers of two that put the
 * largest entries of A, b and the preconditioner near 1. */
#include "solvers/solve.h"

/* Bounds on the squares of kry_probe_value, and their mean. */
#define PROBE_LARGEST_SQUARE 2.25
#define PROBE_MEAN_SQUARE (13.0 / 12)

/* Exponents that depend on the precision. */
typedef struct ranges {
    int a_scale; /* the most that the vectors' type can undo of A's scale */
    int start;   /* an x0 this much too large would overflow, and is worse than none */
    int extreme; /* an x in units beyond this may not be representable */
} ranges;

static ranges ranges_of(krylith_type type)
{
    return KRY_IS_SINGLE(type) ? (ranges){100, 30, 60} : (ranges){1000, 200, 700};
}

static int exponent_of(double magnitude, int limit)
{
    const int exponent = magnitude > 0 && isfinite(magnitude) ? ilogb(magnitude) : 0;
    return KRY_MAX(-limit, KRY_MIN(exponent, limit));
}

static kry_factor power_of_two(int exponent)
{
    const int bounded = KRY_MAX(-2040, KRY_MIN(exponent, 2040));
    return (kry_factor){ldexp(1, bounded / 2), ldexp(1, bounded - bounded / 2)};
}

static double largest(const kry_state *state, int slot)
{
    return kry_magnitude(state->largest[slot]);
}

static const void *offset_diagonal(const kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    return o->damp_diagonal ? o->damp_diagonal : o->shift_diagonal;
}

/* The vector that A multiplies. A product done elsewhere needs it in one place, while MINRES's q
 * alternates between two. */
static int place_of_z(const kry_solve *solve)
{
    const kry_work *work = solve->work;
    const bool minres = work->method == KRYLITH_MINRES;
    const bool elsewhere = kry_is_operator(work->matrix) || work->product_elsewhere;
    return solve->preconditioned || (minres && elsewhere) ? KRY_Z : minres ? KRY_Q : KRY_V;
}

static bool has_scaling(const kry_solve *solve)
{
    return solve->preconditioned &&
           solve->options.preconditioner != KRYLITH_PRECONDITIONER_CALLBACK;
}

static int progress_stage(const kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    if (!o->progress || !o->progress_x || solve->x.memory == kry_home(solve->context))
        return KRY_NO_STAGE;
    if (solve->work->method != KRYLITH_MINRES)
        return KRY_SPARE;
    return has_scaling(solve) ? KRY_Z : KRY_SCALING;
}

static unsigned places_wanted(const kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    unsigned places = KRY_PLACE(place_of_z(solve));
    if (solve->preconditioned)
        places |= KRY_PLACE(KRY_SCALING);
    if (o->preconditioner == KRYLITH_PRECONDITIONER_CALLBACK)
        places |= KRY_PLACE(KRY_SPARE);
    if (offset_diagonal(solve))
        places |= KRY_PLACE(KRY_DIAGONAL);
    if (o->damp_toward_x0 && solve->has_x0)
        places |= KRY_PLACE(KRY_ANCHOR);
    if (solve->progress_stage != KRY_NO_STAGE)
        places |= KRY_PLACE(solve->progress_stage);
    return places;
}

static krylith_status arrange(kry_solve *solve)
{
    kry_work *work = solve->work;
    kry_frame *frame = &work->frame;
    const krylith_options *o = &solve->options;
    solve->progress_stage = progress_stage(solve);
    const unsigned wanted = places_wanted(solve);
    KRY_TRY(kry_require_vectors(work, wanted));
    kry_work_reset(work, solve->count);
    frame->applies_m = o->preconditioner == KRYLITH_PRECONDITIONER_CALLBACK;
    frame->has_scaling = has_scaling(solve);
    frame->builds_scaling = o->preconditioner == KRYLITH_PRECONDITIONER_JACOBI;
    frame->history_capacity = o->history_capacity;
    frame->z = place_of_z(solve);
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        if (kry_optional_places(work->method) & ~wanted & KRY_PLACE(place))
            frame->vector[place] = NULL;
    return KRYLITH_OK;
}

/* The place of the first value below `least` or not finite, or -1. */
static krylith_status find_below(kry_solve *solve, int place, double least, long long *at)
{
    const kry_first_below_args args = {kry_block_of(solve->work, place), solve->x.rows, least};
    uint64_t fault;
    KRY_TRY(kry_search(solve->context, KRY_MAP_first_below, &args, args.count, 1, &fault));
    *at = fault == 0 ? -1 : args.count - (int64_t)fault;
    return KRYLITH_OK;
}

static krylith_status import_diagonal(kry_solve *solve, const char *name, const void *diagonal,
                                      krylith_memory memory, int place, int slot, double least)
{
    krylith_vectors vector = krylith_vector(diagonal, solve->x.rows, memory);
    long long at;
    vector.ld = vector.rows;
    KRY_TRY(kry_import(solve->work, &vector, place, solve->work->place[KRY_V], slot));
    KRY_TRY(find_below(solve, place, least, &at));
    KRY_REQUIRE(solve->context, at < 0, "%s[%lld] is %s", name, at,
                least == 0 ? "negative or not finite" : "not finite");
    return KRYLITH_OK;
}

/* Copies the caller's arrays, and notes the magnitudes of those and of what callbacks return. */
static krylith_status import_problem(kry_solve *solve, bool *indefinite)
{
    kry_work *work = solve->work;
    const krylith_options *o = &solve->options;
    const bool minres = work->method == KRYLITH_MINRES;
    if (offset_diagonal(solve))
        KRY_TRY(import_diagonal(solve, minres ? "shift_diagonal" : "damp_diagonal",
                                offset_diagonal(solve), o->diagonal_memory, KRY_DIAGONAL,
                                KRY_IO_DIAGONAL, minres ? -INFINITY : 0));
    if (o->preconditioner == KRYLITH_PRECONDITIONER_DIAGONAL) {
        long long at = -1;
        KRY_TRY(import_diagonal(solve, "preconditioner_diagonal", o->preconditioner_diagonal,
                                o->preconditioner_memory, KRY_SCALING, KRY_IO_SCALING, -INFINITY));
        if (minres)
            KRY_TRY(find_below(solve, KRY_SCALING, DBL_TRUE_MIN, &at));
        *indefinite = at >= 0;
    }
    KRY_TRY(kry_import(work, &solve->b, KRY_B, work->place[KRY_U], KRY_IO_B));
    KRY_TRY(solve->has_x0 ? kry_import(work, &solve->x0, KRY_X, work->place[KRY_V], KRY_IO_X0)
                          : kry_clear(work, KRY_X));

    if (work->frame.applies_m) {
        const kry_largest_entry_args args = {.block = kry_block_of(work, KRY_Z)};
        KRY_TRY(kry_fill_with_probe(work, KRY_SCALING, 0));
        KRY_TRY(kry_precondition(solve, false, KRY_SCALING, KRY_Z));
        KRY_TRY(kry_map_rhs(work, KRY_MAP_largest_entry, &args, KRY_Z, KRY_IO_SCALING));
    }
    if (kry_is_operator(solve->work->matrix)) {
        kry_largest_entry_args args = {0};
        KRY_TRY(kry_fill_with_probe(work, KRY_V, 0));
        KRY_TRY(kry_call_operator(work, KRYLITH_FORWARD, KRY_V, &args.block));
        KRY_TRY(kry_map_rhs(work, KRY_MAP_largest_entry, &args, KRY_U, KRY_IO_OPERATOR));
    }
    return kry_fetch_states(work);
}

static void choose_units(kry_solve *solve, int64_t c)
{
    const krylith_options *o = &solve->options;
    const ranges range = ranges_of(solve->work->type);
    kry_rhs *column = &solve->columns[c];
    kry_state *state = &solve->work->states[c];
    const double *each = o->damp_per_column ? o->damp_per_column : o->shift_per_column;
    const double offset = each ? each[c] : o->damp + o->shift;
    const double offset_size = fmax(fabs(offset), largest(state, KRY_IO_DIAGONAL));
    const double a = kry_is_operator(solve->work->matrix) ? largest(state, KRY_IO_OPERATOR)
                                                          : solve->work->matrix->largest;
    const double b = largest(state, KRY_IO_B);
    const double x0 = largest(state, KRY_IO_X0);
    const double m = largest(state, KRY_IO_SCALING);
    if (!isfinite(a) || !isfinite(b) || !isfinite(x0) || !isfinite(m)) {
        kry_stop(column, KRYLITH_STOP_NON_FINITE, false);
        column->norms = (kry_norms){NAN, NAN, NAN, 0, NAN};
        return; /* with every factor 0 */
    }

    const int ea = exponent_of(fmax(a, offset_size), range.a_scale);
    const int start = exponent_of(x0, INT16_MAX) + ea; /* the size of A x0 */
    const bool anchored = o->damp_toward_x0 && offset_size > 0 && x0 > 0;
    int eb = exponent_of(b, INT16_MAX);
    if (anchored && (b == 0 || start > eb))
        eb = start;
    column->a_exponent = ea;
    column->b_exponent = eb;
    column->m_exponent = solve->work->frame.builds_scaling ? -ea : exponent_of(m, range.a_scale);
    solve->extreme |= eb - ea > range.extreme || eb - ea < -range.extreme;

    state->factor[KRY_IO_B] = power_of_two(-eb);
    state->factor[KRY_IO_X] = power_of_two(eb - ea);
    state->factor[KRY_IO_X_BACK] = power_of_two(ea - eb);
    if (anchored || (b > 0 && start - eb <= range.start))
        state->factor[KRY_IO_X0] = power_of_two(ea - eb);
    state->factor[KRY_IO_DIAGONAL] = power_of_two(-ea);
    state->factor[KRY_IO_SCALING] = power_of_two(-column->m_exponent);
    state->weights.a_scale = ldexp(1, -ea);
    state->weights.damp_or_shift = ldexp(offset, -ea);
    state->m_scale = solve->work->frame.applies_m ? ldexp(1, -column->m_exponent) : 1;
    state->tests.norm_floor =
        ldexp(fmax(kry_is_operator(solve->work->matrix) ? 0 : a, offset_size), -ea);
}

static void set_tests(const kry_solve *solve, kry_state *state)
{
    state->method = solve->work->method;
    state->tests.conlim = solve->options.conlim;
    state->tests.epsilon = solve->epsilon;
    state->tests.tiny = KRY_TINY_SQUARED(KRY_IS_SINGLE(solve->work->type));
    state->tests.limit = solve->options.max_iterations;
    state->tests.obey = solve->options.fixed_iterations == KRYLITH_UNSET;
    state->tests.preconditioned = solve->preconditioned;
}

/* An operator's product with the probe p bounds |A| from below by |A p| / |p|, and as the signs of
 * p are random it estimates the Frobenius norm. */
static krylith_status size_operator(kry_solve *solve)
{
    kry_work *work = solve->work;
    const kry_block product = {work->product.data, 1, work->frame.ld[0], work->type};
    const double parts = KRY_IS_COMPLEX(work->type) ? 2 : 1;
    const double probe_squared = PROBE_LARGEST_SQUARE * parts * fmax(1, (double)solve->x.rows);
    KRY_TRY(kry_do_given(work, KRY_STEP_forward_product, &product));
    KRY_TRY(kry_fetch_states(work));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_tests *tests = &work->states[c].tests;
        const double squared = work->states[c].squares.matrix;
        tests->norm_floor = fmax(tests->norm_floor, sqrt(squared / probe_squared));
        tests->plain_norm = sqrt(squared / (PROBE_MEAN_SQUARE * parts));
    }
    return kry_send_states(work);
}

krylith_status kry_load(kry_solve *solve)
{
    kry_work *work = solve->work;
    bool indefinite = false;
    KRY_TRY(arrange(solve));
    KRY_TRY(kry_send_states(work));
    KRY_TRY(import_problem(solve, &indefinite));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *column = &solve->columns[c];
        *column = (kry_rhs){.best_excess = INFINITY, .condition = 1};
        choose_units(solve, c);
        set_tests(solve, &work->states[c]);
        if (indefinite && column->task == KRY_TASK_CYCLE) {
            column->stop = KRYLITH_STOP_INDEFINITE_PRECONDITIONER;
            column->task = KRY_TASK_MEASURE;
        }
    }
    kry_select(solve, KRY_TASK_CYCLE);
    KRY_TRY(kry_send_states(work));

    KRY_TRY(kry_scale(work, KRY_B, KRY_IO_B));
    if (solve->has_x0)
        KRY_TRY(kry_scale(work, KRY_X, KRY_IO_X0));
    if (offset_diagonal(solve))
        KRY_TRY(kry_scale(work, KRY_DIAGONAL, KRY_IO_DIAGONAL));
    if (solve->options.preconditioner == KRYLITH_PRECONDITIONER_DIAGONAL)
        KRY_TRY(kry_scale(work, KRY_SCALING, KRY_IO_SCALING));
    return kry_is_operator(solve->work->matrix) ? size_operator(solve) : KRYLITH_OK;
}

krylith_status kry_reload_b(kry_solve *solve)
{
    KRY_TRY(kry_import(solve->work, &solve->b, KRY_B, solve->work->place[KRY_U], KRY_NO_SLOT));
    return kry_scale(solve->work, KRY_B, KRY_IO_B);
}
