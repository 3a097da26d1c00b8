// How the CPU target's copies of libcu++ and Thrust are configured. Each of their headers includes
// this.
#pragma once

// Thrust works on the calling thread.
#ifndef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif

// These types are missing here, at least in part.
#define CCCL_DISABLE_NVFP4_SUPPORT
#define CCCL_DISABLE_NVFP6_SUPPORT
#define CCCL_DISABLE_NVFP8_SUPPORT
