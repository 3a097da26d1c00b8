/* NVIDIA's performance tests include this name. Nothing private to NVSHMEM is here. */
#pragma once

#include "../nvshmem.h"
