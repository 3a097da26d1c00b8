// Who is running on this OS thread.
#pragma once

#include <unordered_map>
#include <utility>

#include "check/model/shadow.h"
#include "check/model/strand.h"
#include "check/session.h"

namespace sundog::check {

// A strand, with what the checker notes about it.
struct Actor {
  Actor(Numbering& numbering, Runner kind) : strand(numbering), runner(kind) {}

  Strand strand;
  Runner runner;
  RecentSpans known;  // of this PE's events that the strand knows
  unsigned unchecked_depth = 0;
  bool has_in_flight = false;
  // For each word, how many updates its last signal_wait_until was told of.
  std::unordered_map<std::uint64_t, std::uint64_t> told;
};

// All that a load or store needs in the usual case. Whatever could change that closes it.
struct FastPathCache {
  std::uintptr_t start;
  std::size_t bytes;  // 0 while it is closed
  Granule* granules;
  Access now;      // bare
  Access all_now;  // the same, as a write of every byte
  RecentSpans known;
  Span own;  // all the events of this PE
  // Of the last load and the last store that set one.
  std::array<Granule::Precedent, 2> precedents;
  std::array<const void*, 2> return_addresses;
};

#define SUNDOG_OF_THREAD [[gnu::tls_model("initial-exec")]] constinit thread_local

SUNDOG_OF_THREAD extern FastPathCache lens;
// Null until a host thread first needs one.
SUNDOG_OF_THREAD inline Actor* running_actor = nullptr;

// Needs a session.
Actor& current_actor();
// Gives up the actor of a host thread that is ending. What the thread still does is unchecked.
void retire_host_actor(HappensBefore& heir);

// Returns the one that was running.
inline Actor* switch_to(Actor* actor) {
  lens.bytes = 0;
  return std::exchange(running_actor, actor);
}

// Calls use(actor), unless nothing is being checked or the thread is unchecked. Meanwhile it is
// unchecked, so a signal handler or an interposed function cannot come back here.
template <class Use>
void with_actor(Use use) noexcept try {
  if (!has_session()) return;
  Actor& actor = current_actor();
  if (actor.unchecked_depth != 0) return;
  actor.unchecked_depth++;
  lens.bytes = 0;
  use(actor);
  actor.unchecked_depth--;
} catch (const std::exception& error) {
  give_up(error);
}

// As SyncClock, for one process.
class LocalSyncClock {
 public:
  void release(Spans knowledge);
  void draw_into(Strand& strand);

 private:
  SpinLock lock_;
  HappensBefore knowledge_;
};

// The same for whatever a process's threads synchronise by, which `object` names.
void release_to(const void* object);
void acquire_from(const void* object);
LocalSyncClock& clock_of(const void* object);

}  // namespace sundog::check
