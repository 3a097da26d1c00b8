// What tests of whole jobs have in common.
#pragma once

#include <gtest/gtest.h>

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

int count_of(std::string_view needle, std::string_view text);

// The fixture for jobs that need nvcc and a GPU. It skips the test where either is missing.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override;

  // As `job`, with a short limit. The launcher enforces it, so that it also stops its MPS daemon.
  static Command gpu_job(int pes, const std::filesystem::path& program,
                         std::vector<std::string> arguments = {});
};

}  // namespace sundog::test
