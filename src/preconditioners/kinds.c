/* The list of preconditioners. */
#include "preconditioners/preconditioner.h"

extern const kry_preconditioner_kind kry_diagonal_kind, kry_callback_kind, kry_matrix_kind;

/* Whether a failure leaves a simpler preconditioner worth trying. Nothing of it then remains. */
static bool gives_way(const kry_system *system, krylith_status status, kry_inverse *inverse)
{
    if (status == KRYLITH_OK || status == KRYLITH_ERROR_DEVICE)
        return false;
    kry_close_inverse(system->context, inverse);
    system->context->error.text[0] = '\0';
    return true;
}

/* What suits the matrix; or else Ruiz's scaling for MINRES; or else Jacobi, which needs no memory.
 */
static krylith_status build_any(const kry_system *system, kry_inverse *inverse)
{
    krylith_status status =
        (kry_is_dense(system->a) ? kry_build_for_dense : kry_build_for_sparse)(system, inverse);
    if (!gives_way(system, status, inverse))
        return status;
    if (!system->normal) {
        inverse->name = KRYLITH_PRECONDITIONER_RUIZ;
        status = kry_build_ruiz(system, inverse);
        if (!gives_way(system, status, inverse))
            return status;
    }
    inverse->name = KRYLITH_PRECONDITIONER_JACOBI;
    return KRYLITH_OK;
}

#define BUILT(name, builder)                                                                       \
    [KRYLITH_PRECONDITIONER_##name] = &(const kry_preconditioner_kind)KRY_BUILT_KIND(name, builder)

static const kry_preconditioner_kind *const kinds[] = {
    [KRYLITH_PRECONDITIONER_JACOBI] = &kry_jacobi_kind,
    [KRYLITH_PRECONDITIONER_DIAGONAL] = &kry_diagonal_kind,
    [KRYLITH_PRECONDITIONER_CALLBACK] = &kry_callback_kind,
    [KRYLITH_PRECONDITIONER_MATRIX] = &kry_matrix_kind,
    BUILT(AUTO, build_any),
    BUILT(FACTOR, kry_build_factor),
    BUILT(NYSTROM, kry_build_nystrom),
    BUILT(MULTIGRID, kry_build_multigrid),
    BUILT(SADDLE, kry_build_saddle),
    BUILT(RUIZ, kry_build_ruiz),
};

krylith_status kry_check_preconditioner(const kry_operator *a, const krylith_options *options,
                                        const kry_preconditioner_kind **kind)
{
    const size_t count = sizeof kinds / sizeof kinds[0];
    const size_t chosen = (unsigned)options->preconditioner;
    KRY_REQUIRE(
        a->context, chosen == KRYLITH_PRECONDITIONER_NONE || (chosen < count && kinds[chosen]),
        "preconditioner is %d, which is no krylith_preconditioner", (int)options->preconditioner);
    for (size_t k = 0; k < count; k++)
        if (kinds[k] && kinds[k]->check)
            KRY_TRY(kinds[k]->check(a, options, k == chosen));
    *kind = kinds[chosen];
    KRY_REQUIRE(a->context,
                (*kind && (*kind)->build) || !(options->block_size || options->near_null),
                "block_size and near_null are hints for multigrid, and this preconditioner is %s",
                krylith_preconditioner_name(options->preconditioner));
    return KRYLITH_OK;
}
