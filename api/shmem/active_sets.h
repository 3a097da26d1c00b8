// The teams behind OpenSHMEM's collectives on active sets.
//
// Each set has one team, however many work arrays the program uses. Threads may call collectives on
// a set at the same time, and in another order on each PE. So before each, the PEs agree on a call
// that all of them have reached. That one cannot wait for another, so they can run one at a time.
#pragma once

#include <compare>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "shmem/job.h"

namespace sundog::openshmem {

// How OpenSHMEM named some PEs before it had teams.
struct ActiveSet {
  int start;
  int log_stride;
  int size;

  auto operator<=>(const ActiveSet&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Gives each active set a team at its first use, and keeps it for the rest of the job.
class ActiveSets {
  struct Entry;

 public:
  // A team's handle, which no other thread uses while this lives.
  class Lease {
   public:
    explicit Lease(int team, Entry* held = nullptr) : team_(team), held_(held) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (held_ != nullptr) release(*held_);
    }

    operator int() const { return team_; }

   private:
    int team_;
    Entry* held_;
  };

  explicit ActiveSets(shmem::Job& job) : job_(job) {}

  // Collective over the set alone. These throw if it is malformed or leaves out this PE. The first
  // is for a job in which one thread of a PE calls at a time.
  Lease team_of(ActiveSet set);
  // Calls with the same `tag` belong together. Returns once all members have made theirs.
  Lease team_of(ActiveSet set, std::uint64_t tag);

 private:
  struct Entry {
    std::optional<int> team;  // for the thread that has set `is_busy`

    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::uint64_t> waiting;  // the tags of this PE's calls, from the oldest
    bool is_busy = false;                // with an agreement, or the call that was agreed on
    std::optional<std::uint64_t> agreed;
  };

  static void release(Entry& entry);
  Entry& entry_of(const ActiveSet& set);
  int handle_of(const ActiveSet& set, Entry& entry);
  std::vector<int> members_of(const ActiveSet& set) const;
  static std::optional<std::uint64_t> find_common_tag(const Team& team, Entry& entry);

  shmem::Job& job_;
  std::mutex mutex_;
  std::map<ActiveSet, Entry> entries_;
};

}  // namespace sundog::openshmem
