#include "check/actor.h"

#include <mutex>

#include "base/per_process.h"
#include "sundog/check/calls.h"

namespace sundog::check {

SUNDOG_OF_THREAD FastPathCache lens{};

namespace {

struct HostThread {
  Numbering numbering{session().supply()};
  Actor actor{numbering, Runner::kHost};
};

SUNDOG_OF_THREAD HostThread* host_thread = nullptr;

// For a thread whose own actor is being made or has ended. Its calls only nest deeper.
Actor& unchecked_actor() {
  thread_local std::aligned_storage_t<sizeof(HostThread), alignof(HostThread)> room;
  Actor& actor = (new (&room) HostThread)->actor;
  actor.unchecked_depth = 1;
  return actor;
}

}  // namespace

Actor& current_actor() {
  if (running_actor == nullptr) {
    running_actor = &unchecked_actor();  // the program may have its own operator new
    host_thread = new HostThread;
    running_actor = &host_thread->actor;
  }
  return *running_actor;
}

void retire_host_actor(HappensBefore& heir) {
  if (host_thread == nullptr) return;
  switch_to(&unchecked_actor());
  heir.join(host_thread->actor.strand.release());
  host_thread->numbering.end_all(heir);
  delete std::exchange(host_thread, nullptr);
}

Unseen::Unseen() : is_counted_(has_session()) {
  lens.bytes = 0;
  if (is_counted_) current_actor().unchecked_depth++;
}

Unseen::~Unseen() {
  if (is_counted_ && has_session()) current_actor().unchecked_depth--;
}

void LocalSyncClock::release(Spans knowledge) {
  const std::lock_guard lock(lock_);
  knowledge_.join(knowledge);
}

void LocalSyncClock::draw_into(Strand& strand) {
  const std::lock_guard lock(lock_);
  strand.acquire(knowledge_);
}

// Objects share pools, as in session.h.
LocalSyncClock& clock_of(const void* object) {
  auto& clocks = per_process<std::array<LocalSyncClock, 8191>>();
  return clocks[arch::address_of(object) % clocks.size()];
}

void release_to(const void* object) {
  with_actor([&](Actor& actor) { clock_of(object).release(actor.strand.release()); });
}

void acquire_from(const void* object) {
  with_actor([&](Actor& actor) { clock_of(object).draw_into(actor.strand); });
}

}  // namespace sundog::check
