/* The list of preconditioners. */
#include "preconditioners/preconditioner.h"

#define KINDS(X)                                                                                   \
    X(JACOBI, kry_jacobi_kind)                                                                     \
    X(DIAGONAL, kry_diagonal_kind)                                                                 \
    X(CALLBACK, kry_callback_kind)

#define DECLARE(name, kind) extern const kry_preconditioner_kind kind;
KINDS(DECLARE)

#define LIST(name, kind) [KRYLITH_PRECONDITIONER_##name] = &kind,
static const kry_preconditioner_kind *const kinds[] = {KINDS(LIST)};

krylith_status kry_check_preconditioner(const kry_operator *a, const krylith_options *options,
                                        const kry_preconditioner_kind **kind)
{
    const size_t count = sizeof kinds / sizeof kinds[0];
    const size_t chosen = (unsigned)options->preconditioner;
    KRY_REQUIRE(a->context, chosen < count,
                "preconditioner is %d, which is no krylith_preconditioner",
                (int)options->preconditioner);
    for (size_t k = 0; k < count; k++)
        if (kinds[k] && kinds[k]->check)
            KRY_TRY(kinds[k]->check(a, options, k == chosen));
    *kind = kinds[chosen];
    return KRYLITH_OK;
}
