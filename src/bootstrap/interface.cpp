#include "bootstrap/interface.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "bootstrap/node.h"

namespace sundog::bootstrap {
namespace {

// These have the same address on every host, or one that only this host's containers can reach.
constexpr std::string_view kLocalBridges = "docker,virbr,br-,lxcbr,lxdbr,podman,cni";

bool take_prefix(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

bool stays_on_host(const Interface& interface) {
  return allows(kLocalBridges, interface.name) || interface.address.is_link_local();
}

// A link-local IPv6 address means nothing without a scope, which differs from host to host.
bool is_usable(const Interface& interface) {
  return interface.address.is_v4() || !interface.address.is_link_local();
}

auto drawbacks(const Interface& interface) {
  return std::tuple(interface.address.is_loopback(), stays_on_host(interface),
                    !interface.has_carrier, !interface.address.is_v4());
}

}  // namespace

bool allows(std::string_view pattern, std::string_view name, std::string_view port) {
  const bool excludes = take_prefix(pattern, '^');
  const bool is_exact = take_prefix(pattern, '=');
  const std::vector<std::string> entries = words_of(pattern, ",");
  const auto matches = [&](const std::string& entry) {
    const std::vector<std::string> parts = split(entry, ':');
    if (is_exact ? name != parts[0] : !name.starts_with(parts[0])) return false;
    if (port.empty()) return !parts[0].empty();  // "eth0:1" is on eth0
    return parts.size() == 1 || parts[1].empty() || parts[1] == port;
  };
  return entries.empty() || std::ranges::any_of(entries, matches) != excludes;
}

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  check_errno(getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<Interface> interfaces;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || (each->ifa_flags & IFF_UP) == 0) continue;
    if (const std::optional<IpAddress> address = IpAddress::of(*each->ifa_addr)) {
      const std::string label = each->ifa_name;  // a second address of eth0 may be "eth0:1"
      interfaces.push_back(
          {label.substr(0, label.find(':')), *address, (each->ifa_flags & IFF_RUNNING) != 0});
    }
  }
  return interfaces;
}

Interface choose_interface(const InterfaceWish& wish, std::span<const Interface> interfaces) {
  const Interface* best = nullptr;
  std::string others;
  for (const Interface& each : interfaces) {
    if (!is_usable(each)) continue;
    if (wish.pattern.empty() ? stays_on_host(each) : !allows(wish.pattern, each.name)) {
      others += fmt::format(" {} ({})", each.name, each.address.text());
    } else if (best == nullptr || drawbacks(each) < drawbacks(*best)) {
      best = &each;
    }
  }
  if (best != nullptr) return *best;
  const std::string host = this_node().name();
  if (others.empty()) {
    fail(Cause::kSystem,
         "{} has no network interface that is up and has an address; bring one up, or run the "
         "job on one node",
         host);
  }
  fail(Cause::kUsage,
       "{}=\"{}\" leaves no interface of {} that is up and has an address; choose from:{}",
       wish.setting, wish.pattern, host, others);
}

void check_wish(const InterfaceWish& wish) {
  if (wish.pattern.empty()) return;
  const std::unique_ptr<struct if_nameindex, decltype(&if_freenameindex)> all(if_nameindex(),
                                                                              if_freenameindex);
  if (!all) return;
  std::string names;
  for (const auto* each = all.get(); each->if_name != nullptr; each++) {
    if (allows(wish.pattern, each->if_name)) return;
    names += fmt::format(" {}", each->if_name);
  }
  fail(Cause::kUsage, "{}=\"{}\" leaves no interface; unset it, or choose from:{}", wish.setting,
       wish.pattern, names);
}

}  // namespace sundog::bootstrap
