// The mailboxes in which the sums of a row meet, where it is cut into pieces or panels (slices.h).
#pragma once

#include "kernels/cuda/products/scalar.cuh"

namespace krylith::KRY_NAMESPACE
{

// One right-hand side's slots: all real parts, and then all imaginary ones.
template <class Index>
struct wide_slots {
    static constexpr int PARTS = sizeof(wide) / sizeof(double);
    double *slots;
    Index count;

    KRY_MEMBER wide_slots(double *mailbox, Index count, int64_t rhs)
        : slots(mailbox + rhs * count * PARTS), count(count)
    {
    }

    KRY_MEMBER void post(Index number, wide sum) const
    {
        double *slot = slots + number;
        by_parts(sum, [&](double part) {
            krylith::post(slot, part);
            slot += count;
            return part;
        });
    }

    // Adds up and empties the slots origin + k, for k = first, first + stride, ... below `end`.
    KRY_MEMBER wide receive(Index origin, Index first, Index end, Index stride) const
    {
        double parts[PARTS];
        wide sum;
        krylith::receive<PARTS, 4 / PARTS, true>(slots + origin, count, first, end, stride, parts);
        memcpy(&sum, parts, sizeof sum);
        return sum;
    }
};

using piece_slots = wide_slots<int>;

// A sum with what others have posted, in the precision that it had.
template <class T>
KRY_INLINE T add_posted(T sum, wide posted)
{
    if constexpr (sizeof(T) == sizeof(wide))
        return sum + posted;
    else
        return narrow(widen(sum) + posted);
}

// A slot for each row of each panel but the last, whose slices add them up.
struct panel_slots {
    int64_t rows;
    wide_slots<int64_t> slots;

    KRY_MEMBER panel_slots(double *mailbox, int64_t rows, int last_panel, int64_t rhs)
        : rows(rows), slots(mailbox, rows * last_panel, rhs)
    {
    }

    KRY_MEMBER panel_slots(const kry_launch &a, kry_step step, int64_t rhs)
        : panel_slots(a.panels, a.frame.ld[kry_describe(step).operation], a.sparse.last_panel, rhs)
    {
    }

    KRY_MEMBER void post(int panel, int64_t row, wide sum) const
    {
        slots.post(panel * rows + row, sum);
    }

    template <class T>
    KRY_MEMBER T complete(int64_t row, T sum) const
    {
        return add_posted(sum, slots.receive(0, row, slots.count, rows));
    }
};

// Takes the rows of one panel. Only the last hands them on to the step.
template <class Taker, class FindSlots>
struct panel_taker {
    FindSlots find_slots; // at each use, so that they take no registers in between
    Taker &whole;
    int panel, last_panel;

    KRY_MEMBER void load(int64_t, operands &) const
    {
    }

    template <class T>
    KRY_MEMBER void take(int64_t row, T t, const operands &) const
    {
        const panel_slots slots = find_slots();
        if (panel < last_panel)
            return slots.post(panel, row, widen(t));
        operands in;
        whole.load(row, in);
        whole.take(row, slots.complete(row, t), in);
    }
};

} // namespace krylith::KRY_NAMESPACE
