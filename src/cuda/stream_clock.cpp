#include "cuda/stream_clock.h"

#include <numeric>

#include "monitor/tracer.h"

namespace sundog::cuda {

// The host sees a stamp only after it was made, so the least difference is the best.
StreamClock::StreamClock(const Device& device)
    : device_(device),
      slots_(device.physical().pin(kSlots * sizeof(std::uint64_t))),
      offset_(INT64_MAX),
      free_slots_(kSlots) {
  std::iota(free_slots_.begin(), free_slots_.end(), 0);
  for (int i = 0; i < 5; i++) {
    launch(0, device.stream().get());
    device.stream().synchronize();
    offset_ = std::min(offset_, TraceRecord::now() - *slots_.at<std::int64_t>());
  }
}

void StreamClock::launch(std::size_t slot, CUstream stream) const {
  std::uint64_t* const word = slots_.at<std::uint64_t>() + slot;
  *word = 0;
  Device::launch(device_.kernels().stamp, {.threads = 1}, stream, slots_.on_gpu(word));
}

void StreamClock::stamp(std::int64_t& time, CUstream stream) {
  std::unique_lock lock(mutex_);
  if (free_slots_.empty()) collect_locked();
  if (free_slots_.empty()) {
    time = TraceRecord::kLost;
    return count_dropped_record();
  }
  const std::size_t slot = free_slots_.back();
  free_slots_.pop_back();
  lock.unlock();  // a launch may block, and the watchdog must not
  launch(slot, stream);
  lock.lock();
  pending_.emplace_back(slot, &time);
}

void StreamClock::collect() {
  const std::lock_guard lock(mutex_);
  collect_locked();
}

void StreamClock::collect_locked() {
  std::erase_if(pending_, [&](const auto& entry) {
    const auto [slot, time] = entry;
    const std::uint64_t seen =
        arch::load_relaxed(slots_.at<std::uint64_t>() + slot, arch::Scope::kSystem);
    if (seen == 0) return false;
    *time = static_cast<std::int64_t>(seen) + offset_;
    free_slots_.push_back(slot);
    return true;
  });
}

}  // namespace sundog::cuda
