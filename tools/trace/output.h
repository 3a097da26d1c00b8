// A timeline as a file for Perfetto, and as a table for the terminal.
#pragma once

#include <ostream>

#include "trace/timeline.h"

namespace sundog::tools {

// In Chrome's JSON format, with a process for each rank, and a thread for each thread and stream.
void write_events(const Timeline& timeline, std::ostream& file);

std::string summary_of(const Timeline& timeline);

}  // namespace sundog::tools
