// What the checkers of a job's PEs share.
#pragma once

#include <unistd.h>

#include <memory>

#include "check/model/word.h"
#include "check/sites.h"
#include "core/memory.h"

namespace sundog {
class World;
}

namespace sundog::check {

// Whatever a program has any number of shares a fixed number of places here, by its hash. That
// bounds the memory, and two that collide only seem more ordered than they are.

// About one PE.
struct PeState {
  SiteTable sites;
  std::array<Word, 4093> words;  // a prime, as variables lie at strides that are not
  // The puts to its memory, any of which may be a flag that it waits for.
  SpinLock puts_lock;
  History puts;
  std::array<std::uint64_t, History::kLength> put_targets;

  // The word that an entry of `puts` stored, or 0 if it moved more.
  std::uint64_t& target_of_put(unsigned entry) {
    return put_targets[(puts.folded_count() + entry) % put_targets.size()];
  }
  static std::uint64_t name_of_word(std::uint64_t place, unsigned width) {
    return place << 4 | width;
  }
};

struct SharedState {
  Archive::Books books;
  std::array<SyncClock, 8191> clocks;  // of barriers and locks

  // unchecked.h says what these are for.
  std::atomic<bool> has_opaque_kernels;
  SyncClock opaque_sync;
  SyncClock told_by_kernels;
  SyncClock offered_to_kernels;

  SpinLock reports_lock;
  std::array<std::uint64_t, 100> reported;  // pairs of lines
  std::atomic<unsigned> races;
  std::atomic<bool> has_warned_of_heap;
  std::atomic<bool> has_warned_of_context;
  std::atomic<int> exits;
};

// It lasts from the process's first job to its exit, and serves both faces.
class Session {
 public:
  // Collective.
  explicit Session(World& world);

  int pe() const { return pe_; }
  int pes() const { return pes_; }
  pid_t process() const { return process_; }
  // The same on all its PEs, and unlike any other session's.
  std::uint64_t id() const { return id_; }

  Supply& supply() { return supply_; }
  Archive& archive() { return archive_; }
  SharedState& shared_state() const {
    return *reinterpret_cast<SharedState*>(shared_state_->slot(0));
  }
  PeState& pe_state(int pe) const { return *reinterpret_cast<PeState*>(pe_states_->slot(pe)); }
  SyncClock& clock(std::uint64_t hash) const {
    return shared_state().clocks[hash % shared_state().clocks.size()];
  }

 private:
  int pe_;
  int pes_;
  pid_t process_ = getpid();
  std::uint64_t id_;
  Supply supply_;
  std::unique_ptr<Segment> shared_state_;
  std::unique_ptr<Segment> pe_states_;
  std::unique_ptr<Segment> room_;
  Archive archive_;
};

// Null before the first job, and in a forked child.
inline std::atomic<Session*> current_session;

inline bool has_session() { return current_session.load(std::memory_order_acquire) != nullptr; }
inline Session& session() { return *current_session.load(std::memory_order_acquire); }

// For a failure inside a hook, which has nobody to throw to.
[[noreturn]] void give_up(const std::exception& error);

}  // namespace sundog::check
