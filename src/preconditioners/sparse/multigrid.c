#include "preconditioners/inverse.h"

krylith_status kry_build_multigrid(const kry_system *system, kry_inverse *inverse)
{
    return KRY_FAIL(system->context, KRYLITH_ERROR_ARGUMENT, "not written");
}

krylith_status kry_build_saddle(const kry_system *system, kry_inverse *inverse)
{
    return KRY_FAIL(system->context, KRYLITH_ERROR_ARGUMENT, "not written");
}

krylith_status kry_build_ruiz(const kry_system *system, kry_inverse *inverse)
{
    return KRY_FAIL(system->context, KRYLITH_ERROR_ARGUMENT, "not written");
}

krylith_status kry_build_for_sparse(const kry_system *system, kry_inverse *inverse)
{
    return KRY_FAIL(system->context, KRYLITH_ERROR_ARGUMENT, "not written");
}
