#include "support/jobs.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>
#include <thread>

namespace sundog::test {

testing::AssertionResult succeeded(const Outcome& outcome) {
  return testing::AssertionResult(outcome.status == 0) << outcome;
}

testing::AssertionResult passed(const Outcome& outcome, int pes,
                                const std::vector<std::string>& cases) {
  for (const std::string& name : cases) {
    if (count_of("passed " + name + "\n", outcome.out) != pes) {
      return testing::AssertionFailure() << "case " << name << " did not pass: " << outcome;
    }
  }
  return succeeded(outcome);
}

testing::AssertionResult reported(const Outcome& outcome, const std::string& start,
                                  const std::vector<std::string>& details) {
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    const auto holds = [&](const std::string& pattern) {
      return testing::Value(line, testing::ContainsRegex(fmt::format("^{}.*({})", start, pattern)));
    };
    if (holds(".?") && std::ranges::all_of(details, holds)) return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "no line starts with \"" << start << "\" and has "
                                     << testing::PrintToString(details) << ": " << outcome;
}

int count_of(std::string_view needle, std::string_view text) {
  int count = 0;
  for (auto at = text.find(needle); at != text.npos; at = text.find(needle, at + 1)) count++;
  return count;
}

bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

void await_errors(const Process& process, const std::string& text) {
  EXPECT_TRUE(eventually([&] { return count_of(text, process.errors_so_far()) > 0; }))
      << text << " is not in: " << process.errors_so_far();
}

bool has_nvcc() { return SUNDOG_HAVE_CUDA; }

bool is_sanitized() { return SANITIZED; }

void GpuTest::SetUp() {
  if (!has_nvcc()) GTEST_SKIP() << "built without nvcc";
  static const bool has_gpu = run({{"nvidia-smi", "-L"}}).out.starts_with("GPU ");
  if (!has_gpu) GTEST_SKIP() << "nvidia-smi lists no GPU";
}

Command GpuTest::gpu_job(int pes, const std::filesystem::path& program,
                         std::vector<std::string> arguments) {
  Command command = job(pes, program, std::move(arguments));
  command.words.insert(std::ranges::find(command.words, "-n"), {"--timeout", "40"});
  command.limit = std::chrono::seconds(55);
  return command;
}

}  // namespace sundog::test
