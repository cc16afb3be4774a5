/* Maps for algebra on compressed rows, and multigrid. Part of building/maps.h. */

#define KRY_SPARSE_BUILDING_MAPS(X)
