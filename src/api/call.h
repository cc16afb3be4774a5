/* What every public call on a context does first and last. */
#ifndef KRY_API_CALL_H
#define KRY_API_CALL_H

#include "runtime/context.h"

/* Bracket a public call; `range` names it in a profiler. kry_leave completes the queued work if
 * the call failed, and returns `status`. */
krylith_status kry_enter(krylith_context *context, const char *range);
/* For a call that may return before its work is done. */
krylith_status kry_enter_to_queue(krylith_context *context);
krylith_status kry_leave(krylith_context *context, krylith_status status);
/* Runs `destroy` on a handle that holds a reference to the context, and drops that reference. */
krylith_status kry_destroy(krylith_context *context, void (*destroy)(void *), void *handle);

#endif
