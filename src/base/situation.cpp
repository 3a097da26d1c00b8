#include "base/situation.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/log.h"

namespace sundog {
namespace {

// A PE posts many times a second, whatever its program does.
constexpr std::chrono::seconds kSilence(2);

const char* where(Waiter waiter) {
  if (waiter == Waiter::kThread) return "";
  return waiter == Waiter::kKernel ? ", in a kernel," : ", on a stream,";
}

}  // namespace

Situation::Situation(std::vector<Posting> postings) : postings_(std::move(postings)) {
  std::map<decltype(PostedWait().likeness()), std::size_t> places;
  for (int pe = 0; pe < std::ssize(postings_); pe++) {
    if (noun().empty()) noun_ = postings_[pe].noun;
    if (state_of(pe) != State::kWaiting) continue;
    for (const PostedWait& wait : postings_[pe].listed()) {
      const auto [place, is_new] = places.try_emplace(wait.likeness(), groups_.size());
      Group& group = is_new ? groups_.emplace_back(Group{{}, wait}) : groups_[place->second];
      group.pes.push_back(pe);
      group.wait.age = std::max(group.wait.age, wait.age);
    }
  }
  // Those of much the same age stay in the order of their PEs.
  std::ranges::stable_sort(groups_, std::greater(), [](const Group& group) {
    return std::chrono::round<std::chrono::seconds>(group.wait.age);
  });
}

Situation::State Situation::state_of(int pe) const {
  const Posting& posting = postings_[pe];
  if (posting.has_left()) return State::kLeft;
  if (posting.presence != Presence::kStarting && now_ - posting.time > kSilence) {
    return State::kSilent;
  }
  return posting.listed().empty() ? State::kRunning : State::kWaiting;
}

// A wait that does not say for whom may be for anyone. A collective's names only the first PE that
// is missing, but those that wait for nothing are likely to be missing too.
std::vector<int> Situation::suspects(State state) const {
  std::vector<int> all;
  for (int pe = 0; pe < std::ssize(postings_); pe++) {
    if (state_of(pe) == state) all.push_back(pe);
  }
  std::set<int> awaited;
  for (const Group& group : groups_) awaited.insert(group.wait.awaited);
  const bool is_awaited = std::ranges::any_of(all, [&](int pe) { return awaited.contains(pe); });
  return is_awaited || awaited.contains(-1) || (groups_.empty() && state == State::kSilent)
             ? all
             : std::vector<int>();
}

std::string Situation::cause() const {
  const auto clause = [&](State state, const char* of_one, const char* of_many) {
    const std::vector<int> pes = suspects(state);
    if (pes.empty()) return std::string();
    if (pes.size() > 1) return fmt::format("{} {}", format_ranks(noun(), pes), of_many);
    return fmt::format("{} (process {}) {}", format_ranks(noun(), pes),
                       postings_[pes[0]].process_id, of_one);
  };
  std::string text;
  for (const std::string& part :
       {clause(State::kSilent, "does not answer: it is stopped, or in a debugger",
               "do not answer: they are stopped, or in a debugger"),
        clause(State::kRunning, "waits for nobody: it is slow, or is stuck outside Sundog",
               "wait for nobody: they are slow, or are stuck outside Sundog"),
        clause(State::kLeft, "has left", "have left")}) {
    if (!part.empty()) text += (text.empty() ? "" : "; ") + part;
  }
  if (!text.empty()) return text;
  if (groups_.empty()) return "nobody waits";
  return postings_.size() == 1 ? fmt::format("{} 0 waits, and is the only one", noun())
                               : fmt::format("the {}s wait for each other", noun());
}

std::string Situation::waits(Tense tense, int skipped, std::size_t max_lines) const {
  std::vector<Group> shown = groups_;
  for (Group& group : shown) std::erase(group.pes, skipped);
  std::erase_if(shown, [](const Group& group) { return group.pes.empty(); });

  std::string text;
  for (std::size_t line = 0; const auto& [pes, wait] : shown) {
    if (line++ == max_lines) {
      return fmt::format("{}\n  and {} more kinds of wait", text, shown.size() - max_lines);
    }
    const bool is_one = pes.size() == 1;
    const char* verb = tense == Tense::kPresent ? (is_one ? "waits" : "wait")
                                                : (is_one ? "was waiting" : "were waiting");
    text += fmt::format("\n  {} {} in {}{} {} ({:.1f} s)", format_ranks(noun(), pes), verb,
                        wait.call.view(), where(wait.waiter), wait.object.view(),
                        std::chrono::duration<double>(wait.age).count());
  }
  return text;
}

}  // namespace sundog
