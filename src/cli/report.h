/* An outcome as text, JSON and CSV. */
#ifndef KRYLITH_CLI_REPORT_H
#define KRYLITH_CLI_REPORT_H

#include "cli/solve.h"

#include <stdio.h>

/* The column that speaks for the whole solve: an unsolved one if there is any, and among equals the
 * first with the most iterations. */
const krylith_result *cli_worst_result(const cli_outcome *outcome);

void cli_print_summary(FILE *stream, const cli_arguments *arguments, const cli_outcome *outcome);
void cli_print_json(const cli_arguments *arguments, const cli_outcome *outcome);
bool cli_write_history(const char *path, const cli_outcome *outcome, io_error *error);

#endif
