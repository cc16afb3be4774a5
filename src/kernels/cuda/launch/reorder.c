/* The vectors of a renumbered matrix, between the caller's order and its own. */
#include "elementwise/building/maps.h"
#include "kernels/cuda/launch/launch.h"

krylith_status kry_reorder(kry_work *work, kry_block to, kry_block from, bool back)
{
    const int32_t *former = kry_sliced_of(work, KRYLITH_FORWARD)->former.data;
    const kry_move_rows_args args = {to, from, back ? former : NULL,
                                     .from_rows = back ? NULL : former};
    return kry_map_rhs(work, KRY_MAP_move_rows, &args, 0, KRY_NO_SLOT);
}

kry_block kry_reordering_room(const kry_work *work, int which, krylith_type type)
{
    const int64_t ld = work->frame.ld[0];
    char *room = kry_plan_of(work)->parts;
    return (kry_block){room + which * work->capacity * ld * KRY_SIZE_OF(work->type), 1, ld, type};
}

static krylith_status reorder_all(kry_work *work, bool back)
{
    if (kry_plan_of(work)->reordered != back)
        return KRYLITH_OK;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        const kry_block vector = kry_block_of(work, place);
        const kry_block room = kry_reordering_room(work, 0, vector.type);
        const kry_vector *role = &work->scheme->vectors[place];
        if (!work->frame.vector[place] || role->within || place == KRY_B || place == KRY_BEST)
            continue;
        KRY_TRY(kry_copy_bytes(
            work->context, room.data, vector.data,
            (size_t)(work->frame.rhs_count * room.rhs_stride * KRY_SIZE_OF(room.type))));
        KRY_TRY(kry_reorder(work, vector, room, back));
    }
    kry_plan_of(work)->reordered = !back;
    kry_plan_of(work)->primed = false;
    return KRYLITH_OK;
}

krylith_status kry_reorder_for_passes(kry_work *work)
{
    const bool suits = (work->scheme->needs & KRY_NEED_SYMMETRY) &&
                       kry_sliced_of(work, KRYLITH_FORWARD)->former.data &&
                       !work->product_elsewhere;
    return suits ? reorder_all(work, false) : KRYLITH_OK;
}

krylith_status kry_cuda_rest(kry_work *work)
{
    return reorder_all(work, true);
}
