/* Jacobi: for least squares, the inverse norms of A's columns; for MINRES, the inverse of A's
 * diagonal. Both include damp or shift. Steps form them (methods/rows.h). */
#include "preconditioners/preconditioner.h"

static krylith_status check(const kry_operator *a, const krylith_options *options, bool chosen)
{
    KRY_REQUIRE(
        a->context, !chosen || kry_has_entries(a),
        "the Jacobi preconditioner needs a stored matrix: for an operator, give a diagonal");
    return KRYLITH_OK;
}

/* The first block of a saddle point has the commoner sign. Faint entries are noise in a zero block,
 * unless they are the commoner: then they are only in small units. */
static int64_t first_block(const double *sorts)
{
    const bool faint =
        sorts[KRY_FAINT] + sorts[KRY_FAINT + KRY_NEGATIVE] > sorts[0] + sorts[KRY_NEGATIVE];
    const double surplus = sorts[0] - sorts[KRY_NEGATIVE] +
                           faint * (sorts[KRY_FAINT] - sorts[KRY_FAINT + KRY_NEGATIVE]);
    const int sign = surplus >= 0 ? 0 : KRY_NEGATIVE;
    return 1 << sign | faint << (sign + KRY_FAINT);
}

static krylith_status invert_diagonal(kry_work *work)
{
    bool has_blocks = false;
    KRY_TRY(kry_do(work, KRY_STEP_invert_diagonal));
    KRY_TRY(kry_fetch_states(work));
    for (int64_t c = 0; c < work->frame.rhs_count; c++) {
        kry_state *state = &work->states[c];
        const double *sorts = state->squares.sorts;
        state->weights.first_block = first_block(sorts);
        has_blocks |= state->halt == KRY_RUNNING &&
                      fmax(sorts[0], sorts[KRY_NEGATIVE]) < (double)kry_full_size(work->a, 0);
    }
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
