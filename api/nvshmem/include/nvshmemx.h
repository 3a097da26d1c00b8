/* nvshmem.h holds the whole API. */
#pragma once

#include "nvshmem.h"
