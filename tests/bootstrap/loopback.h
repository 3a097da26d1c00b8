// PEs and servers for the tests of a rendezvous.
#pragma once

#include <rapidcheck.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <future>

#include "bootstrap/protocol.h"
#include "bootstrap/rendezvous.h"
#include "bootstrap/support.h"
#include "bootstrap/unique_id_fields.h"

namespace sundog::bootstrap {

inline UniqueId open_on_loopback(Reach reach = Reach::kNetwork) {
  Settings settings;
  settings.interface.pattern = "=lo";
  return open_rendezvous(reach, settings);
}

// The ticket as another pretend node sees it.
inline UniqueId from_afar(const UniqueId& unique_id) {
  auto fields = std::bit_cast<UniqueIdFields>(unique_id);
  fields.node[0] ^= std::byte{1};
  return std::bit_cast<UniqueId>(fields);
}

inline Address address_of(const UniqueId& unique_id) {
  return std::bit_cast<UniqueIdFields>(unique_id).address;
}

inline std::string peer_info_of(int rank, std::size_t bytes) {
  return std::string(bytes, static_cast<char>(rank)) + std::to_string(rank);
}

inline bool meets(const UniqueId& unique_id, int rank, int size, std::size_t peer_info_bytes = 3) {
  const auto peer_infos =
      allgather(unique_id, rank, size, peer_info_of(rank, peer_info_bytes), kAmple);
  bool right = std::ssize(peer_infos) == size;
  for (int peer = 0; right && peer < size; peer++)
    right = peer_infos[peer] == peer_info_of(peer, peer_info_bytes);
  return right;
}

// Whether all of a world of threads get the right cards.
inline bool threads_meet(const UniqueId& unique_id, int size, std::size_t peer_info_bytes = 3) {
  std::vector<std::future<bool>> pes(size);
  for (int rank = 0; rank < size; rank++) {
    pes[rank] = std::async(std::launch::async, meets, unique_id, rank, size, peer_info_bytes);
  }
  return std::ranges::all_of(pes, [](auto& pe) { return pe.get(); });
}

// A PE that has handed in its hello by the time it is constructed, which fixes their order.
class Peer {
 public:
  Peer(const UniqueId& unique_id, int rank, int size, const std::string& version = own_version())
      : connection_(call(address_of(unique_id),
                         encode_hello({version, rank, size, kAmple, "guest"}),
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
class SharedId {
 public:
  void open(Reach reach = Reach::kNode) {
    slot_->unique_id = open_on_loopback(reach);
    slot_->ready = true;
  }

  UniqueId get() const {
    eventually([&] { return slot_->ready.load(); });
    return slot_->unique_id;
  }

 private:
  struct Slot {
    UniqueId unique_id;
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
    SharedId& unique_id, const std::function<void()>& prepare = [] {}, Reach reach = Reach::kNode) {
  return Child([&] {
    prepare();
    unique_id.open(reach);
    return pause() == 0;
  });
}

inline std::string request_for(const UniqueId& unique_id, std::string_view body) {
  return encode_request(address_of(unique_id), body);
}

// Bytes that go wrong at any depth: in the secret, the length, or the hello.
inline std::string garbage_for(const UniqueId& unique_id) {
  std::string noise = *rc::gen::arbitrary<std::string>();
  std::string hello = encode_hello({own_version(), 0, 2, kAmple, noise});
  const std::string request = request_for(unique_id, hello);
  switch (*rc::gen::inRange(0, 5)) {
    case 0:
      return noise;
    case 1:
      return request.substr(0, *rc::gen::inRange<std::size_t>(0, request.size()));
    case 2:
      return request.substr(0, sizeof(Address::secret)) + noise;
    case 3:
      hello.resize(*rc::gen::inRange<std::size_t>(0, hello.size()));
      break;
    default:
      hello.replace(*rc::gen::inRange<std::size_t>(0, hello.size()), noise.size(), noise);
  }
  RC_PRE(!decode_hello(hello));
  return request_for(unique_id, hello);
}

}  // namespace sundog::bootstrap
