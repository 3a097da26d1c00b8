#include "cuda/sharing/peer_buffers.h"

#include <sys/eventfd.h>

#include <set>
#include <shared_mutex>

#include "base/detached.h"
#include "base/per_process.h"
#include "base/threads.h"

namespace sundog::cuda {
namespace {

using bootstrap::Clock;

// CUDA tells nobody of a free, so the thread looks for them. It does so less often if there are
// many allocations, since each look holds up the program's own calls of CUDA for a moment.
constexpr std::chrono::microseconds kLeastInterval(10'000);
constexpr std::chrono::microseconds kIntervalForEachAllocation(50);

struct Registry {
  std::shared_mutex mutex;
  std::set<PeerBuffers*> all;
};

// The lower rank of each pair makes their sockets.
std::vector<PeerLink> connect(const Device& device, Team& team) {
  const std::vector<std::uint64_t> ids = team.allgather(device.physical().address_space());
  std::vector<PeerLink> links(team.size());
  const auto keep = [&](int rank, Descriptor socket) {
    if (ids[rank] != ids[team.rank()]) links[rank] = PeerLink(std::move(socket));
  };
  Descriptor far_end;
  team.exchange_descriptors(
      [&](int to) -> const Descriptor& {
        auto [near_end, other] = bootstrap::socket_pair(SOCK_SEQPACKET);
        if (team.rank() < to) keep(to, std::move(near_end));
        return far_end = std::move(other);
      },
      [&](int from, Descriptor socket) {
        if (from < team.rank()) keep(from, std::move(socket));
      });
  return links;
}

}  // namespace

PeerBuffers::PeerBuffers(const Device& device, Team& team)
    : device_(device),
      links_(connect(device, team)),
      imports_(links_.size(), Imports(device.context(), device.physical().handle_closer())),
      exports_(std::in_place, links_),
      stop_(check_errno(eventfd(0, EFD_CLOEXEC), "create an eventfd")) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { serve(); });
  const std::lock_guard lock(per_process<Registry>().mutex);
  per_process<Registry>().all.insert(this);
}

PeerBuffers::~PeerBuffers() {
  {
    const std::lock_guard lock(per_process<Registry>().mutex);
    per_process<Registry>().all.erase(this);
  }
  const ContextScope scope(device_.context());
  // After an abort, a peer's kernel may still be using them. It unmaps them when it ends too.
  if (!arch::is_aborted(device_.device_status())) {
    exports_->withdraw(Exports::Which::kAll);
    exports_->await_replies();
  }
  eventfd_write(stop_.get(), 1);
  thread_.join();
  imports_.clear();
  device_.physical().handle_closer().await_briefly();
}

void PeerBuffers::release_everywhere(CUdeviceptr start, CUdeviceptr end) {
  const std::shared_lock lock(per_process<Registry>().mutex);
  try {
    for (PeerBuffers* each : per_process<Registry>().all) {
      each->exports_->withdraw(Exports::Which::kFreed, start, end);
    }
  } catch (const Error&) {
    return;  // the thread meets the same trouble with its socket, and reports it
  }
  for (PeerBuffers* each : per_process<Registry>().all) each->exports_->await_replies();
}

// The mappings of a peer that has gone stay: it may have died with a call posted, which a kernel
// here is yet to carry out.
void PeerBuffers::serve() try {
  const OwnThread mark("buffers");
  const ContextScope scope(device_.context());
  const RelaxedCapture relaxed;
  std::vector<pollfd> sockets;
  for (const PeerLink& link : links_) sockets.push_back({link.socket(), POLLIN, 0});
  sockets.push_back({stop_.get(), POLLIN, 0});
  for (bootstrap::Deadline next_look;;) {
    if (Clock::now() >= next_look) {
      const std::size_t left = exports_->withdraw(Exports::Which::kFreed);
      next_look =
          Clock::now() + std::max(kLeastInterval, kIntervalForEachAllocation * std::int64_t(left));
    }
    if (!bootstrap::await_any(sockets, next_look)) continue;
    if (sockets.back().revents != 0) return;
    for (int rank = 0; rank < std::ssize(links_); rank++) {
      if (sockets[rank].revents != 0 && !serve_one(rank)) sockets[rank].fd = -1;
    }
  }
} catch (const std::exception& error) {
  World& world = device_.world();
  world.monitor().suspect(failure_in(world.peers(), "sharing buffers", error));
}

bool PeerBuffers::serve_one(int rank) {
  Descriptor enclosed;
  const std::optional<MappingMessage> message = links_[rank].receive(enclosed);
  if (!message) {
    exports_->take_hang_up(rank);
  } else if (message->kind == MappingMessage::kReply) {
    exports_->take_reply(rank, *message);
  } else {
    links_[rank].send({.address = imports_[rank].serve(*message, enclosed)});
  }
  return message.has_value();
}

void release_freed(const void* start, std::size_t bytes) {
  PeerBuffers::release_everywhere(device_pointer(start), device_pointer(start) + bytes);
}

}  // namespace sundog::cuda
