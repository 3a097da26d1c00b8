#include "bootstrap/fd_channel.h"

#include <cerrno>

#include "base/error.h"
#include "bootstrap/wire.h"

namespace sundog::bootstrap {
namespace {

constexpr std::chrono::seconds kSendPatience(120);

// The next request, or nothing if the deadline comes first.
std::optional<Request> await_request(Listener& listener, Deadline deadline) {
  for (;;) {
    if (std::optional<Request> request = listener.next()) return request;
    std::vector<pollfd> sockets = listener.sockets();
    if (Clock::now() >= deadline || !await_any(sockets, deadline)) return std::nullopt;
  }
}

}  // namespace

FdChannel::FdChannel()
    : address_(wire::to_hex(std::as_bytes(std::span(&listener_.address(), 1)))) {}

void FdChannel::send(const std::string& address, std::uint64_t tag, int fd) {
  Address destination{};
  if (!wire::from_hex(address, std::as_writable_bytes(std::span(&destination, 1)))) {
    fail(Cause::kArgument, "the address to send a descriptor to is not one that a courier gave");
  }
  if (fd < 0) fail(Cause::kArgument, "{} is not a descriptor that can be sent", fd);
  std::string body;
  wire::put_number(body, tag);
  const Transfer outcome = call(destination, body, deadline_after(kSendPatience), fd).outcome;
  if (outcome == Transfer::kHungUp) {
    fail(Cause::kPeer,
         "cannot share memory with a peer that has ended, runs as another user or is on another "
         "host; look for an earlier message from it");
  }
  if (outcome == Transfer::kTimedOut) {
    fail(Cause::kSystem,
         "cannot share memory: for {} s too many descriptors have waited to be received; look for "
         "a stopped peer, or raise the limit on open files (ulimit -n)",
         kSendPatience.count());
  }
}

// One thread at a time listens, for all of them, and wakes the others at each arrival.
Descriptor FdChannel::receive(std::uint64_t tag, std::chrono::milliseconds patience) {
  const Deadline deadline = deadline_after(patience);
  std::unique_lock lock(mutex_);
  for (bool time_left = true;;) {
    if (auto parcel = arrived_.extract(tag)) return std::move(parcel.mapped());
    if (!time_left) return {};
    time_left = turn_taken_ ? turn_ended_.wait_until(lock, deadline) == std::cv_status::no_timeout
                            : take_turn(lock, deadline);
  }
}

// Takes in one descriptor, for whichever thread. False if none comes by the deadline.
bool FdChannel::take_turn(std::unique_lock<std::mutex>& lock, Deadline deadline) {
  const auto end_turn = [&] {
    lock.lock();
    turn_taken_ = false;
    turn_ended_.notify_all();
  };
  turn_taken_ = true;
  lock.unlock();
  std::optional<Request> request;
  try {
    request = await_request(listener_, deadline);
  } catch (...) {
    end_turn();
    throw;
  }
  end_turn();
  if (!request) return false;

  std::string_view body = request->body;
  const std::optional<std::uint64_t> tag = wire::take_number(body);
  if (!tag || !body.empty()) return true;
  if (!request->enclosed) {
    errno = EMFILE;  // for which the kernel drops a descriptor and delivers the rest
    fail_errno("receive a descriptor from a peer");
  }
  arrived_.emplace(*tag, std::move(request->enclosed));
  return true;
}

}  // namespace sundog::bootstrap
