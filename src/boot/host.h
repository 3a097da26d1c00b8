#pragma once

#include <array>
#include <string_view>

namespace sundog::boot {

// Padded with zeros, and without one at the end if it fills the array.
using HostName = std::array<char, 64>;

HostName this_host();

// `evidence` says how it is known that the job's PEs are not all on one host.
[[noreturn]] void refuse_several_hosts(std::string_view evidence);

// Refuses a job that has a PE on `host`, unless that is this one.
void require_this_host(const HostName& host);

}  // namespace sundog::boot
