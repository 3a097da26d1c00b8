// PEs and servers for the tests of a rendezvous.
#pragma once

#include <rapidcheck.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <future>

#include "boot/invitation.h"
#include "boot/protocol.h"
#include "boot/rendezvous.h"
#include "boot/support.h"

namespace sundog::boot {

inline Ticket open_on_loopback(Reach reach = Reach::kNetwork) {
  Settings settings;
  settings.interface.pattern = "=lo";
  return open_rendezvous(reach, settings);
}

// The ticket as another pretend node sees it.
inline Ticket from_afar(const Ticket& ticket) {
  auto invitation = std::bit_cast<Invitation>(ticket);
  invitation.node[0] ^= std::byte{1};
  return std::bit_cast<Ticket>(invitation);
}

inline Address address_of(const Ticket& ticket) {
  return std::bit_cast<Invitation>(ticket).address;
}

inline std::string card_of(int rank, std::size_t bytes) {
  return std::string(bytes, static_cast<char>(rank)) + std::to_string(rank);
}

inline bool meets(const Ticket& ticket, int rank, int size, std::size_t card_bytes = 3) {
  const auto cards = meet(ticket, rank, size, card_of(rank, card_bytes), kAmple);
  bool right = std::ssize(cards) == size;
  for (int peer = 0; right && peer < size; peer++) right = cards[peer] == card_of(peer, card_bytes);
  return right;
}

// Whether all of a world of threads get the right cards.
inline bool threads_meet(const Ticket& ticket, int size, std::size_t card_bytes = 3) {
  std::vector<std::future<bool>> pes(size);
  for (int rank = 0; rank < size; rank++) {
    pes[rank] = std::async(std::launch::async, meets, ticket, rank, size, card_bytes);
  }
  return std::ranges::all_of(pes, [](auto& pe) { return pe.get(); });
}

// A PE that has handed in its greeting by the time it is constructed, which fixes their order.
class Guest {
 public:
  Guest(const Ticket& ticket, int rank, int size, const std::string& version = own_version())
      : connection_(call(address_of(ticket),
                         encode_greeting({version, rank, size, kAmple, "guest"}),
                         deadline_after(kAmple))
                        .connection),
        size_(size) {}

  void operator()() const {
    std::string reply;
    while (receive_some(connection_.get(), reply, deadline_after(kAmple)) == Transfer::kDone) {
      if (decode_reply(reply, size_)) return;
    }
  }

 private:
  Descriptor connection_;
  int size_;
};

// A ticket that a child process opens. Tests that fork keep the server's thread out of this one.
class SharedTicket {
 public:
  void open(Reach reach = Reach::kNode) {
    slot_->ticket = open_on_loopback(reach);
    slot_->ready = true;
  }

  Ticket get() const {
    eventually([&] { return slot_->ready.load(); });
    return slot_->ticket;
  }

 private:
  struct Slot {
    Ticket ticket;
    std::atomic<bool> ready;
  };
  struct Unmap {
    void operator()(Slot* slot) const { munmap(slot, sizeof *slot); }
  };

  std::unique_ptr<Slot, Unmap> slot_{new (mmap(nullptr, sizeof(Slot), PROT_READ | PROT_WRITE,
                                               MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Slot()};
};

// A process that opens a rendezvous, after `prepare`, and is no rank of it.
inline Child opener(
    SharedTicket& ticket, const std::function<void()>& prepare = [] {},
    Reach reach = Reach::kNode) {
  return Child([&] {
    prepare();
    ticket.open(reach);
    return pause() == 0;
  });
}

inline std::string request_for(const Ticket& ticket, std::string_view body) {
  return encode_request(address_of(ticket), body);
}

// Bytes that go wrong at any depth: in the secret, the length, or the greeting.
inline std::string garbage_for(const Ticket& ticket) {
  std::string noise = *rc::gen::arbitrary<std::string>();
  std::string greeting = encode_greeting({own_version(), 0, 2, kAmple, noise});
  const std::string request = request_for(ticket, greeting);
  switch (*rc::gen::inRange(0, 5)) {
    case 0:
      return noise;
    case 1:
      return request.substr(0, *rc::gen::inRange<std::size_t>(0, request.size()));
    case 2:
      return request.substr(0, sizeof(Address::secret)) + noise;
    case 3:
      greeting.resize(*rc::gen::inRange<std::size_t>(0, greeting.size()));
      break;
    default:
      greeting.replace(*rc::gen::inRange<std::size_t>(0, greeting.size()), noise.size(), noise);
  }
  RC_PRE(!decode_greeting(greeting));
  return request_for(ticket, greeting);
}

}  // namespace sundog::boot
