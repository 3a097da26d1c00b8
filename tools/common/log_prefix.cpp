#include "common/log_prefix.h"

#include <algorithm>
#include <map>

namespace sundog::tools {
namespace {

// These bound the time that a huge file takes.
constexpr std::size_t kLongestPrefix = 512;
constexpr std::size_t kMostPrefixes = 100;

constexpr std::string_view kDigits = "0123456789";

bool skip_any(std::string_view& text, std::string_view characters) {
  const std::size_t count = std::min(text.find_first_not_of(characters), text.size());
  text.remove_prefix(count);
  return count > 0;
}

// The length of the start of `line` that is like `prefix`, or 0.
std::size_t length_like(std::string_view prefix, std::string_view line) {
  std::string_view rest = line;
  for (skip_any(prefix, " \t"); !prefix.empty(); skip_any(prefix, " \t")) {
    skip_any(rest, " \t");
    if (skip_any(prefix, kDigits)) {
      if (!skip_any(rest, kDigits)) return 0;
    } else {
      if (!rest.starts_with(prefix.front())) return 0;
      rest.remove_prefix(1);
      prefix.remove_prefix(1);
    }
  }
  return line.size() - rest.size();
}

// A prefix without its times of day, such as 12:00:01.25, tells who wrote the line.
std::string writer_of(std::string_view prefix) {
  std::string writer;
  while (!prefix.empty()) {
    if (const std::size_t time = length_like("0:0:0", prefix)) {
      prefix.remove_prefix(time);
      skip_any(prefix, ".,0123456789");
    } else {
      writer += prefix.front();
      prefix.remove_prefix(1);
    }
  }
  return writer;
}

}  // namespace

TextFile without_prefixes(const TextFile& file, FindOutput find_output) {
  const std::vector<std::string_view> lines = file.lines();
  std::vector<std::size_t> starts;
  std::vector<std::string_view> prefixes;
  for (const std::string_view line : lines) {
    starts.push_back(find_output(line.substr(0, kLongestPrefix)));
    if (starts.back() == std::string_view::npos) continue;
    std::string_view prefix = line.substr(0, starts.back());
    prefix = prefix.substr(0, prefix.find_last_not_of(" \t") + 1);
    starts.back() = prefix.size();
    const auto is_known = [&](auto known) { return length_like(known, prefix) == prefix.size(); };
    if (!prefix.empty() && prefixes.size() < kMostPrefixes &&
        std::ranges::none_of(prefixes, is_known)) {
      prefixes.push_back(prefix);
    }
  }
  if (prefixes.empty()) return file;

  std::map<std::string, std::size_t> first_lines;  // of each writer
  std::multimap<std::size_t, TextFile::Line> by_writer;
  std::size_t writer = 0;  // a line with no prefix goes with the one before, as a wrapped one must
  for (std::size_t i = 0; i < lines.size(); i++) {
    std::size_t start = starts[i];
    if (start == std::string_view::npos) {
      start = 0;
      for (const std::string_view prefix : prefixes) {
        start = std::max(start, length_like(prefix, lines[i].substr(0, kLongestPrefix)));
      }
    }
    if (start > 0)
      writer = first_lines.emplace(writer_of(lines[i].substr(0, start)), i).first->second;
    by_writer.insert({writer, {i + 1, lines[i].substr(start)}});
  }
  std::vector<TextFile::Line> sorted;
  sorted.reserve(lines.size());
  for (const auto& [first_line, line] : by_writer) sorted.push_back(line);
  return file.with_lines(sorted);
}

}  // namespace sundog::tools
