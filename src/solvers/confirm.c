/* Orders the steps of the scale-free check, and the stages that follow a miss. The decisions are in
 * methods/confirm.h. */
#include "solvers/solve.h"

void kry_begin_checks(kry_solve *solve)
{
    kry_goal *goal = &solve->goal;
    krylith_options usual = {0};
    solve->method->defaults(&usual, solve->a->type);
    goal->limit = solve->options.max_iterations;
    goal->progress_interval = solve->options.progress ? solve->options.progress_interval : 0;
    goal->checks = kry_has_entries(solve->a) && !solve->options.classic_tests;
    goal->is_minres = kry_is_minres(solve);
    goal->may_drown = kry_is_composed_of_stored(solve->a);
    goal->usual_tolerance = usual.rtol + usual.btol;
    goal->scale_free_aim = INFINITY;
    solve->keeps_normal = goal->checks;
}

bool kry_is_open(const kry_solve *solve, int64_t c)
{
    return kry_may_go_on(&solve->goal, &solve->rhs[c], &solve->work->states[c]);
}

/* Runs one half of the check on the x that are not confirmed yet. */
static krylith_status confirm_by(kry_solve *solve, bool rows)
{
    kry_work *work = solve->work;
    for (kry_rhs *rhs = solve->rhs; rhs < solve->rhs + solve->count; rhs++)
        rhs->task = kry_awaits_check(&solve->goal, rhs, rows) ? KRY_TASK_CONFIRM : KRY_TASK_NONE;
    if (!kry_select(solve, KRY_TASK_CONFIRM))
        return KRYLITH_OK;
    KRY_TRY(kry_send_states(work));
    KRY_TRY(rows ? kry_do(work, KRY_STEP_weigh_residual)
                 : kry_do_by_columns(solve->preconditioner, work, KRY_STEP_column_cosines));
    if (rows)
        KRY_TRY(kry_do(work, KRY_STEP_weigh_terms));
    KRY_TRY(kry_fetch_states(work));
    for (int64_t c = 0; c < solve->count; c++)
        if (solve->rhs[c].task == KRY_TASK_CONFIRM)
            kry_judge_scale_free(&solve->goal, &solve->rhs[c], &work->states[c], rows);
    return KRYLITH_OK;
}

krylith_status kry_confirm(kry_solve *solve)
{
    if (!solve->goal.checks) {
        for (int64_t c = 0; c < solve->count; c++)
            solve->rhs[c].confirmed = kry_makes_a_claim(&solve->goal, &solve->rhs[c]);
        return KRYLITH_OK;
    }
    const bool rows_first = kry_checks_rows_first(&solve->goal, solve->rhs);
    KRY_TRY(confirm_by(solve, rows_first));
    return confirm_by(solve, !rows_first);
}

krylith_status kry_refine(kry_solve *solve, kry_preconditioner *preconditioner, int64_t iterations)
{
    const kry_goal *goal = &solve->goal;
    kry_state *states = solve->work->states;
    for (kry_refinement all = {0};;) {
        double worst = 0;
        for (int64_t c = 0; c < solve->count; c++)
            if (kry_can_be_refined(goal, &solve->rhs[c], &states[c]))
                worst = fmax(worst, solve->rhs[c].scale_free_miss);
        if (!kry_refines(&all, worst, iterations))
            return KRYLITH_OK;
        for (int64_t c = 0; c < solve->count; c++)
            if (kry_can_be_refined(goal, &solve->rhs[c], &states[c]))
                kry_begin_refining(goal, &solve->rhs[c], &states[c], all.iterations);
        KRY_TRY(kry_run_stage(solve, preconditioner));
        KRY_TRY(kry_confirm(solve));
    }
}

void kry_settle_claims(kry_solve *solve)
{
    for (int64_t c = 0; c < solve->count; c++)
        kry_settle_claim(&solve->goal, &solve->rhs[c], &solve->work->states[c]);
}
