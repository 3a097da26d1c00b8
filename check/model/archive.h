// Knowledge in memory that the PEs share. Each maps it at its own address, so nothing here holds a
// pointer, and it starts as zeros, so nothing needs a constructor.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>

#include "check/model/happens_before.h"

namespace sundog::check {

// Works between processes, and is no lock of the program's, which the checker would watch.
class SpinLock {
 public:
  void lock() {
    while (is_held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_;
};

// A set in the archive. Its owner's lock guards it.
struct Filed {
  std::uint32_t place;
  std::uint32_t count;
  std::uint32_t capacity;
};

// The spans of all filed sets, in blocks whose sizes are powers of two.
class Archive {
 public:
  struct Books {
    SpinLock lock;
    std::uint32_t used;
    std::array<std::uint32_t, 32> freed;  // lists by size, of places plus one
  };

  Archive(Books& books, std::span<Span> room) : books_(books), room_(room) {}

  Spans read(const Filed& set) const { return room_.subspan(set.place, set.count); }
  // These throw if there is no room.
  void write(Filed& set, Spans spans);
  void join(Filed& set, Spans spans);

  // Whether there is room for a set that could also be folded into another. Each bin of a
  // histogram would otherwise keep a large one for each of its latest updates.
  bool can_spare(std::size_t spans) const;

 private:
  static constexpr std::size_t kLeastBlock = 8;
  static constexpr std::size_t kPlenty = 1 << 20;

  void grow(Filed& set, std::size_t count);

  Books& books_;
  std::span<Span> room_;
};

// All that was ever released to a lock, a barrier or the like.
class SyncClock {
 public:
  void release(Archive& archive, Spans knowledge);
  HappensBefore acquire(const Archive& archive);

 private:
  SpinLock lock_;
  Filed set_;
};

}  // namespace sundog::check
