/* The likely cause of a result that the caller may not expect, and its remedy. */
#include "solvers/solve.h"

static const char *for_stop(const kry_solve *solve, const kry_rhs *rhs)
{
    const bool can_build = kry_has_entries(solve->a) && !solve->preconditioner_kind &&
                           !solve->damp_or_shift.path && solve->options.radius == 0;
    switch (rhs->stop) {
    case KRYLITH_STOP_LEAST_SQUARES:
        return "A looks singular, with b outside its range: for the least-squares solution, use "
               "min_length, LSMR or solve.";
    case KRYLITH_STOP_ILL_CONDITIONED:
        return "The condition estimate reached conlim: rescale the columns, add damp, use a "
               "preconditioner or raise conlim.";
    case KRYLITH_STOP_ITERATION_LIMIT:
        if (solve->options.fixed_iterations != KRYLITH_UNSET)
            return "The tolerance was not met in fixed_iterations: raise that, or leave it unset.";
        if (kry_is_bounded(&solve->options))
            return "The active bounds were not settled within the limit: raise max_iterations, "
                   "loosen the tolerance or add damp.";
        return can_build ? "Convergence is too slow for the limit: use solve or the preconditioner "
                           "auto, or raise max_iterations."
                         : "Convergence is too slow for the limit: raise max_iterations, loosen "
                           "the tolerance or give a better preconditioner.";
    case KRYLITH_STOP_NON_FINITE:
        return "A NaN or an infinity was met: look for one in A, b, x0 and the callbacks' output, "
               "or rescale b if x overflows.";
    case KRYLITH_STOP_INDEFINITE_PRECONDITIONER:
        return "The preconditioner is not positive definite: give one that is, or use jacobi.";
    case KRYLITH_STOP_INTERRUPTED:
        return "The solve was stopped from outside: to go on, give its x as x0.";
    default:
        return KRY_IS_SINGLE(solve->a->type)
                   ? "Rounding keeps the residual above the tolerance: loosen that, or solve in "
                     "double precision."
                   : "Rounding keeps the residual above the tolerance, as A is ill-conditioned or "
                     "singular: loosen the tolerance, or regularise with damp.";
    }
}

const char *kry_advice(const kry_solve *solve, int64_t c)
{
    const kry_rhs *rhs = &solve->rhs[c];
    const krylith_matrix *a = solve->a->stored;
    if (a && kry_is_sparse(a) && a->desc.entries == 0 && rhs->stop == KRYLITH_STOP_LEAST_SQUARES)
        return "A has no entries, so x does not depend on b: if it should have some, set entries "
               "in its description.";
    if (rhs->solved)
        return "";
    if (rhs->stop == KRYLITH_STOP_ON_BOUNDARY)
        return "The minimiser lies beyond the radius, and x is the step to that boundary: take it, "
               "or raise radius.";
    if (rhs->stop == KRYLITH_STOP_NEGATIVE_CURVATURE)
        return "The matrix is not positive definite along direction, and x is the iterate so far: "
               "step along either, or leave stop_at_negative_curvature unset.";
    if (solve->options.max_iterations == 0 && rhs->stop == KRYLITH_STOP_ITERATION_LIMIT)
        return "No iteration ran, as max_iterations or fixed_iterations is 0: raise it, and in C "
               "fill the options with krylith_options_init, not with zeros.";
    if (!rhs->doubted || rhs->stop == KRYLITH_STOP_INTERRUPTED)
        return for_stop(solve, rhs);
    if (kry_is_composed_of_stored(solve->a))
        return "The small rows or columns of A are not solved, as their units differ widely or its "
               "parts cancel there: rescale them, or form A itself.";
    return solve->goal.accepts_minimiser
               ? "The small rows or columns of A are not solved, as their units differ too widely: "
                 "rescale them to like sizes."
               : "The small rows or columns of A are not solved, as their units differ widely: use "
                 "solve or the preconditioner auto, or rescale them to like sizes.";
}
