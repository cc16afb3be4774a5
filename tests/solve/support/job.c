#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "job.h"
#include "support.h"

enum { PATIENCE = 60 }; /* seconds */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct {
    void *values[MOST_RANKS];
    int64_t count, round;
    krylith_combine combine;
    int present;
    const krylith_message *posted[MOST_RANKS][MOST_RANKS]; /* by sender and receiver */
} hub;

static void insist(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "the ranks have parted: %s\n", otherwise);
    abort();
}

/* A rank holds the lock while it is at the hub. In the short form it holds it for life, so that
 * the ranks take turns: racecheck loses track of kernels that several threads launch at once. */
enum span { AT_THE_HUB, FOR_LIFE };

static int apply_to_lock(int (*action)(pthread_mutex_t *), enum span span)
{
    return span == (harness.quick ? FOR_LIFE : AT_THE_HUB) ? action(&lock) : 0;
}

static void await_change(void)
{
    const struct timespec deadline = {time(NULL) + PATIENCE, 0};
    insist(pthread_cond_timedwait(&changed, &lock, &deadline) == 0, "one waits in vain");
}

static void combine_all(int ranks)
{
    for (int r = 1; r < ranks; r++) {
        for (int64_t k = 0; k < hub.count; k++) {
            int64_t *most = (int64_t *)hub.values[0] + k;
            if (hub.combine == KRYLITH_SUM_OF_DOUBLES)
                ((double *)hub.values[0])[k] += ((double *)hub.values[r])[k];
            else if (((int64_t *)hub.values[r])[k] > *most)
                *most = ((int64_t *)hub.values[r])[k];
        }
    }
    for (int r = 1; r < ranks; r++)
        memcpy(hub.values[r], hub.values[0], (size_t)hub.count * sizeof(double));
}

static int all_reduce(void *user, void *stream, krylith_memory memory, void *values, int64_t count,
                      krylith_combine combine)
{
    struct rank *rank = user;
    (void)stream;
    rank->sums += combine == KRYLITH_SUM_OF_DOUBLES;
    rank->summed_bytes += (combine == KRYLITH_SUM_OF_DOUBLES) * count * (int64_t)sizeof(double);
    apply_to_lock(pthread_mutex_lock, AT_THE_HUB);
    insist(memory == KRYLITH_HOST &&
               (!hub.present || (hub.count == count && hub.combine == combine)),
           "their all-reduces differ");
    hub.values[rank->communicator.rank] = values;
    hub.count = count;
    hub.combine = combine;
    const int64_t round = hub.round;
    if (++hub.present == rank->communicator.ranks) {
        combine_all(hub.present);
        hub.present = 0;
        hub.round++;
        pthread_cond_broadcast(&changed);
    }
    while (hub.round == round)
        await_change();
    return apply_to_lock(pthread_mutex_unlock, AT_THE_HUB);
}

static int exchange(void *user, void *stream, krylith_memory memory, const krylith_message *sends,
                    int64_t send_count, const krylith_message *receives, int64_t receive_count)
{
    struct rank *rank = user;
    const int self = rank->communicator.rank;
    (void)stream;
    rank->exchanges++;
    apply_to_lock(pthread_mutex_lock, AT_THE_HUB);
    for (const krylith_message *m = sends; m < sends + send_count; m++) {
        insist(memory == KRYLITH_HOST && m->bytes > 0 && m->rank != self, "a message is needless");
        hub.posted[self][m->rank] = m;
        rank->sent_bytes += m->bytes;
    }
    pthread_cond_broadcast(&changed);
    for (const krylith_message *m = receives; m < receives + receive_count; m++) {
        while (!hub.posted[m->rank][self])
            await_change();
        insist(hub.posted[m->rank][self]->bytes == m->bytes, "a message has two sizes");
        memcpy(m->data, hub.posted[m->rank][self]->data, (size_t)m->bytes);
        hub.posted[m->rank][self] = NULL;
        pthread_cond_broadcast(&changed);
    }
    for (const krylith_message *m = sends; m < sends + send_count; m++)
        while (hub.posted[self][m->rank])
            await_change();
    return apply_to_lock(pthread_mutex_unlock, AT_THE_HUB);
}

static const scalar *rows_of_block(const scalar *block, int rows, int columns, int first, int count)
{
    scalar *part = block ? NEW(scalar, count * columns) : NULL;
    for (int64_t c = 0; part && c < columns; c++)
        memcpy(part + c * count, block + c * rows + first, (size_t)count * sizeof *part);
    return part;
}

