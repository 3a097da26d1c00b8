#pragma once

#include <memory>
#include <vector>

#include "cpu_target/runtime/units.h"

namespace sundog::cpu_cuda {

// A kernel on one device, with copies of its arguments' bytes.
class Call {
 public:
  Call(RegisteredKernel& called, Device& on, const void* const* arguments);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Runs one CUDA thread.
  void run() const { entry_(arguments_.data()); }

  RegisteredKernel& kernel;
  Device& device;

 private:
  const std::shared_ptr<const Symbol> symbol_;
  const Entry entry_;
  std::vector<char> bytes_;
  std::vector<void*> arguments_;
};

}  // namespace sundog::cpu_cuda
