/* The command line, parsed and checked. */
#ifndef KRYLITH_CLI_ARGUMENTS_H
#define KRYLITH_CLI_ARGUMENTS_H

#include "io/error.h"

#include <krylith.h>

/* The files that are read. All but A and the preconditioner hold vectors. */
typedef enum cli_input {
    CLI_A,
    CLI_B,
    CLI_X0,
    CLI_PRECONDITIONER,
    CLI_NEAR_NULL,
    CLI_DIAGONAL,   /* damp or shift, as `shifted` says */
    CLI_PER_COLUMN, /* likewise */
    CLI_PATH,       /* likewise */
    CLI_LOWER,
    CLI_UPPER,
    CLI_INPUTS
} cli_input;

typedef struct cli_arguments {
    bool help;
    bool version;
    krylith_method method;
    const char *method_name;
    const char *inputs[CLI_INPUTS]; /* NULL where not given */
    const char *output;
    const char *history;
    bool json;
    bool single;
    bool shifted;
    bool centred;
    double bound[2]; /* lower and upper, where one number serves all unknowns; otherwise NaN */
    bool names_gpu;
    krylith_communicator communicator; /* all zero on one rank */
    krylith_context_options context;
    krylith_solver_options solver;
    krylith_options options; /* complete but for its pointers */
} cli_arguments;

/* After --help or --version, only that field is set. */
bool cli_parse_arguments(int argc, char **argv, cli_arguments *arguments, io_error *error);

#endif
