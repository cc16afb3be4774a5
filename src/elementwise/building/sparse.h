/* Maps for algebra on compressed rows, and multigrid. Part of building/maps.h. */

#include "elementwise/building/sparse/rows.h"

#include "elementwise/building/sparse/algebra.h"
#include "elementwise/building/sparse/multiply.h"

#define KRY_SPARSE_BUILDING_MAPS(X) KRY_ALGEBRA_MAPS(X) KRY_MULTIPLY_MAPS(X)
