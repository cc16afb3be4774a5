/* Brings a problem into the workspace, in the units that methods/units.h chooses. */
#include "runtime/ranks.h"
#include "solvers/solve.h"
#include "workspace/reduction.h"

/* Bounds on the squares of kry_probe_value, and their mean. */
#define PROBE_LARGEST_SQUARE 2.25
#define PROBE_MEAN_SQUARE (13.0 / 12)

krylith_status kry_check_plain(const kry_solve *solve, const char *name)
{
    KRY_REQUIRE(solve->context, !solve->preconditioner_kind && !solve->options.x0,
                "%s cannot go with %s, as it needs the Krylov space of A and b themselves", name,
                solve->preconditioner_kind ? "a preconditioner" : "an x0");
    return KRYLITH_OK;
}

krylith_status kry_check_damp_or_shift(kry_solve *solve)
{
    krylith_context *context = solve->context;
    kry_damp_or_shift *given = &solve->damp_or_shift;
    if (given->path) {
        KRY_REQUIRE(context, !given->each, "give only one of %s and %s", given->name_of_each,
                    given->name_of_path);
        KRY_TRY(kry_check_plain(solve, given->name_of_path));
        given->each = given->path;
        given->name_of_each = given->name_of_path;
    }
    const double *each = given->each;
    const bool is_signed = given->diagonal.is_signed;
    const char *rule = is_signed ? "finite" : "finite and not negative";

    KRY_REQUIRE(context, isfinite(given->one) && (is_signed || given->one >= 0),
                "%s is %g: it must be %s", given->name, given->one, rule);
    KRY_REQUIRE(context, (given->one != 0) + (each != NULL) + (given->diagonal.values != NULL) <= 1,
                "give only one of %s, %s and %s", given->name, given->name_of_each,
                given->diagonal.name);
    if (each)
        KRY_TRY(kry_check_array(context, given->name_of_each, each, KRYLITH_HOST, solve->count,
                                sizeof *each));
    for (int64_t c = 0; each && c < solve->count; c++)
        KRY_REQUIRE(context, isfinite(each[c]) && (is_signed || each[c] >= 0),
                    "%s[%lld] is %g: it must be %s", given->name_of_each, (long long)c, each[c],
                    rule);
    return given->diagonal.values ? kry_check_diagonal(solve->a, &given->diagonal) : KRYLITH_OK;
}

krylith_status kry_arrange(kry_solve *solve)
{
    kry_work *work = solve->work;
    kry_frame *frame = &work->frame;
    const krylith_options *o = &solve->options;
    kry_reset_frame(work, solve->count);
    frame->history_capacity = o->history_capacity;

    unsigned used = kry_arrange_preconditioner(solve->preconditioner, frame);
    used |= solve->method->arrange(solve);
    if (solve->damp_or_shift.diagonal.values)
        used |= KRY_PLACE(KRY_DIAGONAL);
    /* A product done elsewhere needs z in one place. */
    if (frame->z_flips && work->product_elsewhere && !work->a->follows_flips)
        used |= KRY_PLACE(KRY_Z);
    if (used & KRY_PLACE(KRY_Z)) {
        frame->z = KRY_Z;
        frame->z_flips = 0;
    }

    const bool staged = o->progress && o->progress_x && solve->x.memory != kry_home(solve->context);
    KRY_TRY(kry_require_vectors(work, used | (staged ? KRY_PLACE(solve->progress_stage) : 0)));
    if (!staged)
        solve->progress_stage = KRY_NO_STAGE;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        if (work->scheme->vectors[place].traits & KRY_OPTIONAL)
            frame->vector[place] = used & KRY_PLACE(place) ? work->place[place] : NULL;
    return KRYLITH_OK;
}

/* Copies the caller's arrays, and notes their magnitudes in the states. That of an A which is not
 * stored comes from its product with a probe. */
static krylith_status import_problem(kry_solve *solve)
{
    kry_work *work = solve->work;
    const krylith_matrix *stored = kry_measured(work->a);
    for (int64_t c = 0; stored && c < solve->count; c++)
        work->states[c].largest[KRY_IO_OPERATOR] =
            kry_magnitude_bits((kry_number){kry_largest_for(stored, c), 0});
    KRY_TRY(kry_send_states(work));

    if (solve->damp_or_shift.diagonal.values)
        KRY_TRY(kry_import_diagonal(work, &solve->damp_or_shift.diagonal, KRY_DIAGONAL,
                                    KRY_IO_DIAGONAL));
    KRY_TRY(kry_import(work, &solve->b, KRY_B, work->place[KRY_FREE(0)], KRY_IO_B));
    if (kry_is_bounded(&solve->options))
        KRY_TRY(kry_load_bounds(solve));
    KRY_TRY(solve->options.x0
                ? kry_import(work, &solve->x0, KRY_X, work->place[KRY_FREE(1)], KRY_IO_X0)
                : kry_clear(work, KRY_X));
    KRY_TRY(kry_load_preconditioner(solve->preconditioner, work, &solve->options));
    KRY_TRY(kry_meet(solve->context, KRYLITH_OK));
    if (!stored) {
        KRY_TRY(kry_fill_with_probe(work, KRY_FREE(1), 0));
        KRY_TRY(kry_apply_a(work, KRYLITH_FORWARD, KRY_FREE(1)));
        KRY_TRY(
            kry_note_largest(work, kry_product_block(work, KRYLITH_FORWARD), 0, KRY_IO_OPERATOR));
    }
    KRY_TRY(kry_reduce_largest(work));
    return kry_fetch_states(work);
}

