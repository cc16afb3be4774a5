#include "preconditioners/inverse.h"

krylith_status kry_build_factor(const kry_system *system, kry_inverse *inverse)
{
    return KRY_FAIL(system->context, KRYLITH_ERROR_ARGUMENT, "not written");
}

krylith_status kry_build_nystrom(const kry_system *system, kry_inverse *inverse)
{
    return KRY_FAIL(system->context, KRYLITH_ERROR_ARGUMENT, "not written");
}

krylith_status kry_build_for_dense(const kry_system *system, kry_inverse *inverse)
{
    return KRY_FAIL(system->context, KRYLITH_ERROR_ARGUMENT, "not written");
}
