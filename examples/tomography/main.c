/* CT reconstruction without a stored matrix: two callbacks give A x and A^T y.
 *
 *     tomography [auto|cpu|cuda] [PICTURE.pgm]
 *
 * The picture shows the object on the left and its reconstruction on the right. */
#include "projector.h"

#include <krylith.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_NO_GPU = 77 };

static scanner scan;
static float object[PIXELS], sinogram[RAYS], image[PIXELS];

/* A body with a bright shell, two cavities and three spots, on the square [-1, 1]^2. */
static void draw_object(void)
{
    static const struct {
        double x, y, width, height, density;
    } ellipses[] = {
        {0, 0, 0.75, 0.9, 1.0},         {0, 0, 0.68, 0.83, -0.6},   {-0.3, -0.2, 0.18, 0.35, -0.3},
        {0.3, -0.15, 0.15, 0.28, -0.3}, {0, 0.45, 0.14, 0.14, 0.4}, {-0.28, 0.5, 0.06, 0.06, 0.3},
        {0.26, 0.5, 0.035, 0.035, 0.3},
    };
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        const int row = pixel / SIDE, column = pixel % SIDE;
        const double x = (2.0 * column + 1) / SIDE - 1, y = (2.0 * row + 1) / SIDE - 1;
        for (size_t e = 0; e < sizeof ellipses / sizeof ellipses[0]; e++)
            if (hypot((x - ellipses[e].x) / ellipses[e].width,
                      (y - ellipses[e].y) / ellipses[e].height) < 1)
                object[pixel] += ellipses[e].density;
    }
}

static void scan_object(void)
{
    const double pi = acos(-1);
    for (int angle = 0; angle < ANGLES; angle++) {
        scan.cosine[angle] = cos(pi * angle / ANGLES);
        scan.sine[angle] = sin(pi * angle / ANGLES);
    }
    project_cpu(&scan, NULL, 1, object, PIXELS, sinogram, RAYS);
}

static void check(const krylith_context *context, krylith_status status)
{
    if (status != KRYLITH_OK) {
        fprintf(stderr, "%s\n", krylith_context_error(context));
        exit(1);
    }
}

static int reconstruct(krylith_context *context)
{
    krylith_context_info info = {.size = sizeof info};
    check(context, krylith_context_get_info(context, &info));

    krylith_matrix_desc desc = {.size = sizeof desc,
                                .format = KRYLITH_OPERATOR,
                                .type = KRYLITH_FLOAT,
                                .rows = RAYS,
                                .columns = PIXELS,
                                .apply = project_cpu,
                                .apply_adjoint = backproject_cpu,
                                .user = &scan};
#ifdef WITH_CUDA
    /* Callbacks get their vectors in the context's memory, wherever b and x are. */
    if (info.backend == KRYLITH_BACKEND_CUDA) {
        desc.apply = project_cuda;
        desc.apply_adjoint = backproject_cuda;
    }
#endif
    krylith_matrix *matrix = NULL;
    krylith_solver *solver = NULL;
    check(context, krylith_matrix_create(context, &desc, &matrix));
    /* A back-projector that is not the projector's adjoint is the commonest mistake. */
    check(context, krylith_matrix_check_adjoint(matrix, NULL));
    check(context, krylith_solver_create(matrix, KRYLITH_LSMR, NULL, &solver));

    const krylith_vectors b = krylith_vector(sinogram, RAYS, KRYLITH_HOST);
    const krylith_vectors x = krylith_vector(image, PIXELS, KRYLITH_HOST);
    krylith_options options;
    krylith_options_init(&options, sizeof options, KRYLITH_LSMR, KRYLITH_FLOAT);
    options.atol = options.btol = 5e-5;
    krylith_result result = {.size = sizeof result};
    check(context, krylith_solver_solve(solver, &b, &x, &options, &result));
    printf("%s: %s after %lld iterations, in %.3f s\n", info.name, krylith_stop_name(result.stop),
           (long long)result.iterations, result.solve_seconds);

    krylith_solver_destroy(solver);
    krylith_matrix_destroy(matrix);
    return result.solved;
}

static int write_picture(const char *path)
{
    FILE *file = fopen(path, "wb");
    if (file == NULL)
        return 0;
    fprintf(file, "P5 %d %d 255\n", 2 * SIDE, SIDE);
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < 2 * SIDE; column++) {
            const float density = (column < SIDE ? object : image)[row * SIDE + column % SIDE];
            fputc((int)lroundf(255 * fminf(fmaxf(density, 0), 1)), file);
        }
    const int written = !ferror(file);
    return fclose(file) == 0 && written;
}

int main(int argc, char **argv)
{
    const char *device = argc > 1 ? argv[1] : "auto";
    const char *path = argc > 2 ? argv[2] : "tomography.pgm";
    krylith_context_options options = {.size = sizeof options};
    if (strcmp(device, "cpu") == 0) {
        options.backend = KRYLITH_BACKEND_CPU;
    } else if (strcmp(device, "cuda") == 0) {
        options.backend = KRYLITH_BACKEND_CUDA;
    } else if (strcmp(device, "auto") != 0) {
        fprintf(stderr, "usage: %s [auto|cpu|cuda] [PICTURE.pgm]\n", argv[0]);
        return 2;
    }
#ifndef WITH_CUDA
    if (options.backend == KRYLITH_BACKEND_CUDA) {
        fprintf(stderr, "this program was built without its CUDA projector\n");
        return EXIT_NO_GPU;
    }
    options.backend = KRYLITH_BACKEND_CPU;
#endif

    krylith_context *context = NULL;
    krylith_error error;
    const krylith_status status = krylith_context_create(&options, &context, &error);
    if (status != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return status == KRYLITH_ERROR_NO_DEVICE ? EXIT_NO_GPU : 1;
    }
    draw_object();
    scan_object();
    const int solved = reconstruct(context);
    krylith_context_destroy(context);

    if (!write_picture(path)) {
        perror(path);
        return 1;
    }
    double distance = 0, norm = 0;
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        distance = hypot(distance, image[pixel] - object[pixel]);
        norm = hypot(norm, object[pixel]);
    }
    printf("The reconstruction is within %.1f%% of the object: see %s\n", 100 * distance / norm,
           path);
    return solved && distance < 0.05 * norm ? 0 : 1;
}
