#include "core/standstill.h"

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

void Standstill::review(const std::vector<Wait>& waits, Network::Traffic traffic, bool has_gpu,
                        const std::function<bool(pid_t)>& is_pe) {
  std::vector<pid_t> threads(waits.size());
  std::ranges::transform(waits, threads.begin(), &Wait::thread);
  const bool goes_on =
      !waits.empty() && traffic.sent == traffic_.sent && traffic.finished == traffic_.finished &&
      std::ranges::equal(waits, round_start_, {}, &Wait::serial, &Wait::serial) &&
      are_all_threads_among(threads, /*excuses_cuda=*/has_gpu) && !expects_outside_event(is_pe);
  if (!goes_on) {
    stillness_ = Stillness::kMoving;
    number_++;
    round_start_ = waits;
    traffic_ = traffic;
    gpu_work_.reset();
    return;
  }
  if (stillness_ == Stillness::kMoving) {
    stillness_ = has_gpu ? Stillness::kThreadsWait : Stillness::kStill;
  }
  const auto has_looked = [](const Wait& now, const Wait& before) {
    return now.vain_looks >= before.vain_looks + kLooksInARound;
  };
  if (std::ranges::equal(waits, round_start_, has_looked)) {
    rounds_++;
    round_start_ = waits;
  }
}

void Standstill::review_gpu_work(const std::function<std::vector<Work>()>& find_work) {
  if (stillness_ != Stillness::kThreadsWait) return;
  if (!gpu_work_) gpu_work_ = find_work();
  if (std::ranges::all_of(*gpu_work_, &Work::operator())) stillness_ = Stillness::kStill;
}

void Standstill::describe(Posting& posting) const {
  posting.stillness = stillness_;
  posting.standstill = number_;
  posting.rounds = rounds_;
  posting.in_flight = traffic_.sent - traffic_.finished;
}

// A snapshot is not taken at one instant. So the first shows only that all were still by its end,
// the second gives the rounds from then on, and a later one shows that those have been made.
bool DeadlockProof::is_completed_by(const std::vector<Posting>& snapshot) {
  std::vector<std::uint64_t> standstills;
  std::set<std::uint64_t> counted;
  std::uint64_t in_flight = 0;
  for (const Posting& posting : snapshot) {
    if (!posting.has_left() && posting.stillness != Stillness::kStill) {
      *this = {};
      return false;
    }
    standstills.push_back(posting.has_left() ? 0 : posting.standstill);
    if (counted.insert(posting.process).second) in_flight += posting.in_flight;
  }
  if (standstills != standstills_ || in_flight != 0) {
    standstills_ = std::move(standstills);
    first_rounds_.clear();
    return false;
  }
  if (first_rounds_.empty()) {
    for (const Posting& posting : snapshot) first_rounds_.push_back(posting.rounds);
  }
  return std::ranges::equal(snapshot, first_rounds_, [](const Posting& now, std::uint64_t first) {
    return now.has_left() || now.rounds >= first + kRoundsForProof;
  });
}

}  // namespace sundog
