#include "inside.h"

static void close_inside(void *solver)
{
    krylith_context *context = ((kry_solver *)solver)->a.context;
    kry_enter(context, "test");
    kry_solver_close(solver);
    kry_leave(context, context->backend->wait(context));
}

kry_solver *open_inside(krylith_method method, kry_operator a, const kry_reduction *reduction)
{
    kry_solver *solver = NEW(kry_solver, 1);
    *solver = (kry_solver){.method = kry_method_of(method), .a = a, .reduction = reduction};
    defer(close_inside, solver);
    return solver;
}

kry_solve check_inside(kry_solver *solver, const struct call *call)
{
    kry_solve solve;
    OK_IN(solver->a.context, kry_check_solve(solver, &call->b, &call->x, &call->options, &solve));
    return solve;
}

krylith_status run_inside(kry_solver *solver, kry_solve *solve, const struct call *call)
{
    KRY_TRY(kry_enter(solve->context, "test"));
    KRY_TRY(kry_leave(solve->context, kry_solver_run(solver, solve)));
    for (int64_t c = 0; c < solve->count; c++) {
        call->results[c] = kry_result_of(solve, c);
        call->results[c].size = sizeof *call->results;
    }
    return KRYLITH_OK;
}

struct outcome solve_inside(kry_solver *solver, const struct task *task,
                            const kry_preconditioner_kind *kind)
{
    const struct call *call = prepare(task);
    kry_solve solve = check_inside(solver, call);
    if (kind)
        solve.preconditioner_kind = kind;
    OK_IN(solve.context, run_inside(solver, &solve, call));
    return outcome_of(task, call);
}

struct matrix *rows_of(const struct matrix *a, int first, int end)
{
    struct matrix *part = matrix_new(a->type, end - first, a->columns, a->count);
    for (const struct entry *e = a->entries; e < a->entries + a->count; e++)
        if (e->row >= first && e->row < end)
            matrix_add(part, e->row - first, e->column, e->value);
    return part;
}
