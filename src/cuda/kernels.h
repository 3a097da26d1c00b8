#pragma once

#include <memory>

#include "cuda/driver.h"

namespace sundog::cuda {

// The kernels of kernels.cu, loaded into one context.
class Kernels {
 public:
  // Worlds share them, since loading takes milliseconds. The context must be current.
  static std::shared_ptr<const Kernels> of(CUcontext context);

  explicit Kernels(CUcontext context);
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;
  ~Kernels();

 private:
  CUfunction load(const char* name) const;

  CUcontext context_;
  CUmodule module_;

 public:
  CUfunction meet = load("sundog_meet");
  CUfunction packets = load("sundog_packets");
  CUfunction bulk = load("sundog_bulk");
  CUfunction few_messages = load("sundog_few_messages");
  CUfunction many_messages = load("sundog_many_messages");
  CUfunction atomic = load("sundog_atomic");
  CUfunction wait = load("sundog_wait");
};

}  // namespace sundog::cuda
