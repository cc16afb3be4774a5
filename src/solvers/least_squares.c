/* The driver of LSMR and LSQR: cycles of iterations, each checked on its true residual. The
 * mathematics is in methods/bidiagonal/. */
#include "solvers/least_squares.h"
#include "methods/bidiagonal/scheme.h"
#include "methods/bidiagonal/verdicts.h"

static void defaults(krylith_options *options, krylith_type type)
{
    options->atol = options->btol = KRY_IS_SINGLE(type) ? 1e-6 : 1e-8;
    options->conlim = 1e8;
}

static const char *own_option(const krylith_options *o)
{
    return o->btol != 0                   ? "btol"
           : o->conlim != 0               ? "conlim"
           : o->damp != 0                 ? "damp"
           : o->damp_per_column           ? "damp_per_column"
           : o->damp_diagonal             ? "damp_diagonal"
           : o->damps                     ? "damps"
           : o->radius != 0               ? "radius"
           : o->lower                     ? "lower"
           : o->upper                     ? "upper"
           : o->damp_toward_x0            ? "damp_toward_x0"
           : o->preconditioner_adjoint    ? "preconditioner_adjoint"
           : o->preconditioner_is_inverse ? "preconditioner_is_inverse"
                                          : NULL;
}

static krylith_status check(kry_solve *solve)
{
    const krylith_options *o = &solve->options;
    const kry_preconditioner_kind *kind = solve->preconditioner_kind;
    const bool given = kind && !kind->diagonal && !kind->follows_a;
    KRY_REQUIRE(solve->context, given || !o->preconditioner_is_inverse,
                "preconditioner_is_inverse needs a preconditioner that is a matrix or a callback");
    KRY_REQUIRE(solve->context, !o->preconditioner_adjoint || !o->preconditioner_is_inverse,
                "preconditioner_adjoint cannot go with preconditioner_is_inverse: such an M is its "
                "own adjoint");
    solve->form = o->preconditioner_is_inverse || (kind && kind->build) ? KRY_INVERSE : KRY_FACTOR;
    solve->m_halves = o->preconditioner_is_inverse ? 1 : 2;
    solve->goal.atol = fmax(o->atol, solve->goal.epsilon);
    solve->goal.btol = fmax(o->btol, solve->goal.epsilon);
    solve->damp_or_shift = (kry_damp_or_shift){
        "damp",
        "damp_per_column",
        o->damp,
        o->damp_per_column,
        {"damp_diagonal", o->damp_diagonal, o->diagonal_memory, .is_signed = false},
        "damps",
        o->damps};
    KRY_REQUIRE(solve->context, o->radius >= 0,
                "radius is %g: it must be positive, or 0 for no limit", o->radius);
    if (o->radius > 0)
        KRY_TRY(kry_check_plain(solve, "radius"));
    KRY_TRY(kry_check_damp_or_shift(solve));
    return kry_is_bounded(o) ? kry_check_bounds(solve) : KRYLITH_OK;
}

static unsigned arrange(kry_solve *solve)
{
    const bool anchored = solve->options.damp_toward_x0 && solve->options.x0;
    solve->progress_stage = KRY_SPARE;
    return (anchored ? KRY_PLACE(KRY_ANCHOR) : 0) |
           (solve->work->frame.applies_m == KRY_FACTOR ? KRY_PLACE(KRY_SPARE) : 0);
}

static krylith_status show_x(kry_solve *solve, void *stage)
{
    return kry_export(solve->work, &solve->x, KRY_X, NULL, stage, KRY_IO_X);
}

/* z = M v for an inverse M, and from that alpha. */
static krylith_status weigh(kry_solve *solve)
{
    KRY_TRY(kry_precondition(solve->preconditioner, solve->work, KRYLITH_FORWARD, KRY_V, KRY_Z));
    return kry_do(solve->work, KRY_STEP_bidiagonal_weigh);
}

/* alpha v = A^H u - beta v, with M^H before A^H if M is a factor; and z = M v. The step applies a
 * diagonal M by itself. */
