#include "bootstrap/fixed_address.h"

#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <memory>

#include "base/bytes.h"
#include "base/error.h"
#include "bootstrap/interface.h"
#include "bootstrap/server_threads.h"
#include "bootstrap/unique_id_fields.h"

namespace sundog::bootstrap {
namespace {

struct HostAndPort {
  std::string host;
  std::uint16_t port = 0;
};

std::optional<HostAndPort> split_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]") != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view digits = text.substr(colon + 1, text.find_last_not_of(" \t\r") - colon);
  std::uint16_t port = 0;
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, port).ptr != end || port == 0 || host.empty()) {
    return std::nullopt;
  }
  return HostAndPort{std::string(host), port};
}

// Returns the address by which this process can stop serving it.
Address listen_at_fixed(const UniqueIdFields& fixed, const Settings& settings, const char* noun) {
  Listener listener;
  try {
    listener.open_to_network(fixed.address.key_with(settings.key), fixed.endpoint, fixed.scope());
  } catch (const Error& error) {
    fail(Cause::kSystem,
         "{}. {} must give an address of {} 0's host, here {}, and a port that no other program or "
         "unfinished start-up is using",
         error.what(), fixed.maker_name(), noun, this_node().name());
  }
  const Address address = listener.address();
  serve(std::move(listener), {settings.stall_time, noun});
  return address;
}

}  // namespace

UniqueId fixed_unique_id(const char* setting, std::string_view text) {
  const std::optional<HostAndPort> parts = split_address(text);
  if (!parts) {
    fail(Cause::kArgument,
         "{}=\"{}\" is malformed; set it to HOST:PORT, IPV4:PORT or [IPV6]:PORT, with a port from "
         "1 to 65535",
         setting, text);
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(parts->host.c_str(), nullptr, &hints, &first); error != 0) {
    fail(Cause::kArgument,
         "{}=\"{}\" names no host ({}); give the name or address of the first rank's", setting,
         text, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  // Hosts may sort a name's addresses differently, so all take IPv4 if there is any.
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;

  UniqueIdFields fields = UniqueIdFields::fixed(setting);
  fields.endpoint = {
      IpAddress::of(*chosen->ai_addr).value_or(IpAddress()),
      {static_cast<std::uint8_t>(parts->port >> 8), static_cast<std::uint8_t>(parts->port)}};
  if (chosen->ai_family == AF_INET6) {
    if_indextoname(reinterpret_cast<const sockaddr_in6*>(chosen->ai_addr)->sin6_scope_id,
                   fields.interface.data());
  }
  return std::bit_cast<UniqueId>(fields);
}

bool is_fixed(const UniqueId& unique_id) {
  return std::bit_cast<UniqueIdFields>(unique_id).is_fixed();
}

std::optional<std::string> interface_towards(const UniqueId& fixed) {
  const std::optional<IpAddress> source =
      source_towards(std::bit_cast<UniqueIdFields>(fixed).endpoint);
  for (const Interface& interface : list_interfaces()) {
    if (interface.address == source) return interface.name;
  }
  return std::nullopt;
}

SharedRendezvous share_rendezvous_at(const UniqueId& fixed, int rank, int size,
                                     const Settings& settings, const char* noun) {
  Address served{};
  UniqueId unique_id;
  try {
    std::string peer_info;
    if (rank == 0) {
      served = listen_at_fixed(std::bit_cast<UniqueIdFields>(fixed), settings, noun);
      unique_id = open_rendezvous(Reach::kNetworkIfAny, settings, noun);
      peer_info = encode(unique_id);
    }
    FirstAllgather gathered =
        first_allgather(fixed, rank, size, peer_info, settings.start_timeout, noun, settings.key);
    std::string_view of_rank_0 = gathered.peer_infos[0];
    unique_id = take<UniqueId>(of_rank_0).value_or(UniqueId{});
    gathered.monitor.set_server_rank(0);
    return {unique_id, std::move(gathered.monitor)};
  } catch (const Error& error) {
    // At once, and not when all have heard the cause, since a new attempt needs the port.
    stop_serving(served, error.what());
    close_rendezvous(unique_id, error.what());
    throw;
  }
}

}  // namespace sundog::bootstrap
