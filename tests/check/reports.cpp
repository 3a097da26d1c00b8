#include "check/reports.h"

#include <fstream>

namespace sundog::test {

std::string source_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(std::filesystem::path(CHECKOUT) / path).rdbuf();
  return text.str();
}

std::set<int> racing_lines(const Outcome& outcome, const std::string& file) {
  std::set<int> numbers;
  for (const std::string& line : lines_of(outcome.err)) {
    const std::size_t at = line.rfind(file + ':');
    if (!line.starts_with("  PE ") || at == std::string::npos) continue;
    numbers.insert(std::stoi(line.substr(at + file.size() + 1)));
  }
  return numbers;
}

testing::AssertionResult is_clean(const Outcome& outcome) {
  return testing::AssertionResult(outcome.status == 0 && outcome.err.empty()) << outcome;
}

Command on_host_heap(Command command) {
  command.environment["SUNDOG_HEAP"] = "host";
  return command;
}

}  // namespace sundog::test
