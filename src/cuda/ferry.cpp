#include "cuda/ferry.h"

#include "base/threads.h"
#include "boot/detached.h"
#include "core/far_messages.h"

namespace sundog::cuda {
namespace {

// A program may have a thousand teams, so only the world's trays are large.
constexpr std::size_t kTrayBytes = 64 << 10;
constexpr std::size_t kWorldTrayBytes = 512 << 10;

}  // namespace

Ferry::Ferry(const Device& device, CudaGateway& gateway, Team& team, Serves serves)
    : device_(device),
      gateway_(gateway),
      team_(team),
      tag_(team.next_tag()),
      tray_bytes_(team.is_world() ? kWorldTrayBytes : kTrayBytes),
      memory_(device.physical().pin(2 * tray_bytes_ + sizeof(coll::Dock) +
                                    team.size() * sizeof(coll::Member))),
      dock_(*memory_.at<coll::Dock>(2 * tray_bytes_)),
      view_(team.view()) {
  if (serves == Serves::kCollectives) span_.emplace(team, tag_);
  auto* const members = memory_.at<coll::Member>(2 * tray_bytes_ + sizeof(coll::Dock));
  std::copy_n(team.view().members, team.size(), members);
  view_.members = memory_.on_gpu(members);
  view_.scratch = nullptr;
  view_.dock = memory_.on_gpu(&dock_);
  view_.slot = device.roster().slot_of(device.world().pe());
  gateway.server().listen(view_.dock, [this] { ring_bell(); });
}

Ferry::~Ferry() {
  gateway_.server().listen(view_.dock, {});
  worker_.request_stop();
  bell_.release();
}

void Ferry::ring_bell() {
  if (!worker_.joinable()) {
    const boot::SignalsBlocked blocked;
    worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }
  bell_.release();
}

// After an error the team is out of step, and the world's failure releases the kernel.
void Ferry::work(const std::stop_token& stop) {
  const OwnThread mark("ferry");
  try {
    for (bell_.acquire(); !stop.stop_requested(); bell_.acquire()) carry_out_call();
  } catch (const std::exception& error) {
    device_.world().suspect(device_.world().failure_of(dock_.name, error));
  }
}

void Ferry::carry_out_call() {
  note({.call = dock_.name, .waiter = Waiter::kKernel});
  if (span_) {
    span_->run(dock_.call, *this);
  } else {
    exchange_messages();
  }
  order({});
}

void Ferry::exchange_messages() {
  std::vector<coll::Message> messages(dock_.message_count);
  if (dock_.message_list == nullptr) {
    std::copy_n(dock_.messages, messages.size(), messages.begin());
  } else {
    load(reinterpret_cast<char*>(messages.data()),
         reinterpret_cast<const char*>(dock_.message_list), std::span(messages).size_bytes());
  }
  exchange_far(team_, tag_, messages, *this);
}

unsigned Ferry::tray_load(std::size_t bytes, std::size_t at) const {
  return static_cast<unsigned>(std::min(tray_bytes_, bytes - at));
}

// The kernel copies to or from one tray while the host empties or fills the other.
char* Ferry::tray(std::size_t at) const { return memory_.at<char>(at % (2 * tray_bytes_)); }

void Ferry::load(char* host, const char* buffer, std::size_t bytes) {
  order({memory_.on_gpu(tray(0)), buffer, tray_load(bytes, 0)});
  for (std::size_t at = 0; at < bytes; at += tray_bytes_) {
    const std::size_t next = at + tray_bytes_;
    next < bytes ? order({memory_.on_gpu(tray(next)), buffer + next, tray_load(bytes, next)})
                 : await_obedience();
    std::memcpy(host + at, tray(at), tray_load(bytes, at));
  }
}

void Ferry::store(char* buffer, const char* host, std::size_t bytes) {
  await_obedience();
  for (std::size_t at = 0; at < bytes; at += tray_bytes_) {
    std::memcpy(tray(at), host + at, tray_load(bytes, at));
    order({buffer + at, memory_.on_gpu(tray(at)), tray_load(bytes, at)});
  }
}

void Ferry::order(const arch::Piece& piece) {
  await_obedience();
  dock_.order = piece;
  arch::store_release(&dock_.ordered, dock_.ordered + 1, arch::Scope::kSystem);
}

void Ferry::await_obedience() const {
  arch::wait(device_.world().cpu(), arch::kAnyPe, [&] {
    return arch::load_acquire(&dock_.obeyed, arch::Scope::kSystem) == dock_.ordered;
  });
}

}  // namespace sundog::cuda
