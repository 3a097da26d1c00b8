// Runs of programs/, which starts its own ranks.
#pragma once

#include "support/jobs.h"

namespace sundog::test {

struct NcclRun {
  int ranks;
  std::vector<std::string> cases;
  decltype(Command::environment) settings = {};
  const char* ranks_are = "processes";
  int survivors = ranks;  // the ranks that pass the last case

  // Runs it with `words` in front, and expects every case to pass.
  Outcome expect_pass(std::vector<std::string> words) const {
    words.insert(words.end(), {ranks_are, std::to_string(ranks)});
    words.insert(words.end(), cases.begin(), cases.end());
    Outcome outcome = run({words, settings});
    EXPECT_TRUE(passed(outcome, ranks, {cases.begin(), cases.end() - 1}));
    EXPECT_TRUE(passed(outcome, survivors, {cases.back()}));
    return outcome;
  }
};

inline const std::vector<std::string> kOrderCases = {
    "long_group",     "mixed_group",     "crossed_communicators", "dependent_message",
    "joined_streams", "pageable_memory", "configured_calls"};
inline const std::vector<std::string> kOneSidedCases = {"puts",
                                                        "signals",
                                                        "replayed_puts",
                                                        "host_windows",
                                                        "bad_windows",
                                                        "dropped_windows",
                                                        "windows_without_blocking",
                                                        "suspensions",
                                                        "growth",
                                                        "device_queries"};
inline const std::vector<std::string> kEndingCases = {
    "ends_wait_for_own_work", "destroy_completes_calls", "finalize_does_not_block",
    "captures_survive",       "abort_frees_everything",  "ended_calls_write_no_more",
    "failures_fill_results"};
inline const std::vector<std::string> kSharingCases = {"memory_kinds",
                                                       "late_ranks",
                                                       "work_behind_a_wait",
                                                       "sends_before_receives",
                                                       "medium_exchanges",
                                                       "group_meets_single_calls",
                                                       "exchange_ends_without_its_receiver",
                                                       "stable_averages",
                                                       "other_memory_at_one_address",
                                                       "aborted_buffers_are_left_alone",
                                                       "message_sizes_differ"};

// Runs random/, with `words` in front.
inline void expect_random_programs_pass(std::vector<std::string> words, int ranks, int programs,
                                        const decltype(Command::environment)& settings = {}) {
  const int first_seed = 1000 * ranks;
  for (const int number : {ranks, first_seed, programs}) words.push_back(std::to_string(number));
  words.emplace_back("wide");
  const Outcome outcome =
      run({.words = words, .environment = settings, .limit = std::chrono::seconds(240)});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("/sundog/lib/libnccl.so.2", outcome.out), 1) << outcome;
}

}  // namespace sundog::test
