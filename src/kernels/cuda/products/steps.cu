// The solvers' kernels, compiled once for each KRY_TYPE into the table that KRY_TABLE fills.
#include "kernels/cuda/products/bundle.cuh"
#include "kernels/cuda/products/many_rhs.cuh"
#include "kernels/cuda/products/read_once.cuh"
#include "kernels/cuda/products/resident.cuh"
#include "kernels/cuda/products/symmetric.cuh"
#include "kernels/cuda/products/vector.cuh"

// Each kernel's name, which users read in a profiler; its place in kry_kernels; its threads; the
// blocks to a multiprocessor, which limit the registers of each; and its body. A step that has no
// kernel of its own runs in the one for ANY_STEP.
// clang-format off
#define KRY_ON_STEP(X, kind, step, blocks, body) \
    X(kind##_##step, kind[KRY_STEP_##step], KRY_BLOCK, blocks, body<KRY_STEP_##step >)

#define KRY_MANY_RHS(X, name, step) \
    X(few_rhs_##name, many_rhs[0][step], KRY_BLOCK, 2, many_rhs_step<step, 0>) \
    X(more_rhs_##name, many_rhs[1][step], KRY_BLOCK, 2, many_rhs_step<step, 1>) \
    X(many_rhs_##name, many_rhs[2][step], KRY_BLOCK, 2, many_rhs_step<step, 2>)

#define KRY_RUNS(X, step) \
    KRY_IF_REAL(X(pairs_##step, runs[2][KRY_STEP_##step], KRY_BLOCK, 3, runs_step<KRY_STEP_##step, 2>)) \
    KRY_IF_REAL(X(triples_##step, runs[3][KRY_STEP_##step], KRY_BLOCK, 3, runs_step<KRY_STEP_##step, 3>))

#define KRY_PRODUCT_KERNELS(X, step) \
    KRY_ON_STEP(X, sparse, step, BLOCKS, sparse_step) \
    KRY_ON_STEP(X, panels, step, BLOCKS, panels_step) \
    KRY_ON_STEP(X, dressed, step, BLOCKS, dressed_step) \
    KRY_IF_REAL(KRY_ON_STEP(X, coded, step, BLOCKS, coded_step)) \
    KRY_IF_REAL(KRY_ON_STEP(X, coded_panels, step, BLOCKS, coded_panels_step)) \
    KRY_ON_STEP(X, bundle, step, 2, bundle_step) \
    KRY_RUNS(X, step) \
    KRY_MANY_RHS(X, step, KRY_STEP_##step) \
    KRY_ON_STEP(X, vector, step, BLOCKS, vector_step) \
    KRY_UNLESS_LARGEST_TYPE(KRY_ON_STEP(X, long_rows, step, 3, long_rows_step))

#define KRY_READ_ONCE(X, name, step, rows, threads, blocks) \
    X(name, read_once[KRY_STEP_##step == KRY_STEP_bidiagonal_v][rows], threads, blocks, dense_read_once<KRY_STEP_##step, rows>)

#define KRY_READ_ONCE_KERNELS(X, letter, step) \
    KRY_READ_ONCE(X, thin_read_once_##letter, step, KRY_SHORT_ROWS, KRY_BLOCK, 3) \
    KRY_READ_ONCE(X, dense_read_once_##letter, step, KRY_MEDIUM_ROWS, KRY_READ_ONCE_BLOCK, 1) \
    KRY_READ_ONCE(X, cluster_read_once_##letter, step, KRY_LONG_ROWS, KRY_READ_ONCE_BLOCK, 1) \
    KRY_READ_ONCE(X, across_read_once_##letter, step, KRY_LONG_ROWS_ACROSS, KRY_READ_ONCE_BLOCK, 1) \
    KRY_READ_ONCE(X, grid_read_once_##letter, step, KRY_LONGEST_ROWS, KRY_READ_ONCE_BLOCK, 1) \
    X(dressed_grid_read_once_##letter, dressed_grid[KRY_STEP_##step], KRY_READ_ONCE_BLOCK, 1, \
      dense_read_once<KRY_STEP_##step, KRY_LONGEST_ROWS, true>)

#define KRY_RESIDENT_KERNELS(X, name, first, second) \
    X(resident_sparse_##name, resident[KRY_STEP_##first][false], KRY_RESIDENT_BLOCK(KRY_TYPE), 1, \
      resident_passes<KRY_STEP_##first, KRY_STEP_##second, false>) \
    X(resident_dense_##name, resident[KRY_STEP_##first][true], KRY_RESIDENT_BLOCK(KRY_TYPE), 1, \
      resident_passes<KRY_STEP_##first, KRY_STEP_##second, true>)

#define KRY_KERNELS(X) \
    KRY_PRODUCT_KERNELS(X, bidiagonal_u) \
    KRY_PRODUCT_KERNELS(X, bidiagonal_v) \
    KRY_ON_STEP(X, marked, bidiagonal_u, BLOCKS, marked_step) \
    KRY_ON_STEP(X, marked, bidiagonal_v, BLOCKS, marked_step) \
    KRY_READ_ONCE_KERNELS(X, u, bidiagonal_u) \
    KRY_READ_ONCE_KERNELS(X, v, bidiagonal_v) \
    KRY_RESIDENT_KERNELS(X, least_squares, bidiagonal_u, bidiagonal_v) \
    KRY_PRODUCT_KERNELS(X, lanczos_product) \
    KRY_MANY_RHS(X, lanczos_update, KRY_STEP_lanczos_update) \
    KRY_ON_STEP(X, vector, lanczos_update, BLOCKS, vector_step) \
    KRY_RESIDENT_KERNELS(X, minres, lanczos_product, lanczos_update) \
    KRY_ON_STEP(X, sparse, blended_product, BLOCKS, sparse_step) \
    KRY_IF_REAL(KRY_ON_STEP(X, coded, blended_product, BLOCKS, coded_step)) \
    KRY_ON_STEP(X, panels, blended_product, BLOCKS, panels_step) \
    KRY_RUNS(X, blended_product) \
    KRY_IF_REAL(KRY_ON_STEP(X, long_rows, blended_product, 3, long_rows_step)) \
    KRY_ON_STEP(X, sparse, lanczos_apply_m, BLOCKS, sparse_step) \
    KRY_ON_STEP(X, vector, lanczos_join, BLOCKS, vector_step) \
    KRY_ON_STEP(X, vector, lanczos_weigh, BLOCKS, vector_step) \
    KRY_ON_STEP(X, vector, bidiagonal_weigh, BLOCKS, vector_step) \
    KRY_ON_STEP(X, vector, blended_product, BLOCKS, vector_step) \
    X(sparse_check, sparse[ANY_STEP] = kernels->panels[ANY_STEP], KRY_BLOCK, 2, panels_step<ANY_STEP>) \
    KRY_MANY_RHS(X, blended_product, KRY_STEP_blended_product) \
    X(vector_start_or_check, vector[ANY_STEP], KRY_BLOCK, 2, vector_step<ANY_STEP>) \
    X(dense_product, dense[0], KRY_BLOCK, BLOCKS, dense_parts<true>) \
    X(dense_check, dense[1], KRY_BLOCK, 2, dense_parts<false>) \
    X(dense_symmetric_product, symmetric, KRY_BLOCK, 2, symmetric_parts) \
    X(interleave_rhs, interleave, KRY_BLOCK, 1, interleave_x) \
    X(advance_states, advance, KRY_WARP, 1, advance_after_reduction)
// clang-format on

// Complex double has no registers for the kernels of long rows.
#if KRY_TYPE <= 3
#define KRY_UNLESS_LARGEST_TYPE(...) __VA_ARGS__
#else
#define KRY_UNLESS_LARGEST_TYPE(...)
#endif

#if KRY_TYPE <= 2
#define KRY_IF_REAL(...) __VA_ARGS__
#else
#define KRY_IF_REAL(...)
#endif

namespace krylith::KRY_NAMESPACE
{

constexpr int BLOCKS = sizeof(scalar) == 16 ? 2 : 4;

// The one struct that a body takes.
template <class Arguments>
Arguments arguments_of(void (*body)(const Arguments &));

#define KRY_DEFINE(name, place, threads, blocks, ...)                                              \
    static __global__ void __launch_bounds__(threads, blocks)                                      \
        name(const __grid_constant__ decltype(arguments_of(__VA_ARGS__)) a)                        \
    {                                                                                              \
        __VA_ARGS__(a);                                                                            \
    }
KRY_KERNELS(KRY_DEFINE)

} // namespace krylith::KRY_NAMESPACE

void KRY_TABLE(kry_kernels *kernels)
{
    using namespace krylith::KRY_NAMESPACE;
    *kernels = {};
#define KRY_LIST(name, place, ...) kernels->place = reinterpret_cast<const void *>(name);
    KRY_KERNELS(KRY_LIST)
}
