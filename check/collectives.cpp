// Barriers, collectives and locks: where PEs clock what they know.
#include "check/collectives.h"

#include <map>
#include <mutex>

#include "base/per_process.h"
#include "check/accesses.h"
#include "check/counter_rechecks.h"
#include "check/in_flight_buffers.h"
#include "check/opaque_sync.h"
#include "check/report.h"
#include "shmem/job.h"

namespace sundog::check {
namespace {

// Null if the library is about to say that there is none.
const Team* find_team(const Origin& origin, int handle) try {
  return origin.job != nullptr ? &origin.job->teams().at(handle) : nullptr;
} catch (const std::exception&) {
  return nullptr;
}

// A team meets on the host and on the GPU independently. In either place it takes turns with two
// pools, so that a PE which is already at the next meeting adds nothing to this one.
class Turns {
 public:
  SyncClock& clock_for(const Origin& origin, int handle, const Team& team, Runner runner,
                       bool ends) {
    const bool is_on_host = runner == Runner::kHost;
    const std::lock_guard lock(lock_);
    Turn& turn = turns_[{origin.job, shmem::place_of(handle), is_on_host}];
    const std::uint64_t name =
        hash_combine(hash_combine(team.world().id(), team.id()), is_on_host ? 0 : 1);
    if (turn.name != name) turn = {name, 0};
    return session().clock(name + (ends ? turn.meetings++ : turn.meetings) % 2);
  }

 private:
  struct Turn {
    std::uint64_t name;
    std::uint64_t meetings;
  };

  SpinLock lock_;
  std::map<std::tuple<const shmem::Job*, int, bool>, Turn> turns_;
};

// One that runs off its block is left to the library, which will say so.
void touch(Actor& actor, const Origin& origin, const Footprint& buffer, bool writes) try {
  const rma::Strides blocks{0, 0, buffer.width, buffer.count};
  origin.job->check_extent(buffer.first, blocks.span(buffer.stride));
  for (std::size_t i = 0; i < buffer.count && buffer.width != 0; i++) {
    record_now(actor, static_cast<const char*>(buffer.first) + i * buffer.stride, buffer.width,
               writes, origin.return_address, origin.call);
  }
} catch (const Error& error) {
  if (error.cause() != Cause::kArgument) throw;
}

// The standard promises this only for the default context, but programs count on it for all.
void complete_all(Strand& strand) {
  strand.quiet(0);
  if (strand.quiet_others()) warn_of_open_context();
  end_in_flight_known_to(strand);
}

void release_to_clock(SyncClock& clock, Strand& strand) {
  clock.release(session().archive(), strand.release());
  release_to_opaque_kernels(strand.release());
}

void acquire_from_clock(SyncClock& clock, Strand& strand) {
  stop_relying();
  strand.acquire(clock.acquire(session().archive()));
  acquire_from_opaque_kernels(strand);
}

template <class Use>
void with_clock_of_lock(const void* lock, Use use) {
  const std::optional<Location> place = place_of(lock);
  if (place) with_actor([&](Actor& actor) { use(session().clock(place->name()), actor.strand); });
}

}  // namespace

Meeting meeting_for(const Origin& origin, int team, const coll::Call& call) {
  const Team* members = find_team(origin, team);
  if (members == nullptr || !call.moves_data()) return {team};
  const coll::TeamView& view = members->view();
  const bool sends = call.sends(view);
  const bool keeps_its_own = call.has_one_sender() && call.dest.address == call.source.address;
  return {team,
          {call.source.address, sends ? call.source_bytes(view) : 0},
          {call.dest.address, sends && keeps_its_own ? 0 : call.dest_bytes(view)},
          sends};
}

// A PE's source may be read as soon as it has come.
void enter(const Origin& origin, const Meeting& collective) {
  const Team* team = find_team(origin, collective.team);
  if (team == nullptr) return;
  with_actor([&](Actor& actor) {
    if (origin.has(shmem::Trait::kIncludesQuiet)) complete_all(actor.strand);
    touch(actor, origin, collective.source, /*writes=*/false);
    if (!collective.is_heard) return;
    release_to_clock(
        per_process<Turns>().clock_for(origin, collective.team, *team, actor.runner, false),
        actor.strand);
  });
}

// Its result may be written until it leaves, which the others do not wait for.
void leave(const Origin& origin, const Meeting& collective) {
  const Team* team = find_team(origin, collective.team);
  if (team == nullptr) return;
  with_actor([&](Actor& actor) {
    review_waits(nullptr);
    acquire_from_clock(
        per_process<Turns>().clock_for(origin, collective.team, *team, actor.runner, true),
        actor.strand);
    touch(actor, origin, collective.dest, /*writes=*/true);
  });
}

void note_locked(const void* lock) { with_clock_of_lock(lock, acquire_from_clock); }
void note_unlocking(const void* lock) { with_clock_of_lock(lock, release_to_clock); }

}  // namespace sundog::check
