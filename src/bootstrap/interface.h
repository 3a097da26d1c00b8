#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.h"
#include "bootstrap/tcp.h"

// Which network interface carries a job between nodes.
namespace sundog::bootstrap {

struct Interface {
  std::string name;
  IpAddress address;
  bool has_carrier = true;
};

// Matches as NCCL_SOCKET_IFNAME and NCCL_IB_HCA do: `pattern` lists prefixes of names, each with an
// optional ":port". A leading ^ excludes them, and = makes them whole names. Only an RDMA device
// has a `port`.
bool allows(std::string_view pattern, std::string_view name, std::string_view port = {});

// An entry for each address of each interface that is up, in the kernel's order.
std::vector<Interface> list_interfaces();

// The best of those that `wish` allows: one that leads to other hosts, and IPv4 before IPv6. With
// no wish that is never a bridge of local containers, and loopback if there is nothing else. Throws
// if none is left.
Interface choose_interface(const InterfaceWish& wish,
                           std::span<const Interface> interfaces = list_interfaces());

// Throws if `wish` allows none of this host's interfaces, up or down, and so must be a mistake.
void check_wish(const InterfaceWish& wish);

}  // namespace sundog::bootstrap
