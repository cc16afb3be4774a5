/* Each fills in the context's back end, stepper, device and name. */
#ifndef KRY_OPEN_H
#define KRY_OPEN_H

#include "runtime/context.h"

krylith_status kry_cpu_open(krylith_context *context);
krylith_status kry_cuda_open(krylith_context *context, int device);

#endif
