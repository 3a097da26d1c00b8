#pragma once

#define SUNDOG_VERSION_MAJOR 0
#define SUNDOG_VERSION_MINOR 1
#define SUNDOG_VERSION_PATCH 0
#define SUNDOG_VERSION_STRING "0.1.0"

/* Rises whenever code inlined from these headers stops fitting an older or newer library. */
#define SUNDOG_ABI_VERSION 2
