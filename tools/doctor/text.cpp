#include "doctor/text.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace sundog::tools::doctor {

namespace fs = std::filesystem;

std::optional<std::string_view> after(std::string_view text, std::string_view label) {
  const std::size_t start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + label.size());
  return trimmed(text.substr(0, text.find('\n')));
}

std::string listed(const Words& words, std::size_t most) {
  if (words.size() <= most) return joined(words, ", ");
  return fmt::format("{} and {} more", joined({words.data(), words.data() + most}, ", "),
                     words.size() - most);
}

std::string contents(const fs::path& file) {
  try {
    return is_file(file) ? read_bytes(fs::absolute(file)) : "";
  } catch (const Error&) {
    return "";
  }
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> entries(fs::directory_iterator(folder, ignored), {});
  std::ranges::sort(entries);
  return entries;
}

}  // namespace sundog::tools::doctor
