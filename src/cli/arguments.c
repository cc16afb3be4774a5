#include "cli/arguments.h"

#include "cli/flags.h"
#include "io/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

typedef struct argument_parser {
    const char *given[FLAG_COUNT]; /* each flag's value, "" for a switch, or NULL */
    io_powers powers;
    io_error *error;
} argument_parser;

static bool equal(const char *a, const char *b)
{
    return a && strcmp(a, b) == 0;
}

static bool refuse_value(const argument_parser *parser, cli_flag_id flag, const char *expected)
{
    return IO_FAIL(parser->error, "%s needs %s, not '%s'", cli_flags[flag].name, expected,
                   parser->given[flag]);
}

static bool parse_finite(const argument_parser *parser, const char *text, double *value)
{
    const io_number number = io_parse_number(&parser->powers, text, text + strlen(text) + 1);
    *value = number.value;
    return number.end && *number.end == 0 && isfinite(number.value);
}

static bool parse_whole(const argument_parser *parser, const char *text, int64_t most,
                        int64_t *whole)
{
    double value = 0;
    if (!parse_finite(parser, text, &value) || value != floor(value) || value < 0 ||
        value > (double)most)
        return false;
    *whole = (int64_t)value;
    return true;
}

static bool take_number(const argument_parser *parser, cli_flag_id flag, double *value)
{
    const char *text = parser->given[flag];
    if (!text)
        return true;
    if (strchr(text, ','))
        return refuse_value(parser, flag, "one number, with a decimal point and no comma");
    if (!parse_finite(parser, text, value))
        return refuse_value(parser, flag, "a finite number");
    return *value >= 0 || flag == FLAG_SHIFT ||
           refuse_value(parser, flag, "a number that is not negative");
}

static bool take_count(const argument_parser *parser, cli_flag_id flag, int64_t most,
                       int64_t *count)
{
    const char *text = parser->given[flag];
    return !text || parse_whole(parser, text, most, count) ||
           IO_FAIL(parser->error, "%s needs a whole number from 0 to %" PRId64 ", not '%s'",
                   cli_flags[flag].name, most, text);
}

/* For a flag with two values, of which `usual` is the default. */
static bool take_choice(const argument_parser *parser, cli_flag_id flag, const char *usual,
                        const char *other, bool *chose_other)
{
    const char *text = parser->given[flag];
    *chose_other = equal(text, other);
    return !text || *chose_other || equal(text, usual) ||
           IO_FAIL(parser->error, "%s needs %s or %s, not '%s'", cli_flags[flag].name, usual, other,
                   text);
}

static bool take_device(const argument_parser *parser, krylith_context_options *context)
{
    const char *text = parser->given[FLAG_DEVICE];
    if (!text || equal(text, "auto"))
        return true;
    context->backend = equal(text, "cpu") ? KRYLITH_BACKEND_CPU : KRYLITH_BACKEND_CUDA;
    if (equal(text, "cpu") || equal(text, "cuda"))
        return true;
    int64_t device = 0;
    if (strncmp(text, "cuda:", 5) != 0 || !parse_whole(parser, text + 5, INT32_MAX, &device))
        return refuse_value(parser, FLAG_DEVICE, "auto, cpu, cuda or cuda:N");
    context->device = (int32_t)device;
    return true;
}

static bool take_context(const argument_parser *parser, krylith_context_options *context)
{
    enum { MAX_THREADS = 1024 };
    bool vendor = false;
    int64_t threads = 0;
    if (!take_device(parser, context) ||
        !take_choice(parser, FLAG_KERNELS, "fused", "vendor", &vendor) ||
        !take_count(parser, FLAG_THREADS, MAX_THREADS, &threads))
        return false;
    context->kernels = vendor ? KRYLITH_KERNELS_VENDOR : KRYLITH_KERNELS_FUSED;
    context->threads = (int32_t)threads;
    return true;
}

/* A file wins over a name, except over "none" and "jacobi". */
static bool take_preconditioner(const argument_parser *parser, cli_arguments *arguments)
{
    krylith_options *options = &arguments->options;
    const char *inverse = parser->given[FLAG_INVERSE_PRECONDITIONER];
    const char *text = inverse ? inverse : parser->given[FLAG_PRECONDITIONER];
    if (!text)
        return true;
    struct stat file;
    const bool is_file =
        inverse || equal(text, "-") || (stat(text, &file) == 0 && !S_ISDIR(file.st_mode));
    for (int kind = 0; !inverse && krylith_preconditioner_name(kind); kind++) {
        const bool named = kind <= KRYLITH_PRECONDITIONER_JACOBI ||
                           (kind >= KRYLITH_PRECONDITIONER_AUTO && !is_file);
        if (named && equal(text, krylith_preconditioner_name(kind))) {
            options->preconditioner = kind;
            return true;
        }
    }
    options->preconditioner_is_inverse = inverse != NULL;
    arguments->inputs[CLI_PRECONDITIONER] = text;
    return is_file ||
           refuse_value(parser, FLAG_PRECONDITIONER, "a file that exists, or " CLI_PRECONDITIONERS);
}

