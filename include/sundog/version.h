#pragma once

#define SUNDOG_VERSION_MAJOR 0
#define SUNDOG_VERSION_MINOR 1
#define SUNDOG_VERSION_PATCH 0
#define SUNDOG_VERSION_STRING "0.1.0"

/* Rises whenever code inlined from these headers stops fitting an older or newer library.
 * api/nvshmem/abi.cpp pins the layouts that it stands for. */
#define SUNDOG_ABI_VERSION 8

/* The same for the race checker's hooks, which are linked into programs. check/hooks/abi.cpp
 * pins their layouts. */
#define SUNDOG_CHECK_ABI_VERSION 2
