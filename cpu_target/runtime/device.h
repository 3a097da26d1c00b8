#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

#include "cpu_target/runtime/failure.h"

namespace sundog::cpu_cuda {

class Stream;

inline std::uint64_t volume(dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

// A device, which is also its only context. All devices share the process's memory and cores.
class Device {
 public:
  static Device& at(int ordinal);
  static Device& of(CUcontext context);

  // The calling thread's. One that has none gets the first, as in CUDA's runtime.
  static Device& current();

  Device(int ordinal, int number);

  int ordinal() const { return ordinal_; }
  // The same in every process, whichever devices each sees.
  int number() const { return number_; }
  bool was_chosen() const { return was_chosen_; }
  const std::shared_ptr<Stream>& default_stream() const { return default_stream_; }

  // As on a GPU, a failed kernel ends all of the device's work, and its error stays until a reset.
  // Says whether this failure is the first.
  bool fail(cudaError_t code) {
    cudaError_t none = cudaSuccess;
    return error_.compare_exchange_strong(none, code);
  }
  bool has_failed() const { return error_ != cudaSuccess; }
  void check_health() const { check(error_); }
  void reset();

  // Says whether that is a change.
  bool set_peer_access(int peer, bool is_enabled);
  std::atomic<unsigned> flags = 0;  // of cudaSetDeviceFlags, which change nothing

  // Counts the blocks that grids have resident besides their first, each on an OS thread. Unless
  // `is_due`, it refuses one for which a real device would have no room.
  bool admit(unsigned threads, bool is_due);
  void dismiss(unsigned threads);
  unsigned residents() const { return residents_; }

  std::atomic<std::size_t>& limit(cudaLimit which) {
    require(static_cast<std::size_t>(which) < limits_.size(), cudaErrorUnsupportedLimit);
    return limits_[which];
  }

 private:
  int ordinal_;
  int number_;
  std::atomic<bool> was_chosen_ = false;
  std::shared_ptr<Stream> default_stream_;
  std::atomic<unsigned> residents_ = 0;
  std::atomic<std::uint64_t> resident_threads_ = 0;
  std::atomic<cudaError_t> error_ = cudaSuccess;
  std::array<std::atomic<std::size_t>, 7> limits_{1 << 10, 1 << 20, 8 << 20};
  std::mutex mutex_;
  std::set<int> peers_;
};

}  // namespace sundog::cpu_cuda
