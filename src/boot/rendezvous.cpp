#include "boot/rendezvous.h"

#include <bit>

#include "base/error.h"
#include "base/log.h"
#include "boot/interface.h"
#include "boot/server.h"
#include "boot/visit.h"

namespace sundog::boot {
namespace {

// Returns the name of the interface, or none if the rendezvous may do without and has to.
std::string join_network(Listener& listener, Reach reach, const Settings& settings) {
  check_wish(settings.interface);
  try {
    const Interface interface = choose_interface(settings.interface);
    listener.open_to_network({interface.address});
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

Ticket open_rendezvous(Reach reach, const Settings& settings, const char* noun) {
  Listener listener;
  const std::string interface =
      reach != Reach::kNode ? join_network(listener, reach, settings) : "";
  const Invitation invitation = Invitation::from(this_node(), listener, interface);
  serve(std::move(listener), {settings.stall_time, noun});
  return std::bit_cast<Ticket>(invitation);
}

bool serves(const Ticket& ticket) {
  return is_served_here(std::bit_cast<Invitation>(ticket).address);
}

void close_rendezvous(const Ticket& ticket, const std::string& reason) {
  stop_serving(std::bit_cast<Invitation>(ticket).address, reason);
}

std::vector<std::string> meet(const Ticket& ticket, int rank, int size, std::string_view card,
                              std::chrono::milliseconds timeout) {
  Attendance attendance = attend(ticket, rank, size, card, timeout);
  attendance.monitor.finish();
  return std::move(attendance.cards);
}

Attendance attend(const Ticket& ticket, int rank, int size, std::string_view card,
                  std::chrono::milliseconds timeout) {
  const auto invitation = std::bit_cast<Invitation>(ticket);
  if (invitation.magic != Invitation::kMagic) {
    fail(Cause::kArgument,
         "the unique id is uninitialised, or was not made by Sundog; get one in one process, and "
         "copy all {} bytes of it to the others",
         sizeof ticket);
  }
  if (size < 1 || size > kMaxPes) {
    fail(Cause::kArgument, "the number of PEs is {}; it must be from 1 to {}", size, kMaxPes);
  }
  if (rank < 0 || rank >= size) {
    fail(Cause::kArgument, "the rank is {}; with {} PEs it must be from 0 to {}", rank, size,
         size - 1);
  }
  return visit_meeting(invitation, {own_version(), rank, size, timeout, std::string(card)});
}

}  // namespace sundog::boot
