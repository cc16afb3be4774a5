/* The projector's callbacks for a CPU context: x and y are in host memory. */
#include "projector.h"

int project_cpu(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                int64_t ldy)
{
    (void)stream;
    for (int64_t c = 0; c < columns; c++)
        for (int ray = 0; ray < RAYS; ray++)
            ((float *)y)[c * ldy + ray] = project_ray(user, (const float *)x + c * ldx, ray);
    return 0;
}

int backproject_cpu(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                    int64_t ldy)
{
    (void)stream;
    for (int64_t c = 0; c < columns; c++)
        for (int pixel = 0; pixel < PIXELS; pixel++)
            ((float *)y)[c * ldy + pixel] =
                backproject_pixel(user, (const float *)x + c * ldx, pixel);
    return 0;
}
