/* The projector's callbacks for a CUDA context: x and y are in GPU memory. They queue one kernel on
 * the solver's stream and return without waiting. */
#include "projector.h"

constexpr int BLOCK = 128;

static __global__ void project(const __grid_constant__ scanner scan, const float *x, int64_t ldx,
                               float *y, int64_t ldy)
{
    const int ray = blockIdx.x * BLOCK + threadIdx.x;
    if (ray < RAYS)
        y[blockIdx.y * ldy + ray] = project_ray(&scan, x + blockIdx.y * ldx, ray);
}

static __global__ void backproject(const __grid_constant__ scanner scan, const float *x,
                                   int64_t ldx, float *y, int64_t ldy)
{
    const int pixel = blockIdx.x * BLOCK + threadIdx.x;
    if (pixel < PIXELS)
        y[blockIdx.y * ldy + pixel] = backproject_pixel(&scan, x + blockIdx.y * ldx, pixel);
}

int project_cuda(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                 int64_t ldy)
{
    const dim3 grid((RAYS + BLOCK - 1) / BLOCK, columns);
    project<<<grid, BLOCK, 0, (cudaStream_t)stream>>>(*(const scanner *)user, (const float *)x, ldx,
                                                      (float *)y, ldy);
    return cudaGetLastError();
}

int backproject_cuda(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                     int64_t ldy)
{
    const dim3 grid((PIXELS + BLOCK - 1) / BLOCK, columns);
    backproject<<<grid, BLOCK, 0, (cudaStream_t)stream>>>(*(const scanner *)user, (const float *)x,
                                                          ldx, (float *)y, ldy);
    return cudaGetLastError();
}
