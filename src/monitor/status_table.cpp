#include "monitor/status_table.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace sundog {

// Zeros are a valid record.
struct alignas(128) StatusTable::Record {
  StatusSlot slot;  // first, where `sundog status` looks for it

  // The kernel marks a robust mutex when its holder dies. Unlike a process id, that works between
  // containers; unlike a socket, a forked child does not keep it alive.
  pthread_mutex_t life;
  std::atomic<bool> is_dead;  // the mutex tells only the first who asks

  // In PE 0's record only.
  std::atomic<int> first_to_fail;  // plus one
  std::atomic<bool> has_anyone_left;
  std::atomic<std::chrono::steady_clock::time_point> last_report;
  std::atomic<std::chrono::steady_clock::time_point> last_all_waiting;

  std::atomic<bool> failure_is_taken;
  Failure::Kind kind;
  Cause cause;
  int status;
  int culprit;
  FixedText<6000> message;
};

StatusTable::StatusTable(const PeerTable& peers, char* memory)
    : memory_(memory), neighbours_(peers.domains.neighbours()), pe_(peers.pe), pes_(peers.size) {
  static_assert(sizeof(Record) <= StatusSlot::kStride);
}

StatusTable::Record& StatusTable::record(int pe) const {
  return *reinterpret_cast<Record*>(memory_ + pe * StatusSlot::kStride);
}

bool StatusTable::declare(const Failure& failure) {
  if (failure.kind == Failure::Kind::kDeath && failure.culprit >= 0) note_death(failure.culprit);
  Record& mine = record(pe_);
  if (mine.failure_is_taken.exchange(true)) return false;
  mine.kind = failure.kind;
  mine.cause = failure.cause;
  mine.status = failure.status;
  mine.culprit = failure.culprit;
  mine.message = std::string_view(failure.message);
  int none = 0;
  return record(0).first_to_fail.compare_exchange_strong(none, pe_ + 1);  // releases the fields
}

std::optional<Failure> StatusTable::failure() const {
  const int first = record(0).first_to_fail.load(std::memory_order_acquire);
  if (first == 0) return std::nullopt;
  const Record& theirs = record(first - 1);
  return Failure{theirs.kind, theirs.status, std::string(theirs.message.view()), theirs.cause};
}

int StatusTable::fatal_death() const {
  const int first = record(0).first_to_fail.load(std::memory_order_acquire);
  return first != 0 && record(first - 1).kind == Failure::Kind::kDeath ? record(first - 1).culprit
                                                                       : -1;
}

void StatusTable::check_in() {
  Record& mine = record(pe_);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mine.life, &attributes);
  pthread_mutexattr_destroy(&attributes);
  pthread_mutex_lock(&mine.life);
  mine.slot.presence = Presence::kPresent;
}

void StatusTable::check_out() {
  leave(Presence::kClosed);
  pthread_mutex_unlock(&record(pe_).life);
}

void StatusTable::note_presence(int pe, Presence presence) {
  std::atomic<Presence>& noted = record(pe).slot.presence;
  for (Presence old = noted;
       old < Presence::kExited && !noted.compare_exchange_weak(old, presence);) {
  }
  if (has_left(pe)) record(0).has_anyone_left = true;
}

Presence StatusTable::presence_of(int pe) const { return record(pe).slot.presence; }

bool StatusTable::has_left(int pe) const { return presence_of(pe) >= Presence::kExited; }

bool StatusTable::has_anyone_left() const { return record(0).has_anyone_left; }

void StatusTable::publish(const PeStatus& status) { record(pe_).slot.publish(status); }

void StatusTable::mirror(int pe, const PeStatus& status) {
  record(pe).slot.publish(status);
  note_presence(pe, status.presence);
}

PeStatus StatusTable::status_of(int pe) const { return record(pe).slot.read(); }

std::vector<PeStatus> StatusTable::statuses() const {
  std::vector<PeStatus> all(pes_);
  for (int pe = 0; pe < pes_; pe++) all[pe] = status_of(pe);
  return all;
}

bool StatusTable::claim_report_of(std::chrono::steady_clock::time_point since) {
  auto last = record(0).last_report.load();
  return last < since &&
         record(0).last_report.compare_exchange_strong(last, std::chrono::steady_clock::now());
}

void StatusTable::note_all_waiting() {
  record(0).last_all_waiting = std::chrono::steady_clock::now();
}

bool StatusTable::are_all_waiting() const {
  return std::chrono::steady_clock::now() - record(0).last_all_waiting.load() < 3 * kWatchInterval;
}

std::optional<int> StatusTable::find_dead_neighbour() const {
  std::size_t index = std::ranges::lower_bound(neighbours_, pe_) - neighbours_.begin();
  const auto next = [&] { return neighbours_[++index % neighbours_.size()]; };
  int pe = next();
  while (pe != pe_ && has_left(pe)) pe = next();
  return has_died(pe) ? std::optional(pe) : std::nullopt;
}

bool StatusTable::has_died(int pe) const {
  Record& theirs = record(pe);
  if (theirs.is_dead) return true;
  if (pe == pe_ || presence_of(pe) == Presence::kStarting ||
      !std::ranges::binary_search(neighbours_, pe)) {
    return false;
  }
  const int result = pthread_mutex_trylock(&theirs.life);
  if (result == 0 || result == EOWNERDEAD) pthread_mutex_unlock(&theirs.life);
  // A PE that leaves says so before it lets go of the mutex.
  if (result == EBUSY || has_left(pe)) return false;
  note_death(pe);
  return true;
}

void StatusTable::note_death(int pe) const { record(pe).is_dead = true; }

}  // namespace sundog