static void give_share(struct job *job, struct rank *rank, int rows, int unknowns)
{
    const struct task *whole = &job->task;
    const struct matrix *a = whole->a;
    struct matrix *part = matrix_new(a->type, rows, a->columns, a->count);
    for (const struct entry *e = a->entries; e < a->entries + a->count; e++)
        if (e->row >= rank->first_row && e->row < rank->first_row + rows)
            matrix_add(part, e->row - rank->first_row, e->column, e->value);
    rank->desc = describe(part, whole->layout);

    struct task *task = &rank->task;
    *task = *whole;
    task->a = matrix_new(a->type, rows, unknowns, 0); /* only for the sizes of the vectors */
    task->b = rows_of_block(whole->b, a->rows, whole->columns, rank->first_row, rows);
    task->x0 = rows_of_block(whole->x0, a->columns, whole->columns, rank->first_unknown, unknowns);
    task->diagonal = whole->diagonal && unknowns ? whole->diagonal + rank->first_unknown : NULL;
    task->scaling = whole->scaling ? whole->scaling + rank->first_unknown : NULL;
    rank->call = prepare(task);
}

struct job *job_new(const struct task *task, krylith_layout layout, const int *shares)
{
    const int m = task->a->rows, n = task->a->columns;
    struct job *job = NEW(struct job, 1);
    int total = 0;
    job->task = *task;
    job->whole = layout == KRYLITH_LAYOUT_WHOLE || (layout == KRYLITH_LAYOUT_BY_SHAPE && m != n);
    while (shares[job->count] >= 0)
        total += shares[job->count++];
    for (int r = 0, before = 0; r < job->count && total > 0; before += shares[r++]) {
        struct rank *rank = &job->ranks[r];
        const int after = before + shares[r];
        rank->first_row = m * before / total;
        rank->first_unknown = job->whole ? 0 : n * before / total;
        const int unknowns = job->whole ? n : n * after / total - rank->first_unknown;
        give_share(job, rank, m * after / total - rank->first_row, unknowns);
        rank->desc.layout = layout;
        rank->desc.own_columns = layout == KRYLITH_LAYOUT_SPLIT ? unknowns : 0;
        rank->communicator = (krylith_communicator){sizeof rank->communicator,
                                                    r,
                                                    job->count,
                                                    .all_reduce = all_reduce,
                                                    .exchange = exchange,
                                                    .user = rank,
                                                    .transport = harness.gpu || job->count % 2
                                                                     ? KRYLITH_TRANSPORT_STAGED
                                                                     : KRYLITH_TRANSPORT_AUTO};
        rank->options = harness.options;
    }
    return job;
}

static void *live(void *self)
{
    struct rank *rank = self;
    krylith_context *context;
    krylith_matrix *matrix = NULL;
    krylith_solver *solver = NULL;
    krylith_context_info info = {.size = sizeof info};
    rank->options.communicator = &rank->communicator;
    rank->options.threads = 1;
    apply_to_lock(pthread_mutex_lock, FOR_LIFE);
    krylith_status status = krylith_context_create(&rank->options, &context, &rank->error);
    status = status ? status : krylith_matrix_create(context, &rank->desc, &matrix);
    status = status ? status : krylith_solver_create(matrix, rank->task.method, NULL, &solver);
    if (!status && rank->values)
        status = krylith_matrix_update(matrix, rank->values, rank->desc.memory);
    if (!status && (status = call_solver(solver, rank->call)) && rank->solves_again)
        status = call_solver(solver, rank->call);
    if (context) {
        snprintf(rank->error.text, sizeof rank->error.text, "%s", krylith_context_error(context));
        krylith_context_get_info(context, &info);
    }
    rank->status = status;
    rank->peak_bytes = info.peak_bytes;
    krylith_solver_destroy(solver);
    krylith_matrix_destroy(matrix);
    krylith_context_destroy(context);
    apply_to_lock(pthread_mutex_unlock, FOR_LIFE);
    return NULL;
}

void run_job(struct job *job)
{
    pthread_t threads[MOST_RANKS];
    for (int r = 0; r < job->count; r++)
        insist(pthread_create(&threads[r], NULL, live, &job->ranks[r]) == 0, "one has not begun");
    for (int r = 0; r < job->count; r++)
        pthread_join(threads[r], NULL);
}

struct outcome solve_job(struct job *job)
{
    const int64_t n = job->task.a->columns;
    scalar *x = NEW(scalar, n * job->task.columns);
    struct outcome first = {0};
    run_job(job);
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        REQUIRE(rank->status == KRYLITH_OK, "%s", rank->error.text);
        const struct outcome own = outcome_of(&rank->task, rank->call);
        const int64_t length = rank->task.a->columns;
        first = rank == job->ranks ? own : first;
        CHECK_EQUAL(own.results->stop, first.results->stop);
        if (own.results->stop != KRYLITH_STOP_NON_FINITE) /* NaN is not even equal to itself */
            CHECK_IDENTICAL(&rank->task, own,
                            ((struct outcome){job->whole ? first.x : own.x, first.results}));
        for (int64_t c = 0; c < job->task.columns; c++)
            memcpy(x + c * n + rank->first_unknown, own.x + c * length, (size_t)length * sizeof *x);
    }
    return (struct outcome){x, first.results};
}

void check_job_refused(struct job *job, krylith_status status, const char *words)
{
    run_job(job);
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        check_refused_at(__FILE__, __LINE__, rank->status, status, rank->error.text, words);
        CHECK(is_untouched(job->task.a->type, &rank->call->x), "x changed");
    }
}
