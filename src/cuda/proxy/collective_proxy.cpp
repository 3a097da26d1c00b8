#include "cuda/proxy/collective_proxy.h"

#include "base/detached.h"
#include "base/threads.h"
#include "net/remote_messages.h"

namespace sundog::cuda {
namespace {

// A program may have a thousand teams, so only the world's bounce buffers are large.
constexpr std::size_t kBounceBufferBytes = 64 << 10;
constexpr std::size_t kWorldBounceBufferBytes = 512 << 10;

}  // namespace

CollectiveProxy::CollectiveProxy(const Device& device, CudaNetProxy& net_proxy, Team& team,
                                 Serves serves)
    : device_(device),
      net_proxy_(net_proxy),
      team_(team),
      tag_(team.next_tag()),
      bounce_bytes_(team.is_world() ? kWorldBounceBufferBytes : kBounceBufferBytes),
      memory_(device.physical().pin(2 * bounce_bytes_ + sizeof(coll::ProxyMailbox) +
                                    team.size() * sizeof(coll::Member))),
      mailbox_(*memory_.at<coll::ProxyMailbox>(2 * bounce_bytes_)),
      view_(team.view()) {
  if (serves == Serves::kCollectives) hierarchical_ = team.make_hierarchical(tag_);
  auto* const members = memory_.at<coll::Member>(2 * bounce_bytes_ + sizeof(coll::ProxyMailbox));
  std::copy_n(team.view().members, team.size(), members);
  view_.members = memory_.on_gpu(members);
  view_.scratch = nullptr;
  view_.mailbox = memory_.on_gpu(&mailbox_);
  view_.slot = device.domains().slot_of(device.world().pe());
  net_proxy.server().listen(view_.mailbox, [this] { ring_doorbell(); });
}

CollectiveProxy::~CollectiveProxy() {
  net_proxy_.server().listen(view_.mailbox, {});
  worker_.request_stop();
  doorbell_.release();
}

void CollectiveProxy::ring_doorbell() {
  if (!worker_.joinable()) {
    const SignalsBlocked blocked;
    worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }
  doorbell_.release();
}

// After an error the team is out of step, and the world's failure releases the kernel.
void CollectiveProxy::work(const std::stop_token& stop) {
  const OwnThread mark("proxy");
  try {
    for (doorbell_.acquire(); !stop.stop_requested(); doorbell_.acquire()) carry_out_call();
  } catch (const std::exception& error) {
    device_.world().monitor().suspect(failure_in(device_.world().peers(), mailbox_.name, error));
  }
}

void CollectiveProxy::carry_out_call() {
  const CallScope scope({.name = mailbox_.name, .waiter = Waiter::kKernel});
  if (hierarchical_) {
    hierarchical_->run(mailbox_.call, *this);
  } else {
    exchange_messages();
  }
  request({});
}

void CollectiveProxy::exchange_messages() {
  std::vector<coll::Message> messages(mailbox_.message_count);
  if (mailbox_.message_list == nullptr) {
    std::copy_n(mailbox_.messages, messages.size(), messages.begin());
  } else {
    load(reinterpret_cast<char*>(messages.data()),
         reinterpret_cast<const char*>(mailbox_.message_list), std::span(messages).size_bytes());
  }
  exchange_remote(*team_.world().network(), team_.view(), tag_, messages, *this);
}

unsigned CollectiveProxy::bounce_load(std::size_t bytes, std::size_t at) const {
  return static_cast<unsigned>(std::min(bounce_bytes_, bytes - at));
}

// The kernel copies to or from one bounce buffer while the host empties or fills the other.
char* CollectiveProxy::bounce_buffer(std::size_t at) const {
  return memory_.at<char>(at % (2 * bounce_bytes_));
}

void CollectiveProxy::load(char* host, const char* buffer, std::size_t bytes) {
  request({memory_.on_gpu(bounce_buffer(0)), buffer, bounce_load(bytes, 0)});
  for (std::size_t at = 0; at < bytes; at += bounce_bytes_) {
    const std::size_t next = at + bounce_bytes_;
    next < bytes
        ? request({memory_.on_gpu(bounce_buffer(next)), buffer + next, bounce_load(bytes, next)})
        : await_ack();
    std::memcpy(host + at, bounce_buffer(at), bounce_load(bytes, at));
  }
}

void CollectiveProxy::store(char* buffer, const char* host, std::size_t bytes) {
  await_ack();
  for (std::size_t at = 0; at < bytes; at += bounce_bytes_) {
    std::memcpy(bounce_buffer(at), host + at, bounce_load(bytes, at));
    request({buffer + at, memory_.on_gpu(bounce_buffer(at)), bounce_load(bytes, at)});
  }
}

void CollectiveProxy::request(const arch::Piece& piece) {
  await_ack();
  mailbox_.request = piece;
  arch::store_release(&mailbox_.requested, mailbox_.requested + 1, arch::Scope::kSystem);
}

void CollectiveProxy::await_ack() const {
  arch::wait(device_.world().cpu(), arch::kAnyPe, [&] {
    return arch::load_acquire(&mailbox_.acked, arch::Scope::kSystem) == mailbox_.requested;
  });
}

}  // namespace sundog::cuda
