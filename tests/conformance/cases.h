#pragma once

#include "support/jobs.h"

namespace sundog::test {

using Cases = std::vector<std::string>;
using Environment = decltype(Command::environment);

inline Outcome run_cases(const std::string& program, int pes, const Cases& cases,
                         const Environment& settings = {}) {
  Command command = job(pes, "tests/conformance/" + program, cases);
  command.environment = settings;
  return run(command);
}

inline Outcome expect_pass(const std::string& program, int pes, const Cases& cases,
                           const Environment& settings = {}) {
  Outcome outcome = run_cases(program, pes, cases, settings);
  EXPECT_TRUE(passed(outcome, pes, cases));
  return outcome;
}

inline void expect_quiet_pass(const std::string& program, int pes, const Cases& cases,
                              const Environment& settings = {}) {
  EXPECT_EQ(expect_pass(program, pes, cases, settings).err, "");
}

// The job ends with status 1 in its one case, and a message from `call` has all the details.
inline void expect_refusal(const std::string& program, const std::string& name,
                           const std::string& call, const std::vector<std::string>& details,
                           const Environment& settings = {}) {
  const Outcome outcome = run_cases(program, 2, {name}, settings);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(outcome.out, "") << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: PE [01]: " + call + ": ", details));
}

}  // namespace sundog::test
