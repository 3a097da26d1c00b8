#include "check/counter_rechecks.h"

#include <deque>
#include <mutex>

#include "base/per_process.h"
#include "check/report.h"
#include "check/session.h"

namespace sundog::check {
namespace {

constexpr std::size_t kMaxRechecks = 4;
constexpr std::size_t kMaxReliances = 16;

struct Recheck {
  CounterWait wait;
  std::vector<Race> reliances;  // each a race, if its earlier access is not guaranteed after all
};

struct Rechecks {
  SpinLock lock;
  std::deque<Recheck> latest;
  std::atomic<bool> is_relying = false;  // on the last
};

}  // namespace

void rely_on(CounterWait wait) {
  Rechecks& rechecks = per_process<Rechecks>();
  const std::lock_guard lock(rechecks.lock);
  std::erase_if(rechecks.latest, [](const Recheck& recheck) { return recheck.reliances.empty(); });
  if (rechecks.latest.size() == kMaxRechecks) rechecks.latest.pop_front();
  rechecks.latest.push_back({std::move(wait), {}});
  rechecks.is_relying = true;
}

void stop_relying() { per_process<Rechecks>().is_relying.store(false, std::memory_order_relaxed); }

void note_reliance(const Strand& strand, Location place, Access theirs, Access mine) {
  Rechecks& rechecks = per_process<Rechecks>();
  if (!rechecks.is_relying.load(std::memory_order_relaxed) || are_compatible(theirs, mine)) return;
  const std::lock_guard lock(rechecks.lock);
  if (rechecks.latest.empty()) return;
  auto& [wait, reliances] = rechecks.latest.back();
  const auto is_alike = [&](const Race& noted) { return noted.earlier.event() == theirs.event(); };
  if (reliances.size() == kMaxReliances || std::ranges::any_of(reliances, is_alike)) return;
  if (strand.knows(wait.event) && wait.guaranteed.holds(theirs.event()) &&
      !wait.known_before.holds(theirs.event())) {
    reliances.push_back({place, theirs, mine, Flaw::kOvertakable});
  }
}

void review_waits(const Word* word) {
  Rechecks& rechecks = per_process<Rechecks>();
  const std::lock_guard lock(rechecks.lock);
  for (const auto& [wait, reliances] : rechecks.latest) {
    if (reliances.empty() || (word != nullptr && wait.word != word)) continue;
    std::unique_lock word_lock(wait.word->lock);
    const HappensBefore still =
        wait.word->guaranteed_at(session().archive(), wait.moment, wait.event);
    word_lock.unlock();
    for (const Race& reliance : reliances) {
      if (!still.holds(reliance.earlier.event())) report(reliance);
    }
  }
  if (word == nullptr) rechecks.latest.clear();
}

}  // namespace sundog::check
