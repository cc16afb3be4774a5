/* MINRES. Its two sides are equally long, and it needs x only between cycles. */
#ifndef KRY_LANCZOS_SCHEME_H
#define KRY_LANCZOS_SCHEME_H

#include "methods/scheme.h"

static const kry_scheme kry_minres_scheme = {
    .method = KRYLITH_MINRES,
    .needs = KRY_NEED_FORWARD | KRY_NEED_SYMMETRY,
    .pass = {KRY_STEP_lanczos_product, KRY_STEP_lanczos_update},
    .z = KRY_Q,
    .z_flips = 1,
    .vectors =
        {
            KRY_COMMON_VECTORS,
            [KRY_Q] = {0, KRY_HELD | KRY_EACH_PASS, 0},
            [KRY_Q + 1] = {1, KRY_HELD | KRY_EACH_PASS, 0},
            [KRY_W] = {1, KRY_HELD | KRY_EACH_PASS, 0},
            [KRY_W + 1] = {1, KRY_HELD | KRY_EACH_PASS, 0},
            [KRY_DX] = {1, KRY_HELD | KRY_EACH_PASS, 0},
            [KRY_BASE] = {1, KRY_HELD, 0},
            [KRY_KEPT] = {1, KRY_HELD, 0},
            [KRY_X] = {1, 0, .within = KRY_W},
        },
};

#endif
