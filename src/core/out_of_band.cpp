#include "core/out_of_band.h"

#include <sys/mman.h>

#include "base/cancellation.h"
#include "bootstrap/rendezvous.h"

namespace sundog {

void OutOfBand::send(int pe, std::uint64_t tag, const Descriptor& descriptor) const {
  bootstrap::FdChannel::send(addresses_[domains().slot_of(pe)], tag, descriptor.get());
}

Descriptor OutOfBand::receive(int pe, std::uint64_t tag) {
  // Each look blocks for a while, so there is no point in spinning.
  const arch::Cpu unhurried{.hooks = &monitor_, .crowded = true};
  Descriptor descriptor;
  arch::wait(unhurried, pe, [&] {
    descriptor = fd_channel_.receive(tag, kWatchInterval);
    return static_cast<bool>(descriptor);
  });
  return descriptor;
}

void OutOfBand::send_message(int pe, std::uint64_t tag, std::string_view message) const {
  if (!domains().maps(pe)) {
    monitor_.control_plane()->network().watch(pe);
    return monitor_.control_plane()->send_out_of_band(pe, tag, message);
  }
  const Descriptor file(check_errno(memfd_create("sundog", MFD_CLOEXEC), "create shared memory"));
  check_errno(write(file.get(), message.data(), message.size()), "write shared memory");
  send(pe, tag, file);
}

std::optional<std::string> OutOfBand::receive_message(int pe, std::uint64_t tag) {
  if (!domains().maps(pe)) monitor_.control_plane()->network().watch(pe);
  const auto deadline = bootstrap::deadline_after(timeout_);
  do {
    constexpr auto kPatience = CancellationScope::kInterval;
    auto message = domains().maps(pe) ? await_on_node(tag, kPatience)
                                      : monitor_.control_plane()->await_out_of_band(tag, kPatience);
    if (message) return message;
    CancellationScope::poll();
  } while (bootstrap::Clock::now() < deadline);
  return std::nullopt;
}

std::optional<std::string> OutOfBand::await_on_node(std::uint64_t tag,
                                                    std::chrono::milliseconds patience) {
  const Descriptor file = fd_channel_.receive(tag, patience);
  if (!file) return std::nullopt;
  std::string message(check_errno(lseek(file.get(), 0, SEEK_END), "read shared memory"), '\0');
  check_errno(pread(file.get(), message.data(), message.size(), 0), "read shared memory");
  return message;
}

}  // namespace sundog
