// How a deadlock is told from a long wait.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "monitor/waits.h"
#include "net/network.h"

namespace sundog {

// One process's half: whether anything in it could still move by itself.
class QuiescenceDetector {
 public:
  // Says whether some work on a GPU has finished.
  using Work = std::function<bool()>;

  // `waits` are those of the process's threads, or none if a PE outside the world could end one.
  void review(const std::vector<Wait>& waits, Network::Traffic traffic, bool has_gpu,
              const std::function<bool(pid_t)>& is_pe);

  // For a process whose threads all wait, and which so can queue no more than `find_work` finds.
  void review_gpu_work(const std::function<std::vector<Work>()>& find_work);

  void describe(PeStatus& status) const;
  Quiescence quiescence() const { return state_; }

 private:
  Quiescence state_ = Quiescence::kMoving;
  std::uint64_t number_ = 0;
  std::uint64_t rounds_ = 0;
  std::vector<Wait> round_start_;
  Network::Traffic traffic_;
  std::optional<std::vector<Work>> gpu_work_;
};

// The world's half. Once every process has been seen still with no message in flight, nothing can
// store to memory until a wait ends. If each wait then looks again, in vain, none ever will.
class DeadlockProof {
 public:
  // Takes one more snapshot of all the PEs, in which none is moving. Says whether it is proven.
  bool is_completed_by(const std::vector<PeStatus>& snapshot);

 private:
  std::vector<std::uint64_t> periods_;
  std::vector<std::uint64_t> first_rounds_;
};

}  // namespace sundog
