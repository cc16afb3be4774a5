// Only compiled: every judge can run in a kernel, as none touches more than its arguments.
#include "methods/bidiagonal/verdicts.h"
#include "methods/lanczos/min_length.h"
#include "methods/units.h"

__global__ void judge(kry_scales scales, kry_goal goal, kry_rhs *rhs, kry_state *state,
                      kry_verdict *verdict)
{
    kry_judge *const judges[] = {kry_bidiagonal_judge,     kry_bidiagonal_judge_doubt,
                                 kry_minres_judge_current, kry_minres_judge_kept,
                                 kry_begin_purifying,      kry_judge_null_part,
                                 kry_judge_shortest};
    kry_choose_units(&scales, rhs, state);
    kry_bidiagonal_begin(&goal, rhs, state, false);
    *verdict = judges[blockIdx.x](&goal, rhs, state);
}
