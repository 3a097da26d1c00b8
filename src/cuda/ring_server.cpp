#include "cuda/ring_server.h"

#include "core/waits.h"

namespace sundog::cuda {

using rma::Request;
using rma::Ring;

void RingServer::listen(const coll::Dock* dock, std::function<void()> bell) {
  const std::lock_guard lock(bells_mutex_);
  if (bell) {
    bells_[dock] = std::move(bell);
  } else {
    bells_.erase(dock);
  }
}

// All that has come is issued before any of it is waited for, so many threads' gets share one
// round trip.
bool RingServer::look() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  const std::uint32_t first = next_;
  for (; next_ - first < Ring::kSlots; next_++) {
    Request& request = slots_[next_ % Ring::kSlots];
    const std::uint32_t filled = Ring::lap_of(next_) + Request::kFilled;
    if (arch::load_acquire(&request.state, arch::Scope::kSystem) != filled) break;
    issue(request) ? unfinished_.push_back(next_) : finish(next_);
  }
  if (!unfinished_.empty()) network_.quiet();
  for (const std::uint32_t ticket : unfinished_) finish(ticket);
  unfinished_.clear();
  return next_ != first;
}

bool RingServer::issue(Request& request) {
  const Place place{heap_, request.offset};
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
    case Request::kDock: {
      const std::lock_guard lock(bells_mutex_);
      if (const auto bell = bells_.find(buffer); bell != bells_.end()) bell->second();
      return false;
    }
  }
  fail(Cause::kGpu, "a kernel has overwritten Sundog's requests; look for a wild store");
}

void RingServer::finish(std::uint32_t ticket) {
  Request& request = slots_[ticket % Ring::kSlots];
  const std::uint32_t step = request.is_awaited ? std::uint32_t{Request::kAnswered} : Ring::kSlots;
  arch::store_release(&request.state, Ring::lap_of(ticket) + step, arch::Scope::kSystem);
}

}  // namespace sundog::cuda
