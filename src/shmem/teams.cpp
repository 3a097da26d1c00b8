#include "shmem/teams.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "monitor/describe.h"

namespace sundog::shmem {

using coll::Control;

std::vector<int> progression(int start, int stride, int size) {
  std::vector<int> ranks(size);
  for (int i = 0; i < size; i++) ranks[i] = start + i * stride;
  return ranks;
}

Teams::Teams(World& world) : world_(world), rendezvous_(world) {
  Team& all = world.team();
  table_.fill(table_.reserve().value(), {.owned = nullptr, .team = &all});
  // Each team has scratch of its own, since a program may use them at the same time.
  const Domains& domains = world.domains();
  add(table_.reserve().value(), all.split(domains.neighbours()), 0);
  add(table_.reserve().value(), all.split(domains.neighbours()), 0);
  std::vector<int> same_rank;
  const auto slot = static_cast<std::size_t>(domains.slot_of(world.pe()));
  for (int node = 0; node < domains.domains(); node++) {
    if (slot < domains.members_of(node).size()) same_rank.push_back(domains.members_of(node)[slot]);
  }
  add(table_.reserve().value(), all.split(same_rank), 0);
}

int Teams::rank_in(int handle) const { return handle == kInvalidTeam ? -1 : at(handle).rank(); }

int Teams::size_of(int handle) const { return handle == kInvalidTeam ? -1 : at(handle).size(); }

int Teams::translate(int from, int rank, int to) const {
  if (from == kInvalidTeam || to == kInvalidTeam) return -1;
  return coll::translate(at(from).view(), rank, at(to).view());
}

// Each split first compares its arguments, so that all PEs come to the same view of them.
int Teams::split_strided(int parent, int start, int stride, int size, int contexts) {
  Team& team = at(parent);
  team.barrier(Control::kSplitStrided, pack_stride(start, stride, size));
  const auto is_rank = [&](std::int64_t rank) { return rank >= 0 && rank < team.size(); };
  if (size < 1 || (stride == 0 && size > 1) || !is_rank(start) ||
      !is_rank(start + std::int64_t{stride} * (size - 1))) {
    throw Refusal(fmt::format(
        "start {}, stride {} and size {} do not pick a team from a parent of {} PEs; pick one or "
        "more distinct ranks from 0 to {}, counted in the parent",
        start, stride, size, team.size(), team.size() - 1));
  }
  return split(team, progression(start, stride, size), contexts);
}

int Teams::split_list(int parent, std::span<const int> ranks) {
  Team& team = at(parent);
  std::uint64_t checksum = 0;
  for (const int rank : ranks) checksum = hash_combine(checksum, rank);
  team.barrier(Control::kSplitList, checksum >> 32);
  const std::string remedy = fmt::format(
      "list one or more distinct ranks from 0 to {}, counted in the parent", team.size() - 1);
  if (ranks.empty()) throw Refusal("the list is empty; " + remedy);
  std::set<int> seen;
  for (const int rank : ranks) {
    const bool is_outside = rank < 0 || rank >= team.size();
    if (!is_outside && seen.insert(rank).second) continue;
    throw Refusal(fmt::format("{} is {}; {}", rank,
                              is_outside ? "not a rank of the parent" : "listed twice", remedy));
  }
  return split(team, ranks, 0);
}

Teams::Axes Teams::split_2d(int parent, int columns, int row_contexts, int column_contexts) {
  Team& team = at(parent);
  team.barrier(Control::kSplit2d, static_cast<unsigned>(columns));
  if (columns < 1) {
    throw Refusal(fmt::format("an xrange of {} makes no grid; pass 1 or more", columns));
  }
  columns = std::min(columns, team.size());
  const int x = team.rank() % columns;
  const int first = team.rank() - x;
  const int row =
      split(team, progression(first, 1, std::min(columns, team.size() - first)), row_contexts);
  try {
    const int height = arch::divide_up(team.size() - x, columns);
    return {row, split(team, progression(x, columns, height), column_contexts)};
  } catch (const Refusal&) {
    destroy(row);
    throw;
  }
}

int Teams::assemble(std::uint64_t id, int size, int rank, int contexts) {
  return adopt(rendezvous_.assemble(id, size, rank), contexts);
}

int Teams::convene(std::uint64_t id, std::span<const int> pes) {
  return adopt(std::make_unique<Team>(world_, pes, id), 0);
}

void Teams::destroy(int handle) {
  if (handle == kInvalidTeam) return;
  const Team& team = at(handle);
  if (handle < shmem::kPredefinedTeams) {
    fail(
        Cause::kArgument,
        "team {} is predefined, and lives as long as the job; destroy only teams that a split made",
        handle);
  }
  team.barrier(Control::kDestroy);
  Gpu* gpu = world_.gpu();
  if (gpu == nullptr) return release(handle);
  table_.close(handle);
  closed_.add(handle, team, *gpu);
  release_unused(team);
}

void Teams::release(int handle) {
  if (listener_) listener_(handle, nullptr);
  table_.release(handle);
}

void Teams::release_unused(const Team& among) {
  Gpu* gpu = world_.gpu();
  if (gpu == nullptr) return;
  for (const int handle : closed_.take_unused(among, *gpu)) release(handle);
}

void Teams::listen(Listener listener) {
  listener_ = std::move(listener);
  table_.for_each([&](int handle, const Team& team) { listener_(handle, &team); });
}

int Teams::split(Team& parent, std::span<const int> ranks, int contexts) {
  const bool is_member = std::ranges::find(ranks, parent.rank()) != ranks.end();
  const int handle = reserve_together(parent, is_member);
  std::unique_ptr<Team> team = parent.split(is_member ? ranks : std::span<const int>());
  if (is_member) add(handle, std::move(team), contexts);
  return handle;
}

int Teams::adopt(std::unique_ptr<Team> team, int contexts) {
  const int handle = reserve_together(*team, true);
  add(handle, std::move(team), contexts);
  return handle;
}

int Teams::reserve_together(Team& team, bool needs_one) {
  release_unused(team);
  const std::optional<int> handle = needs_one ? table_.reserve() : kInvalidTeam;
  if (team.all(handle.has_value())) return *handle;
  if (needs_one && handle) table_.release(*handle);
  throw Refusal(fmt::format("a PE is in {} teams already, which is the limit; destroy some first",
                            shmem::kMaxTeams));
}

void Teams::add(int handle, std::unique_ptr<Team> team, int contexts) {
  Team* const added = team.get();
  table_.fill(handle, {std::move(team), added, contexts});
  if (listener_) listener_(handle, added);
}

}  // namespace sundog::shmem
