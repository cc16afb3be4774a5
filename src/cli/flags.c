#include "cli/flags.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

const cli_flag cli_flags[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {GROUP_OUTPUT, "--output", "FILE",
                     "write x; a name ending in .gz compresses it", "-o"},
    [FLAG_JSON] = {GROUP_OUTPUT, "--json", NULL, "print the result as one JSON object", NULL},
    [FLAG_HISTORY] = {GROUP_OUTPUT, "--history", "FILE.csv",
                      "write each iteration's residual estimates", NULL},
    [FLAG_HELP] = {GROUP_OUTPUT, "--help", NULL, "print this text", "-h"},
    [FLAG_VERSION] = {GROUP_OUTPUT, "--version", NULL, "print the version, and whether it has CUDA",
                      NULL},
    [FLAG_DEVICE] = {GROUP_DEVICE, "--device", "auto|cpu|cuda[:N]",
                     "auto takes a GPU where one works [auto]", NULL},
    [FLAG_PRECISION] = {GROUP_DEVICE, "--precision", "single|double", "of A, b and x [double]",
                        NULL},
    [FLAG_KERNELS] = {GROUP_DEVICE, "--kernels", "fused|vendor",
                      "vendor uses cuSPARSE and cuBLAS [fused]", NULL},
    [FLAG_THREADS] = {GROUP_DEVICE, "--threads", "N", "on the CPU [0: OpenMP's default]", NULL},
    [FLAG_KEEP_NUMBERING] = {GROUP_DEVICE, "--keep-numbering", NULL,
                             "do not renumber a scattered matrix on the GPU", NULL},
    [FLAG_ATOL] = {GROUP_ALL_METHODS, "--atol", "T",
                   "see the tests below [1e-8; single 1e-6; minres 0]", NULL},
    [FLAG_MAX_ITERATIONS] = {GROUP_ALL_METHODS, "--max-iterations", "N",
                             "[max(100, 20 min(rows, columns))]", NULL},
    [FLAG_FIXED_ITERATIONS] = {GROUP_ALL_METHODS, "--fixed-iterations", "N",
                               "run exactly N, whatever the tests say", NULL},
    [FLAG_CLASSIC_TESTS] = {GROUP_ALL_METHODS, "--classic-tests", NULL,
                            "only the tests below; no scale-free check", NULL},
    [FLAG_X0] = {GROUP_ALL_METHODS, "--x0", "FILE", "start from this x [zero]", NULL},
    [FLAG_PRECONDITIONER] = {GROUP_ALL_METHODS, "--preconditioner", "NAME|FILE",
                             "FILE is a diagonal or a matrix [none; solve auto]", NULL},
    [FLAG_BLOCK_SIZE] = {GROUP_ALL_METHODS, "--block-size", "N",
                         "for multigrid: unknowns a node [0: find out]", NULL},
    [FLAG_NEAR_NULL] = {GROUP_ALL_METHODS, "--near-null", "FILE",
                        "for multigrid: columns v with Av near zero", NULL},
    [FLAG_BTOL] = {GROUP_LEAST_SQUARES, "--btol", "T", "[1e-8; single 1e-6]", NULL},
    [FLAG_CONLIM] = {GROUP_LEAST_SQUARES, "--conlim", "C",
                     "give up at this condition; 0 for never [1e8]", NULL},
    [FLAG_DAMP] = {GROUP_LEAST_SQUARES, "--damp", "D", "[0]", NULL},
    [FLAG_DAMP_DIAGONAL] = {GROUP_LEAST_SQUARES, "--damp-diagonal", "FILE",
                            "one damp for each unknown", NULL},
    [FLAG_DAMP_PER_COLUMN] = {GROUP_LEAST_SQUARES, "--damp-per-column", "FILE",
                              "one damp for each column of b", NULL},
    [FLAG_DAMPS] = {GROUP_LEAST_SQUARES, "--damps", "FILE",
                    "a path: one b, and a column of x for each damp", NULL},
    [FLAG_DAMP_TOWARD_X0] = {GROUP_LEAST_SQUARES, "--damp-toward-x0", NULL,
                             "penalise x - x0, as SciPy does, and not x", NULL},
    [FLAG_CENTRE] = {GROUP_LEAST_SQUARES, "--centre", NULL,
                     "subtract each column's mean from A, which stays sparse", NULL},
    [FLAG_RADIUS] = {GROUP_LEAST_SQUARES, "--radius", "R", "stop where |x| reaches R [0: no limit]",
                     NULL},
    [FLAG_LOWER] = {GROUP_LEAST_SQUARES, "--lower", "L|FILE",
                    "keep each unknown at or above its bound", NULL},
    [FLAG_UPPER] = {GROUP_LEAST_SQUARES, "--upper", "U|FILE",
                    "keep each unknown at or below its bound", NULL},
    [FLAG_INVERSE_PRECONDITIONER] = {GROUP_LEAST_SQUARES, "--inverse-preconditioner", "FILE",
                                     "a definite matrix near (A^H A)^-1", NULL},
    [FLAG_RTOL] = {GROUP_MINRES, "--rtol", "T", "[1e-8; single 1e-5]", NULL},
    [FLAG_SHIFT] = {GROUP_MINRES, "--shift", "S", "[0]", NULL},
    [FLAG_SHIFT_DIAGONAL] = {GROUP_MINRES, "--shift-diagonal", "FILE", "one shift for each unknown",
                             NULL},
    [FLAG_SHIFT_PER_COLUMN] = {GROUP_MINRES, "--shift-per-column", "FILE",
                               "one shift for each column of b", NULL},
    [FLAG_SHIFTS] = {GROUP_MINRES, "--shifts", "FILE",
                     "a path: one b, and a column of x for each shift", NULL},
    [FLAG_MIN_LENGTH] = {GROUP_MINRES, "--min-length", NULL,
                         "if A is singular, the pseudo-inverse solution", NULL},
    [FLAG_SKIP_SYMMETRY_CHECK] = {GROUP_MINRES, "--skip-symmetry-check", NULL,
                                  "trust that A is symmetric or Hermitian", NULL},
};

