/* A parallel-beam CT scanner, by Joseph's method. C and CUDA both compile this arithmetic.
 *
 * Both products gather, and both take their entries from weight(). So they are exact adjoints, and
 * need no atomics. */
#ifndef PROJECTOR_H
#define PROJECTOR_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#else
#define PORTABLE static inline
#endif

/* The detector is wider than the image's diagonal, so every pixel falls on it. */
enum { SIDE = 128, ANGLES = 180, BINS = 186, PIXELS = SIDE * SIDE, RAYS = ANGLES * BINS };

typedef struct scanner {
    float cosine[ANGLES];
    float sine[ANGLES];
} scanner;

/* Where the centre of pixel (row, column) falls on the detector, in bins. */
PORTABLE float shadow(float cosine, float sine, int row, int column)
{
    const float centre = 0.5F * (SIDE - 1);
    return (column - centre) * cosine + (row - centre) * sine + 0.5F * (BINS - 1);
}

/* The entry of A for a ray and a pixel: a hat function of their distance, with unit area. */
PORTABLE float weight(float cosine, float sine, int bin, int row, int column)
{
    const float width = fabsf(cosine) > fabsf(sine) ? fabsf(cosine) : fabsf(sine);
    const float height = width - fabsf(shadow(cosine, sine, row, column) - bin);
    return height > 0 ? height / (width * width) : 0;
}

/* One entry of A image. A ray passes between two pixels of each row or, if flat, each column. */
PORTABLE float project_ray(const scanner *scan, const float *image, int ray)
{
    const int bin = ray % BINS;
    const float cosine = scan->cosine[ray / BINS], sine = scan->sine[ray / BINS];
    const int steep = fabsf(cosine) > fabsf(sine);
    float sum = 0;
    for (int line = 0; line < SIDE; line++) {
        const int first = (int)floorf(steep ? (bin - shadow(cosine, sine, line, 0)) / cosine
                                            : (bin - shadow(cosine, sine, 0, line)) / sine);
        for (int k = first; k <= first + 1; k++) {
            const int row = steep ? line : k, column = steep ? k : line;
            if (k >= 0 && k < SIDE)
                sum += weight(cosine, sine, bin, row, column) * image[row * SIDE + column];
        }
    }
    return sum;
}

/* One entry of A^T sinogram. A pixel falls between two bins at each angle. */
PORTABLE float backproject_pixel(const scanner *scan, const float *sinogram, int pixel)
{
    const int row = pixel / SIDE, column = pixel % SIDE;
    float sum = 0;
    for (int angle = 0; angle < ANGLES; angle++) {
        const float cosine = scan->cosine[angle], sine = scan->sine[angle];
        const int first = (int)shadow(cosine, sine, row, column);
        for (int bin = first; bin <= first + 1; bin++)
            sum += weight(cosine, sine, bin, row, column) * sinogram[angle * BINS + bin];
    }
    return sum;
}

#ifdef __cplusplus
extern "C" {
#endif

/* Krylith's callbacks for A and A^T. `user` is a scanner in host memory. */
int project_cpu(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                int64_t ldy);
int backproject_cpu(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                    int64_t ldy);
int project_cuda(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                 int64_t ldy);
int backproject_cuda(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                     int64_t ldy);

#ifdef __cplusplus
}
#endif

#endif
