/* The automatic method. It runs MINRES or LSMR in stages: with Jacobi while that promises to be the
 * quicker way, then with a built preconditioner, and then on from the true residual until the
 * scale-free check agrees. */

#include "methods/scale_free.h"
#include "solvers/solver.h"
#include "workspace/distributed.h"

/* A stage with a near inverse gains if it brings the residual down to this fraction. */
#define GAINING 0.5
/* A residual within this many tolerances is held up by rounding, and not by a null space. */
#define NEAR_MISS 100

enum {
    LARGEST_INDEFINITE = 128, /* an order at which MINRES's factor is still quick on a GPU */
    FIRST_WATCHED = 200       /* iterations; a near inverse that works needs fewer */
};

static void defaults(krylith_options *options, krylith_type type)
{
    kry_method_of(KRYLITH_MINRES)->defaults(options, type);
    options->preconditioner = KRYLITH_PRECONDITIONER_AUTO;
}

static krylith_status is_hermitian(kry_operator *a, bool trusted, bool *hermitian)
{
    const krylith_matrix *stored = kry_measured(a);
    const bool square = a->share ? kry_share_of(a->share)->aligned : a->rows == a->columns;
    *hermitian = square && (stored || trusted || a->lacks_adjoint);
    if (!*hermitian || !stored || trusted)
        return KRYLITH_OK;
    const krylith_status status =
        a->share ? kry_judge_share(a->share) : kry_matrix_require(a->stored, KRY_NEED_SYMMETRY);
    if (stored->symmetry != KRY_ASYMMETRIC)
        return status;
    *hermitian = false;
    a->context->error.text[0] = '\0';
    return KRYLITH_OK;
}

/* Whether A is large and dense, and its diagonal shows that Cholesky cannot factor it. MINRES would
 * need L |D| L^H, which costs many times as much as the factor of least squares. */
static krylith_status is_costly_for_minres(const kry_operator *a, bool *costly)
{
    *costly = false;
    if (!a->stored || !kry_is_dense(a->stored) || kry_batch_of(a) || a->rows <= LARGEST_INDEFINITE)
        return KRYLITH_OK;
    const kry_dense dense = kry_matrix_dense(a->stored, KRYLITH_FORWARD);
    const kry_first_below_args diagonal = {
        {(void *)dense.values, dense.row_stride + dense.column_stride, 0, a->type},
        a->rows,
        DBL_TRUE_MIN};
    uint64_t found;
    KRY_TRY(kry_search(a->context, KRY_MAP_first_below, &diagonal, a->rows, 1, &found));
    *costly = found != 0;
    return KRYLITH_OK;
}

static krylith_status choose(kry_operator *a, bool trusts_symmetry, krylith_options *o,
                             const kry_method **chosen)
{
    const bool damped = o->damp != 0 || o->damp_per_column || o->damp_diagonal || o->damps;
    const bool shifted = o->shift != 0 || o->shift_per_column || o->shift_diagonal || o->shifts;
    const char *unused = o->atol != 0                    ? "atol"
                         : o->btol != 0                  ? "btol"
                         : o->conlim != 0                ? "conlim"
                         : o->min_length                 ? "min_length"
                         : o->radius != 0                ? "radius"
                         : o->stop_at_negative_curvature ? "stop_at_negative_curvature"
                                                         : NULL;
    KRY_REQUIRE(a->context, !unused,
                "%s belongs to the named methods: the automatic one obeys rtol alone", unused);
    KRY_REQUIRE(a->context, !damped || !shifted,
                "damp makes this a least-squares problem, which cannot have a shift");
    KRY_REQUIRE(a->context, !kry_is_bounded(o) || !shifted,
                "bounds make this a least-squares problem, which cannot have a shift");

    bool hermitian = shifted;
    if (!shifted && !damped && !kry_is_bounded(o) && !o->preconditioner_is_inverse &&
        !o->preconditioner_adjoint)
        KRY_TRY(is_hermitian(a, trusts_symmetry, &hermitian));
    bool costly = false;
    if (hermitian && !shifted && o->preconditioner == KRYLITH_PRECONDITIONER_AUTO)
        KRY_TRY(is_costly_for_minres(a, &costly));
    hermitian = hermitian && !costly;
    *chosen = kry_method_of(hermitian ? KRYLITH_MINRES : KRYLITH_LSMR);
    if (!hermitian) {
        o->atol = o->btol = o->rtol;
        o->rtol = 0;
    }
    o->damp_toward_x0 = o->damp_toward_x0 && damped;
    if ((!kry_has_entries(a) || o->damps || o->shifts) &&
        o->preconditioner == KRYLITH_PRECONDITIONER_AUTO)
        o->preconditioner = KRYLITH_PRECONDITIONER_NONE;
    return KRYLITH_OK;
}

/* Leaves open what Jacobi has not solved. */
static krylith_status begin_cheaply(kry_solve *solve, bool *any_open)
{
    bool tried;
    KRY_TRY(kry_try_jacobi_first(solve, &tried));
    if (!tried)
        return KRYLITH_OK;
    KRY_TRY(kry_confirm(solve));

    *any_open = false;
    for (int64_t c = 0; c < solve->count; c++) {
        if (!kry_is_open(solve, c))
            continue;
        KRY_TRY(kry_reopen(solve, c, false, INT64_MAX));
        *any_open = true;
    }
    return KRYLITH_OK;
}

