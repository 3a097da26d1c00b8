// Barriers, collectives and locks: where PEs pool what they know.
#include "check/collectives.h"

#include <map>
#include <mutex>

#include "base/per_process.h"
#include "check/accesses.h"
#include "check/doubts.h"
#include "check/loans.h"
#include "check/report.h"
#include "check/unseen.h"
#include "runtime/job.h"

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
  Pool& pool_for(const Origin& origin, int handle, const Team& team, Runner runner, bool ends) {
    const bool is_on_host = runner == Runner::kHost;
    const std::lock_guard lock(lock_);
    Turn& turn = turns_[{origin.job, shmem::place_of(handle), is_on_host}];
    const std::uint64_t name = derive(derive(team.world().id(), team.id()), is_on_host ? 0 : 1);
    if (turn.name != name) turn = {name, 0};
    return session().pool(name + (ends ? turn.meetings++ : turn.meetings) % 2);
  }

 private:
  struct Turn {
    std::uint64_t name;
    std::uint64_t meetings;
  };

  SpinLock lock_;
  std::map<std::tuple<const runtime::Job*, int, bool>, Turn> turns_;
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
  end_loans_known_to(strand);
}

void pour_into(Pool& pool, Strand& strand) {
  pool.pour(session().archive(), strand.release());
  offer_to_unseen_kernels(strand.release());
}

void draw_out_of(Pool& pool, Strand& strand) {
  stop_relying();
  strand.acquire(pool.draw(session().archive()));
  hear_unseen_kernels(strand);
}

template <class Use>
void with_pool_of_lock(const void* lock, Use use) {
  const std::optional<Place> place = place_of(lock);
  if (place) with_actor([&](Actor& actor) { use(session().pool(place->name()), actor.strand); });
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
void enter(const Origin& origin, const Meeting& meeting) {
  const Team* team = find_team(origin, meeting.team);
  if (team == nullptr) return;
  with_actor([&](Actor& actor) {
    if (std::string_view(origin.call).find("barrier") != std::string_view::npos) {
      complete_all(actor.strand);
    }
    touch(actor, origin, meeting.source, /*writes=*/false);
    if (!meeting.is_heard) return;
    pour_into(per_process<Turns>().pool_for(origin, meeting.team, *team, actor.runner, false),
              actor.strand);
  });
}

// Its result may be written until it leaves, which the others do not wait for.
void leave(const Origin& origin, const Meeting& meeting) {
  const Team* team = find_team(origin, meeting.team);
  if (team == nullptr) return;
  with_actor([&](Actor& actor) {
    review_waits(nullptr);
    draw_out_of(per_process<Turns>().pool_for(origin, meeting.team, *team, actor.runner, true),
                actor.strand);
    touch(actor, origin, meeting.dest, /*writes=*/true);
  });
}

void note_locked(const void* lock) { with_pool_of_lock(lock, draw_out_of); }
void note_unlocking(const void* lock) { with_pool_of_lock(lock, pour_into); }

}  // namespace sundog::check
