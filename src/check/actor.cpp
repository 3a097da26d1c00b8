#include "check/actor.h"

#include <mutex>

#include "base/per_process.h"
#include "sundog/check/calls.h"

namespace sundog::check {

SUNDOG_OF_THREAD Lens lens{};

namespace {

struct HostThread {
  Numbering numbering{session().supply()};
  Actor actor{numbering, Runner::kHost};
};

SUNDOG_OF_THREAD HostThread* host_thread = nullptr;

// For a thread whose own actor is being made or has ended. Its calls only nest deeper.
Actor& unseen_actor() {
  thread_local std::aligned_storage_t<sizeof(HostThread), alignof(HostThread)> room;
  Actor& actor = (new (&room) HostThread)->actor;
  actor.unseen_depth = 1;
  return actor;
}

}  // namespace

Actor& current_actor() {
  if (running_actor == nullptr) {
    running_actor = &unseen_actor();  // the program may have its own operator new
    host_thread = new HostThread;
    running_actor = &host_thread->actor;
  }
  return *running_actor;
}

void retire_host_actor(Knowledge& heir) {
  if (host_thread == nullptr) return;
  switch_to(&unseen_actor());
  heir.join(host_thread->actor.strand.release());
  host_thread->numbering.end_all(heir);
  delete std::exchange(host_thread, nullptr);
}

Unseen::Unseen() : is_counted_(has_session()) {
  lens.bytes = 0;
  if (is_counted_) current_actor().unseen_depth++;
}

Unseen::~Unseen() {
  if (is_counted_ && has_session()) current_actor().unseen_depth--;
}

void LocalPool::pour(Spans knowledge) {
  const std::lock_guard lock(lock_);
  knowledge_.join(knowledge);
}

void LocalPool::draw_into(Strand& strand) {
  const std::lock_guard lock(lock_);
  strand.acquire(knowledge_);
}

// Objects share pools, as in session.h.
LocalPool& pool_of(const void* object) {
  auto& pools = per_process<std::array<LocalPool, 8191>>();
  return pools[arch::address_of(object) % pools.size()];
}

void release_to(const void* object) {
  with_actor([&](Actor& actor) { pool_of(object).pour(actor.strand.release()); });
}

void acquire_from(const void* object) {
  with_actor([&](Actor& actor) { pool_of(object).draw_into(actor.strand); });
}

}  // namespace sundog::check
