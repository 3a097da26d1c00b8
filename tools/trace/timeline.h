// The calls of all of a job's processes, with the time that each spent waiting.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "monitor/trace_record.h"

namespace sundog::tools {

struct Timeline {
  // A PE or a rank, as the largest world of its process counts it.
  struct Rank {
    std::uint64_t world;
    int number;
    std::string noun;

    std::string name() const { return noun + " " + std::to_string(number); }
    bool operator<(const Rank& other) const {
      return std::pair(world, number) < std::pair(other.world, other.number);
    }
  };

  struct Call {
    TraceRecord record;
    const Rank* rank = nullptr;
    // On its stream if it was timed there, and otherwise on the host.
    std::int64_t start = 0;
    std::int64_t end = 0;
    bool is_finished = true;
    // Until the last of the calls that it needs had started.
    std::int64_t waited = 0;
    const Rank* awaited = nullptr;

    bool is_on_stream() const {
      return record.start_on_stream > 0 && record.end_on_stream != TraceRecord::kLost;
    }
    // Its work is then unseen, as in a graph.
    bool is_only_queued() const { return record.stream != 0 && !is_on_stream(); }
  };

  // From the files that traced processes have left in a folder.
  explicit Timeline(const std::filesystem::path& folder);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  std::string communicator_of(const TraceRecord& call) const;

  std::map<Rank, int> ranks;  // with their processes' ids, raised where those are the same
  std::vector<Call> calls;
  std::uint64_t dropped = 0;
  std::int64_t start = INT64_MAX;
  std::int64_t end = 0;

 private:
  using Member = std::pair<std::uint64_t, int>;  // a world, and a rank in it
  // The calls at the two ends of one direction's messages, in their order.
  struct Messages {
    std::vector<std::size_t> sends;
    std::vector<std::size_t> receives;
  };

  void read_process(const std::vector<TraceRecord>& records);
  void find_waits();

  std::map<Member, const Rank*> members_;
  std::map<std::uint64_t, std::string> names_;
  std::map<std::pair<Member, int>, Messages> messages_;  // by sender and receiver
};

}  // namespace sundog::tools
