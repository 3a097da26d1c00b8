// What the mock driver takes a kernel for. It has one argument.
#pragma once

#include "api/virtual_gpus/abi.h"

struct sundog::virtual_gpus::OpaqueKernel {
  const char* name;
  std::size_t argument_bytes = 8;
  bool needs_whole_gpu = false;
};
