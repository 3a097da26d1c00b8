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

}  // namespace sundog::test