kry_scales kry_scales_of(const kry_solve *solve)
{
    return (kry_scales){.type = solve->a->type,
                        .damp_or_shift = solve->damp_or_shift.one,
                        .sizing = solve->damp_or_shift.one,
                        .damp_toward_x0 = solve->options.damp_toward_x0,
                        .a_is_stored = kry_measured(solve->a),
                        .m_follows_a =
                            solve->preconditioner_kind && solve->preconditioner_kind->follows_a,
                        .applies_m = solve->work->frame.applies_m};
}

kry_tests kry_tests_of(const kry_solve *solve)
{
    return (kry_tests){.conlim = solve->options.conlim,
                       .epsilon = solve->goal.epsilon,
                       .tiny = KRY_TINY_SQUARED(KRY_IS_SINGLE(solve->a->type)),
                       .limit = solve->options.max_iterations,
                       .preconditioned = solve->preconditioner_kind != NULL,
                       .obey = solve->options.fixed_iterations == KRYLITH_UNSET,
                       .seeks_curvature = solve->options.stop_at_negative_curvature != 0};
}

static void begin_rhs(kry_solve *solve, int64_t c, double least_of_path)
{
    const kry_damp_or_shift *given = &solve->damp_or_shift;
    kry_state *state = &solve->work->states[c];
    kry_scales scales = kry_scales_of(solve);
    if (given->each) {
        scales.damp_or_shift = given->each[c];
        scales.sizing = given->path ? least_of_path : given->each[c];
    }
    state->method = solve->work->scheme->method;
    state->tests = kry_tests_of(solve);
    kry_choose_units(&scales, &solve->rhs[c], state);
    solve->extreme |= solve->rhs[c].extreme;
    if (solve->options.radius > 0)
        state->tests.inverse_radius_squared = fmin(
            DBL_MAX,
            pow(ldexp(solve->options.radius, solve->rhs[c].a_exponent - solve->rhs[c].b_exponent),
                -2));
}

/* An operator's product with the probe p bounds |A| from below by |A p| / |p|, and as the signs of
 * p are random it estimates the Frobenius norm. */
static krylith_status size_operator(kry_solve *solve)
{
    kry_work *work = solve->work;
    const kry_block product = kry_product_block(work, KRYLITH_FORWARD);
    const double parts = KRY_IS_COMPLEX(work->type) ? 2 : 1;
    const double probe_squared =
        PROBE_LARGEST_SQUARE * parts * fmax(1, (double)kry_full_size(work->a, 1));
    KRY_TRY(kry_do_given(work, KRY_STEP_forward_product, &product));
    KRY_TRY(kry_fetch_states(work));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_tests *tests = &work->states[c].tests;
        const double squared = work->states[c].squares.matrix;
        tests->norm_floor = fmax(tests->norm_floor, sqrt(squared / probe_squared));
        if (!kry_has_entries(work->a))
            tests->plain_norm = sqrt(squared / (PROBE_MEAN_SQUARE * parts));
    }
    return kry_send_states(work);
}

krylith_status kry_load(kry_solve *solve)
{
    kry_work *work = solve->work;
    KRY_TRY(kry_arrange(solve));
    kry_reset_states(work);
    KRY_TRY(import_problem(solve));
    KRY_TRY(kry_check_size(work->a, kry_magnitude(work->states[0].largest[KRY_IO_OPERATOR])));
    int64_t indefinite = solve->preconditioner->indefinite;
    KRY_TRY(kry_agree(work, &indefinite));
    double least_of_path = INFINITY;
    for (int64_t c = 0; solve->damp_or_shift.path && c < solve->count; c++)
        least_of_path = fmin(least_of_path, fabs(solve->damp_or_shift.path[c]));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *rhs = &solve->rhs[c];
        begin_rhs(solve, c, least_of_path);
        if (indefinite && rhs->task == KRY_TASK_CYCLE) {
            rhs->stop = KRYLITH_STOP_INDEFINITE_PRECONDITIONER;
            rhs->task = KRY_TASK_MEASURE;
        }
    }
    kry_select(solve, KRY_TASK_CYCLE);
    KRY_TRY(kry_send_states(work));

    KRY_TRY(kry_scale(work, KRY_B, KRY_IO_B));
    solve->from_zero = !solve->options.x0 && !kry_is_bounded(&solve->options);
    if (solve->options.x0)
        KRY_TRY(kry_scale(work, KRY_X, KRY_IO_X0));
    if (kry_is_bounded(&solve->options))
        KRY_TRY(kry_start_within_bounds(solve));
    if (solve->damp_or_shift.diagonal.values)
        KRY_TRY(kry_scale(work, KRY_DIAGONAL, KRY_IO_DIAGONAL));
    solve->stages = 0;
    return kry_measured(work->a) ? KRYLITH_OK : size_operator(solve);
}

krylith_status kry_reload_b(kry_solve *solve)
{
    KRY_TRY(
        kry_import(solve->work, &solve->b, KRY_B, solve->work->place[KRY_FREE(0)], KRY_NO_SLOT));
    return kry_scale(solve->work, KRY_B, KRY_IO_B);
}
