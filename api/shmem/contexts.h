#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "sundog/shmem/verbs.h"

namespace sundog::openshmem {

// The communication contexts of a PE. Operations on mapped peers share no queue, so there is
// nothing to keep apart, and a context is only the team in which it counts PEs. Takes no lock.
class Contexts {
 public:
  // From the top: the team's handle, a serial number that tells a stale handle from a newer one,
  // and a place in the table.
  using Handle = std::uint64_t;
  static constexpr Handle kInvalid = 0;
  static constexpr Handle kDefault = 1;
  static constexpr unsigned kCapacity = 4096;

  // Nothing if the table is full.
  std::optional<Handle> create(int team);
  void destroy(Handle context);
  void destroy_all_of(int team);

  // Throws unless the context is live.
  int team_of(Handle context) const {
    if (context == kDefault) return shmem::kWorld;
    if (context == kInvalid ||
        live_[context % kCapacity].load(std::memory_order_relaxed) != context) {
      fail_for(context);
    }
    return team_in(context);
  }

 private:
  static int team_in(Handle context) { return static_cast<int>(context >> 32); }
  [[noreturn]] static void fail_for(Handle context);

  std::array<std::atomic<Handle>, kCapacity> live_{};
  std::atomic<std::uint32_t> next_serial_ = 0;
};

}  // namespace sundog::openshmem
