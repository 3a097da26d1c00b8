#include "cuda/sharing/context_peers.h"

#include <map>
#include <thread>

#include "base/per_process.h"

namespace sundog::cuda {

// What each rank has queued.
struct ContextPeers::Counts {
  using Count = std::atomic<std::uint64_t>;
  struct Traffic {
    Count sent = 0;
    Count received = 0;
  };
  struct Rank {
    std::atomic<bool> is_here = false;
    std::atomic<std::thread::id> thread;  // of its latest call
    Count collectives = 0;
    std::vector<Traffic> messages;  // by peer
    std::vector<Traffic> signals;
  };

  // A count of `rank`'s calls that need `peer`, and one of `peer`'s that meet that need.
  std::pair<Count&, const Count&> demand_and_supply(int rank, int peer, Dependency dependency) {
    Rank& own = ranks[rank];
    const Rank& theirs = ranks[peer];
    if (dependency == Dependency::kCollective) return {own.collectives, theirs.collectives};
    if (dependency == Dependency::kSignals)
      return {own.signals[peer].received, theirs.signals[rank].sent};
    return {own.messages[peer].received, theirs.messages[rank].sent};
  }

  static std::shared_ptr<Counts> of(const Device& device, const Team& team) {
    struct All {
      std::mutex mutex;
      std::map<std::pair<CUcontext, std::uint64_t>, std::weak_ptr<Counts>> by_world;
    };
    auto& [mutex, by_world] = per_process<All>();
    const std::lock_guard lock(mutex);
    std::erase_if(by_world, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<Counts>& known = by_world[{device.context(), device.world().id()}];
    std::shared_ptr<Counts> counts = known.lock();
    if (!counts) known = counts = std::make_shared<Counts>(Counts{std::vector<Rank>(team.size())});
    return counts;
  }

  std::vector<Rank> ranks;
};

ContextPeers::ContextPeers(const Device& device, const Team& team)
    : rank_(team.rank()), counts_(Counts::of(device, team)) {
  Counts::Rank& own = counts_->ranks[rank_];
  own.messages = std::vector<Counts::Traffic>(team.size());
  own.signals = std::vector<Counts::Traffic>(team.size());
  own.is_here = true;
}

void ContextPeers::count_collective() { counts_->ranks[rank_].collectives++; }

void ContextPeers::count(std::span<const coll::Message> messages) {
  for (const coll::Message& message : messages) {
    Counts::Traffic& traffic = counts_->ranks[rank_].messages[message.peer];
    (message.is_send ? traffic.sent : traffic.received)++;
  }
}

void ContextPeers::count_signals(int peer, unsigned awaited) {
  Counts::Traffic& traffic = counts_->ranks[rank_].signals[peer];
  awaited != 0 ? traffic.received += awaited : traffic.sent++;
}

bool ContextPeers::have_matched(Dependency dependency) const {
  for (int peer = 0; peer < std::ssize(counts_->ranks); peer++) {
    if (!counts_->ranks[peer].is_here) continue;
    const auto [demand, supply] = counts_->demand_and_supply(rank_, peer, dependency);
    if (supply < demand) return false;
    if (dependency != Dependency::kMessages) continue;
    // A send needs its receive too.
    const auto [received, sent] = counts_->demand_and_supply(peer, rank_, dependency);
    if (received < sent) return false;
  }
  return true;
}

// A collective, a receive or a wait that is complete has had its peers' parts. If they have not
// counted those, they launched them in a graph. A send may be complete without, so that is left
// ahead.
void ContextPeers::forget_met_by_graphs(Dependency dependency) {
  for (int peer = 0; peer < std::ssize(counts_->ranks); peer++) {
    if (!counts_->ranks[peer].is_here) continue;
    const auto [demand, supply] = counts_->demand_and_supply(rank_, peer, dependency);
    demand = std::min<std::uint64_t>(demand, supply);
  }
}

bool ContextPeers::owes_signals() const {
  for (int peer = 0; peer < std::ssize(counts_->ranks); peer++) {
    if (counts_->ranks[peer].thread != std::this_thread::get_id()) continue;
    const auto [demand, supply] = counts_->demand_and_supply(rank_, peer, Dependency::kSignals);
    if (supply < demand) return true;
  }
  return false;
}

void ContextPeers::await(CUstream stream, Dependency dependency) {
  const bool is_for_signals = dependency == Dependency::kSignals;
  counts_->ranks[rank_].thread = std::this_thread::get_id();
  if (is_for_signals && owes_signals()) return;
  std::chrono::microseconds& patience = is_for_signals ? patience_for_signals_ : patience_;
  using Clock = std::chrono::steady_clock;
  constexpr auto kSpin = std::chrono::microseconds(100);
  const RelaxedCapture relaxed;
  for (const Clock::time_point start = Clock::now(); !have_matched(dependency);) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kSpin) continue;
    if (driver().cuStreamQuery(stream) != CUDA_ERROR_NOT_READY)
      return forget_met_by_graphs(dependency);
    if (waited > patience) {
      patience /= 2;
      return;
    }
    std::this_thread::sleep_for(kSpin);
  }
}

}  // namespace sundog::cuda
