/* Products by cuSPARSE and cuBLAS. They are loaded on first use, as they are large and slow to
 * load, and stay loaded. */
#include <cublas_v2.h>
#include <cusparse.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cuda/launch/launch.h"

#define TEXT(x) #x
#define VERSIONED(name, major) name ".so." TEXT(major)

#define SPARSE_FUNCTIONS(X)                                                                        \
    X(cusparseCreate)                                                                              \
    X(cusparseDestroy)                                                                             \
    X(cusparseSetStream)                                                                           \
    X(cusparseCreateCsr)                                                                           \
    X(cusparseDestroySpMat)                                                                        \
    X(cusparseCreateDnVec)                                                                         \
    X(cusparseDestroyDnVec)                                                                        \
    X(cusparseDnVecSetValues)                                                                      \
    X(cusparseSpMV_bufferSize)                                                                     \
    X(cusparseSpMV)

#define DENSE_FUNCTIONS(X) X(cublasCreate_v2) X(cublasDestroy_v2) X(cublasSetStream_v2)

/* The four types' gemv and gemm differ only in what their pointers point to. */
typedef cublasStatus_t gemv_fn(cublasHandle_t, cublasOperation_t, int, int, const void *,
                               const void *, int, const void *, int, const void *, void *, int);
typedef cublasStatus_t gemm_fn(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                               const void *, const void *, int, const void *, int, const void *,
                               void *, int);

struct kry_vendor {
    kry_buffer self;
    cusparseHandle_t sparse;
    cublasHandle_t dense;
#define DECLARE(name) __typeof__(name) *name;
    SPARSE_FUNCTIONS(DECLARE)
    DENSE_FUNCTIONS(DECLARE)
    gemv_fn *gemv[KRYLITH_COMPLEX_DOUBLE + 1];
    gemm_fn *gemm[KRYLITH_COMPLEX_DOUBLE + 1];
};

/* cuSPARSE's view of A and of A^H. */
struct kry_vendor_plan {
    kry_buffer self;
    struct sparse_view {
        cusparseSpMatDescr_t matrix;
        cusparseDnVecDescr_t x, y;
        kry_buffer offsets, scratch;
    } view[2];
};

static krylith_status vendor_status(krylith_context *context, int code, const char *call)
{
    if (code == 0)
        return KRYLITH_OK;
    call += strcspn(call, ">") + 1;
    return KRY_FAIL(context, KRYLITH_ERROR_DEVICE, "%.*s failed with status %d",
                    (int)strcspn(call, "(["), call, code);
}

#define VENDOR(context, call) KRY_TRY(vendor_status(context, (int)(call), #call))

static krylith_status open_library(krylith_context *context, const char *name, void **library)
{
    const char *roots[] = {getenv("CUDA_HOME"), "/usr/local/cuda"};
    *library = dlopen(name, RTLD_LAZY);
    for (size_t k = 0; !*library && k < sizeof roots / sizeof *roots; k++) {
        char path[1024];
        if (roots[k] &&
            snprintf(path, sizeof path, "%s/lib64/%s", roots[k], name) < (int)sizeof path)
            *library = dlopen(path, RTLD_LAZY);
    }
    if (!*library)
        return KRY_FAIL(context, KRYLITH_ERROR_DEVICE,
                        "the vendor kernels need %s: set LD_LIBRARY_PATH or CUDA_HOME", name);
    return KRYLITH_OK;
}

static krylith_status find(krylith_context *context, void *library, const char *name,
                           void *function)
{
    void *address = dlsym(library, name);
    if (!address)
        return KRY_FAIL(context, KRYLITH_ERROR_DEVICE, "the vendor's library has no %s", name);
    memcpy(function, &address, sizeof address);
    return KRYLITH_OK;
}

#define FIND(name) KRY_TRY(find(context, library, #name, &vendor->name));

static krylith_status load_sparse(krylith_context *context, kry_vendor *vendor)
{
    void *library;
    cusparseHandle_t handle;
    KRY_TRY(open_library(context, VERSIONED("libcusparse", CUSPARSE_VER_MAJOR), &library));
    SPARSE_FUNCTIONS(FIND)
    VENDOR(context, vendor->cusparseCreate(&handle));
    vendor->sparse = handle;
    return KRYLITH_OK;
}

