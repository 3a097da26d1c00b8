// What Sundog's calls cost a user's kernel. This needs nvcc, but no GPU.
#include <gtest/gtest.h>

#include <climits>
#include <map>
#include <regex>

#include "support/jobs.h"

namespace sundog::test {
namespace {

// A kernel with no launch bounds can have 1,024 threads with 64 registers, 768 with 80, and 640
// with 96. If a change needs more, programs that ran will fail to launch. Up to 32 fill the GPU.
const std::map<std::string, int> kMostRegisters = {
    {"scalar_put", 32}, {"thread_put", 64},     {"block_put", 64}, {"block_get", 64},
    {"halo_steps", 64}, {"barrier", 64},        {"allreduce", 80}, {"broadcast", 80},
    {"fcollect", 96},   {"allreduce_steps", 96}};

// Builds the kernels with `flags`, and returns what the tools report.
std::string report_of(const std::vector<std::string>& flags) {
  const TemporaryFolder folder;
  Command command{{built("bin/sundog"), "cc", "--target=gpu", "-O3", "-arch=sm_90",
                   REGISTERS_SOURCE, "-o", folder.path() / "kernels"}};
  command.words.insert(command.words.end(), flags.begin(), flags.end());
  const Outcome outcome = run(command);
  EXPECT_TRUE(succeeded(outcome));
  return outcome.err;
}

// The number that `pattern` captures first after the kernel's name.
int figure(const std::string& report, const std::string& kernel, const std::string& pattern) {
  std::smatch match;
  const std::regex figure_of_kernel("properties for '?" + kernel + R"(\b[^]*?)" + pattern);
  return std::regex_search(report, match, figure_of_kernel) ? std::stoi(match[1]) : INT_MAX;
}

void expect_few_registers_and_no_stack(const std::string& report) {
  for (const auto& [kernel, most] : kMostRegisters) {
    EXPECT_EQ(figure(report, kernel, R"((\d+) (?:bytes )?stack)"), 0) << kernel << report;
    EXPECT_LE(figure(report, kernel, R"((\d+) registers)"), most) << kernel << report;
  }
}

TEST(UsersKernels, TakeFewRegistersAndNoStack) {
  if (!has_nvcc()) GTEST_SKIP() << "built without nvcc";
  expect_few_registers_and_no_stack(report_of({"-Xptxas=-v"}));
}

// NVSHMEM needs relocatable code, so existing builds ask for it.
TEST(UsersKernels, TakeNoMoreAsRelocatableCode) {
  if (!has_nvcc()) GTEST_SKIP() << "built without nvcc";
  expect_few_registers_and_no_stack(report_of({"-rdc=true", "-Xnvlink=-v"}));
}

}  // namespace
}  // namespace sundog::test
