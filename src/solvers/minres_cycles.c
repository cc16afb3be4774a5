/* MINRES's cycles, each of which solves for a correction and is checked on the true residual. */
#include "methods/lanczos/verdicts.h"
#include "solvers/minres_driver.h"
#include "workspace/product.h"

/* After a step that left q as the input of an M that is not a diagonal: z = M q, and q^H z. */
static krylith_status weigh(kry_solve *solve)
{
    if (!solve->work->frame.applies_m)
        return KRYLITH_OK;
    if (solve->count == 1 && kry_can_fuse(&solve->preconditioner->m)) /* more would not share M */
        return kry_do_by(solve->work, KRY_STEP_lanczos_apply_m, &solve->preconditioner->m);
    KRY_TRY(
        kry_precondition(solve->preconditioner, solve->work, KRYLITH_FORWARD, KRY_SCALING, KRY_Z));
    return kry_do(solve->work, KRY_STEP_lanczos_weigh);
}

krylith_status kry_minres_pass(kry_solve *solve)
{
    KRY_TRY(kry_do(solve->work, KRY_STEP_lanczos_product));
    KRY_TRY(kry_do(solve->work, KRY_STEP_lanczos_update));
    return weigh(solve);
}

krylith_status kry_minres_find_residual(kry_solve *solve, kry_task task, bool from_zero)
{
    KRY_TRY(from_zero ? kry_do_given(solve->work, KRY_STEP_shifted_residual, NULL)
                      : kry_do(solve->work, KRY_STEP_shifted_residual));
    KRY_TRY(kry_fetch_states(solve->work));
    kry_read_norms(solve, task);
    return KRYLITH_OK;
}

krylith_status kry_minres_prepare(kry_solve *solve, kry_task task, bool from_zero)
{
    kry_work *work = solve->work;
    KRY_TRY(kry_minres_find_residual(solve, task, from_zero));
    if (task == KRY_TASK_CYCLE)
        KRY_TRY(kry_copy_rhs(work, KRY_BEST, KRY_X, 0, solve->count));
    for (int64_t c = 0; c < solve->count; c++) {
        kry_rhs *rhs = &solve->rhs[c];
        if (rhs->task != task)
            continue;
        if (task != KRY_TASK_CYCLE)
            KRY_TRY(kry_copy_rhs(work, KRY_BEST, KRY_X, c, 1));
        kry_minres_begin_problem(rhs, &work->states[c]);
    }
    return KRYLITH_OK;
}

/* Moves each shift from the vectors to the rotations, or back. All shifts then have the same
 * Lanczos vectors. */
static void trade_shifts(kry_solve *solve)
{
    for (kry_state *state = solve->work->states; state < solve->work->states + solve->count;
         state++) {
        const double shift = state->weights.damp_or_shift;
        state->weights.damp_or_shift = state->rotated;
        state->rotated = shift;
    }
}

krylith_status kry_minres_cycle(kry_solve *solve, double (*aim)(const kry_goal *, const kry_rhs *))
{
    kry_work *work = solve->work;
    const bool shares = work->shared;
    if (shares)
        trade_shifts(solve);
    for (int64_t c = 0; c < solve->count; c++) {
        work->states[c].phase = KRY_PHASE_START;
        work->states[c].weights.flip = 0;
        work->states[c].deferred = work->frame.applies_m != 0;
    }
    KRY_TRY(kry_send_states(work));
    KRY_TRY(kry_do(work, KRY_STEP_lanczos_start));
    KRY_TRY(weigh(solve));
    KRY_TRY(kry_fetch_states(work));

    for (int64_t c = 0; c < solve->count; c++) {
        const kry_rhs *rhs = &solve->rhs[c];
        kry_state *state = &work->states[c];
        if (rhs->task != KRY_TASK_CYCLE)
            continue;
        state->tests.residual = aim(&solve->goal, rhs);
        kry_minres_restart(state);
    }
    KRY_TRY(kry_start(solve));
    KRY_TRY(kry_iterate(solve));
    if (shares)
        trade_shifts(solve);
    return KRYLITH_OK;
}

krylith_status kry_minres_measure(kry_solve *solve, kry_task task)
{
    if (!kry_select(solve, task))
        return KRYLITH_OK;
    for (int64_t c = 0; c < solve->count; c++)
        solve->work->states[c].weights.pick =
            task == KRY_TASK_COMPARE ? KRY_PICK_KEPT : KRY_PICK_CURRENT;
    KRY_TRY(kry_send_states(solve->work));
    if (task != KRY_TASK_MEASURE && task != KRY_TASK_RETREAT)
        KRY_TRY(kry_do(solve->work, KRY_STEP_pick_solution));
    if (task == KRY_TASK_LEAVE)
        return KRYLITH_OK;
    return kry_measure(solve, task, KRY_STEP_shifted_residual, KRY_STEP_shifted_normal);
}

static krylith_status check(kry_solve *solve, kry_task task, kry_judge *judge)
{
    KRY_TRY(kry_minres_measure(solve, task));
    return kry_judge_each(solve, task, judge);
}

krylith_status kry_minres_run_cycles(kry_solve *solve)
{
    while (kry_select(solve, KRY_TASK_CYCLE)) {
        KRY_TRY(kry_minres_cycle(solve, kry_minres_aim));
        KRY_TRY(check(solve, KRY_TASK_CYCLE, kry_minres_judge_current));
        KRY_TRY(check(solve, KRY_TASK_COMPARE, kry_minres_judge_kept));
        KRY_TRY(check(solve, KRY_TASK_RETURN, kry_minres_judge));
        KRY_TRY(check(solve, KRY_TASK_RETREAT, kry_minres_accept_minimiser));
    }
    return KRYLITH_OK;
}
