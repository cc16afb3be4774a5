/* Ruiz's scaling: the s that brings the largest entry in each row of diag(s) S diag(s) near 1.
 * M = diag(s)^2. */
#ifndef KRY_PRECONDITIONERS_RUIZ_H
#define KRY_PRECONDITIONERS_RUIZ_H

#include "preconditioners/dense/arrays.h"

/* s for a dense S, or with NULL for the S of the site's sparse system. */
double *kry_equilibrate(kry_site *site, const kry_view *dense);

#endif