static bool take_options(const argument_parser *parser, cli_arguments *arguments)
{
    const int64_t most = INT64_C(1000000000000000000);
    krylith_options *options = &arguments->options;
    /* The defaults depend on the precision, but not on whether the files turn out complex. */
    if (krylith_options_init(options, sizeof *options, arguments->method,
                             arguments->single ? KRYLITH_FLOAT : KRYLITH_DOUBLE) != KRYLITH_OK)
        return IO_FAIL(parser->error, "the library has no defaults for %s", arguments->method_name);
    options->damp_toward_x0 = parser->given[FLAG_DAMP_TOWARD_X0] != NULL;
    options->classic_tests = parser->given[FLAG_CLASSIC_TESTS] != NULL;
    options->min_length = parser->given[FLAG_MIN_LENGTH] != NULL;
    return take_preconditioner(parser, arguments) &&
           take_count(parser, FLAG_BLOCK_SIZE, INT32_MAX, &options->block_size) &&
           take_number(parser, FLAG_ATOL, &options->atol) &&
           take_number(parser, FLAG_BTOL, &options->btol) &&
           take_number(parser, FLAG_RTOL, &options->rtol) &&
           take_number(parser, FLAG_CONLIM, &options->conlim) &&
           take_number(parser, FLAG_DAMP, &options->damp) &&
           take_number(parser, FLAG_RADIUS, &options->radius) &&
           take_number(parser, FLAG_SHIFT, &options->shift) &&
           take_count(parser, FLAG_MAX_ITERATIONS, most, &options->max_iterations) &&
           take_count(parser, FLAG_FIXED_ITERATIONS, most, &options->fixed_iterations);
}

/* What reads as a number is one, and all else is a file. */
static bool take_bound(const argument_parser *parser, int side, cli_arguments *arguments)
{
    const char *text = parser->given[FLAG_LOWER + side];
    const io_number number =
        text ? io_parse_number(&parser->powers, text, text + strlen(text) + 1) : (io_number){0};
    const bool is_number = number.end && *number.end == 0;
    arguments->bound[side] = is_number ? number.value : NAN;
    arguments->inputs[CLI_LOWER + side] = is_number ? NULL : text;
    return !is_number || !isnan(number.value) ||
           refuse_value(parser, FLAG_LOWER + side, "a number or a file");
}

static bool take_files(const argument_parser *parser, cli_arguments *arguments)
{
    const char *const *given = parser->given;
    const bool shifted =
        given[FLAG_SHIFT_DIAGONAL] || given[FLAG_SHIFT_PER_COLUMN] || given[FLAG_SHIFTS];
    arguments->shifted = shifted;
    arguments->inputs[CLI_X0] = given[FLAG_X0];
    arguments->inputs[CLI_NEAR_NULL] = given[FLAG_NEAR_NULL];
    arguments->inputs[CLI_DIAGONAL] = given[shifted ? FLAG_SHIFT_DIAGONAL : FLAG_DAMP_DIAGONAL];
    arguments->inputs[CLI_PER_COLUMN] =
        given[shifted ? FLAG_SHIFT_PER_COLUMN : FLAG_DAMP_PER_COLUMN];
    arguments->inputs[CLI_PATH] = given[shifted ? FLAG_SHIFTS : FLAG_DAMPS];
    arguments->output = given[FLAG_OUTPUT];
    arguments->history = given[FLAG_HISTORY];

    int readers = 0;
    for (int input = 0; input < CLI_INPUTS; input++)
        readers += equal(arguments->inputs[input], "-");
    if (readers > 1)
        return IO_FAIL(parser->error, "only one file can be '-', the standard input");
    const int writers =
        arguments->json + equal(arguments->output, "-") + equal(arguments->history, "-");
    return writers <= 1 ||
           IO_FAIL(parser->error,
                   "only one of --json, --output and --history can take the standard output");
}

static bool check_flags_suit(const argument_parser *parser, const cli_arguments *arguments)
{
    const bool minres = arguments->method == KRYLITH_MINRES;
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        const char *name = cli_flags[flag].name;
        if (!parser->given[flag])
            continue;
        if (arguments->method != KRYLITH_AUTO) {
            if (cli_flags[flag].group == (minres ? GROUP_LEAST_SQUARES : GROUP_MINRES))
                return IO_FAIL(parser->error, "%s is for %s, not %s", name,
                               minres ? "lsmr and lsqr" : "minres", arguments->method_name);
        } else if (flag == FLAG_ATOL || flag == FLAG_BTOL || flag == FLAG_CONLIM) {
            return IO_FAIL(parser->error, "%s is not for solve, whose one tolerance is --rtol",
                           name);
        } else if (flag == FLAG_MIN_LENGTH || flag == FLAG_RADIUS) {
            return IO_FAIL(parser->error, "%s is for %s, not solve", name,
                           flag == FLAG_RADIUS ? "lsmr and lsqr" : "minres");
        }
    }
    return true;
}

