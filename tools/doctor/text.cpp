#include "doctor/text.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace sundog::tools::doctor {

namespace fs = std::filesystem;
constexpr std::string_view kBlanks = " \t\r\n";

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

Words words_of(std::string_view text) {
  Words words;
  while (!(text = trimmed(text)).empty()) {
    words.emplace_back(text.substr(0, text.find_first_of(kBlanks)));
    text.remove_prefix(words.back().size());
  }
  return words;
}

std::optional<std::string_view> after(std::string_view text, std::string_view label) {
  const std::size_t start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + label.size());
  return trimmed(text.substr(0, text.find('\n')));
}

std::string joined(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) text.append(&word == words.data() ? "" : separator) += word;
  return text;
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
