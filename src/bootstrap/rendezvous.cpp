#include "bootstrap/rendezvous.h"

#include <bit>

#include "base/error.h"
#include "base/log.h"
#include "bootstrap/client.h"
#include "bootstrap/interface.h"
#include "bootstrap/server_threads.h"

namespace sundog::bootstrap {
namespace {

// Returns the name of the interface, or none if the rendezvous may do without and has to.
std::string join_network(Listener& listener, Reach reach, const Settings& settings) {
  check_wish(settings.interface);
  try {
    const Interface interface = choose_interface(settings.interface);
    listener.open_to_network(listener.address().key_with(settings.key), {interface.address});
    if (settings.verbose) {
      narrate(fmt::format("other nodes join at {} (interface {})", listener.endpoint().text(),
                          interface.name));
    }
    return interface.name;
  } catch (const Error& error) {
    if (reach == Reach::kNetwork) throw;
    if (settings.verbose) narrate(fmt::format("no other node can join: {}", error.what()));
    return {};
  }
}

}  // namespace

UniqueId open_rendezvous(Reach reach, const Settings& settings, const char* noun) {
  Listener listener;
  const std::string interface =
      reach != Reach::kNode ? join_network(listener, reach, settings) : "";
  const UniqueIdFields fields = UniqueIdFields::from(this_node(), listener, interface);
  serve(std::move(listener), {settings.stall_time, noun});
  return std::bit_cast<UniqueId>(fields);
}

std::string key_of(const UniqueId& unique_id, std::string_view users_key) {
  return std::bit_cast<UniqueIdFields>(unique_id).address.key_with(users_key);
}

bool serves(const UniqueId& unique_id) {
  return is_served_here(std::bit_cast<UniqueIdFields>(unique_id).address);
}

void close_rendezvous(const UniqueId& unique_id, const std::string& reason) {
  stop_serving(std::bit_cast<UniqueIdFields>(unique_id).address, reason);
}

std::vector<std::string> allgather(const UniqueId& unique_id, int rank, int size,
                                   std::string_view peer_info, std::chrono::milliseconds timeout,
                                   const char* noun, std::string_view users_key) {
  FirstAllgather gathered =
      first_allgather(unique_id, rank, size, peer_info, timeout, noun, users_key);
  gathered.monitor.finish();
  return std::move(gathered.peer_infos);
}

FirstAllgather first_allgather(const UniqueId& unique_id, int rank, int size,
                               std::string_view peer_info, std::chrono::milliseconds timeout,
                               const char* noun, std::string_view users_key) {
  const auto fields = std::bit_cast<UniqueIdFields>(unique_id);
  if (fields.magic != UniqueIdFields::kMagic) {
    fail(Cause::kArgument,
         "the unique id is uninitialised, or was not made by Sundog; get one in one process, and "
         "copy all {} bytes of it to the others",
         sizeof unique_id);
  }
  if (size < 1 || size > kMaxPes) {
    fail(Cause::kArgument, "the number of {}s is {}; it must be from 1 to {}", noun, size, kMaxPes);
  }
  if (rank < 0 || rank >= size) {
    fail(Cause::kArgument, "the rank is {}; with {} {}s it must be from 0 to {}", rank, size, noun,
         size - 1);
  }
  return run_client(fields, {own_version(), rank, size, timeout, std::string(peer_info)}, noun,
                    users_key);
}

}  // namespace sundog::bootstrap