static bool check_one_of(const argument_parser *parser, const cli_flag_id *flags, size_t count)
{
    const char *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!parser->given[flags[i]])
            continue;
        if (first)
            return IO_FAIL(parser->error, "give %s or %s, not both", first,
                           cli_flags[flags[i]].name);
        first = cli_flags[flags[i]].name;
    }
    return true;
}

static bool check_rivals(const argument_parser *parser)
{
    static const cli_flag_id added[] = {
        FLAG_DAMP,  FLAG_DAMP_DIAGONAL,  FLAG_DAMP_PER_COLUMN,  FLAG_DAMPS,
        FLAG_SHIFT, FLAG_SHIFT_DIAGONAL, FLAG_SHIFT_PER_COLUMN, FLAG_SHIFTS};
    static const cli_flag_id forms[] = {FLAG_PRECONDITIONER, FLAG_INVERSE_PRECONDITIONER};
    return check_one_of(parser, added, sizeof added / sizeof *added) &&
           check_one_of(parser, forms, sizeof forms / sizeof *forms);
}

static bool take_operand(const char *word, cli_arguments *arguments, io_error *error)
{
    if (!arguments->method_name) {
        arguments->method_name = word;
        for (int method = KRYLITH_LSMR; method <= KRYLITH_AUTO; method++)
            if (equal(word, method == KRYLITH_AUTO ? "solve" : krylith_method_name(method)))
                arguments->method = (krylith_method)method;
        return arguments->method ||
               IO_FAIL(error, "the method must be solve, lsmr, lsqr or minres, not '%s'", word);
    }
    if (arguments->inputs[CLI_B])
        return IO_FAIL(error, "'%s' is one file too many after A and b; name x with -o", word);
    arguments->inputs[arguments->inputs[CLI_A] ? CLI_B : CLI_A] = word;
    return true;
}

/* Takes "--flag value" or "--flag=value". A flag that is repeated keeps its last value. */
static bool take_flag(argument_parser *parser, char **argv, int *next)
{
    const char *word = argv[*next];
    const size_t length = strcspn(word, "=");
    const cli_flag_id id = cli_find_flag(word, length);
    if (id == FLAG_COUNT)
        return IO_FAIL(parser->error, "there is no flag %.*s", (int)length, word);
    const cli_flag *flag = &cli_flags[id];
    const char *value = word[length] ? word + length + 1 : NULL;
    if (!flag->value) {
        parser->given[id] = "";
        return !value || IO_FAIL(parser->error, "%s takes no value", flag->name);
    }
    if (!value && argv[*next + 1] && strncmp(argv[*next + 1], "--", 2) != 0)
        value = argv[++*next];
    parser->given[id] = value;
    return (value && *value) ||
           IO_FAIL(parser->error, "%s needs a value: %s", flag->name, flag->value);
}

bool cli_parse_arguments(int argc, char **argv, cli_arguments *arguments, io_error *error)
{
    *arguments = (cli_arguments){.context.size = sizeof arguments->context,
                                 .solver.size = sizeof arguments->solver};
    argument_parser parser = {.error = error};
    io_powers_init(&parser.powers);
    bool flags_ended = false;
    for (int next = 1; next < argc; next++) {
        const char *word = argv[next];
        const bool is_flag = !flags_ended && word[0] == '-' && word[1];
        if (is_flag && equal(word, "--"))
            flags_ended = true;
        else if (!(is_flag ? take_flag(&parser, argv, &next)
                           : take_operand(word, arguments, error)))
            return false;
        arguments->help = parser.given[FLAG_HELP] != NULL;
        arguments->version = parser.given[FLAG_VERSION] != NULL;
        if (arguments->help || arguments->version)
            return true;
    }
    if (!arguments->inputs[CLI_A])
        return IO_FAIL(error, "%s; " CLI_USAGE,
                       arguments->method ? "the matrix file is missing" : "the method is missing");
    arguments->names_gpu = parser.given[FLAG_DEVICE] && strchr(parser.given[FLAG_DEVICE], ':');
    arguments->centred = parser.given[FLAG_CENTRE] != NULL;
    arguments->json = parser.given[FLAG_JSON] != NULL;
    arguments->solver.skip_symmetry_check = parser.given[FLAG_SKIP_SYMMETRY_CHECK] != NULL;
    arguments->solver.keep_numbering = parser.given[FLAG_KEEP_NUMBERING] != NULL;
    return check_flags_suit(&parser, arguments) && check_rivals(&parser) &&
           take_choice(&parser, FLAG_PRECISION, "double", "single", &arguments->single) &&
           take_context(&parser, &arguments->context) && take_options(&parser, arguments) &&
           take_bound(&parser, 0, arguments) && take_bound(&parser, 1, arguments) &&
           take_files(&parser, arguments);
}
