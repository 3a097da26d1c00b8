#include "api/nccl/variables.h"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "base/log.h"
#include "base/settings.h"

namespace sundog::nccl {
namespace {

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// What follows the = of a line, less any comment and quotes.
std::string_view value_in(std::string_view text) {
  text = without_blanks(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

Variables::Variables() {
  if (const auto path = environment("NCCL_CONF_FILE")) {
    if (!read(std::string(*path))) {
      warn_once(fmt::format("NCCL_CONF_FILE=\"{}\" cannot be read, and is ignored", *path));
    }
  } else if (const auto home = environment("HOME")) {
    read(fmt::format("{}/.nccl.conf", *home));
  }
  read("/etc/nccl.conf");
}

// A line that begins with # needs no care, as no variable's name does.
bool Variables::read(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::ifstream file(path);
  for (std::string text; std::getline(file, text);) {
    std::string_view line = text;
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    from_files_.emplace(without_blanks(line.substr(0, equals)), value_in(line.substr(equals + 1)));
  }
  return file.eof();
}

std::optional<std::string> Variables::find(const char* name) const {
  std::string value;
  if (const char* const set = std::getenv(name)) {
    value = set;  // even an empty one hides the files' value
  } else if (const auto line = from_files_.find(name); line != from_files_.end()) {
    value = line->second;
  }
  return value.empty() ? std::nullopt : std::optional(value);
}

}  // namespace sundog::nccl
