/* All that a file of tests needs. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "callback.h"
#include "device.h"
#include "direct.h"
#include "generate.h"
#include "harness.h"
#include "ledger.h"
#include "random.h"
#include "verify.h"

#endif
