#include "common/shell.h"

#include <algorithm>
#include <cctype>

#include "base/settings.h"
#include "base/text.h"

namespace sundog::tools {

std::string quote(std::string_view word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string quote(const Words& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    line += quote(word);
  }
  return line;
}

std::string with_first(const char* variable, const std::string& entry) {
  std::string value = entry;
  for (const std::string& old : split(environment(variable).value_or(""), ':')) {
    if (!old.empty() && old != entry) value.append(":").append(old);
  }
  return value;
}

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(words_of(list), word) != 0;
}

}  // namespace sundog::tools
