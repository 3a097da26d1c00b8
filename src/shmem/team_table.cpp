#include "shmem/team_table.h"

#include <algorithm>

namespace sundog::shmem {

std::optional<int> TeamTable::reserve() {
  const std::lock_guard lock(mutex_);
  auto* const place = std::ranges::find(places_, false, &Place::is_reserved);
  if (place == places_.end()) return std::nullopt;
  place->is_reserved = true;
  return static_cast<int>(place - places_.begin()) + place->uses++ * shmem::kMaxTeams;
}

void TeamTable::fill(int handle, Entry entry) {
  Place& place = places_[shmem::place_of(handle)];
  place.entry = std::move(entry);
  place.live_handle.store(handle, std::memory_order_release);
}

void TeamTable::release(int handle) {
  Place& place = places_[shmem::place_of(handle)];
  place.live_handle = shmem::kInvalidTeam;
  place.entry = {};
  const std::lock_guard lock(mutex_);
  place.is_reserved = false;
}

}  // namespace sundog::shmem
