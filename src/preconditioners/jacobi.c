/* Jacobi: for least squares, the inverse norms of A's columns; for MINRES, the inverse of A's
 * diagonal. Both include damp or shift. Steps form them (methods/rows.h). */
#include "methods/lanczos/blocks.h"
#include "preconditioners/preconditioner.h"

static krylith_status check(const kry_operator *a, const krylith_options *options, bool chosen)
{
    KRY_REQUIRE(
        a->context, !chosen || kry_has_entries(a),
        "the Jacobi preconditioner needs a stored matrix: for an operator, give a diagonal");
    return KRYLITH_OK;
}

static krylith_status invert_diagonal(kry_work *work)
{
    bool has_blocks = false;
    KRY_TRY(kry_do(work, KRY_STEP_invert_diagonal));
    KRY_TRY(kry_fetch_states(work));
    for (kry_state *state = work->states; state < work->states + work->frame.rhs_count; state++)
        has_blocks |=
            kry_find_blocks(state, kry_full_size(work->a, 0)) && state->halt == KRY_RUNNING;
    if (!has_blocks)
        return KRYLITH_OK;
    KRY_TRY(kry_send_states(work));
    KRY_TRY(kry_do(work, KRY_STEP_mark_first_block));
    return kry_do(work, KRY_STEP_invert_complement);
}

static krylith_status setup(kry_preconditioner *p, kry_work *work, const krylith_options *options)
{
    if (kry_count_halted(work, KRY_RUNNING) == 0)
        return KRYLITH_OK;
    work->frame.builds_scaling = p->leaves_norm = true;
    KRY_TRY(kry_do(work, KRY_STEP_line_norms));
    return work->scheme->needs & KRY_NEED_SYMMETRY ? invert_diagonal(work) : KRYLITH_OK;
}

const kry_preconditioner_kind kry_jacobi_kind = {.name = KRYLITH_PRECONDITIONER_JACOBI,
                                                 .diagonal = true,
                                                 .follows_a = true,
                                                 .check = check,
                                                 .setup = setup};
