/* Jacobi: for least squares, the inverse norms of A's columns; for MINRES, the inverse of A's
 * diagonal. Both include damp or shift. The steps line_norms and invert_diagonal (methods/rows.h)
 * form them. */
#include "preconditioners/preconditioner.h"

static krylith_status check(const kry_operator *a, const krylith_options *options, bool chosen)
{
    KRY_REQUIRE(
        a->context, !chosen || a->stored,
        "the Jacobi preconditioner needs a stored matrix: for an operator, give a diagonal");
    return KRYLITH_OK;
}

static krylith_status setup(kry_preconditioner *p, kry_work *work, const krylith_options *options)
{
    if (kry_count_halted(work, KRY_RUNNING) == 0)
        return KRYLITH_OK;
    work->frame.builds_scaling = p->leaves_norm = true;
    KRY_TRY(kry_do(work, KRY_STEP_line_norms));
    return work->scheme->needs & KRY_NEED_SYMMETRY ? kry_do(work, KRY_STEP_invert_diagonal)
                                                   : KRYLITH_OK;
}

const kry_preconditioner_kind kry_jacobi_kind = {.name = KRYLITH_PRECONDITIONER_JACOBI,
                                                 .diagonal = true,
                                                 .follows_a = true,
                                                 .check = check,
                                                 .setup = setup};
