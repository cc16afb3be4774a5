/* A preconditioner that the caller gives as callbacks. */
#include "preconditioners/preconditioner.h"

static krylith_status check(const kry_operator *a, const krylith_options *o, bool chosen)
{
    KRY_REQUIRE(
        a->context, chosen || !(o->preconditioner_apply || o->preconditioner_adjoint),
        "preconditioner_apply or preconditioner_adjoint is given, but preconditioner is not "
        "KRYLITH_PRECONDITIONER_CALLBACK");
    KRY_REQUIRE(a->context, !chosen || o->preconditioner_apply, "preconditioner_apply is NULL");
    return KRYLITH_OK;
}

static krylith_status apply(const kry_operator *m, krylith_operation operation, int64_t count,
                            kry_block x, kry_block y)
{
    const krylith_options *o = m->self;
    const bool adjoint = operation == KRYLITH_ADJOINT && o->preconditioner_adjoint;
    return kry_call_back(m->context, adjoint ? "preconditioner_adjoint" : "preconditioner_apply",
                         adjoint ? o->preconditioner_adjoint : o->preconditioner_apply,
                         o->preconditioner_user, count, x, y);
}

static krylith_status load(kry_preconditioner *p, kry_work *work, krylith_options *options)
{
    p->m = (kry_operator){.context = work->context,
                          .type = work->type,
                          .rows = work->a->columns,
                          .columns = work->a->columns,
                          .calls_back = true,
                          .apply = apply,
                          .self = options};
    return KRYLITH_OK;
}

const kry_preconditioner_kind kry_callback_kind = {
    .name = KRYLITH_PRECONDITIONER_CALLBACK, .check = check, .load = load};
