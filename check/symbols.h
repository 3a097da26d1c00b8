// Source lines and names of variables, by libdw.
#pragma once

#include "check/modules.h"

namespace sundog::check {

// "ring.c:12". Code that was inlined from Sundog's or the system's headers counts as its caller's.
// Without debugging information, the file and the offset.
std::string source_line_of(const FileOffset& instruction);

struct Variable {
  std::string name;  // empty if there is none
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};
Variable variable_at(const FileOffset& address);

}  // namespace sundog::check
