#include "cuda/proxy/fifo_consumer.h"

namespace sundog::cuda {

using rma::ProxyFifo;
using rma::Request;

void FifoConsumer::listen(const coll::ProxyMailbox* mailbox, std::function<void()> doorbell) {
  const std::lock_guard lock(doorbells_mutex_);
  if (doorbell) {
    doorbells_[mailbox] = std::move(doorbell);
  } else {
    doorbells_.erase(mailbox);
  }
}

// All that has come is issued before any of it is waited for, so many threads' gets share one
// round trip.
bool FifoConsumer::look() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  const std::uint32_t first = next_;
  for (; next_ - first < ProxyFifo::kSlots; next_++) {
    Request& request = slots_[next_ % ProxyFifo::kSlots];
    const std::uint32_t filled = ProxyFifo::lap_of(next_) + Request::kFilled;
    if (arch::load_acquire(&request.state, arch::Scope::kSystem) != filled) break;
    issue(request) ? unfinished_.push_back(next_) : finish(next_);
  }
  if (!unfinished_.empty()) network_.quiet();
  for (const std::uint32_t ticket : unfinished_) finish(ticket);
  unfinished_.clear();
  return next_ != first;
}

bool FifoConsumer::issue(Request& request) {
  const RemoteAddress place = RemoteAddress::unpack(request.target);
  const bool has_payload = request.buffer == nullptr;
  char* const buffer = has_payload ? request.payload : request.buffer;
  switch (request.kind) {
    case Request::kPut:
      network_.put(request.pe, place, buffer, request.strides,
                   has_payload || request.is_awaited ? shmem::kOnReturn : shmem::kOnQuiet);
      return false;
    case Request::kGet:
      network_.get(request.pe, buffer, place, request.strides, shmem::kOnQuiet);
      return request.is_awaited;
    case Request::kPost:
      network_.post(request.pe, place, request.atomic);
      return false;
    case Request::kFetch: {
      const rma::Atomic atomic = request.atomic;
      request.atomic.value = 0;
      network_.fetch_into(request.pe, &request.atomic.value, place, atomic);
      return true;
    }
    case Request::kQuiet:
      return true;
    case Request::kCollective: {
      const std::lock_guard lock(doorbells_mutex_);
      if (const auto doorbell = doorbells_.find(buffer); doorbell != doorbells_.end())
        doorbell->second();
      return false;
    }
  }
  fail(Cause::kGpu, "a kernel has overwritten Sundog's requests; look for a wild store");
}

void FifoConsumer::finish(std::uint32_t ticket) {
  Request& request = slots_[ticket % ProxyFifo::kSlots];
  const std::uint32_t step =
      request.is_awaited ? std::uint32_t{Request::kAnswered} : ProxyFifo::kSlots;
  arch::store_release(&request.state, ProxyFifo::lap_of(ticket) + step, arch::Scope::kSystem);
}

}  // namespace sundog::cuda
