// What the mock driver takes contexts, modules and kernels for.
#pragma once

#include "api/virtual_gpus/abi.h"

struct sundog::virtual_gpus::OpaqueContext {
  int ordinal = 0;
  bool is_active = false;
  std::size_t stream = 0;  // the number of every stream that is made in it
};

struct sundog::virtual_gpus::OpaqueModule {
  bool is_copy = false;
};

// It has one argument.
struct sundog::virtual_gpus::OpaqueKernel {
  const char* name;
  std::size_t argument_bytes = 8;
  bool needs_whole_gpu = false;
  Module module = nullptr;
  std::array<int, 16> attributes = {};
};
