/* The table of flags, which serves both the parser and --help. */
#ifndef KRYLITH_CLI_FLAGS_H
#define KRYLITH_CLI_FLAGS_H

#include <stddef.h>

#define CLI_USAGE "usage: krylith solve|lsmr|lsqr|minres A.mtx [b.mtx] [-o x.mtx] [flags]"
#define CLI_PRECONDITIONERS "auto, factor, nystrom, multigrid, saddle, ruiz, jacobi or none"

/* In the order of --help. */
typedef enum cli_flag_id {
    FLAG_OUTPUT,
    FLAG_JSON,
    FLAG_HISTORY,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_DEVICE,
    FLAG_PRECISION,
    FLAG_KERNELS,
    FLAG_THREADS,
    FLAG_KEEP_NUMBERING,
    FLAG_ATOL,
    FLAG_MAX_ITERATIONS,
    FLAG_FIXED_ITERATIONS,
    FLAG_CLASSIC_TESTS,
    FLAG_X0,
    FLAG_PRECONDITIONER,
    FLAG_BLOCK_SIZE,
    FLAG_NEAR_NULL,
    FLAG_BTOL,
    FLAG_CONLIM,
    FLAG_DAMP,
    FLAG_DAMP_DIAGONAL,
    FLAG_DAMP_PER_COLUMN,
    FLAG_DAMPS,
    FLAG_DAMP_TOWARD_X0,
    FLAG_CENTRE,
    FLAG_RADIUS,
    FLAG_LOWER,
    FLAG_UPPER,
    FLAG_INVERSE_PRECONDITIONER,
    FLAG_RTOL,
    FLAG_SHIFT,
    FLAG_SHIFT_DIAGONAL,
    FLAG_SHIFT_PER_COLUMN,
    FLAG_SHIFTS,
    FLAG_MIN_LENGTH,
    FLAG_SKIP_SYMMETRY_CHECK,
    FLAG_COUNT
} cli_flag_id;

typedef enum cli_group {
    GROUP_OUTPUT,
    GROUP_DEVICE,
    GROUP_ALL_METHODS,
    GROUP_LEAST_SQUARES,
    GROUP_MINRES
} cli_group;

typedef struct cli_flag {
    cli_group group;
    const char *name;
    const char *value; /* what --help calls it; NULL for a switch */
    const char *help;
    const char *short_name;
} cli_flag;

extern const cli_flag cli_flags[FLAG_COUNT];

/* The flag whose name is the first `length` characters of `word`, or FLAG_COUNT. */
cli_flag_id cli_find_flag(const char *word, size_t length);

void cli_print_help(void);

#endif
