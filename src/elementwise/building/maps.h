/* The maps that build and apply preconditioners, and those of solving.h and row_order.h. They are
 * listed apart from maps.h, which the solvers' kernels include. */
#ifndef KRY_ELEMENTWISE_BUILDING_MAPS_H
#define KRY_ELEMENTWISE_BUILDING_MAPS_H

#include "elementwise/maps.h"

#include "elementwise/building/crew.h"
#include "elementwise/building/sparse.h"
#include "elementwise/building/system.h"

#include "elementwise/building/dense.h"
#include "elementwise/row_order.h"
#include "elementwise/solving.h"

#define KRY_BUILDING_MAPS(X)                                                                       \
    KRY_SYSTEM_MAPS(X)                                                                             \
    KRY_DENSE_BUILDING_MAPS(X) KRY_SPARSE_BUILDING_MAPS(X) KRY_SOLVING_MAPS(X) KRY_ROW_ORDER_MAPS(X)
#define KRY_ALL_MAPS(X) KRY_MAPS(X) KRY_BUILDING_MAPS(X)
/* These take a crew in place of a right-hand side. */
#define KRY_CREW_MAPS(X)                                                                           \
    X(add_terms)                                                                                   \
    X(square_view_rows)                                                                            \
    X(square_rows)                                                                                 \
    X(weigh_links) X(grade_links) X(count_short_rows) X(merge_real_rows) X(merge_complex_rows)

enum {
    KRY_MAP_LAST_BASIC = KRY_MAP_COUNT - 1,
#define KRY_MAP_NAME(name) KRY_MAP_##name,
    KRY_BUILDING_MAPS(KRY_MAP_NAME) KRY_FIRST_CREW_MAP,
    KRY_LAST_PLAIN_MAP = KRY_FIRST_CREW_MAP - 1,
    KRY_CREW_MAPS(KRY_MAP_NAME)
#undef KRY_MAP_NAME
};

#endif
