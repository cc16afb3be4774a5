/* A new operator: two others, one above the other. */
#include "inside.h"

struct stack {
    kry_operator parts[2];
    kry_buffer lower; /* the lower part's term of the adjoint product */
};

static krylith_status prepare_stack(kry_operator *a, const kry_request *request)
{
    struct stack *stack = a->self;
    const int64_t bytes = request->capacity * request->ld[1] * KRY_SIZE_OF(a->type);
    kry_request of_part = *request;
    of_part.needs &= ~(unsigned)KRY_NEED_SYMMETRY; /* which only the whole has */
    a->version = 0;
    for (kry_operator *part = stack->parts; part < stack->parts + 2; part++) {
        KRY_TRY(part->prepare(part, &of_part));
        a->version += part->version;
    }
    if ((int64_t)stack->lower.bytes >= bytes)
        return KRYLITH_OK;
    kry_release(a->context, &stack->lower);
    return kry_allocate(a->context, &stack->lower, bytes, 1);
}

static kry_block from_row(kry_block block, int64_t row)
{
    block.data = (char *)block.data + row * KRY_SIZE_OF(block.type);
    return block;
}

static krylith_status apply(const kry_operator *a, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y)
{
    const struct stack *stack = a->self;
    const kry_operator *upper = &stack->parts[0], *lower = &stack->parts[1];
    KRY_TRY(upper->apply(upper, operation, count, x, y));
    if (operation == KRYLITH_FORWARD)
        return lower->apply(lower, operation, count, x, from_row(y, upper->rows));
    const kry_block term = {stack->lower.data, 1, y.rhs_stride, y.type};
    const kry_rescale_args sum = {.to = y, .from = y, .addend = term.data};
    KRY_TRY(lower->apply(lower, operation, count, from_row(x, upper->rows), term));
    return a->context->backend->map(a->context, KRY_MAP_rescale, &sum, a->columns, count,
                                    (kry_tally){NULL, 0});
}

static void close_stack(kry_operator *a)
{
    struct stack *stack = a->self;
    kry_operator_close(&stack->parts[0]);
    kry_operator_close(&stack->parts[1]);
    kry_release(a->context, &stack->lower);
}

static kry_operator stack_of(krylith_matrix *upper, krylith_matrix *lower)
{
    struct stack *stack = NEW(struct stack, 1);
    *stack = (struct stack){{kry_product_of(upper), kry_product_of(lower)}};
    return (kry_operator){.context = harness.context,
                          .type = upper->desc.type,
                          .rows = upper->desc.rows + lower->desc.rows,
                          .columns = upper->desc.columns,
                          .calls_back = stack->parts[0].calls_back || stack->parts[1].calls_back,
                          .prepare = prepare_stack,
                          .apply = apply,
                          .close = close_stack,
                          .self = stack};
}

static krylith_matrix *open_rows(const struct matrix *a, int first, int end, struct layout layout)
{
    return open_matrix(harness.context, describe(rows_of(a, first, end), layout));
}

/* An updatable sparse part, above one in each basic layout. */
static void it_solves_as_the_whole_matrix_does(struct task task)
{
    const struct matrix *a = task.a;
    const int cut = a->rows / 3 | 1; /* odd, so that the lower part's vectors are not aligned */
    struct layout updatable = LAYOUTS[PLAIN_CSR];
    updatable.updatable = true;
    krylith_matrix *upper = open_rows(matrix_scaled(a, 2), 0, cut, updatable);
    kry_solver *solver =
        open_inside(task.method, stack_of(upper, open_rows(a, cut, a->rows, task.layout)), NULL);
    task.layout = LAYOUTS[CALLBACKS]; /* to `verify`, as to the solver, A has no entries */
    solve_inside(solver, &task, NULL);

    const int64_t version = solver->a.version;
    const krylith_matrix_desc right = describe(rows_of(a, 0, cut), updatable);
    OK(krylith_matrix_update(upper, right.values, right.memory));
    const int64_t allocations = context_info(harness.context).allocations;
    verify_with_reference(&task, solve_inside(solver, &task, NULL));
    CHECK(solver->a.version > version, "the update did not raise the version");
    CHECK_EQUAL(context_info(harness.context).allocations, allocations);
}

const struct test stack_tests[] = {
    {EACH_TASK(it_solves_as_the_whole_matrix_does), .columns = 3},
    {0},
};
