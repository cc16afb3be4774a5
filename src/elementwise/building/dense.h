/* Maps for factors. Part of building/maps.h. */

#define KRY_DENSE_BUILDING_MAPS(X)
