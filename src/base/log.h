#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sundog {

// Writes "sundog: <text>" to stderr in one piece, so that lines of different PEs do not mix.
void say(std::string_view text);

// A size for people: "512 bytes", "1.5 GiB".
std::string format_bytes(std::size_t bytes);

}  // namespace sundog
