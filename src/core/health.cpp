#include "core/health.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "core/team.h"

namespace sundog {

enum class Presence : int { kStarting, kPresent, kLeft };

// A new segment's zeros are a valid record.
struct alignas(128) Health::Record {
  // The kernel marks a robust mutex when its holder dies. Unlike a process id, that works between
  // containers; unlike a socket, a forked child does not keep it alive.
  pthread_mutex_t life;
  std::atomic<Presence> presence;

  std::atomic<int> first_to_fail;  // in PE 0's record only: that PE plus one
  std::atomic<bool> failure_is_taken;
  Failure::Kind kind;
  Cause cause;
  int status;
  std::array<char, 700> message;
};

Health::Health(Team& team, Memory& memory)
    : segment_(memory.reserve(team, sizeof(Record))), pe_(team.rank()), pes_(team.size()) {}

Health::Record& Health::record(int pe) const {
  return *reinterpret_cast<Record*>(segment_->slot(pe));
}

bool Health::declare(const Failure& failure) {
  Record& mine = record(pe_);
  if (mine.failure_is_taken.exchange(true)) return false;
  mine.kind = failure.kind;
  mine.cause = failure.cause;
  mine.status = failure.status;
  failure.message.copy(mine.message.data(), mine.message.size() - 1);
  int none = 0;
  return record(0).first_to_fail.compare_exchange_strong(none, pe_ + 1);  // releases the fields
}

std::optional<Failure> Health::failure() const {
  const int first = record(0).first_to_fail.load(std::memory_order_acquire);
  if (first == 0) return std::nullopt;
  const Record& theirs = record(first - 1);
  return Failure{theirs.kind, theirs.status, theirs.message.data(), theirs.cause};
}

void Health::check_in() {
  Record& mine = record(pe_);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mine.life, &attributes);
  pthread_mutexattr_destroy(&attributes);
  pthread_mutex_lock(&mine.life);
  mine.presence = Presence::kPresent;
}

void Health::check_out() {
  leave();
  pthread_mutex_unlock(&record(pe_).life);
}

void Health::leave() { record(pe_).presence = Presence::kLeft; }

bool Health::has_left(int pe) const { return record(pe).presence == Presence::kLeft; }

bool Health::has_anyone_left() const {
  for (int pe = 0; pe < pes_; pe++) {
    if (has_left(pe)) return true;
  }
  return false;
}

std::optional<int> Health::find_dead_neighbour() const {
  int pe = (pe_ + 1) % pes_;
  while (pe != pe_ && has_left(pe)) pe = (pe + 1) % pes_;
  Record& theirs = record(pe);
  if (pe == pe_ || theirs.presence != Presence::kPresent) return std::nullopt;
  const int result = pthread_mutex_trylock(&theirs.life);
  if (result == 0 || result == EOWNERDEAD) pthread_mutex_unlock(&theirs.life);
  // A PE that leaves says so before it lets go of the mutex.
  if (result == EBUSY || has_left(pe)) return std::nullopt;
  return pe;
}

}  // namespace sundog
