#pragma once

#include <gmock/gmock.h>

#include <set>

#include "support/jobs.h"
#include "support/words.h"

namespace sundog::test {

constexpr int kStatusOfARace = 66;

// A file of the checkout.
std::string source_text(const std::string& path);

// The lines of `file` that a job's reports give for its racing accesses.
std::set<int> racing_lines(const Outcome& outcome, const std::string& file);

// Status 0, and not a word from the checker.
testing::AssertionResult is_clean(const Outcome& outcome);

// `command`, as for a program that is meant only for CPUs and so gets no warning of its heap.
Command on_host_heap(Command command);

}  // namespace sundog::test
