#include "check/in_flight_buffers.h"

#include <map>
#include <mutex>

#include "base/per_process.h"
#include "check/report.h"

namespace sundog::check {

std::atomic<std::uintptr_t> loans_start;
std::atomic<std::uintptr_t> loans_end;

namespace {

struct InFlightBuffer {
  std::uintptr_t start;
  Access access;
  const Actor* owner;
};

// They do not overlap: a new one takes the place of those that it meets.
struct InFlightBuffers {
  SpinLock lock;
  std::map<std::uintptr_t, InFlightBuffer> by_end;

  void publish_bounds() const {
    loans_start.store(by_end.empty() ? 0 : by_end.begin()->second.start, std::memory_order_relaxed);
    loans_end.store(by_end.empty() ? 0 : by_end.rbegin()->first, std::memory_order_relaxed);
  }
};

template <class IsOver>
void end_in_flight(IsOver is_over) {
  InFlightBuffers& in_flight = per_process<InFlightBuffers>();
  const std::lock_guard lock(in_flight.lock);
  std::erase_if(in_flight.by_end, [&](const auto& entry) { return is_over(entry.second); });
  in_flight.publish_bounds();
}

}  // namespace

void check_in_flight(const Actor& actor, std::uintptr_t start, std::size_t bytes, Access access) {
  if (!may_be_in_flight(start, bytes)) return;
  InFlightBuffers& in_flight = per_process<InFlightBuffers>();
  const std::lock_guard lock(in_flight.lock);
  for (auto entry = in_flight.by_end.upper_bound(start);
       entry != in_flight.by_end.end() && entry->second.start < start + bytes; ++entry) {
    const InFlightBuffer& buffer = entry->second;
    if ((!access.writes() && !buffer.access.writes()) ||
        actor.strand.knows(buffer.access.event())) {
      continue;
    }
    report({LentBytes{std::max(start, buffer.start) - buffer.start, entry->first - buffer.start},
            buffer.access, access, recheck_of(buffer.access, actor.strand)});
  }
}

void add_in_flight(Actor& actor, std::uintptr_t start, std::size_t bytes, Access access) {
  InFlightBuffers& in_flight = per_process<InFlightBuffers>();
  const std::lock_guard lock(in_flight.lock);
  auto old = in_flight.by_end.upper_bound(start);
  while (old != in_flight.by_end.end() && old->second.start < start + bytes) {
    old = in_flight.by_end.erase(old);
  }
  in_flight.by_end.emplace(start + bytes, InFlightBuffer{start, access, &actor});
  in_flight.publish_bounds();
  actor.has_in_flight = true;
}

void end_in_flight_known_to(const Strand& strand) {
  if (loans_end.load(std::memory_order_relaxed) == 0) return;
  end_in_flight([&](const InFlightBuffer& buffer) { return strand.knows(buffer.access.event()); });
}

void end_in_flight_of(Actor& actor) {
  if (!std::exchange(actor.has_in_flight, false)) return;
  end_in_flight([&](const InFlightBuffer& buffer) { return buffer.owner == &actor; });
}

}  // namespace sundog::check
