// Launchers, containers, CI systems and mail put something before each line of a tool's output: a
// rank, a host, a time, a quotation mark. Their forms are too many to list, so a file's own are
// learnt from the lines whose beginning the reader knows.
#pragma once

#include <cstddef>
#include <string_view>

#include "common/text_file.h"

namespace sundog::tools {

// Where on a line a known line of some tool's output begins, or npos.
using FindOutput = std::size_t (*)(std::string_view line);

// What stands before such output is a prefix. It is taken off every line that has it, whatever its
// numbers and blanks are there. Lines of ranks or hosts that wrote at once are then grouped by
// their writer. Messages still give the numbers that the lines have in `file`.
TextFile without_prefixes(const TextFile& file, FindOutput find_output);

}  // namespace sundog::tools
