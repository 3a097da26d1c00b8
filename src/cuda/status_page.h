// All that passes between a PE and its kernels and streams in host memory.
#pragma once

#include <array>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/gpu.h"
#include "cuda/physical_gpu.h"

namespace sundog::cuda {

class StatusPage {
 public:
  struct Page {
    arch::DeviceStatus device_status;
    std::uint64_t result;
    std::array<char, 48 << 10> names;
  };

  explicit StatusPage(PhysicalGpu& gpu) : memory_(gpu.pin(sizeof(Page))) {}

  Page& page() const { return *page_; }
  template <class T>
  T* on_gpu(T* part) const {
    return memory_.on_gpu(part);
  }

  // For a kernel that serves the calling thread's call: a copy in the page of the call's name, and
  // a number for the launch.
  std::pair<const char*, std::uint32_t> note_launch();

  // That copy, given where kernels find it.
  std::string name_at(std::uintptr_t on_gpu);
  // Defaults for a launch that is too old, as one in a graph may be.
  CallInfo call_of(std::uint32_t launch);

  // As Gpu's.
  std::vector<GpuMonitor::Waiting> take_waits();

 private:
  const char* copy_of(const char* name);

  using Clock = std::chrono::steady_clock;

  Pinned memory_;
  Page* page_ = memory_.at<Page>();

  std::mutex mutex_;
  std::unordered_map<const char*, const char*> copies_;
  std::size_t names_used_ = 0;
  // CUDA lets the host get about a thousand launches ahead.
  static constexpr std::uint32_t kRememberedLaunches = 2048;
  std::vector<CallInfo> calls_;
  std::uint32_t launches_ = 0;

  Clock::time_point last_take_ = Clock::now();
};

}  // namespace sundog::cuda
