#include "cuda/message_launcher.h"

#include <algorithm>

#include "base/error.h"
#include "cuda/sizing.h"

namespace sundog::cuda {
namespace {

// Addresses for 40 million messages.
constexpr std::size_t kMaxListBytes = 1 << 30;

}  // namespace

MessageLauncher::MessageLauncher(const Device& device, CudaNetProxy* net_proxy, Team& team,
                                 const coll::TeamView& view, const coll::Staging& staging,
                                 Sharing* sharing)
    : device_(device), team_(team), view_(view), staging_(staging), sharing_(sharing) {
  if (view.size < team.size())
    proxy_.emplace(device, *net_proxy, team, CollectiveProxy::Serves::kMessages);
}

void MessageLauncher::enqueue(std::span<const coll::Message> messages, CUstream stream,
                              Queueing queueing) {
  const Kernels& kernels = device_.kernels();
  if (sharing_ != nullptr && !fit_one_block(messages)) {
    QueuedMessages queued = queue_messages(team_, team_, messages);
    share_buffers(queued.all, stream);
    return queued.all.size() > kFewMessages
               ? start_passes<kManyMessages>(kernels.many_rendezvous, queued, stream, queueing)
               : start_passes<kFewMessages>(kernels.few_rendezvous, queued, stream, queueing);
  }
  const QueuedMessages queued =
      queue_messages(team_, team_.p2p_team(), without_driver_copies(messages, stream));
  if (queued.all.empty()) return;
  const Device::Grid grid = message_grid(staging_, queued.near(), !queued.far().empty());
  if (const auto brief = brief_grid(staging_, queued)) {
    device_.enqueue(kernels.brief_messages, *brief, stream,
                    launch_for<kFewMessages>(queued, stream));
  } else if (queued.all.size() > kFewMessages) {
    device_.enqueue(kernels.many_messages, grid, stream, launch_for<kManyMessages>(queued, stream));
  } else {
    device_.enqueue(kernels.few_messages, grid, stream, launch_for<kFewMessages>(queued, stream));
  }
}

// A rank's n-th send to itself goes with its n-th receive from itself. Long ones are plain copies.
std::vector<coll::Message> MessageLauncher::without_driver_copies(
    std::span<const coll::Message> messages, CUstream stream) const {
  constexpr std::int16_t kCopied = -1;
  std::vector<coll::Message> rest(messages.begin(), messages.end());
  const auto next_own = [&](auto from, bool is_send) {
    return std::find_if(from, rest.end(), [&](const coll::Message& message) {
      return message.peer == team_.rank() && message.is_send == is_send;
    });
  };
  for (auto send = next_own(rest.begin(), true), receive = next_own(rest.begin(), false);
       send != rest.end() && receive != rest.end();
       send = next_own(send + 1, true), receive = next_own(receive + 1, false)) {
    if (send->bytes == receive->bytes &&
        copy_by_driver(receive->buffer, send->buffer, send->bytes, stream)) {
      send->peer = receive->peer = kCopied;
    }
  }
  std::erase_if(rest, [](const coll::Message& message) { return message.peer == kCopied; });
  return rest;
}

template <int Capacity>
MessageLaunch<Capacity> MessageLauncher::launch_for(const QueuedMessages& queued, CUstream stream) {
  MessageLaunch<Capacity> launch{
      .context = device_.kernel_context(),
      .team = view_,
      .staging = staging_,
      .proxy = proxy_ ? proxy_->proxy() : ProxyHandle{},
      .exits = reinterpret_cast<std::uint64_t*>(view_.scratch + coll::scratch::kExitCounts) + 1,
      .queues = queued.queues,
      .count = queued.near_count,
      .far_count = static_cast<int>(queued.far().size())};
  if (queued.all.size() <= Capacity) {
    std::ranges::copy(queued.all, launch.messages);
  } else {
    launch.list = store(queued.all, stream);
    launch.progress = reinterpret_cast<coll::Progress*>(list_memory_->start());
  }
  return launch;
}

// No peer reads a medium message in place unless its sender waits, which takes a receive.
void MessageLauncher::share_buffers(std::span<coll::Message> messages, CUstream stream) const {
  const bool only_sends = std::ranges::all_of(messages, &coll::Message::is_send);
  const bool is_captured = capture_of(stream).has_value();
  for (coll::Message& message : messages) {
    if (message.bytes > (only_sends ? sharing_->slot_bytes : kLongestShortMessage) &&
        !sharing_->buffers->exports().share(message.buffer, message.bytes, is_captured,
                                            message.peer, {&message.at_peer, 1})) {
      message.at_peer = nullptr;
    }
  }
}

// See sharing/message_pass.cuh. Only the first pass can expect a long wait.
template <int Capacity>
void MessageLauncher::start_passes(CUfunction kernel, const QueuedMessages& queued, CUstream stream,
                                   Queueing queueing) {
  const Passes passes = passes_for(queued, sharing_->slot_bytes);
  const int* word =
      passes.has_rendezvous ? sharing_->word_for(passes.bytes / 2, queueing) : nullptr;
  // A stream that wakes during a copy spends a pass on waiting for it.
  const bool has_long_queues = std::ssize(queued.all) > queued.queues;
  const int wide = sharing_->may_block(queueing)
                       ? passes.count + (word != nullptr && has_long_queues ? 1 : 0)
                       : 1;
  const int count = std::max(wide, word != nullptr ? 2 : 1);
  RendezvousLaunch<Capacity> launch{launch_for<Capacity>(queued, stream),
                                    sharing_->message_state,
                                    {},
                                    sharing_->slot_bytes,
                                    passes.has_rendezvous,
                                    passes.has_receives,
                                    false,
                                    false};
  std::uint64_t* const exits = launch.messages.exits;
  for (int pass = 0; pass < count; pass++) {
    launch.is_first = pass == 0;
    launch.is_last = pass == count - 1;
    launch.messages.exits = launch.is_last ? exits : nullptr;
    launch.wait_words = sharing_->stream_waits.for_kernels(launch.is_first ? word : nullptr);
    const bool follows_wait = pass == 1 && word != nullptr;
    if (follows_wait) sharing_->stream_waits.enqueue_wait(*word, stream);
    Device::launch(kernel, copy_grid(device_.placement(), pass < wide ? passes.bytes : 0), stream,
                   launch, follows_wait ? Device::Start::kInTurn : device_.start_on(stream));
  }
}

// The list travels as kernels' arguments, since a graph keeps those for as long as it lives.
coll::Message* MessageLauncher::store(std::span<const coll::Message> messages, CUstream stream) {
  const std::size_t offset = sizeof(coll::Progress) * staging_.fifo_channels * 2 * view_.size;
  const std::size_t bytes = arch::round_up(offset + messages.size_bytes(), Segment::kGranule);
  if (bytes > list_bytes_) {
    const RelaxedCapture relaxed;
    if (!list_memory_) list_memory_.emplace(device_.context(), kMaxListBytes);
    if (bytes > kMaxListBytes || !list_memory_->create(list_bytes_, bytes - list_bytes_)) {
      fail(Cause::kGpu, "the GPU has no room to list {} messages; put fewer in a group",
           messages.size());
    }
    list_bytes_ = bytes;
  }
  auto* const list = reinterpret_cast<coll::Message*>(list_memory_->start() + offset);
  for (std::size_t at = 0; at < messages.size(); at += kManyMessages) {
    StoreLaunch launch{list + at, std::min<int>(kManyMessages, messages.size() - at)};
    std::ranges::copy(messages.subspan(at, launch.count), launch.messages);
    Device::launch(device_.kernels().store_messages, {.threads = kManyMessages}, stream, launch);
  }
  return list;
}

}  // namespace sundog::cuda
