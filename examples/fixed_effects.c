/* A regression with two sets of fixed effects and several outcomes, in one solve:
 *
 *     outcome = slope * experience + effect of the worker + effect of the firm + noise
 *
 * A few firms are large and most are small, so the columns' norms differ widely, and Jacobi saves
 * most of the iterations. A is rank-deficient, since a constant can move from the workers to the
 * firms; the slope is the same in every solution. */
#include <krylith.h>
#include <math.h>
#include <stdio.h>

enum { RECORDS = 50000, WORKERS = 4000, FIRMS = 300, OUTCOMES = 3 };
enum { UNKNOWNS = 1 + WORKERS + FIRMS, ENTRIES = 3 * RECORDS };

static const double true_slopes[OUTCOMES] = {0.8, -0.3, 0.05};

static int32_t rows[ENTRIES], columns[ENTRIES];
static double values[ENTRIES];
static double outcomes[OUTCOMES][RECORDS], coefficients[OUTCOMES][UNKNOWNS];

/* Uniform in [0, 1), from a linear congruential generator. */
static double uniform(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> 11) * 0x1p-53;
}

static void add_entry(int row, int column, double value)
{
    static int entries = 0;
    rows[entries] = row;
    columns[entries] = column;
    values[entries++] = value;
}

static void simulate_records(void)
{
    for (int i = 0; i < RECORDS; i++) {
        const int worker = (int)(WORKERS * pow(uniform(), 2));
        const int firm = (int)(FIRMS * pow(uniform(), 3));
        /* Experience goes with the firm's effect, so leaving the effects out would bias a slope. */
        const double experience = 4 * uniform() + cos(firm);
        add_entry(i, 0, experience);
        add_entry(i, 1 + worker, 1);
        add_entry(i, 1 + WORKERS + firm, 1);
        for (int k = 0; k < OUTCOMES; k++)
            outcomes[k][i] =
                true_slopes[k] * experience + sin(worker + k) + cos(firm) + 0.1 * (uniform() - 0.5);
    }
}

/* Returns the iterations of the slowest outcome, or -1 if the fit failed. */
static int64_t fit(krylith_preconditioner preconditioner)
{
    const krylith_matrix_desc A = {.size = sizeof A,
                                   .format = KRYLITH_COO,
                                   .type = KRYLITH_DOUBLE,
                                   .rows = RECORDS,
                                   .columns = UNKNOWNS,
                                   .entries = ENTRIES,
                                   .row_indices = rows,
                                   .column_indices = columns,
                                   .values = values};
    const krylith_vectors B = {
        .size = sizeof B, .data = outcomes, .rows = RECORDS, .columns = OUTCOMES};
    const krylith_vectors X = {
        .size = sizeof X, .data = coefficients, .rows = UNKNOWNS, .columns = OUTCOMES};
    krylith_options options;
    krylith_options_init(&options, sizeof options, KRYLITH_LSMR, KRYLITH_DOUBLE);
    options.preconditioner = preconditioner;
    krylith_result results[OUTCOMES] = {{.size = sizeof results[0]}};
    krylith_error error;

    if (krylith_solve(NULL, KRYLITH_LSMR, &A, &B, &X, &options, results, &error) != KRYLITH_OK) {
        fprintf(stderr, "%s\n", error.text);
        return -1;
    }

    int64_t slowest = 0;
    for (int k = 0; k < OUTCOMES; k++) {
        printf("  outcome %d: slope %7.4f (truth %5.2f), %s after %lld iterations\n", k,
               coefficients[k][0], true_slopes[k], krylith_stop_name(results[k].stop),
               (long long)results[k].iterations);
        /* The noise gives the slope a standard error of 1.2e-4. */
        if (!results[k].solved || fabs(coefficients[k][0] - true_slopes[k]) > 5e-4)
            return -1;
        if (results[k].iterations > slowest)
            slowest = results[k].iterations;
    }
    return slowest;
}

int main(void)
{
    simulate_records();
    puts("Without a preconditioner:");
    const int64_t plain = fit(KRYLITH_PRECONDITIONER_NONE);
    puts("With Jacobi:");
    const int64_t jacobi = fit(KRYLITH_PRECONDITIONER_JACOBI);
    return jacobi > 0 && jacobi < plain ? 0 : 1;
}
