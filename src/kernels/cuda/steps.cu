// The solvers' kernels, compiled once for each KRY_TYPE into the table that KRY_TABLE fills.
#include "kernels/cuda/many_rhs.cuh"
#include "kernels/cuda/read_once.cuh"
#include "kernels/cuda/resident.cuh"
#include "kernels/cuda/symmetric.cuh"
#include "kernels/cuda/vector.cuh"

#define KRY_DEFINE(name, threads, blocks, ...)                                                     \
    KRY_KERNEL(name, threads, blocks, kry_launch)                                                  \
    {                                                                                              \
        __VA_ARGS__(a);                                                                            \
    }

#define KRY_DEFINE_RESIDENT(name, first, second, dense)                                            \
    KRY_KERNEL(name, KRY_RESIDENT_BLOCK(KRY_TYPE), 1, kry_resident)                                \
    {                                                                                              \
        resident_block<KRY_STEP_##first, KRY_STEP_##second, dense>(a).run();                       \
    }

namespace krylith::KRY_NAMESPACE
{

// Blocks to a multiprocessor, which limits the registers of each.
constexpr int BLOCKS = sizeof(scalar) == 16 ? 2 : 4;

// clang-format off
KRY_DEFINE(sparse_bidiagonal_u, KRY_BLOCK, BLOCKS, sparse_step<KRY_STEP_bidiagonal_u>)
KRY_DEFINE(sparse_bidiagonal_v, KRY_BLOCK, BLOCKS, sparse_step<KRY_STEP_bidiagonal_v>)
KRY_DEFINE(sparse_lanczos_product, KRY_BLOCK, BLOCKS, sparse_step<KRY_STEP_lanczos_product>)
#if KRY_TYPE <= 3
KRY_DEFINE(long_rows_bidiagonal_u, KRY_BLOCK, 3, sparse_step<KRY_STEP_bidiagonal_u, 8>)
KRY_DEFINE(long_rows_bidiagonal_v, KRY_BLOCK, 3, sparse_step<KRY_STEP_bidiagonal_v, 8>)
KRY_DEFINE(long_rows_lanczos_product, KRY_BLOCK, 3, sparse_step<KRY_STEP_lanczos_product, 8>)
#endif
KRY_DEFINE(panels_bidiagonal_u, KRY_BLOCK, BLOCKS, sparse_step<KRY_STEP_bidiagonal_u, 4, true>)
KRY_DEFINE(panels_bidiagonal_v, KRY_BLOCK, BLOCKS, sparse_step<KRY_STEP_bidiagonal_v, 4, true>)
KRY_DEFINE(panels_lanczos_product, KRY_BLOCK, BLOCKS, sparse_step<KRY_STEP_lanczos_product, 4, true>)
KRY_DEFINE(sparse_check, KRY_BLOCK, 2, sparse_step<ANY_STEP, 4, true>)

KRY_DEFINE(many_rhs_bidiagonal_u, KRY_BLOCK, 2, many_rhs_step<KRY_STEP_bidiagonal_u>)
KRY_DEFINE(many_rhs_bidiagonal_v, KRY_BLOCK, 2, many_rhs_step<KRY_STEP_bidiagonal_v>)
KRY_DEFINE(many_rhs_lanczos_product, KRY_BLOCK, 2, many_rhs_step<KRY_STEP_lanczos_product>)
KRY_DEFINE(many_rhs_product, KRY_BLOCK, 2, many_rhs_step<ANY_STEP>)
KRY_DEFINE(many_rhs_lanczos_update, KRY_BLOCK, 2, many_rhs_step<KRY_STEP_lanczos_update>)

KRY_DEFINE(vector_bidiagonal_u, KRY_BLOCK, BLOCKS, vector_step<KRY_STEP_bidiagonal_u>)
KRY_DEFINE(vector_bidiagonal_v, KRY_BLOCK, BLOCKS, vector_step<KRY_STEP_bidiagonal_v>)
KRY_DEFINE(vector_lanczos_product, KRY_BLOCK, BLOCKS, vector_step<KRY_STEP_lanczos_product>)
KRY_DEFINE(vector_lanczos_update, KRY_BLOCK, BLOCKS, vector_step<KRY_STEP_lanczos_update>)
KRY_DEFINE(vector_start_or_check, KRY_BLOCK, 2, vector_step<ANY_STEP>)

KRY_DEFINE(dense_product, KRY_BLOCK, BLOCKS, dense_parts<true>)
KRY_DEFINE(dense_check, KRY_BLOCK, 2, dense_parts<false>)
KRY_DEFINE(thin_read_once_u, KRY_BLOCK, 3, dense_read_once<KRY_STEP_bidiagonal_u, KRY_SHORT_ROWS>)
KRY_DEFINE(thin_read_once_v, KRY_BLOCK, 3, dense_read_once<KRY_STEP_bidiagonal_v, KRY_SHORT_ROWS>)
KRY_DEFINE(dense_read_once_u, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_u, KRY_MEDIUM_ROWS>)
KRY_DEFINE(dense_read_once_v, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_v, KRY_MEDIUM_ROWS>)
KRY_DEFINE(cluster_read_once_u, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_u, KRY_LONG_ROWS>)
KRY_DEFINE(cluster_read_once_v, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_v, KRY_LONG_ROWS>)
KRY_DEFINE(across_read_once_u, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_u, KRY_LONG_ROWS_ACROSS>)
KRY_DEFINE(across_read_once_v, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_v, KRY_LONG_ROWS_ACROSS>)
KRY_DEFINE(grid_read_once_u, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_u, KRY_LONGEST_ROWS>)
KRY_DEFINE(grid_read_once_v, KRY_READ_ONCE_BLOCK, 1, dense_read_once<KRY_STEP_bidiagonal_v, KRY_LONGEST_ROWS>)

KRY_DEFINE_RESIDENT(resident_sparse_least_squares, bidiagonal_u, bidiagonal_v, false)
KRY_DEFINE_RESIDENT(resident_dense_least_squares, bidiagonal_u, bidiagonal_v, true)
KRY_DEFINE_RESIDENT(resident_sparse_minres, lanczos_product, lanczos_update, false)
KRY_DEFINE_RESIDENT(resident_dense_minres, lanczos_product, lanczos_update, true)
// clang-format on

} // namespace krylith::KRY_NAMESPACE