static krylith_status load_dense(krylith_context *context, kry_vendor *vendor)
{
    void *library;
    cublasHandle_t handle;
    KRY_TRY(open_library(context, VERSIONED("libcublas", CUBLAS_VER_MAJOR), &library));
    DENSE_FUNCTIONS(FIND)
    for (int type = KRYLITH_FLOAT; type <= KRYLITH_COMPLEX_DOUBLE; type++) {
        char gemv[] = "cublas?gemv_v2";
        char gemm[] = "cublas?gemm_v2";
        gemv[6] = gemm[6] = "SDCZ"[type - KRYLITH_FLOAT];
        KRY_TRY(find(context, library, gemv, &vendor->gemv[type]));
        KRY_TRY(find(context, library, gemm, &vendor->gemm[type]));
    }
    VENDOR(context, vendor->cublasCreate_v2(&handle));
    vendor->dense = handle;
    return KRYLITH_OK;
}

krylith_status kry_vendor_open(krylith_context *context)
{
    kry_buffer self;
    KRY_TRY(kry_allocate_host(context, &self, 1, sizeof(kry_vendor)));
    context->gpu->vendor = self.data;
    context->gpu->vendor->self = self;
    return KRYLITH_OK;
}

void kry_vendor_close(krylith_context *context)
{
    kry_vendor *vendor = context->gpu->vendor;
    if (!vendor)
        return;
    if (vendor->sparse)
        vendor->cusparseDestroy(vendor->sparse);
    if (vendor->dense)
        vendor->cublasDestroy_v2(vendor->dense);
    kry_release_host(context, &vendor->self);
}

static cudaDataType data_type(krylith_type type)
{
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    return types[type - KRYLITH_FLOAT];
}

/* 1 or 0 in any type. */
static const void *constant(krylith_type type, bool one)
{
    _Alignas(16) static const float singles[2][2] = {{0, 0}, {1, 0}};
    _Alignas(16) static const double doubles[2][2] = {{0, 0}, {1, 0}};
    return KRY_IS_SINGLE(type) ? (const void *)singles[one] : doubles[one];
}