static krylith_status step_v(kry_solve *solve)
{
    kry_work *work = solve->work;
    if (work->frame.applies_m != KRY_FACTOR) {
        KRY_TRY(kry_do(work, KRY_STEP_bidiagonal_v));
        return work->frame.applies_m ? weigh(solve) : KRYLITH_OK;
    }
    const kry_block weighed = kry_block_of(work, KRY_SPARE);
    KRY_TRY(kry_do(work, KRY_STEP_gradient));
    KRY_TRY(kry_precondition(solve->preconditioner, work, KRYLITH_ADJOINT, KRY_SCALING, KRY_SPARE));
    KRY_TRY(kry_do_given(work, KRY_STEP_bidiagonal_v, &weighed));
    return kry_precondition(solve->preconditioner, work, KRYLITH_FORWARD, KRY_V, KRY_Z);
}

static krylith_status pass(kry_solve *solve)
{
    if (solve->work->frame.applies_m != KRY_FACTOR) {
        KRY_TRY(kry_do_both(solve->work));
        return solve->work->frame.applies_m ? weigh(solve) : KRYLITH_OK;
    }
    KRY_TRY(kry_do(solve->work, KRY_STEP_bidiagonal_u));
    return step_v(solve);
}

/* The first residual, and with a preconditioner the norm of the matrix without it. */
static krylith_status prepare(kry_solve *solve)
{
    kry_work *work = solve->work;
    const bool preconditioned = solve->goal.preconditioned;
    const bool first = solve->stages == 1;
    const int directions[] = {KRY_V, KRY_H, KRY_HBAR};
    for (size_t k = 0; k < sizeof directions / sizeof *directions; k++)
        KRY_TRY(kry_clear(work, directions[k]));
    if (work->frame.vector[KRY_ANCHOR] && first)
        KRY_TRY(kry_copy_rhs(work, KRY_ANCHOR, KRY_X, 0, solve->count));
    if (first && preconditioned && !solve->preconditioner->leaves_norm)
        KRY_TRY(kry_do_by_columns(solve->preconditioner, work, KRY_STEP_line_norms));
    KRY_TRY(solve->from_zero ? kry_do_given(work, KRY_STEP_damped_residual, NULL)
                             : kry_do(work, KRY_STEP_damped_residual));
    KRY_TRY(kry_fetch_states(work));
    kry_read_norms(solve, KRY_TASK_CYCLE);

    for (int64_t c = 0; c < solve->count; c++)
        if (solve->rhs[c].task == KRY_TASK_CYCLE)
            kry_bidiagonal_begin_stage(&solve->goal, &solve->rhs[c], &work->states[c], first);
    return KRYLITH_OK;
}

krylith_status kry_begin_bidiagonal(kry_solve *solve)
{
    kry_work *work = solve->work;
    for (int64_t c = 0; c < solve->count; c++) {
        if (solve->rhs[c].task == KRY_TASK_CYCLE) {
            kry_bidiagonal_begin(&solve->goal, &solve->rhs[c], &work->states[c],
                                 work->frame.vector[KRY_DIAGONAL]);
            work->states[c].deferred = work->frame.applies_m == KRY_INVERSE;
        }
    }
    KRY_TRY(kry_start(solve));
    if (work->frame.applies_m)
        KRY_TRY(kry_clear(work, KRY_Z));
    return step_v(solve);
}

static krylith_status begin_cycle(kry_solve *solve)
{
    kry_work *work = solve->work;
    bool restarting = false;
    for (int64_t c = 0; c < solve->count; c++)
        restarting |= solve->rhs[c].task == KRY_TASK_CYCLE && solve->rhs[c].cycles > 0;
    KRY_TRY(kry_begin_bidiagonal(solve));
    if (!restarting || !solve->goal.preconditioned)
        return KRYLITH_OK;
    KRY_TRY(kry_fetch_states(work));
    KRY_TRY(kry_judge_each(solve, KRY_TASK_CYCLE, kry_bidiagonal_judge_doubt));
    return kry_send_states(work);
}

/* Where the last update has left the trust region, shortens it to end on the boundary. */
static krylith_status return_to_boundary(kry_solve *solve)
{
    kry_work *work = solve->work;
    if (kry_count_halted(work, KRY_HALT_BOUNDARY) == 0)
        return KRYLITH_OK;
    for (int64_t c = 0; c < solve->count; c++) {
        kry_state *state = &work->states[c];
        state->halt = state->halt == KRY_HALT_BOUNDARY ? KRY_RUNNING : KRY_HALT_IDLE;
        state->weights.keep = state->iteration > 1;
    }
    KRY_TRY(kry_send_states(work));
    KRY_TRY(kry_do(work, KRY_STEP_undo_update));
    return kry_do(work, KRY_STEP_redo_update);
}

