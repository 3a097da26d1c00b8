// The statuses of a world's PEs, put into words for people.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "monitor/pe_status.h"

namespace sundog {

class StallReport {
 public:
  // PEs that wait alike.
  struct Group {
    std::vector<int> pes;
    PublishedWait wait;     // with the greatest age
    bool is_chain = false;  // some wait for the awaited PE only through others of these
    std::set<std::string> sites = {};
  };

  enum class State { kWaiting, kRunning, kSilent, kLeft, kElsewhere };
  enum class Tense { kPresent, kPast };

  explicit StallReport(std::vector<PeStatus> statuses);

  const std::vector<PeStatus>& statuses() const { return statuses_; }
  std::string_view noun() const { return noun_.view(); }
  State state_of(int pe) const;
  // The oldest first.
  const std::vector<Group>& groups() const { return groups_; }

  // Who holds the others up, and what is known of them.
  std::string cause() const;

  // A line for each group, indented and after a line break. `skipped` is a PE to leave out.
  std::string waits(Tense tense, int skipped = -1, std::size_t max_lines = 10) const;

  // PEs that wait for each other in different calls, each for the next. It may be empty.
  std::vector<std::pair<int, const PublishedWait*>> find_cycle() const;

 private:
  std::string cycle_in_words() const;
  int end_of_chain(const PublishedWait& wait) const;
  std::vector<int> suspects(State state) const;
  bool may_be_starved() const;

  std::vector<PeStatus> statuses_;
  std::chrono::steady_clock::time_point now_ = std::chrono::steady_clock::now();
  FixedText<8> noun_;
  std::vector<Group> groups_;
};

}  // namespace sundog
