#include "cuda/sharing/exports.h"

#include "cuda/cuda.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {
namespace {

using std::chrono::milliseconds;

// A mapping takes under a millisecond, or some 17 ms for each GiB of a cudaMalloc whose size is no
// multiple of 2 MiB. A graph keeps its choice, and so is worth a longer wait.
constexpr milliseconds kPatience(25);
constexpr milliseconds kPatienceOfACapture(500);

// Any other error is of a context that has failed or is ending, whose calls a peer may yet finish.
bool is_freed(const MappingMessage& allocation) {
  unsigned long long id = 0;
  const CUresult result =
      driver().cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, allocation.address);
  return result == CUDA_SUCCESS ? id != allocation.id : result == CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

bool Exports::share(const char* buffer, std::size_t bytes, bool is_captured, int first_rank,
                    std::span<char*> addresses) {
  std::ranges::fill(addresses, const_cast<char*>(buffer));
  const auto is_apart = [](const PeerLink& link) { return link.socket() >= 0; };
  if (std::ranges::none_of(links_.subspan(first_rank, addresses.size()), is_apart)) return true;

  Lock lock(mutex_);
  const CUdeviceptr start = device_pointer(buffer);
  std::vector<std::shared_ptr<Allocation>> pieces;
  for (CUdeviceptr at = start; at < start + bytes;) {
    const std::shared_ptr<Allocation>& piece = pieces.emplace_back(allocation_at(at));
    if (!piece || piece->kind == Allocation::kPrivate) return false;
    // A program may map other memory at these addresses, and then launch its old graph.
    if (is_captured && piece->kind == Allocation::kByDescriptor && !is_own_allocation(buffer)) {
      return false;
    }
    at = piece->request.address + piece->request.bytes;
  }

  // All are asked before any is awaited, so that they work side by side.
  const int end_rank = first_rank + static_cast<int>(addresses.size());
  for (const auto& piece : pieces) {
    for (int rank = first_rank; rank < end_rank; rank++) {
      if (is_apart(links_[rank])) ask_to_map(rank, piece);
    }
  }
  for (const auto& piece : pieces) {
    for (int rank = first_rank; rank < end_rank; rank++) {
      if (!is_apart(links_[rank])) continue;
      const Allocation::AtPeer& at_peer = piece->peers[rank];
      while (at_peer.state != Allocation::AtPeer::kAnswered) {
        for (const auto& each : pieces) ask_to_map(rank, each);
        if (!await_reply(lock, rank, is_captured ? kPatienceOfACapture : kPatience)) return false;
      }
      char* const there = host_pointer(at_peer.address + (start - piece->request.address));
      char*& address = addresses[rank - first_rank];
      if (at_peer.address == 0 || (piece != pieces.front() && there != address)) return false;
      address = there;
    }
  }
  return true;
}

std::shared_ptr<Exports::Allocation> Exports::allocation_at(CUdeviceptr address) {
  const std::uint64_t id =
      pointer_attribute<unsigned long long>(address, CU_POINTER_ATTRIBUTE_BUFFER_ID);
  const auto found = table_.upper_bound(address);
  if (found != table_.end() && found->second->request.address <= address &&
      found->second->request.id == id) {
    return found->second;
  }
  const RelaxedCapture relaxed;
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (id == 0 || memory_type_of(host_pointer(address)) != CU_MEMORYTYPE_DEVICE ||
      driver().cuMemGetAddressRange(&start, &bytes, address) != CUDA_SUCCESS) {
    return nullptr;
  }
  for (auto old = table_.upper_bound(start);
       old != table_.end() && old->second->request.address < start + bytes;) {
    old = remove(old);
  }

  const auto made = std::make_shared<Allocation>();
  made->peers.resize(links_.size());
  MappingMessage& request = made->request;
  request = {MappingMessage::kOpenHandle, id, start, bytes};
  if (pointer_attribute<int>(start, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE) != 0) {
    if (driver().get_ipc_handle(&request.handle, start) == CUDA_SUCCESS) {
      made->kind = Allocation::kByHandle;
    }
  } else if (export_allocation(host_pointer(start))) {
    made->kind = Allocation::kByDescriptor;
    request.kind = MappingMessage::kImport;
    request.reservation =
        pointer_attribute<CUdeviceptr>(start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
    request.reservation_bytes =
        pointer_attribute<std::size_t>(start, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  }
  return table_[start + bytes] = made;
}

Exports::Table::iterator Exports::remove(Table::iterator entry) {
  for (int rank = 0; rank < std::ssize(links_); rank++) {
    Allocation::AtPeer& at_peer = entry->second->peers[rank];
    if (at_peer.state == Allocation::AtPeer::kUnknown) continue;
    peers_[rank].to_unmap.push_back(entry->second->request.id);
    send_unmaps(rank);
  }
  return table_.erase(entry);
}

// Unless the link is full. What has to be unmapped goes first, as it may lie at the same addresses.
void Exports::ask_to_map(int rank, const std::shared_ptr<Allocation>& allocation) {
  Allocation::AtPeer& at_peer = allocation->peers[rank];
  if (at_peer.state != Allocation::AtPeer::kUnknown || !peers_[rank].to_unmap.empty() ||
      peers_[rank].unanswered.size() == PeerLink::kMaxUnanswered) {
    return;
  }
  // No descriptor is kept: an expandable segment has thousands of pieces.
  const RelaxedCapture relaxed;
  const Descriptor memory = allocation->kind == Allocation::kByDescriptor
                                ? export_allocation(host_pointer(allocation->request.address))
                                : Descriptor();
  if (send(rank, allocation->request, memory, allocation))
    at_peer.state = Allocation::AtPeer::kAsked;
}

bool Exports::send(int rank, const MappingMessage& request, const Descriptor& enclosed,
                   std::weak_ptr<Allocation> awaiting) {
  Peer& peer = peers_[rank];
  if (!links_[rank].send(request, enclosed)) return false;
  if (peer.unanswered.empty()) peer.busy_since = Clock::now();
  peer.unanswered.push_back(std::move(awaiting));
  return true;
}

// A send fails only if the peer has gone, and its mappings with it.
void Exports::send_unmaps(int rank) {
  Peer& peer = peers_[rank];
  for (; !peer.to_unmap.empty() && peer.unanswered.size() < PeerLink::kMaxUnanswered;
       peer.to_unmap.pop_front()) {
    send(rank, {MappingMessage::kUnmap, peer.to_unmap.front()});
  }
}

void Exports::take_reply(int rank, const MappingMessage& reply) {
  const Lock lock(mutex_);
  Peer& peer = peers_[rank];
  if (const std::shared_ptr<Allocation> allocation = peer.unanswered.front().lock()) {
    allocation->peers[rank] = {Allocation::AtPeer::kAnswered, reply.address};
  }
  peer.unanswered.pop_front();
  peer.busy_since = Clock::now();
  send_unmaps(rank);
  replied_.notify_all();
}

void Exports::take_hang_up(int rank) {
  const Lock lock(mutex_);
  peers_[rank] = {{}, {}, Clock::now()};
  replied_.notify_all();
}

// False if none is due. A peer that has been held up for long is not waited for again.
bool Exports::await_reply(Lock& lock, int rank, milliseconds patience) {
  const Peer& peer = peers_[rank];
  const Clock::time_point since = peer.busy_since;
  return !peer.unanswered.empty() &&
         replied_.wait_until(lock, since + patience, [&] { return peer.busy_since != since; });
}

std::size_t Exports::withdraw(Which which, CUdeviceptr start, CUdeviceptr end) {
  const Lock lock(mutex_);
  for (auto entry = table_.upper_bound(start);
       entry != table_.end() && entry->second->request.address < end;) {
    const bool goes = which == Which::kAll || is_freed(entry->second->request);
    entry = goes ? remove(entry) : std::next(entry);
  }
  return table_.size();
}

void Exports::await_replies() {
  Lock lock(mutex_);
  for (int rank = 0; rank < std::ssize(links_); rank++) {
    while (await_reply(lock, rank, kPatience)) {
    }
  }
}

}  // namespace sundog::cuda
