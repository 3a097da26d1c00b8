#pragma once

#include <future>
#include <vector>

#include "base/descriptor.h"

namespace sundog::tools {

// One output stream of one PE.
struct Source {
  Descriptor reader;
  int destination = -1;     // the launcher's own stdout or stderr
  bool may_prompt = false;  // if so, an unfinished line is shown after a moment
};

// Opens `source` for reading, and returns the end for the PE to write to. If asked, and if one is
// to be had, that is a terminal, so that stdio sends lines as they are printed.
Descriptor open_source(Source& source, bool as_terminal);

struct RelayResult {
  int error = 0;          // errno, if the destination stopped taking text
  bool mid_line = false;  // the text ended without a newline
};

// Copies sources that lead to one file, whole lines at a time, until all have ended. It has a
// thread to itself, so a slow reader holds up the PEs that write and nothing else. If the reader
// goes away, so do the sources, and the PEs get SIGPIPE as they would in a pipeline.
std::future<RelayResult> relay_lines(std::vector<Source> sources);

}  // namespace sundog::tools
