#include "cuda/sharing/context_peers.h"

#include <map>
#include <thread>

#include "base/per_process.h"

namespace sundog::cuda {

// What each rank has queued.
struct ContextPeers::Counts {
  struct Rank {
    std::atomic<bool> is_here = false;
    std::atomic<std::uint64_t> collectives = 0;
    std::vector<std::atomic<std::uint64_t>> messages;  // receives and sends, for each peer

    auto& count(int peer, bool is_send) { return messages[2 * peer + (is_send ? 1 : 0)]; }
  };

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
  own.messages = std::vector<std::atomic<std::uint64_t>>(std::size_t{2} * team.size());
  own.is_here = true;
}

void ContextPeers::count_collective() { counts_->ranks[rank_].collectives++; }

void ContextPeers::count(std::span<const coll::Message> messages) {
  for (const coll::Message& message : messages) {
    counts_->ranks[rank_].count(message.peer, message.is_send)++;
  }
}

bool ContextPeers::have_matched(bool has_messages) const {
  Counts::Rank& own = counts_->ranks[rank_];
  for (int peer = 0; peer < std::ssize(counts_->ranks); peer++) {
    Counts::Rank& theirs = counts_->ranks[peer];
    const auto lags = [&](bool is_send) {
      return theirs.count(rank_, !is_send) < own.count(peer, is_send);
    };
    if (!theirs.is_here) continue;
    if (has_messages ? lags(true) || lags(false) : theirs.collectives < own.collectives)
      return false;
  }
  return true;
}

// A collective or a receive that is complete has had its peers' parts. If they have not counted
// those, they launched them in a graph. A send may be complete without, so that is left ahead.
void ContextPeers::forget_met_by_graphs(bool has_messages) {
  Counts::Rank& own = counts_->ranks[rank_];
  for (int peer = 0; peer < std::ssize(counts_->ranks); peer++) {
    Counts::Rank& theirs = counts_->ranks[peer];
    if (!theirs.is_here) continue;
    auto& count = has_messages ? own.count(peer, false) : own.collectives;
    count = std::min<std::uint64_t>(count,
                                    has_messages ? theirs.count(rank_, true) : theirs.collectives);
  }
}

void ContextPeers::await(CUstream stream, bool has_messages) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kSpin = std::chrono::microseconds(100);
  const RelaxedCapture relaxed;
  for (const Clock::time_point start = Clock::now(); !have_matched(has_messages);) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kSpin) continue;
    if (driver().cuStreamQuery(stream) != CUDA_ERROR_NOT_READY)
      return forget_met_by_graphs(has_messages);
    if (waited > patience_) {
      patience_ /= 2;
      return;
    }
    std::this_thread::sleep_for(kSpin);
  }
}

}  // namespace sundog::cuda
