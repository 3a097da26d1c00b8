// Start-up for PEs that share nothing but a host and a port, as with NCCL_COMM_ID. PE 0 listens
// there, and gives an ordinary unique id to those who come. Only the key of the settings, if there
// is one, guards that port.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bootstrap/rendezvous.h"

namespace sundog::bootstrap {

// The unique id for the address `text`, the value of `setting`: "192.0.2.1:4000",
// "[2001:db8::1]:4000" or "name:4000". It opens nothing. Throws if the address is malformed or the
// name unknown.
UniqueId fixed_unique_id(const char* setting, std::string_view text);

bool is_fixed(const UniqueId& unique_id);

// The name of the interface by which this host reaches a fixed unique id's address.
std::optional<std::string> interface_towards(const UniqueId& fixed);

struct SharedRendezvous {
  UniqueId unique_id;
  StartupMonitor monitor;
};

// Collective, in any order. The port is free again by the time that any PE returns.
SharedRendezvous share_rendezvous_at(const UniqueId& fixed, int rank, int size,
                                     const Settings& settings, const char* noun);

}  // namespace sundog::bootstrap
