// The allocations of the program's that this rank has asked its peers to map, and where they have.
//
// CUDA gives each allocation an id that it never reuses. Every use checks it, so an address that
// comes back as another allocation is not mistaken for the old one. Memory that is freed returns to
// the GPU only once all have unmapped it, so they are told as soon as that is noticed.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cuda/sharing/peer_link.h"

namespace sundog::cuda {

// Any thread may call it, with the context current.
class Exports {
 public:
  // `links` are by rank, and outlive it. A rank without a socket shares this one's addresses.
  explicit Exports(std::span<const PeerLink> links) : links_(links), peers_(links.size()) {}

  // Sets addresses[i] to where rank `first_rank` + i finds the buffer, and returns whether all of
  // them can. On first sight it waits for them to map it, but only briefly: a peer's calls of CUDA
  // may be held up by a stream that waits for this very call.
  bool share(const char* buffer, std::size_t bytes, bool is_captured, int first_rank,
             std::span<char*> addresses);

  void take_reply(int rank, const MappingMessage& reply);
  void take_hang_up(int rank);

  // Has the peers unmap the allocations in a range that have been freed, or all of them. Returns
  // how many are left.
  enum class Which : std::uint8_t { kFreed, kAll };
  std::size_t withdraw(Which which, CUdeviceptr start = 0, CUdeviceptr end = ~CUdeviceptr{0});
  // Waits until they have, as briefly.
  void await_replies();

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Allocation {
    enum Kind : std::uint8_t { kPrivate, kByHandle, kByDescriptor };
    struct AtPeer {
      enum : std::uint8_t { kUnknown, kAsked, kAnswered } state = kUnknown;
      std::uint64_t address = 0;
    };

    Kind kind = kPrivate;
    MappingMessage request;
    std::vector<AtPeer> peers;
  };
  using Table = std::map<CUdeviceptr, std::shared_ptr<Allocation>>;  // by their ends

  struct Peer {
    std::deque<std::weak_ptr<Allocation>> unanswered;  // in the order of the requests
    std::deque<std::uint64_t> to_unmap;
    Clock::time_point busy_since;  // its last reply, or the request that found it idle
  };

  std::shared_ptr<Allocation> allocation_at(CUdeviceptr address);
  Table::iterator remove(Table::iterator entry);
  void ask_to_map(int rank, const std::shared_ptr<Allocation>& allocation);
  bool send(int rank, const MappingMessage& request, const Descriptor& enclosed = {},
            std::weak_ptr<Allocation> awaiting = {});
  void send_unmaps(int rank);
  bool await_reply(Lock& lock, int rank, std::chrono::milliseconds patience);

  std::span<const PeerLink> links_;
  std::mutex mutex_;
  std::condition_variable replied_;
  Table table_;
  std::vector<Peer> peers_;
};

}  // namespace sundog::cuda
