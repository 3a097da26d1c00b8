#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/log.h"

namespace sundog::boot {

// "PE 2" or "PEs 2, 5-7": the ranks for which `present` is false.
std::string format_absent(const std::vector<bool>& present);

// The message for a start-up at which `who` did not arrive.
std::string absence_message(std::string_view who, int size, std::chrono::milliseconds timeout);

}  // namespace sundog::boot