void KRY_TABLE(kry_kernels *kernels)
{
    using namespace krylith::KRY_NAMESPACE;
    const auto address = [](auto *kernel) { return reinterpret_cast<const void *>(kernel); };
    *kernels = {};
    kernels->sparse[KRY_STEP_bidiagonal_u] = address(sparse_bidiagonal_u);
    kernels->sparse[KRY_STEP_bidiagonal_v] = address(sparse_bidiagonal_v);
    kernels->sparse[KRY_STEP_lanczos_product] = address(sparse_lanczos_product);
#if KRY_TYPE <= 3
    kernels->deep[KRY_STEP_bidiagonal_u] = address(long_rows_bidiagonal_u);
    kernels->deep[KRY_STEP_bidiagonal_v] = address(long_rows_bidiagonal_v);
    kernels->deep[KRY_STEP_lanczos_product] = address(long_rows_lanczos_product);
#endif
    kernels->panels[KRY_STEP_bidiagonal_u] = address(panels_bidiagonal_u);
    kernels->panels[KRY_STEP_bidiagonal_v] = address(panels_bidiagonal_v);
    kernels->panels[KRY_STEP_lanczos_product] = address(panels_lanczos_product);
    kernels->sparse[ANY_STEP] = kernels->panels[ANY_STEP] = address(sparse_check);
    kernels->many_rhs[KRY_STEP_lanczos_update] = address(many_rhs_lanczos_update);
    kernels->many_rhs[KRY_STEP_bidiagonal_u] = address(many_rhs_bidiagonal_u);
    kernels->many_rhs[KRY_STEP_bidiagonal_v] = address(many_rhs_bidiagonal_v);
    kernels->many_rhs[KRY_STEP_lanczos_product] = address(many_rhs_lanczos_product);
    kernels->many_rhs[ANY_STEP] = address(many_rhs_product);
    kernels->vector[KRY_STEP_bidiagonal_u] = address(vector_bidiagonal_u);
    kernels->vector[KRY_STEP_bidiagonal_v] = address(vector_bidiagonal_v);
    kernels->vector[KRY_STEP_lanczos_product] = address(vector_lanczos_product);
    kernels->vector[KRY_STEP_lanczos_update] = address(vector_lanczos_update);
    kernels->vector[ANY_STEP] = address(vector_start_or_check);
    kernels->dense[0] = address(dense_product);
    kernels->dense[1] = address(dense_check);
    kernels->symmetric = address(dense_symmetric_product);
    kernels->interleave = address(interleave_rhs);
    kernels->read_once[KRYLITH_FORWARD][KRY_MEDIUM_ROWS] = address(dense_read_once_u);
    kernels->read_once[KRYLITH_ADJOINT][KRY_MEDIUM_ROWS] = address(dense_read_once_v);
    kernels->read_once[KRYLITH_FORWARD][KRY_SHORT_ROWS] = address(thin_read_once_u);
    kernels->read_once[KRYLITH_ADJOINT][KRY_SHORT_ROWS] = address(thin_read_once_v);
    kernels->read_once[KRYLITH_FORWARD][KRY_LONG_ROWS] = address(cluster_read_once_u);
    kernels->read_once[KRYLITH_ADJOINT][KRY_LONG_ROWS] = address(cluster_read_once_v);
    kernels->read_once[KRYLITH_FORWARD][KRY_LONG_ROWS_ACROSS] = address(across_read_once_u);
    kernels->read_once[KRYLITH_ADJOINT][KRY_LONG_ROWS_ACROSS] = address(across_read_once_v);
    kernels->read_once[KRYLITH_FORWARD][KRY_LONGEST_ROWS] = address(grid_read_once_u);
    kernels->read_once[KRYLITH_ADJOINT][KRY_LONGEST_ROWS] = address(grid_read_once_v);
    kernels->resident[0][0] = address(resident_sparse_least_squares);
    kernels->resident[0][1] = address(resident_dense_least_squares);
    kernels->resident[1][0] = address(resident_sparse_minres);
    kernels->resident[1][1] = address(resident_dense_minres);
}
