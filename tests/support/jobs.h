// What tests of whole jobs have in common.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.h"

namespace sundog::test {

// Status 0.
testing::AssertionResult succeeded(const Outcome& outcome);

// Status 0, and each PE printed "passed NAME" for each of the cases.
testing::AssertionResult passed(const Outcome& outcome, int pes,
                                const std::vector<std::string>& cases);

// One line of standard error matches `start` from its beginning, and each of `details` somewhere
// after that. All are regular expressions.
testing::AssertionResult reported(const Outcome& outcome, const std::string& start,
                                  const std::vector<std::string>& details = {});

// For a test of what holds only within a node, when SUNDOG_TEST_NODES spreads its jobs over
// several.
#define ONLY_ON_ONE_NODE(reason)                                       \
  do {                                                                 \
    if (::sundog::test::pretend_nodes() > 1) GTEST_SKIP() << (reason); \
  } while (false)

int count_of(std::string_view needle, std::string_view text);

// Whether `holds` comes true within 30 s.
bool eventually(const std::function<bool()>& holds);

// Returns once a running process has written `text` to standard error, or fails the test.
void await_errors(const Process& process, const std::string& text);

bool has_nvcc();
bool is_sanitized();

// The fixture for jobs that need nvcc and a GPU. It skips the test where either is missing.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override;

  // As `job`, with a short limit. The launcher enforces it, so that it also stops its MPS daemon.
  static Command gpu_job(int pes, const std::filesystem::path& program,
                         std::vector<std::string> arguments = {});
};

}  // namespace sundog::test
