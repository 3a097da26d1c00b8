// From handles to teams. A handle is private to its PE, and a stale one never names a newer team.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "core/team.h"
#include "sundog/shmem/verbs.h"

namespace sundog::shmem {

class TeamTable {
 public:
  struct Entry {
    std::unique_ptr<Team> owned;
    Team* team = nullptr;
    int contexts = 0;  // as configured
  };

  // Takes no lock.
  const Entry* find(int handle) const {
    const Place& place = places_[place_of(handle)];
    const bool is_live = handle >= 0 && place.live_handle.load(std::memory_order_acquire) == handle;
    return is_live ? &place.entry : nullptr;
  }

  // A handle that nothing else will get, unless the table is full. The first ones count from 0.
  std::optional<int> reserve() {
    const std::lock_guard lock(mutex_);
    auto* const place = std::ranges::find(places_, false, &Place::is_reserved);
    if (place == places_.end()) return std::nullopt;
    place->is_reserved = true;
    return static_cast<int>(place - places_.begin()) + place->uses++ * kMaxTeams;
  }

  void fill(int handle, Entry entry) {
    Place& place = places_[place_of(handle)];
    place.entry = std::move(entry);
    place.live_handle.store(handle, std::memory_order_release);
  }

  // The handle no longer names its team, but keeps it and its place until release().
  void close(int handle) { places_[place_of(handle)].live_handle = kInvalidTeam; }

  // Frees a handle, filled or not.
  void release(int handle) {
    Place& place = places_[place_of(handle)];
    place.live_handle = kInvalidTeam;
    place.entry = {};
    const std::lock_guard lock(mutex_);
    place.is_reserved = false;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Place& place : places_) {
      if (const int handle = place.live_handle; handle >= 0) visit(handle, *place.entry.team);
    }
  }

 private:
  struct Place {
    std::atomic<int> live_handle = kInvalidTeam;
    bool is_reserved = false;
    std::uint16_t uses = 0;
    Entry entry;
  };

  std::mutex mutex_;
  std::array<Place, kMaxTeams> places_;
};

}  // namespace sundog::shmem
