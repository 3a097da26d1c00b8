#include "check/accesses.h"

#include <bit>

#include "check/counter_rechecks.h"
#include "check/in_flight_buffers.h"
#include "check/jobs.h"
#include "check/report.h"

namespace sundog::check {
namespace {

// As Granule::record asks for.
class Witness {
 public:
  Witness(Actor& actor, const HappensBefore* carried, const Region* region)
      : actor_(actor), carried_(carried), region_(region) {}

  void record(std::size_t granule, Access access) {
    granule_ = granule;
    mine_ = access;
    Location{region_, granule * Granule::kBytes}.granule().record(access, *this, last_revision_);
  }

  bool knows(Event event) {
    if (actor_.known.holds(event) || last_known_.holds(event)) return true;
    if (carried_ != nullptr) return (last_known_ = span_around(*carried_, event)).holds(event);
    const Span known = actor_.strand.known_around(event);
    if (known.is_empty()) return false;
    // The fast-path cache gets only this PE's events, so that follows() hears of all the others'.
    if (is_neighbour(event)) {
      actor_.known.add(known);
    } else {
      last_known_ = known;
    }
    return true;
  }

  bool is_neighbour(Event event) const { return supply_.is_own(event); }

  void follows(Access earlier) const {
    if (is_neighbour(earlier.event())) return;
    note_reliance(actor_.strand, place_of(earlier), earlier, mine_);
  }

  void races(Access other) {
    if (std::exchange(last_racing_, other) == other || are_compatible(other, mine_)) return;
    report({place_of(other), other, mine_, recheck_of(other, actor_.strand)});
  }

 private:
  Location place_of(Access other) const {
    return {region_, granule_ * Granule::kBytes + std::countr_zero(other.bytes() & mine_.bytes())};
  }

  Actor& actor_;
  const HappensBefore* carried_;
  const Region* region_;
  const Supply& supply_ = session().supply();
  std::size_t granule_ = 0;
  Access mine_;
  Span last_known_;
  Access last_racing_;
  Granule::Revision last_revision_;
};

}  // namespace

bool record(Actor& actor, const void* start, std::size_t bytes, Access access,
            const HappensBefore* carried) {
  const std::uintptr_t address = arch::address_of(start);
  const Window* window = window_on(address);
  if (window == nullptr) {
    check_in_flight(actor, address, bytes, access);
    return false;
  }
  const Location place = window->place_of(address);
  Witness witness(actor, carried, place.region);
  for_each_granule(
      place.offset, std::min(bytes, window->start + window->bytes - address),
      [&](std::size_t index, unsigned some) { witness.record(index, access.on(some)); });
  return true;
}

void record_now(Actor& actor, const void* start, std::size_t bytes, bool writes,
                const void* return_address, const char* call) {
  const std::uintptr_t address = arch::address_of(start);
  if (bytes == 0 || (window_on(address) == nullptr && !may_be_in_flight(address, bytes))) return;
  const unsigned site = site_for(return_address, call, {Manner::kImmediate}, actor.runner);
  record(actor, start, bytes,
         {actor.strand.now(), site, writes ? Access::kWrites : Access::kReads});
}

void record_deferred(Actor& actor, const void* start, std::size_t bytes, Access access) {
  if (!record(actor, start, bytes, access))
    add_in_flight(actor, arch::address_of(start), bytes, access);
}

void warn_if_unportable(const Actor& actor, const void* start, Access access) {
  if (actor.runner == Runner::kKernel) return;
  const std::optional<Location> place = place_of(start);
  if (place && is_for_gpu(*place->region)) warn_of_host_access(*place, access);
}

}  // namespace sundog::check
