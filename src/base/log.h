#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace sundog {

// Writes "sundog: <text>" to stderr in one piece, so that lines of different PEs do not mix.
void say(std::string_view text);

// The same for a warning, which a process gives only once.
void warn_once(const std::string& text);

// The same for an account of what Sundog chose, which goes to a file if one was named.
void narrate(std::string_view text);
// In the path, %h stands for the host and %p for the process. A file that cannot be written
// gets a warning, as logging must not fail a job.
void narrate_to(std::string_view pattern);

// A size for people: "512 bytes", "1.5 GiB".
std::string format_bytes(std::size_t bytes);

// "0.25 s"
std::string format_seconds(std::chrono::milliseconds time);

// "PE 2" or "PEs 2, 5-7", for ranks in rising order and the noun "PE".
std::string format_ranks(std::string_view noun, std::span<const int> ranks);

}  // namespace sundog