static krylith_status measure(kry_solve *solve, kry_task task)
{
    if (!kry_select(solve, task))
        return KRYLITH_OK;
    for (int64_t c = 0; c < solve->count; c++)
        solve->work->states[c].weights.tail = 1;
    KRY_TRY(kry_send_states(solve->work));
    return kry_measure(solve, task, KRY_STEP_damped_residual, KRY_STEP_gradient);
}

/* Weighs the gradient that a check has left in v, as if it were the first v of a cycle. That v
 * would have been divided by beta, which M's scale makes up for. */
static krylith_status weigh_gradient(kry_solve *solve)
{
    kry_work *work = solve->work;
    for (int64_t c = 0; c < solve->count; c++) {
        kry_state *state = &work->states[c];
        if (solve->rhs[c].task != KRY_TASK_CYCLE)
            continue;
        kry_bidiagonal_restart(state, state->squares.r + state->squares.tail);
        state->m_scale = fmax(KRY_SQUARE(state->beta), DBL_MIN);
    }
    KRY_TRY(kry_start(solve));
    KRY_TRY(weigh(solve));
    KRY_TRY(kry_fetch_states(work));
    for (int64_t c = 0; c < solve->count; c++)
        work->states[c].m_scale = 1;
    return KRYLITH_OK;
}

/* With an exact M, x + M A^H r solves the normal equations. An iteration would find the same x, but
 * would read A twice more to learn that. */
static krylith_status step_directly(kry_solve *solve)
{
    kry_work *work = solve->work;
    for (int64_t c = 0; c < solve->count; c++)
        work->states[c].weights.tail = 1;
    KRY_TRY(kry_send_states(work));
    KRY_TRY(kry_do_keeping_normal(solve, KRY_STEP_gradient));
    KRY_TRY(kry_precondition(solve->preconditioner, work, KRYLITH_FORWARD, KRY_V, KRY_Z));
    for (int64_t c = 0; c < solve->count; c++)
        if (solve->rhs[c].task == KRY_TASK_CYCLE)
            KRY_TRY(kry_add_to_rhs(work, KRY_X, KRY_Z, c));
    KRY_TRY(measure(solve, KRY_TASK_CYCLE));

    bool weighs = false;
    for (int64_t c = 0; c < solve->count; c++)
        weighs |= solve->rhs[c].task == KRY_TASK_CYCLE &&
                  !kry_solves_equations(&solve->goal, &solve->rhs[c]);
    if (weighs)
        KRY_TRY(weigh_gradient(solve));
    return kry_judge_each(solve, KRY_TASK_CYCLE, kry_bidiagonal_judge_direct);
}

static krylith_status run(kry_solve *solve)
{
    if (kry_select(solve, KRY_TASK_CYCLE)) {
        KRY_TRY(prepare(solve));
        if (solve->may_step_directly && solve->preconditioner->is_exact)
            KRY_TRY(step_directly(solve));
        if (kry_is_bounded(&solve->options))
            KRY_TRY(kry_run_within_bounds(solve));
    }
    while (kry_select(solve, KRY_TASK_CYCLE)) {
        KRY_TRY(begin_cycle(solve));
        KRY_TRY(kry_iterate(solve));
        KRY_TRY(return_to_boundary(solve));
        KRY_TRY(measure(solve, KRY_TASK_CYCLE));
        KRY_TRY(kry_judge_each(solve, KRY_TASK_CYCLE, kry_bidiagonal_judge));
    }
    return measure(solve, KRY_TASK_MEASURE);
}

#define LEAST_SQUARES(its_name, word, its_scheme, other)                                           \
    {                                                                                              \
        .name = its_name, .spelling = (word), .scheme = &its_scheme, .owner = "LSMR and LSQR",     \
        .purpose = "least squares", .own_option = own_option, .defaults = defaults,                \
        .check = check, .arrange = arrange, .run = run, .pass = pass, .show_x = show_x,            \
        .with_radius = other                                                                       \
    }

static const kry_method lsqr_with_hbar =
    LEAST_SQUARES(KRYLITH_LSQR, "lsqr", kry_lsqr_scheme_with_hbar, NULL);
const kry_method kry_lsmr_method = LEAST_SQUARES(KRYLITH_LSMR, "lsmr", kry_lsmr_scheme, NULL);
const kry_method kry_lsqr_method =
    LEAST_SQUARES(KRYLITH_LSQR, "lsqr", kry_lsqr_scheme, &lsqr_with_hbar);
