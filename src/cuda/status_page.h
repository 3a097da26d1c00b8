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
    std::array<std::uint64_t, 64> barrier_marks;
    std::array<char, 48 << 10> names;
  };

  explicit StatusPage(PhysicalGpu& gpu) : memory_(gpu.pin(sizeof(Page))) {}

  Page& page() const { return *page_; }
  template <class T>
  T* on_gpu(T* part) const {
    return memory_.on_gpu(part);
  }

  // A copy, in the page, of the name of the calling thread's call.
  const char* name_of_call();

  // A stream that is about to wait at a stream barrier first stores a mark, and afterwards zero.
  std::uint64_t* new_place_for_marks();
  std::uint64_t mark_for(int pe, std::uint32_t passage);

  // As Gpu's.
  std::vector<GpuMonitor::Waiting> take_waits();

 private:
  using Clock = std::chrono::steady_clock;

  struct Mark {
    std::uint64_t name : 16;  // its offset among the names
    std::uint64_t pe : 24;
    std::uint64_t passage : 23;
    std::uint64_t is_set : 1;
  };
  struct Sighting {
    std::uint64_t mark = 0;
    Clock::time_point first;
  };

  Pinned memory_;
  Page* page_ = memory_.at<Page>();

  std::mutex mutex_;
  std::unordered_map<const char*, const char*> copies_;
  std::size_t names_used_ = 0;
  std::size_t places_given_ = 0;

  Clock::time_point last_take_ = Clock::now();
  std::array<Sighting, std::tuple_size_v<decltype(Page::barrier_marks)>> sightings_;
};

}  // namespace sundog::cuda
