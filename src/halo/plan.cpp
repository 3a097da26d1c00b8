// Making a plan. plan_calls.cpp runs it.
#include "halo/plan.h"

#include <fmt/ranges.h>

#include "base/log.h"
#include "base/text.h"
#include "shmem/observer.h"

namespace sundog::halo {
namespace {

Grid agreed(const Team& team, const Grid& grid, bool is_on_gpu) {
  std::vector<std::string> own = grid.describe();
  own.emplace_back(is_on_gpu ? "fields on a GPU" : "fields on the host");
  const std::vector<std::string> all = team.allgather_text(fmt::format("{}", fmt::join(own, ";")));
  const auto other = std::ranges::find_if(all, [&](const auto& text) { return text != all[0]; });
  if (other == all.end()) return grid;
  const std::vector<std::string> firsts = split(all[0], ';');
  const std::vector<std::string> others = split(*other, ';');
  const auto [ours, theirs] = std::ranges::mismatch(firsts, others);
  throw Refusal(
      fmt::format("PE {} describes a grid with {}, and PE {} one with {}; pass the same "
                  "configuration on every PE",
                  team.pe_of(0), *ours, team.pe_of(static_cast<int>(other - all.begin())), *theirs),
      Cause::kUsage);
}

// Only some PEs may have a face that is too large, but all must refuse it.
Schedule schedule_for(const Team& team, const Decomposition& decomposition, bool is_on_gpu) {
  std::optional<Schedule> schedule;
  refuse_together(team, [&] { schedule.emplace(decomposition, team.rank(), is_on_gpu); });
  return std::move(schedule).value();
}

}  // namespace

void refuse_together(const Team& team, const std::function<void()>& body) {
  std::string reason;
  try {
    body();
  } catch (const Error& error) {
    reason = fmt::format("on PE {}, {}", team.world().pe(), error.what());
  }
  for (const std::string& each : team.allgather_text(reason)) {
    if (!each.empty()) throw Refusal(each);
  }
}

Plan::Plan(shmem::Job& job, Team& team, const Grid& grid, bool is_on_gpu)
    : job_(job),
      gpu_(is_on_gpu ? job.world().gpu() : nullptr),
      decomposition_(agreed(team, grid, is_on_gpu), team.size()),
      id_(team.next_tag()) {
  World& world = job.world();
  if (is_on_gpu && gpu_ == nullptr) {
    throw Refusal(
        "the job has no GPU yet; on every PE call cudaSetDevice before the first nvshmem_malloc, "
        "and then nvshmem_barrier_all",
        Cause::kUsage);
  }
  const Schedule schedule = schedule_for(team, decomposition_, is_on_gpu);
  const Domains& domains = is_on_gpu ? gpu_->domains() : world.domains();
  const bool maps_all = std::ranges::all_of(schedule.peers(), [&](const Schedule::Peer& peer) {
    return domains.maps(team.pe_of(peer.rank));
  });

  const std::size_t bytes = arch::round_up(
      std::ranges::max(team.allgather(schedule.bytes(!maps_all))), Segment::kGranule);
  Memory& memory = is_on_gpu ? gpu_->gpu_memory() : world.host_memory();
  segment_ = memory.reserve(team, bytes);
  if (!segment_->commit(team, 0, bytes)) {
    throw Refusal(
        fmt::format("there is no memory for {} of messages; free some first", format_bytes(bytes)),
        Cause::kSystem);
  }
  std::size_t sent = 0;
  for (const Schedule::Peer& peer : schedule.peers()) sent += grid.fields * peer.outgoing.bytes;
  if (is_on_gpu) launcher_ = gpu_->make_halo_launcher(sent, maps_all);
  place_ = world.remote_access().add_window(
      {segment_->slot(memory.neighbours_in(team).rank()), bytes}, bytes, is_on_gpu);

  make_tables(team, schedule,
              team.allgather(Address{place_, is_on_gpu ? launcher_->wait_word() : -1}));
  map_heaps();
  if (is_on_gpu) copy_tables_to_gpu();
}

Plan::~Plan() { job_.world().remote_access().remove_window(place_); }

void Plan::make_tables(Team& team, const Schedule& schedule,
                       const std::vector<Address>& addresses) {
  const Team& near =
      (gpu_ != nullptr ? gpu_->gpu_memory() : job_.world().host_memory()).neighbours_in(team);
  const auto memory_of = [&](int rank) -> char* {
    for (int slot = 0; slot < near.size(); slot++) {
      if (near.pe_of(slot) == team.pe_of(rank)) return segment_->slot(slot);
    }
    return nullptr;
  };
  const auto release_of = [&](int rank, const Schedule& its) -> StreamRelease {
    if (addresses[rank].wait_word < 0) return {};
    return {launcher_->ticket_of(team.pe_of(rank), addresses[rank].wait_word),
            reinterpret_cast<std::uint32_t*>(memory_of(rank) + offsetof(State, release_counts)),
            static_cast<std::uint32_t>(its.peers().size() + 1)};
  };
  const int fields = decomposition_.grid().fields;
  const auto add_tiles = [&](std::vector<Tile>& tiles, const Message& message, int neighbour,
                             char* arrivals) {
    for (const std::vector<Box>& boxes : message.tiles) {
      tiles.push_back({neighbour, static_cast<int>(boxes_.size()), static_cast<int>(boxes.size()),
                       reinterpret_cast<std::uint64_t*>(arrivals)});
      boxes_.insert(boxes_.end(), boxes.begin(), boxes.end());
      if (arrivals != nullptr) arrivals += fields * sizeof(std::uint64_t);
    }
    return static_cast<std::uint32_t>(fields * message.tiles.size());
  };

  char* const own = memory_of(team.rank());
  std::vector<Tile> incoming;
  for (const Schedule::Peer& peer : schedule.peers()) {
    const Schedule theirs(decomposition_, peer.rank, gpu_ != nullptr);
    const Schedule::Peer& us = theirs.peer(team.rank());
    char* const mapped = memory_of(peer.rank);
    const auto there = [&](std::size_t offset) {
      return mapped != nullptr ? mapped + offset : nullptr;
    };
    const std::uint64_t remote = addresses[peer.rank].memory.packed();
    const auto index = static_cast<int>(neighbours_.size());
    neighbours_.push_back({
        .pe = team.pe_of(peer.rank),
        .tiles_out = add_tiles(tiles_, peer.outgoing, index, there(us.arrivals)),
        .tiles_in = add_tiles(incoming, peer.incoming, index, own + peer.arrivals),
        .own = reinterpret_cast<Link*>(own + peer.link),
        .theirs = reinterpret_cast<Link*>(there(us.link)),
        .heap = nullptr,
        .inbox = {own + peer.inbox, peer.incoming.bytes},
        .outbox = {mapped != nullptr ? mapped + us.inbox : own + peer.outbox, peer.outgoing.bytes},
        .remote_inbox = remote + us.inbox,
        .remote_signal = remote + us.link + offsetof(Link, signal),
        .release = release_of(peer.rank, theirs),
    });
  }
  add_tiles(tiles_, schedule.to_self(), Tile::kSelf, nullptr);
  view_.first_incoming = static_cast<int>(tiles_.size());
  tiles_.insert(tiles_.end(), incoming.begin(), incoming.end());

  view_.state = reinterpret_cast<State*>(own);
  view_.boxes = boxes_.data();
  view_.neighbours = neighbours_.data();
  view_.tiles = tiles_.data();
  view_.neighbour_count = static_cast<int>(neighbours_.size());
  view_.tile_count = static_cast<int>(tiles_.size());
  view_.fields = fields;
  view_.field_bytes = decomposition_.bytes_of(decomposition_.block_of(team.rank()));
  view_.release = release_of(team.rank(), schedule);
}

// Direct copies need atomics on the neighbour's memory. The race checker would not see the order
// that those make, and so report the copies.
void Plan::map_heaps() {
  const bool can_use_heap =
      gpu_ != nullptr ? gpu_->has_peer_atomics() : job_.world().gpu() == nullptr;
  const rma::SegmentView& heap = job_.heap_view();
  if (!can_use_heap || shmem::observer != nullptr || heap.bytes == 0) return;
  view_.heap = heap;
  view_.maps_all = true;
  for (Neighbour& neighbour : neighbours_) {
    const int slot = job_.slot_map().slot_of(job_.world().cpu(), neighbour.pe);
    if (neighbour.theirs != nullptr && slot != rma::kRemote)
      neighbour.heap = heap.in(slot, heap.local);
    view_.maps_all &= neighbour.heap != nullptr;
  }
}

void Plan::copy_tables_to_gpu() {
  const std::size_t bytes = sizeof view_ + std::span(boxes_).size_bytes() +
                            std::span(neighbours_).size_bytes() + std::span(tiles_).size_bytes();
  tables_on_gpu_ = gpu_->allocate(bytes);
  char* next = tables_on_gpu_.get() + sizeof view_;
  const auto upload = [&]<class T>(const std::vector<T>& table) {
    gpu_->copy(next, table.data(), table.size() * sizeof(T), {});
    return reinterpret_cast<const T*>(std::exchange(next, next + table.size() * sizeof(T)));
  };
  view_.boxes = upload(boxes_);
  view_.neighbours = upload(neighbours_);
  view_.tiles = upload(tiles_);
  view_.fifo = gpu_->net_proxy() != nullptr ? gpu_->net_proxy()->fifo() : nullptr;
  gpu_->copy(tables_on_gpu_.get(), &view_, sizeof view_, {});
  gpu_->quiet();
}

void Plan::finish(const Team& team) const {
  check_order(Part::kBegin);
  if (gpu_ != nullptr) {
    gpu_->drain();
    job_.quiet_network();
  } else if (Network* network = job_.world().network()) {
    network->quiet();
  }
  team.synchronize();
}

}  // namespace sundog::halo
