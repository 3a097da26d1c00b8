// Writes this process's part of a trace.
#pragma once

#include <atomic>
#include <string>

#include "monitor/trace_record.h"

namespace sundog {

// Only the first call counts. Without a usable folder there is a warning, and no trace.
void start_tracing(const std::string& folder);

extern std::atomic<bool> is_tracing;

// Returns the copy in the file, which stays for as long as the process, or null if there is none.
TraceRecord* trace(const TraceRecord& record);
std::uint64_t index_in_trace(const TraceRecord& record);
void count_dropped_record();

}  // namespace sundog