/* Where b is outside the range of a singular A, preconditioned MINRES minimises a weighted residual
 * at best, and a near inverse drives x far into the null space. The plain method then starts again.
 * In case A is merely ill-conditioned, the x so far waits in KRY_SCALING. */
static krylith_status minimise_plainly(kry_solve *solve)
{
    kry_work *work = solve->work;
    bool any = false;
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *rhs = &solve->rhs[c];
        const kry_norms before = rhs->norms;
        const bool near = rhs->norms.r <= NEAR_MISS * solve->goal.rtol * rhs->norms.b;
        if (!kry_is_open(solve, c) || (near && rhs->stop != KRYLITH_STOP_LEAST_SQUARES))
            continue;
        KRY_TRY(kry_copy_rhs(work, KRY_SCALING, KRY_X, c, 1));
        KRY_TRY(kry_reopen(solve, c, true, INT64_MAX));
        rhs->set_aside = before;
        work->states[c].tests.obey = any = true;
    }
    if (!any)
        return KRYLITH_OK;
    const double seconds = solve->preconditioner->seconds;
    kry_choose_preconditioner(&solve->simple, NULL, solve->form);
    solve->simple.seconds = seconds;
    KRY_TRY(kry_run_stage(solve, &solve->simple));
    KRY_TRY(kry_confirm(solve));

    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *rhs = &solve->rhs[c];
        if (rhs->confirmed || rhs->set_aside.r == 0 ||
            !(rhs->set_aside.r < KRY_WORTHWHILE * rhs->norms.r))
            continue;
        rhs->norms = rhs->set_aside;
        rhs->solved = false;
        if (rhs->stop <= KRYLITH_STOP_LEAST_SQUARES)
            rhs->stop = KRYLITH_STOP_STAGNATED;
        KRY_TRY(kry_copy_rhs(work, KRY_X, KRY_SCALING, c, 1));
    }
    return KRYLITH_OK;
}

/* MINRES cannot be relied on to see that a near inverse is driving x into a null space. So it runs
 * in stages, each twice as long as the last, for as long as they gain. */
static krylith_status run_while_gaining(kry_solve *solve, kry_preconditioner *preconditioner)
{
    int64_t iterations =
        KRY_MAX(KRY_FEWEST_ITERATIONS, KRY_MIN(FIRST_WATCHED, solve->options.max_iterations / 4));
    for (int64_t c = 0; c < solve->count; c++)
        solve->work->states[c].tests.limit =
            KRY_MIN(solve->work->states[c].iteration + iterations, solve->options.max_iterations);
    for (bool any = true; any;) {
        KRY_TRY(kry_run_stage(solve, preconditioner));
        KRY_TRY(kry_confirm(solve));
        const bool diagonal = solve->work->frame.has_scaling;
        iterations = diagonal ? solve->options.max_iterations : 2 * iterations;
        any = false;
        for (int64_t c = 0; c < solve->count; c++) {
            kry_rhs *rhs = &solve->rhs[c];
            const double reached = rhs->norms.r / rhs->norms.b;
            if (!kry_is_open(solve, c) || rhs->stop != KRYLITH_STOP_ITERATION_LIMIT)
                continue;
            if (!diagonal &&
                !(reached < GAINING * (rhs->reached_before > 0 ? rhs->reached_before : 1))) {
                rhs->stop = KRYLITH_STOP_STAGNATED;
                continue;
            }
            KRY_TRY(kry_reopen(solve, c, false, solve->work->states[c].iteration + iterations));
            rhs->reached_before = reached;
            any = true;
        }
    }
    return KRYLITH_OK;
}

static krylith_status run_stages(kry_solve *solve)
{
    kry_preconditioner *own = solve->preconditioner;
    const bool fixed = solve->options.fixed_iterations != KRYLITH_UNSET;
    bool is_built = true;
    bool any_open = true;
    if (solve->options.preconditioner == KRYLITH_PRECONDITIONER_AUTO && !fixed)
        KRY_TRY(kry_is_built(own, solve->work, &solve->options, &is_built));
    if (!is_built)
        KRY_TRY(begin_cheaply(solve, &any_open));
    if (!any_open)
        return KRYLITH_OK;

    const int64_t before = kry_most_iterations(solve);
    if (kry_is_minres(solve) && !fixed && own->kind && own->kind->build) {
        KRY_TRY(run_while_gaining(solve, own));
    } else {
        solve->may_step_directly = !fixed && solve->options.max_iterations > 0;
        KRY_TRY(kry_run_stage(solve, own));
        solve->may_step_directly = false;
        KRY_TRY(kry_confirm(solve));
    }
    if (fixed)
        return KRYLITH_OK;
    KRY_TRY(kry_refine(solve, own, kry_most_iterations(solve) - before));
    return kry_is_minres(solve) && own->kind ? minimise_plainly(solve) : KRYLITH_OK;
}

/* Unlike MINRES by itself, it counts the minimiser of a singular system as a success. */
static krylith_status run(kry_solve *solve)
{
    solve->goal.accepts_minimiser = true;
    solve->goal.scale_free_aim =
        KRY_SCALE_FREE_ALLOWANCE * fmax(solve->goal.rtol, solve->goal.btol);
    return kry_has_entries(solve->a) ? run_stages(solve)
                                     : kry_run_stage(solve, solve->preconditioner);
}

const kry_method kry_automatic_method = {
    .name = KRYLITH_AUTO, .spelling = "auto", .choose = choose, .defaults = defaults, .run = run};
