#include "check/model/archive.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "base/error.h"

namespace sundog::check {

void Archive::write(Filed& set, Spans spans) {
  if (spans.size() > set.capacity) grow(set, spans.size());
  std::ranges::copy(spans, room_.begin() + set.place);
  set.count = spans.size();
}

void Archive::join(Filed& set, Spans spans) {
  HappensBefore both(read(set));
  both.join(spans);
  write(set, both);
}

bool Archive::can_spare(std::size_t spans) const {
  if (spans <= kLeastBlock) return true;
  const std::lock_guard lock(books_.lock);
  return books_.used < kPlenty;
}

// A freed block's first span links it to the next.
void Archive::grow(Filed& set, std::size_t count) {
  const std::lock_guard lock(books_.lock);
  if (set.capacity != 0) {
    std::uint32_t& list = books_.freed[std::countr_zero(set.capacity)];
    room_[set.place].first = std::exchange(list, set.place + 1);
  }
  set.capacity = std::bit_ceil(std::max<std::size_t>(count, kLeastBlock));
  if (std::uint32_t& list = books_.freed[std::countr_zero(set.capacity)]; list != 0) {
    set.place = list - 1;
    list = room_[set.place].first;
    return;
  }
  if (set.capacity > room_.size() - books_.used) {
    fail(Cause::kSystem, "there is no room for what so many PEs know of each other; check fewer");
  }
  set.place = std::exchange(books_.used, books_.used + set.capacity);
}

void SyncClock::release(Archive& archive, Spans knowledge) {
  const std::lock_guard lock(lock_);
  archive.join(set_, knowledge);
}

HappensBefore SyncClock::acquire(const Archive& archive) {
  const std::lock_guard lock(lock_);
  return HappensBefore(archive.read(set_));
}

}  // namespace sundog::check
