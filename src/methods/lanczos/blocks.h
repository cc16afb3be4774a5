/* Jacobi's choice on a saddle point, from the counts that the step invert_diagonal has left. */
#ifndef KRY_LANCZOS_BLOCKS_H
#define KRY_LANCZOS_BLOCKS_H

#include "methods/state.h"

/* Says whether A has two blocks. The first has the commoner sign. Faint entries are noise in a zero
 * block, unless they are the commoner: then they are only in small units. */
KRY_INLINE bool kry_find_blocks(kry_state *state, int64_t order)
{
    const double *sorts = state->squares.sorts;
    const bool faint =
        sorts[KRY_FAINT] + sorts[KRY_FAINT + KRY_NEGATIVE] > sorts[0] + sorts[KRY_NEGATIVE];
    const double surplus = sorts[0] - sorts[KRY_NEGATIVE] +
                           faint * (sorts[KRY_FAINT] - sorts[KRY_FAINT + KRY_NEGATIVE]);
    const int sign = surplus >= 0 ? 0 : KRY_NEGATIVE;
    state->weights.first_block = 1 << sign | faint << (sign + KRY_FAINT);
    return fmax(sorts[0], sorts[KRY_NEGATIVE]) < (double)order;
}

#endif
