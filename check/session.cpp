#include "check/session.h"

#include "core/world.h"
#include "shmem/ending.h"

namespace sundog::check {
namespace {

// Only address space, until it is used. A Filed counts in 32 bits.
std::size_t spans_for_each(int pes) { return std::min<std::size_t>(1 << 24, UINT32_MAX / 2 / pes); }

std::unique_ptr<Segment> reserve_slots(World& world, std::size_t bytes) {
  return world.host_memory().reserve(world.team(), arch::round_up<std::size_t>(bytes, 4096));
}

}  // namespace

Session::Session(World& world)
    : pe_(world.pe()),
      pes_(world.size()),
      id_(world.id()),
      supply_(pe_, pes_),
      shared_state_(reserve_slots(world, sizeof(SharedState))),
      pe_states_(reserve_slots(world, sizeof(PeState))),
      room_(reserve_slots(world, spans_for_each(pes_) * sizeof(Span))),
      archive_(shared_state().books,
               {reinterpret_cast<Span*>(room_->slot(0)), spans_for_each(pes_) * pes_}) {}

void give_up(const std::exception& error) { shmem::end_with_error(nullptr, "--check", error); }

}  // namespace sundog::check
