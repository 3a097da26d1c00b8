#include "check/doubts.h"

#include <deque>
#include <mutex>

#include "base/per_process.h"
#include "check/report.h"
#include "check/session.h"

namespace sundog::check {
namespace {

constexpr std::size_t kMaxDoubts = 4;
constexpr std::size_t kMaxReliances = 16;

struct Doubt {
  CounterWait wait;
  std::vector<Race> reliances;  // each a race, if its earlier access is not guaranteed after all
};

struct Doubts {
  SpinLock lock;
  std::deque<Doubt> latest;
  std::atomic<bool> is_relying = false;  // on the last
};

}  // namespace

void rely_on(CounterWait wait) {
  Doubts& doubts = per_process<Doubts>();
  const std::lock_guard lock(doubts.lock);
  std::erase_if(doubts.latest, [](const Doubt& doubt) { return doubt.reliances.empty(); });
  if (doubts.latest.size() == kMaxDoubts) doubts.latest.pop_front();
  doubts.latest.push_back({std::move(wait), {}});
  doubts.is_relying = true;
}

void stop_relying() { per_process<Doubts>().is_relying.store(false, std::memory_order_relaxed); }

void note_reliance(const Strand& strand, Place place, Access theirs, Access mine) {
  Doubts& doubts = per_process<Doubts>();
  if (!doubts.is_relying.load(std::memory_order_relaxed) || are_compatible(theirs, mine)) return;
  const std::lock_guard lock(doubts.lock);
  if (doubts.latest.empty()) return;
  auto& [wait, reliances] = doubts.latest.back();
  const auto is_alike = [&](const Race& noted) { return noted.earlier.event() == theirs.event(); };
  if (reliances.size() == kMaxReliances || std::ranges::any_of(reliances, is_alike)) return;
  if (strand.knows(wait.event) && wait.guaranteed.holds(theirs.event()) &&
      !wait.known_before.holds(theirs.event())) {
    reliances.push_back({place, theirs, mine, Flaw::kOvertakable});
  }
}

void review_waits(const Word* word) {
  Doubts& doubts = per_process<Doubts>();
  const std::lock_guard lock(doubts.lock);
  for (const auto& [wait, reliances] : doubts.latest) {
    if (reliances.empty() || (word != nullptr && wait.word != word)) continue;
    std::unique_lock word_lock(wait.word->lock);
    const Knowledge still = wait.word->guaranteed_at(session().archive(), wait.moment, wait.event);
    word_lock.unlock();
    for (const Race& reliance : reliances) {
      if (!still.holds(reliance.earlier.event())) report(reliance);
    }
  }
  if (word == nullptr) doubts.latest.clear();
}

}  // namespace sundog::check
