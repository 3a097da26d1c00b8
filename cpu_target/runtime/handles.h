#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "cpu_target/runtime/failure.h"

namespace sundog::cpu_cuda {

// The one T of the process. It is never destroyed: programs call CUDA from their own destructors,
// and kernels may run on while they do.
template <class T>
T& the() {
  static T* const instance = new T;
  return *instance;
}

// The objects that a program holds by handles of one type. A handle is a serial number, so a stale
// one is always refused. Queued work shares the object, and keeps it past its handle.
template <class Handle, class Object>
class Handles {
 public:
  Handle add(std::shared_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    const auto handle = __builtin_bit_cast(Handle, ++serial_);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<Object> find(Handle handle) {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(handle);
    require(found != objects_.end(), cudaErrorInvalidResourceHandle);
    return found->second;
  }

  void remove(Handle handle) {
    const std::lock_guard lock(mutex_);
    require(objects_.erase(handle) != 0, cudaErrorInvalidResourceHandle);
  }

 private:
  std::mutex mutex_;
  std::uint64_t serial_ = 0xff;  // the lowest numbers name the default streams
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace sundog::cpu_cuda