static bool matches(const char *name, const char *word, size_t length)
{
    return name && strlen(name) == length && strncmp(name, word, length) == 0;
}

cli_flag_id cli_find_flag(const char *word, size_t length)
{
    int id = 0;
    while (id < FLAG_COUNT && !matches(cli_flags[id].name, word, length) &&
           !matches(cli_flags[id].short_name, word, length))
        id++;
    return (cli_flag_id)id;
}

void cli_print_help(void)
{
    static const char *const titles[] = {
        [GROUP_OUTPUT] = "Output",
        [GROUP_DEVICE] = "Device",
        [GROUP_ALL_METHODS] = "All methods",
        [GROUP_LEAST_SQUARES] =
            "lsmr, lsqr: until |r| <= btol |b| + atol |A| |x|, or |A^H r| <= atol |A| |r|",
        [GROUP_MINRES] = "minres: until |r| <= max(rtol |b|, atol)",
    };
    puts(CLI_USAGE
         "\n\n"
         "  solve       either problem below; chooses the method and the preconditioner\n"
         "  lsmr, lsqr  minimise |Ax - b|^2 + |damp x|^2, for A of any shape or rank\n"
         "  minres      solve (A - shift I) x = b, for symmetric or Hermitian A\n\n"
         "A file is Matrix Market, a plain table or CSV, Harwell-Boeing, .npy, .npz or\n"
         "SuiteSparse's .tar.gz. It may be compressed, or '-' for standard input. Each\n"
         "column of b is solved for. Without b, it is the one in A's file, or else A*1.\n"
         "Defaults are in brackets.\n\n"
         "solve takes every flag but --atol, --btol, --conlim, --radius and --min-length:\n"
         "--rtol is its one tolerance. The preconditioners with a NAME are\n" CLI_PRECONDITIONERS
         ".");
    for (int id = 0; id < FLAG_COUNT; id++) {
        const cli_flag *flag = &cli_flags[id];
        if (id == 0 || flag->group != cli_flags[id - 1].group)
            printf("\n%s\n", titles[flag->group]);
        char form[64];
        snprintf(form, sizeof form, "%s%s%s %s", flag->short_name ? flag->short_name : "",
                 flag->short_name ? ", " : "", flag->name, flag->value ? flag->value : "");
        printf("  %-29s %s\n", form, flag->help);
    }
    puts("\nExit status: 0 solved; 1 not solved (x is still written); 2 refused or failed.\n"
         "Ctrl-C stops the solve and keeps the x so far.\n\n"
         "Example: krylith solve A.mtx.gz b.txt -o x.mtx --damp 0.1");
}
