#include "monitor/quiescence.h"

#include <algorithm>
#include <set>

#include "base/outside_events.h"
#include "base/threads.h"

namespace sundog {
namespace {

// What is counted or posted next may have begun already. Only the one after it has not.
constexpr std::uint64_t kLooksInARound = 2;
constexpr std::uint64_t kRoundsForProof = 3;

}  // namespace

void QuiescenceDetector::review(const std::vector<Wait>& waits, Network::Traffic traffic,
                                bool has_gpu, const std::function<bool(pid_t)>& is_pe) {
  std::vector<pid_t> threads(waits.size());
  std::ranges::transform(waits, threads.begin(), &Wait::thread);
  const bool goes_on =
      !waits.empty() && traffic.sent == traffic_.sent && traffic.finished == traffic_.finished &&
      std::ranges::equal(waits, round_start_, {}, &Wait::serial, &Wait::serial) &&
      are_all_threads_among(threads, /*excuses_cuda=*/has_gpu) && !expects_outside_event(is_pe);
  if (!goes_on) {
    state_ = Quiescence::kMoving;
    number_++;
    round_start_ = waits;
    traffic_ = traffic;
    gpu_work_.reset();
    return;
  }
  if (state_ == Quiescence::kMoving) {
    state_ = has_gpu ? Quiescence::kThreadsWait : Quiescence::kQuiescent;
  }
  const auto has_looked = [](const Wait& now, const Wait& before) {
    return now.vain_looks >= before.vain_looks + kLooksInARound;
  };
  if (std::ranges::equal(waits, round_start_, has_looked)) {
    rounds_++;
    round_start_ = waits;
  }
}

void QuiescenceDetector::review_gpu_work(const std::function<std::vector<Work>()>& find_work) {
  if (state_ != Quiescence::kThreadsWait) return;
  if (!gpu_work_) gpu_work_ = find_work();
  if (std::ranges::all_of(*gpu_work_, &Work::operator())) state_ = Quiescence::kQuiescent;
}

void QuiescenceDetector::describe(PeStatus& status) const {
  status.quiescence = state_;
  status.period = number_;
  status.rounds = rounds_;
  status.in_flight = traffic_.sent - traffic_.finished;
}

// A snapshot is not taken at one instant. So the first shows only that all were still by its end,
// the second gives the rounds from then on, and a later one shows that those have been made.
bool DeadlockProof::is_completed_by(const std::vector<PeStatus>& snapshot) {
  std::vector<std::uint64_t> periods;
  std::set<std::uint64_t> counted;
  std::uint64_t in_flight = 0;
  for (const PeStatus& status : snapshot) {
    if (!status.has_left() && status.quiescence != Quiescence::kQuiescent) {
      *this = {};
      return false;
    }
    periods.push_back(status.has_left() ? 0 : status.period);
    if (counted.insert(status.process).second) in_flight += status.in_flight;
  }
  if (periods != periods_ || in_flight != 0) {
    periods_ = std::move(periods);
    first_rounds_.clear();
    return false;
  }
  if (first_rounds_.empty()) {
    for (const PeStatus& status : snapshot) first_rounds_.push_back(status.rounds);
  }
  return std::ranges::equal(snapshot, first_rounds_, [](const PeStatus& now, std::uint64_t first) {
    return now.has_left() || now.rounds >= first + kRoundsForProof;
  });
}

}  // namespace sundog
