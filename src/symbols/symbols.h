// Source lines and names of variables, by libdw. This is a library of its own, so that only a
// program that has something to report loads libdw.
#pragma once

#include "base/code_addresses.h"

namespace sundog {

// "ring.c:12". Code that was inlined from Sundog's or the system's headers counts as its caller's.
// Without debugging information, the file and the offset.
std::string source_line_of(const FileOffset& instruction);
// The same, by a name that dlsym can find.
extern "C" decltype(&source_line_of) const sundog_source_line_of;

struct Variable {
  std::string name;  // empty if there is none
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};
Variable variable_at(const FileOffset& address);

}  // namespace sundog
