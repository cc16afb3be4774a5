#include "preconditioners/dense/draft.h"

krylith_status kry_begin_draft(const kry_system *system, kry_draft *d)
{
    *d = (kry_draft){.context = system->context,
                     .algebra = system->context->algebra,
                     .type = system->type,
                     .single = KRY_IS_SINGLE(system->a->desc.type)};
    return d->algebra->load(d->context);
}

krylith_status kry_end_draft(kry_draft *d, krylith_status status)
{
    for (int k = 0; k < KRY_MOST_HELD; k++)
        kry_release(d->context, &d->held[k]);
    return status;
}

kry_buffer *kry_held(kry_draft *d, const void *data)
{
    kry_buffer *buffer = d->held;
    while (buffer->data != data && buffer < d->held + KRY_MOST_HELD - 1)
        buffer++;
    return buffer;
}

krylith_status kry_draft_items(kry_draft *d, int64_t count, int64_t size, void *pointer)
{
    kry_buffer *vacant = kry_held(d, NULL);
    if (vacant->data)
        return KRY_FAIL(d->context, KRYLITH_ERROR_LIMIT, "a dense factor holds too many arrays");
    KRY_TRY(kry_allocate(d->context, vacant, count, size));
    memcpy(pointer, &vacant->data, sizeof vacant->data);
    return KRYLITH_OK;
}

krylith_status kry_draft_array(kry_draft *d, int64_t rows, int64_t columns, kry_array *a)
{
    const int64_t size = KRY_SIZE_OF(d->type);
    *a = (kry_array){NULL, (int)rows, (int)columns, (int)rows, d->type};
    KRY_TRY(kry_check_room(d->context, "a dense factor", (double)(rows * columns) * (double)size));
    return kry_draft_items(d, rows * columns, size, &a->data);
}

krylith_status kry_copy_into(kry_draft *d, kry_array to, kry_copy_dense_args copy)
{
    copy.to = to.data;
    copy.rows = to.rows;
    return kry_run_map(d->context, KRY_MAP_copy_dense, &copy, (int64_t)to.rows * to.columns);
}

krylith_status kry_scale_array(kry_draft *d, const double *left, kry_array a, const double *right)
{
    return kry_copy_into(
        d, a, (kry_copy_dense_args){kry_view_of(a, KRYLITH_FULL), .left = left, .right = right});
}

krylith_status kry_take_diagonal(kry_draft *d, const kry_view *s, double **diagonal)
{
    KRY_TRY(kry_draft_items(d, s->a.rows, sizeof(double), diagonal));
    const kry_read_dense_diagonal_args args = {*s, *diagonal};
    return kry_run_map(d->context, KRY_MAP_read_dense_diagonal, &args, s->a.rows);
}

krylith_status kry_units_of(kry_draft *d, const double *size, int64_t count, double **units)
{
    KRY_TRY(kry_draft_items(d, count, sizeof(double), units));
    const kry_invert_roots_args args = {*units, size};
    return kry_run_map(d->context, KRY_MAP_invert_roots, &args, count);
}
