#include "boot/rendezvous.h"

#include <pthread.h>

#include <bit>

#include "base/error.h"
#include "boot/absence.h"
#include "boot/detached.h"
#include "boot/host.h"
#include "boot/listener.h"
#include "boot/meeting.h"
#include "boot/protocol.h"

namespace sundog::boot {
namespace {

// The server keeps the time, as only it knows who is absent. A PE waits this much longer for it.
constexpr std::chrono::seconds kGrace(3);

std::string greet(int rank, int size, std::string_view card, std::chrono::milliseconds timeout) {
  if (size < 1 || size > kMaxPes) {
    fail(Cause::kArgument, "the number of PEs is {}; it must be from 1 to {}", size, kMaxPes);
  }
  if (rank < 0 || rank >= size) {
    fail(Cause::kArgument, "the rank is {}; with {} PEs it must be from 0 to {}", rank, size,
         size - 1);
  }
  std::string greeting = encode_greeting({own_version(), rank, size, timeout, std::string(card)});
  if (greeting.size() > kMaxRequestBytes) {
    fail(Cause::kArgument, "a card of {} bytes is too large for a rendezvous", card.size());
  }
  return greeting;
}

}  // namespace

Ticket open_rendezvous() {
  Listener listener;
  const Invitation invitation{.address = listener.address(), .host = this_host()};
  start_detached(hold_meeting, std::move(listener));
  return std::bit_cast<Ticket>(invitation);
}

std::vector<std::string> meet(const Ticket& ticket, int rank, int size, std::string_view card,
                              std::chrono::milliseconds timeout) {
  const auto invitation = std::bit_cast<Invitation>(ticket);
  if (invitation.magic != Invitation::kMagic) {
    fail(Cause::kArgument,
         "the unique id is uninitialised, or was not made by Sundog; get one in one process, and "
         "copy all {} bytes of it to the others",
         sizeof ticket);
  }
  const Deadline deadline = deadline_after(timeout) + kGrace;
  auto [outcome, connection] = call(invitation.address, greet(rank, size, card, timeout), deadline);
  if (outcome == Transfer::kHungUp && !connection) {
    require_this_host(invitation.host);
    fail(Cause::kPeer,
         "nobody is listening at @{}: the process that made the unique id has ended, has given up, "
         "or belongs to another user or network namespace, or the id has been used already. Each "
         "id serves one start-up, and its maker must live until all PEs have joined",
         invitation.address.socket_name());
  }
  for (std::string reply; outcome == Transfer::kDone;) {
    outcome = receive_some(connection.get(), reply, deadline);
    if (auto cards = decode_reply(reply)) return std::move(*cards);
  }
  if (outcome == Transfer::kTimedOut) {
    fail(Cause::kPeer,
         "the process that made the unique id (PE 0 under a launcher) did not answer within {}; "
         "see whether it is stopped",
         format_seconds(timeout));
  }
  fail(Cause::kPeer,
       "the process that made the unique id (PE 0 under a launcher) hung up before all PEs had "
       "met: it has died, or this copy of the id is damaged; look for an earlier message from it");
}

}  // namespace sundog::boot
