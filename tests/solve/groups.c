/* The groups of test_solve. */
#include "support/harness.h"

#define GROUPS(X)                                                                                  \
    X(abi)                                                                                         \
    X(interface)                                                                                   \
    X(compare)                                                                                     \
    X(hard)                                                                                        \
    X(trivial)                                                                                     \
    X(stops)                                                                                       \
    X(units)                                                                                       \
    X(scale_free)                                                                                  \
    X(singular)                                                                                    \
    X(preconditioners)                                                                             \
    X(own_matrix)                                                                                  \
    X(factor)                                                                                      \
    X(multigrid)                                                                                   \
    X(multigrid_saddle)                                                                            \
    X(multigrid_resources)                                                                         \
    X(automatic)                                                                                   \
    X(operators)                                                                                   \
    X(columns)                                                                                     \
    X(fitting)                                                                                     \
    X(composed)                                                                                    \
    X(nests)                                                                                       \
    X(batches)                                                                                     \
    X(ranks)                                                                                       \
    X(ranks_failing)                                                                               \
    X(updates)                                                                                     \
    X(watching)                                                                                    \
    X(bad_matrices)                                                                                \
    X(bad_solves)                                                                                  \
    X(allocation)                                                                                  \
    X(streams)                                                                                     \
    X(queued)                                                                                      \
    X(repeat)                                                                                      \
    X(load)                                                                                        \
    X(properties)                                                                                  \
    X(huge)

GROUPS(DECLARE_GROUP)
const struct group groups[] = {GROUPS(LIST_GROUP){0}};
