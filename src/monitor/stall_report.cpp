#include "monitor/stall_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/log.h"

namespace sundog {
namespace {

// A PE posts many times a second, whatever its program does.
constexpr std::chrono::seconds kSilence(2);

const char* where(Waiter waiter) {
  if (waiter == Waiter::kThread) return "";
  return waiter == Waiter::kKernel ? ", in a kernel," : ", on a stream,";
}

// Programs choose the names of communicators, kernels and files.
std::string escaped(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string collective_of(const PublishedWait& wait) {
  std::string text = wait.number != 0 ? fmt::format("collective {}", wait.number) : "";
  if (wait.communicator.view().empty()) return text;
  return fmt::format("{}{}{} ({})", text, text.empty() ? "" : " of ",
                     escaped(wait.communicator.view()), wait.members.view());
}

// An offset in a file stands for a source line until that has been found.
std::string sites_in_words(std::set<std::string> sites) {
  const auto is_offset = [](const std::string& site) { return site.find("+0x") != site.npos; };
  if (!std::ranges::all_of(sites, is_offset)) std::erase_if(sites, is_offset);
  return fmt::to_string(fmt::join(sites, " and "));
}

// All that tells a wait from others in the same function.
std::string particulars_of(const PublishedWait& wait, const std::set<std::string>& sites) {
  std::string text;
  const auto add = [&](bool exists, const std::string& part) {
    if (exists) text += (text.empty() ? ": " : "; ") + part;
  };
  const auto add_text = [&](const char* before, std::string_view part) {
    add(!part.empty(), before + escaped(part));
  };
  add_text("it holds ", wait.value.view());
  add_text("", wait.place.view());
  add(!collective_of(wait).empty(), collective_of(wait));
  add(wait.count != 0,
      fmt::format("{} {}", wait.count,
                  wait.type.view().empty() ? "bytes" : fmt::format("x {}", wait.type.view())));
  add_text("called at ", sites_in_words(sites));
  add_text("kernel ", wait.kernel.view());
  add_text("block ", wait.block.view());
  return text;
}

}  // namespace

StallReport::StallReport(std::vector<PeStatus> statuses) : statuses_(std::move(statuses)) {
  std::map<decltype(PublishedWait().likeness()), std::size_t> places;
  for (int pe = 0; pe < std::ssize(statuses_); pe++) {
    if (noun().empty()) noun_ = statuses_[pe].noun;
    if (state_of(pe) != State::kWaiting) continue;
    for (const PublishedWait& wait : statuses_[pe].listed()) {
      const int awaited = end_of_chain(wait);
      auto likeness = wait.likeness();
      std::get<int>(likeness) = awaited;
      const auto [place, is_new] = places.try_emplace(likeness, groups_.size());
      Group& group = is_new ? groups_.emplace_back(Group{{}, wait}) : groups_[place->second];
      if (is_new || group.pes.back() != pe) group.pes.push_back(pe);
      if (!wait.site.view().empty()) group.sites.emplace(wait.site.view());
      group.is_chain |= awaited != wait.awaited;
      group.wait.awaited = awaited;
      group.wait.age = std::max(group.wait.age, wait.age);
    }
  }
  // Those of much the same age stay in the order of their PEs.
  std::ranges::stable_sort(groups_, std::greater(), [](const Group& group) {
    return std::chrono::round<std::chrono::seconds>(group.wait.age);
  });
}

// In a ring or a tree PEs wait for each other in one call, and all really wait for the last.
int StallReport::end_of_chain(const PublishedWait& wait) const {
  constexpr int kLongestChain = 1024;
  int awaited = wait.awaited;
  for (int length = 0; length < kLongestChain; length++) {
    if (awaited < 0 || awaited >= std::ssize(statuses_) || state_of(awaited) != State::kWaiting) {
      return awaited;
    }
    const std::span<const PublishedWait> theirs = statuses_[awaited].listed();
    const auto next = std::ranges::find(theirs, wait.activity(), &PublishedWait::activity);
    if (next == theirs.end() || next->awaited < 0) return awaited;
    awaited = next->awaited;
    if (awaited == wait.awaited) break;
  }
  return wait.awaited;  // it is a cycle
}

StallReport::State StallReport::state_of(int pe) const {
  const PeStatus& status = statuses_[pe];
  if (status.has_left()) return State::kLeft;
  if (status.process == 0) return State::kElsewhere;
  if (now_ - status.time > kSilence) return State::kSilent;
  return status.listed().empty() ? State::kRunning : State::kWaiting;
}

// A wait that does not say for whom may be for anyone. A collective's names only the first PE that
// is missing, but those that wait for nothing are likely to be missing too.
std::vector<int> StallReport::suspects(State state) const {
  std::vector<int> all;
  for (int pe = 0; pe < std::ssize(statuses_); pe++) {
    if (state_of(pe) == state) all.push_back(pe);
  }
  std::set<int> awaited;
  for (const Group& group : groups_) awaited.insert(group.wait.awaited);
  const bool is_awaited = std::ranges::any_of(all, [&](int pe) { return awaited.contains(pe); });
  return is_awaited || awaited.contains(-1) || (groups_.empty() && state == State::kSilent)
             ? all
             : std::vector<int>();
}

// Sundog's own kernels wait with one block, but a program's may fill the GPU.
bool StallReport::may_be_starved() const {
  const auto is_in_kernel = [](const Group& group) { return group.wait.waiter == Waiter::kKernel; };
  const auto shares_gpu = [&](int pe) { return statuses_[pe].shares_gpu != 0; };
  return std::ranges::any_of(groups_, is_in_kernel) &&
         std::ranges::any_of(suspects(State::kRunning), shares_gpu);
}

std::string StallReport::cause() const {
  const auto clause = [&](State state, const char* of_one, const char* of_many) {
    const std::vector<int> pes = suspects(state);
    if (pes.empty()) return std::string();
    if (pes.size() > 1) return fmt::format("{} {}", format_ranks(noun(), pes), of_many);
    const int process = statuses_[pes[0]].process_id;
    return fmt::format("{}{} {}", format_ranks(noun(), pes),
                       process != 0 ? fmt::format(" (process {})", process) : "", of_one);
  };
  std::string text;
  for (const std::string& part :
       {clause(State::kSilent, "does not answer: it is stopped, or in a debugger",
               "do not answer: they are stopped, or in a debugger"),
        clause(State::kRunning, "waits for nobody: it is slow, or is stuck outside Sundog",
               "wait for nobody: they are slow, or are stuck outside Sundog"),
        clause(State::kLeft, "has left", "have left"),
        clause(State::kElsewhere, "is on another node: ask on the first",
               "are on other nodes: ask on the first")}) {
    if (!part.empty()) text += (text.empty() ? "" : "; ") + part;
  }
  if (may_be_starved()) {
    text +=
        "; or a kernel finds no room on the shared GPU beside those that wait, and needs them to "
        "have fewer or smaller blocks";
  }
  if (!text.empty()) return text;
  if (groups_.empty()) return "nobody waits";
  return statuses_.size() == 1 ? fmt::format("{} 0 waits, and is the only one", noun())
                               : fmt::format("the {}s wait for each other", noun());
}

std::string StallReport::waits(Tense tense, int skipped, std::size_t max_lines) const {
  // Threads of one call may wait for several PEs.
  std::vector<std::pair<Group, std::vector<int>>> shown;
  for (Group group : groups_) {
    std::erase(group.pes, skipped);
    if (group.pes.empty()) continue;
    const int awaited = std::exchange(group.wait.awaited, -1);
    auto same = std::ranges::find_if(shown, [&](const auto& line) {
      return line.first.pes == group.pes && line.first.wait.likeness() == group.wait.likeness();
    });
    if (same == shown.end()) same = shown.insert(same, {group, {}});
    same->first.is_chain |= group.is_chain;
    if (awaited >= 0) same->second.insert(std::ranges::lower_bound(same->second, awaited), awaited);
  }

  std::string text;
  for (std::size_t line = 0; const auto& [group, awaited] : shown) {
    const auto& [pes, wait, is_chain, sites] = group;
    if (line++ == max_lines) {
      return fmt::format("{}\n  and {} more kinds of wait", text, shown.size() - max_lines);
    }
    const bool is_one = pes.size() == 1;
    const char* verb = tense == Tense::kPresent ? (is_one ? "waits" : "wait")
                                                : (is_one ? "was waiting" : "were waiting");
    text += fmt::format("\n  {} {} in {}{}", format_ranks(noun(), pes), verb, wait.call.view(),
                        where(wait.waiter));
    if (!wait.detail.view().empty()) text += fmt::format(" {}", wait.detail.view());
    if (!awaited.empty()) text += " for " + format_ranks(noun(), awaited);
    text += fmt::format(" ({:.1f} s){}", std::chrono::duration<double>(wait.age).count(),
                        particulars_of(wait, sites));
    if (is_chain)
      text += is_one ? "; it does so through others in the call"
                     : "; some do so through others in the call";
  }
  return tense == Tense::kPresent ? text + cycle_in_words() : text;
}

std::vector<std::pair<int, const PublishedWait*>> StallReport::find_cycle() const {
  const auto oldest_wait = [&](int pe) -> const PublishedWait* {
    if (pe < 0 || pe >= std::ssize(statuses_) || state_of(pe) != State::kWaiting) return nullptr;
    const PublishedWait* found = nullptr;
    for (const PublishedWait& wait : statuses_[pe].listed()) {
      if (wait.awaited < 0) continue;
      // Of one call's waits, that for the lowest PE, so that each report shows the same cycle.
      if (found == nullptr ||
          (wait.activity() == found->activity() && wait.awaited < found->awaited))
        found = &wait;
    }
    return found;
  };
  std::vector<int> seen_from(statuses_.size(), -1);
  for (int first = 0; first < std::ssize(statuses_); first++) {
    std::vector<std::pair<int, const PublishedWait*>> path;
    int pe = first;
    for (; oldest_wait(pe) != nullptr && seen_from[pe] < 0;
         pe = end_of_chain(*path.back().second)) {
      seen_from[pe] = first;
      path.emplace_back(pe, oldest_wait(pe));
    }
    path.erase(path.begin(),
               std::ranges::find(path, pe, [](const auto& step) { return step.first; }));
    if (path.size() > 1) return path;
  }
  return {};
}

// If the calls are collectives, the fewest PEs that are in one are likely to be those at fault.
std::string StallReport::cycle_in_words() const {
  constexpr std::size_t kLongestShown = 8;
  const auto cycle = find_cycle();
  if (cycle.empty()) return "";
  std::string text = "\n  The cycle: ";
  std::set<std::pair<std::size_t, std::vector<int>>> parties;
  bool are_collectives = true;
  for (std::size_t shown = 0; const auto& [pe, wait] : cycle) {
    const std::string_view label =
        wait->communicator.view().empty() ? wait->call.view() : wait->communicator.view();
    if (shown++ < kLongestShown)
      text += fmt::format("{} {} --[{}]--> ", noun(), pe, escaped(label));
    are_collectives &= wait->number != 0;
    std::vector<int> party;
    for (int other = 0; other < std::ssize(statuses_); other++) {
      if (std::ranges::count(statuses_[other].listed(), wait->activity(),
                             &PublishedWait::activity) != 0)
        party.push_back(other);
    }
    parties.emplace(party.size(), party);
  }
  text +=
      fmt::format("{}{} {}", cycle.size() > kLongestShown ? "... " : "", noun(), cycle[0].first);
  if (!are_collectives || parties.size() < 2) return text;
  return fmt::format("{}\n  {} made these calls in another order than {}, or added or skipped one.",
                     text, format_ranks(noun(), parties.begin()->second),
                     format_ranks(noun(), parties.rbegin()->second));
}

}  // namespace sundog
