/* The list of methods. */
#include "solvers/solver.h"

extern const kry_method kry_lsmr_method, kry_lsqr_method, kry_minres_method, kry_automatic_method;

const kry_method *const kry_methods[] = {&kry_lsmr_method, &kry_lsqr_method, &kry_minres_method,
                                         &kry_automatic_method, NULL};

const kry_method *kry_method_of(krylith_method method)
{
    const kry_method *const *found = kry_methods;
    while (*found && (*found)->name != method)
        found++;
    return *found;
}
