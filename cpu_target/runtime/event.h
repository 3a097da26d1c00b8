#pragma once

#include "cpu_target/runtime/stream.h"
#include "sundog/cpu_cuda/thread.h"

namespace sundog::cpu_cuda {

// An event stands for its latest record. Work that waits for an earlier one is not affected.
class Event {
 public:
  struct Record {
    Point point;
    std::shared_ptr<std::uint64_t> time;  // valid once the point is reached
  };

  explicit Event(bool is_timed) : is_timed_(is_timed) {}

  void record(Stream& stream) {
    Record record;
    Work stamp;
    if (is_timed_ && stream.capture_status() == cudaStreamCaptureStatusNone) {
      record.time = std::make_shared<std::uint64_t>();
      stamp = [time = record.time] { *time = nanoseconds(); };
    }
    record.point = stream.submit(std::move(stamp));
    const std::lock_guard lock(mutex_);
    std::swap(latest_, record);
  }

  Record latest() {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

 private:
  const bool is_timed_;
  std::mutex mutex_;
  Record latest_;
};

inline auto& events() { return the<Handles<cudaEvent_t, Event>>(); }

}  // namespace sundog::cpu_cuda
