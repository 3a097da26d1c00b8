#include "common/gpu_list.h"

#include <map>

#include "common/shell.h"

namespace sundog::tools {
namespace {

constexpr std::size_t kLongestListLine = 400;
constexpr std::size_t kMostListed = 1 << 16;

// What follows the first `mark`, or nothing.
std::string_view behind(std::string_view text, std::string_view mark) {
  const std::size_t start = text.find(mark);
  return start == std::string_view::npos ? "" : trimmed(text.substr(start + mark.size()));
}

}  // namespace

std::vector<ListedGpu> listed_gpus(const TextFile& file) {
  std::vector<ListedGpu> gpus;
  std::map<std::string, std::size_t> latest;  // by number, a place in `gpus`
  bool is_in_report = false;
  std::size_t line_number = 0;
  for (std::string_view line : file.lines()) {
    line_number++;
    line = trimmed(line.substr(0, kLongestListLine));
    if (line.starts_with("GPU models and configuration") || line.starts_with("CUDA available")) {
      is_in_report = true;
      line = behind(line, ":");  // a single GPU is on this line
      if (!line.starts_with("GPU")) continue;
    }
    if (!line.starts_with("GPU ")) {
      is_in_report &= line.empty() || line.starts_with("MIG");
      continue;
    }
    const std::string_view head = behind(line.substr(0, line.find(':')), "GPU ");
    const std::string_view numbers = head.substr(0, head.find_first_not_of("0123456789,"));
    const std::string_view value = behind(line, ":");
    const std::string_view name = trimmed(value.substr(0, value.find_first_of("(,")));
    const std::string_view uuid = behind(value, "(UUID:");
    // Logs also have lines such as "GPU 0: out of memory".
    const bool is_model =
        is_in_report || !uuid.empty() || name.starts_with("NVIDIA ") || name.starts_with("Tesla ");
    if (numbers.empty() || name.empty()) continue;
    for (const std::string& number : split(numbers, ',')) {
      if (head == numbers && is_model && gpus.size() < kMostListed) {
        latest[number] = gpus.size();
        gpus.push_back({line_number, number, std::string(name), std::string(uuid)});
      } else if (head.ends_with("Compute Capability") && latest.contains(number)) {
        gpus[latest[number]].compute_capability = name;
      }
    }
  }
  return gpus;
}

}  // namespace sundog::tools
