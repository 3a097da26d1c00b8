#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace sundog::tools {

// A command line, or a part of one.
using Words = std::vector<std::string>;

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// Text that a POSIX shell reads back as the same word, or words.
std::string quote(std::string_view word);
std::string quote(const Words& words);

// The value of the search path `variable` with `entry` first, once, and with no empty element,
// which would stand for the current folder.
std::string with_first(const char* variable, const std::string& entry);

// Whether a list with blanks between its words has this one.
bool is_among(std::string_view word, std::string_view list);

}  // namespace sundog::tools
