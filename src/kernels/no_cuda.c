/* Stands in for the CUDA back end in a build without it. */
#include "kernels/open.h"

int krylith_has_cuda(void)
{
    return 0;
}

krylith_status kry_cuda_open(krylith_context *context, int device)
{
    return KRY_FAIL(context, KRYLITH_ERROR_NO_DEVICE,
                    "CUDA device %d is not available: this build of Krylith has no CUDA back end",
                    device);
}