static krylith_status view_rows(kry_work *work, const kry_csr *csr, struct sparse_view *view)
{
    krylith_context *context = work->context;
    const kry_vendor *vendor = context->gpu->vendor;
    const cudaDataType type = data_type(work->type);
    if (csr->entries.count > INT32_MAX)
        return KRY_FAIL(context, KRYLITH_ERROR_LIMIT,
                        "the vendor kernels take at most %d entries, and the matrix has %lld",
                        INT32_MAX, (long long)csr->entries.count);
    KRY_TRY(kry_allocate(context, &view->offsets, (int64_t)csr->rows + 1, sizeof(int32_t)));
    const kry_read_indices_args narrow = {view->offsets.data, csr->offsets.data, true,
                                          (int64_t)csr->rows + 1, INT64_MAX};
    KRY_TRY(kry_run_map(context, KRY_MAP_read_indices, &narrow, narrow.count));

    size_t bytes = 0;
    VENDOR(context, vendor->cusparseCreateCsr(
                        &view->matrix, csr->rows, csr->columns, csr->entries.count,
                        view->offsets.data, csr->indices.data, csr->entries.values.data,
                        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
    VENDOR(context, vendor->cusparseCreateDnVec(&view->x, csr->columns, work->product.data, type));
    VENDOR(context, vendor->cusparseCreateDnVec(&view->y, csr->rows, work->product.data, type));
    VENDOR(context,
           vendor->cusparseSpMV_bufferSize(vendor->sparse, CUSPARSE_OPERATION_NON_TRANSPOSE,
                                           constant(work->type, true), view->matrix, view->x,
                                           constant(work->type, false), view->y, type,
                                           CUSPARSE_SPMV_CSR_ALG2, &bytes));
    KRY_TRY(kry_allocate(context, &view->scratch, (int64_t)bytes, 1));
    return context->backend->fill(context, view->scratch.data, 0, view->scratch.bytes);
}

krylith_status kry_vendor_plan(kry_work *work)
{
    krylith_context *context = work->context;
    kry_gpu *gpu = context->gpu;
    kry_buffer self;
    KRY_TRY(kry_require_product(work));
    if (!kry_reads_sparse(work)) {
        if (KRY_MAX(work->a->stored->desc.ld, KRY_MAX(work->frame.ld[0], work->frame.ld[1])) >
            INT32_MAX)
            return KRY_FAIL(context, KRYLITH_ERROR_DEVICE,
                            "cuBLAS takes leading dimensions up to %d", INT32_MAX);
        return gpu->vendor->dense ? KRYLITH_OK : load_dense(context, gpu->vendor);
    }

    if (!gpu->vendor->sparse)
        KRY_TRY(load_sparse(context, gpu->vendor));
    KRY_TRY(kry_allocate_host(context, &self, 1, sizeof(struct kry_vendor_plan)));
    struct kry_vendor_plan *plan = kry_plan_of(work)->vendor = self.data;
    plan->self = self;
    for (int operation = 0; operation < 2; operation++)
        if (work->needs & (operation == KRYLITH_FORWARD ? KRY_NEED_FORWARD : KRY_NEED_ADJOINT))
            KRY_TRY(view_rows(work, &work->a->stored->csr[operation], &plan->view[operation]));
    return KRYLITH_OK;
}

void kry_vendor_unplan(kry_work *work)
{
    const kry_vendor *vendor = work->context->gpu->vendor;
    struct kry_vendor_plan *plan = kry_plan_of(work)->vendor;
    if (!plan)
        return;
    for (struct sparse_view *view = plan->view; view < plan->view + 2; view++) {
        if (view->matrix)
            vendor->cusparseDestroySpMat(view->matrix);
        if (view->x)
            vendor->cusparseDestroyDnVec(view->x);
        if (view->y)
            vendor->cusparseDestroyDnVec(view->y);
        kry_release(work->context, &view->offsets);
        kry_release(work->context, &view->scratch);
    }
    kry_release_host(work->context, &plan->self);
}

static krylith_status sparse_product(kry_work *work, krylith_operation operation,
                                     const kry_block *x, const kry_given *y)
{
    krylith_context *context = work->context;
    const kry_vendor *vendor = context->gpu->vendor;
    const struct sparse_view *view = &kry_plan_of(work)->vendor->view[work->layout[operation]];
    const int64_t size = KRY_SIZE_OF(work->type);
    VENDOR(context, vendor->cusparseSetStream(vendor->sparse, context->gpu->stream));
    for (int64_t c = 0; c < work->frame.rhs_count; c++) {
        context->launches++;
        VENDOR(context,
               vendor->cusparseDnVecSetValues(view->x, (char *)x->data + c * x->rhs_stride * size));
        VENDOR(context,
               vendor->cusparseDnVecSetValues(view->y, (char *)y->data + c * y->rhs_stride * size));
        VENDOR(context,
               vendor->cusparseSpMV(vendor->sparse, CUSPARSE_OPERATION_NON_TRANSPOSE,
                                    constant(work->type, true), view->matrix, view->x,
                                    constant(work->type, false), view->y, data_type(work->type),
                                    CUSPARSE_SPMV_CSR_ALG2, view->scratch.data));
    }
    return KRYLITH_OK;
}

/* cuBLAS sees a column-major S, which is the matrix or its transpose. */
static krylith_status dense_product(kry_work *work, krylith_operation operation, const kry_block *x,
                                    kry_given *y)
{
    krylith_context *context = work->context;
    const kry_vendor *vendor = context->gpu->vendor;
    const krylith_type type = work->type;
    const kry_dense a = kry_dense_of(work, operation);
    const bool conjugate = a.conjugate && KRY_IS_COMPLEX(type);
    const cublasOperation_t of_s = !a.by_rows ? CUBLAS_OP_N : conjugate ? CUBLAS_OP_C : CUBLAS_OP_T;
    const int ld = (int)(a.by_rows ? a.row_stride : a.column_stride);
    const int k = work->frame.rhs_count;
    const void *one = constant(type, true);
    const void *zero = constant(type, false);
    context->launches++;
    VENDOR(context, vendor->cublasSetStream_v2(vendor->dense, context->gpu->stream));

    if (conjugate && !a.by_rows) {
        /* There is no conj(S) X, but its transpose is X^T S^H. */
        y->row_stride = k;
        y->rhs_stride = 1;
        VENDOR(context, vendor->gemm[type](vendor->dense, CUBLAS_OP_T, CUBLAS_OP_C, k, a.rows,
                                           a.columns, one, x->data, (int)x->rhs_stride, a.values,
                                           ld, zero, y->data, k));
    } else if (k > 1) {
        VENDOR(context, vendor->gemm[type](vendor->dense, of_s, CUBLAS_OP_N, a.rows, k, a.columns,
                                           one, a.values, ld, x->data, (int)x->rhs_stride, zero,
                                           y->data, (int)y->rhs_stride));
    } else {
        VENDOR(context, vendor->gemv[type](vendor->dense, of_s, a.by_rows ? a.columns : a.rows,
                                           a.by_rows ? a.rows : a.columns, one, a.values, ld,
                                           x->data, 1, zero, y->data, 1));
    }
    return KRYLITH_OK;
}

krylith_status kry_vendor_product(kry_work *work, kry_step step, kry_given *product)
{
    const kry_step_info info = kry_describe(step);
    const kry_block x = kry_block_of(work, kry_common_source(work, step));
    *product = (kry_given){work->product.data, work->frame.ld[info.operation], 0, 1, 1, false};
    return kry_reads_sparse(work) ? sparse_product(work, info.operation, &x, product)
                                  : dense_product(work, info.operation, &x, product);
}
