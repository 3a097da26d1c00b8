#include "cuda/sharing/calls_in_flight.h"

#include <algorithm>
#include <utility>

namespace sundog::cuda {

void CallsInFlight::add(const OwnEvent& latest) {
  const std::lock_guard lock(mutex_);
  all_.push_back({&latest});
}

void CallsInFlight::remove(const OwnEvent& latest) {
  const std::lock_guard lock(mutex_);
  const auto own = std::ranges::find(all_, &latest, &Communicator::latest);
  counted_ -= own->is_counted ? 1 : 0;
  all_.erase(own);
}

void CallsInFlight::admit(const OwnEvent& latest, bool has_messages, std::size_t most,
                          CUstream stream) {
  const std::lock_guard lock(mutex_);
  const auto own = std::ranges::find(all_, &latest, &Communicator::latest);
  const auto uncount = [&](Communicator& other) {
    other.is_counted = other.has_messages = false;
    counted_--;
  };
  if (!own->is_counted && counted_ >= most) {
    for (Communicator& other : all_) {
      if (other.is_counted && other.latest->is_complete()) uncount(other);
    }
    const auto awaited = std::ranges::find_if(
        all_, [](const Communicator& other) { return other.is_counted && !other.has_messages; });
    if (counted_ >= most && awaited != all_.end()) {
      awaited->latest->hold(stream);
      uncount(*awaited);
    }
  }
  if (!std::exchange(own->is_counted, true)) counted_++;
  own->has_messages |= has_messages;
  all_.splice(all_.begin(), all_, own);
}

bool CallsInFlight::are_complete() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(all_,
                             [](const Communicator& each) { return each.latest->is_complete(); });
}

void CallsInFlight::follow_captured(cuuint64_t capture, const OwnEvent& latest, CUstream stream) {
  const std::lock_guard lock(mutex_);
  for (const auto& [event, its_capture] : captured_) {
    if (its_capture == capture && event != &latest) event->hold(stream);
  }
  captured_[&latest] = capture;
}

void CallsInFlight::forget_captured(const OwnEvent& latest) {
  const std::lock_guard lock(mutex_);
  captured_.erase(&latest);
}

}  // namespace sundog::cuda
