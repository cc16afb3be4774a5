#include "cli/solve.h"

#include "cli/ranks.h"
#include "cli/watch.h"
#include "io/read.h"

#include <stdlib.h>

typedef struct handles {
    krylith_context *context;
    krylith_matrix *matrix;
    krylith_matrix *preconditioner;
    krylith_solver *solver;
} handles;

static bool check(const handles *library, krylith_status status, io_error *error)
{
    return status == KRYLITH_OK || IO_FAIL(error, "%s", krylith_context_error(library->context));
}

static bool check_matrix(const handles *library, krylith_status status, const char *path,
                         io_error *error)
{
    return status == KRYLITH_OK ||
           IO_FAIL(error, "%s: %s", io_input_name(path), krylith_context_error(library->context));
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The whole history is allocated beforehand, so a huge iteration limit must not set its size. */
static int64_t history_capacity(const krylith_options *options, const cli_problem *problem)
{
    enum { MOST_RECORDS = 1 << 22 };
    int64_t iterations = options->fixed_iterations;
    if (iterations == KRYLITH_UNSET)
        iterations = options->max_iterations;
    if (iterations == KRYLITH_UNSET)
        iterations = krylith_default_max_iterations(problem->rows, problem->unknowns);
    return 1 + least(iterations, MOST_RECORDS / problem->columns);
}

static bool allocate_outcome(const cli_arguments *arguments, const cli_problem *problem,
                             cli_outcome *outcome, io_error *error)
{
    outcome->columns = problem->columns;
    outcome->results = calloc((size_t)problem->columns, sizeof *outcome->results);
    if (!outcome->results)
        return IO_FAIL(error, "out of memory for the results");
    outcome->results[0].size = sizeof *outcome->results;
    if (!arguments->history)
        return true;
    outcome->history_capacity = history_capacity(&arguments->options, problem);
    outcome->history =
        calloc((size_t)(outcome->history_capacity * problem->columns), sizeof *outcome->history);
    return outcome->history || IO_FAIL(error, "out of memory for the history");
}

static bool create_matrix(const handles *library, const cli_arguments *arguments,
                          cli_problem *problem, cli_input input, krylith_matrix **matrix,
                          io_error *error)
{
    const krylith_matrix_desc desc = cli_problem_matrix(problem, input);
    const krylith_status status = krylith_matrix_create(library->context, &desc, matrix);
    cli_problem_release_matrix(problem, input);
    return check_matrix(library, status, arguments->inputs[input], error);
}

static bool centre(handles *library, io_error *error)
{
    krylith_matrix *given = library->matrix;
    const krylith_status status = krylith_matrix_centred(given, &library->matrix);
    const bool made = check(library, status, error);
    krylith_matrix_destroy(given);
    return made;
}

static bool set_up(handles *library, const cli_arguments *arguments, cli_problem *problem,
                   cli_outcome *outcome, io_error *error)
{
    krylith_error cause;
    if (krylith_context_create(&arguments->context, &library->context, &cause) != KRYLITH_OK)
        return IO_FAIL(error, "%s", cause.text);
    outcome->device.size = sizeof outcome->device;
    cli_choose_layout(arguments, problem);
    const bool ready =
        check(library, krylith_context_get_info(library->context, &outcome->device), error) &&
        cli_problem_convert(problem, arguments, outcome->device.backend, error) &&
        allocate_outcome(arguments, problem, outcome, error);
    if (!cli_agree(arguments, ready, error))
        return false;

    if (!create_matrix(library, arguments, problem, CLI_A, &library->matrix, error) ||
        (arguments->centred && !centre(library, error)) ||
        (problem->stored_m && !create_matrix(library, arguments, problem, CLI_PRECONDITIONER,
                                             &library->preconditioner, error)))
        return false;
    krylith_solver_options room = arguments->solver;
    enum { WORTH_RENUMBERING = 150 }; /* iterations, as in krylith_solve */
    room.lean = 1;
    room.keep_numbering |= (uint64_t)arguments->options.max_iterations < WORTH_RENUMBERING ||
                           (uint64_t)arguments->options.fixed_iterations < WORTH_RENUMBERING ||
                           arguments->options.preconditioner > KRYLITH_PRECONDITIONER_DIAGONAL ||
                           problem->stored_m;
    room.columns = problem->columns;
    room.history_capacity = outcome->history_capacity;
    return check_matrix(
        library, krylith_solver_create(library->matrix, arguments->method, &room, &library->solver),
        arguments->inputs[CLI_A], error);
}

static bool solve(const handles *library, const cli_arguments *arguments,
                  const cli_problem *problem, cli_outcome *outcome, io_error *error)
{
    void *const *arrays = problem->arrays;
    krylith_vectors b = cli_problem_vectors(problem, arrays[CLI_B], 0);
    b.columns = arrays[CLI_PATH] ? 1 : b.columns;
    const krylith_vectors x = cli_problem_vectors(problem, problem->x, 1);
    const krylith_vectors x0 = cli_problem_vectors(problem, arrays[CLI_X0], 1);
    krylith_vectors near_null = cli_problem_vectors(problem, arrays[CLI_NEAR_NULL], 1);
    near_null.columns = problem->files[CLI_NEAR_NULL].columns;
    if (!problem->names[CLI_B]) {
        fputs("krylith: no b was given, so b = A*1 (A times a vector of ones)\n", stderr);
        const krylith_vectors ones = krylith_vector(x.data, x.rows, KRYLITH_HOST);
        if (!check(library, krylith_matrix_apply(library->matrix, KRYLITH_FORWARD, &ones, &b),
                   error))
            return false;
    }

    krylith_options options = arguments->options;
    options.x0 = x0.data ? &x0 : NULL;
    options.near_null = near_null.data ? &near_null : NULL;
    if (problem->stored_m) {
        options.preconditioner = KRYLITH_PRECONDITIONER_MATRIX;
        options.preconditioner_matrix = library->preconditioner;
    } else if (arrays[CLI_PRECONDITIONER]) {
        options.preconditioner = KRYLITH_PRECONDITIONER_DIAGONAL;
        options.preconditioner_diagonal = cli_problem_diagonal(problem, CLI_PRECONDITIONER);
    }
    if (arguments->shifted) {
        options.shift_diagonal = cli_problem_diagonal(problem, CLI_DIAGONAL);
        options.shift_per_column = arrays[CLI_PER_COLUMN];
        options.shifts = arrays[CLI_PATH];
    } else {
        options.damp_diagonal = cli_problem_diagonal(problem, CLI_DIAGONAL);
        options.damp_per_column = arrays[CLI_PER_COLUMN];
        options.damps = arrays[CLI_PATH];
    }
    options.lower = cli_problem_diagonal(problem, CLI_LOWER);
    options.upper = cli_problem_diagonal(problem, CLI_UPPER);
    options.history = outcome->history;
    options.history_capacity = outcome->history_capacity;

    cli_watch watch;
    cli_watch_begin(&watch, &options);
    const krylith_status status =
        krylith_solver_solve(library->solver, &b, &x, &options, outcome->results);
    cli_watch_end(&watch);
    outcome->began = watch.began;
    return check(library, status, error);
}

bool cli_solve(const cli_arguments *arguments, cli_problem *problem, cli_outcome *outcome,
               io_error *error)
{
    handles library = {0};
    cli_catch_interrupts();
    const bool ran = set_up(&library, arguments, problem, outcome, error) &&
                     solve(&library, arguments, problem, outcome, error);
    krylith_solver_destroy(library.solver);
    krylith_matrix_destroy(library.preconditioner);
    krylith_matrix_destroy(library.matrix);
    krylith_context_destroy(library.context);
    return ran;
}

void cli_outcome_free(cli_outcome *outcome)
{
    free(outcome->results);
    free(outcome->history);
}
