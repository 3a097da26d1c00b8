#include "cuda/proxy/collective_proxy.h"

#include <future>

#include "base/detached.h"
#include "base/threads.h"
#include "net/remote_messages.h"

namespace sundog::cuda {
namespace {

// A program may have a thousand teams, so only the world's bounce buffers are large.
constexpr std::size_t kBounceBufferBytes = 64 << 10;
constexpr std::size_t kWorldBounceBufferBytes = 1 << 20;

// To start a thread takes about as long as to send half of this.
constexpr std::size_t kLeastBytesOfAChannel = 256 << 10;

}  // namespace

CollectiveProxy::CollectiveProxy(const Device& device, CudaNetProxy& net_proxy, Team& team,
                                 Serves serves)
    : device_(device),
      net_proxy_(net_proxy),
      team_(team),
      tag_(team.next_tag()),
      bounce_bytes_(team.is_world() ? kWorldBounceBufferBytes : kBounceBufferBytes),
      memory_(
          device.physical().pin(sizeof(coll::ProxyMailbox) + team.size() * sizeof(coll::Member))),
      mailbox_(*memory_.at<coll::ProxyMailbox>()),
      view_(team.view()) {
  channels_.push_back({device.physical().pin(2 * bounce_bytes_), nullptr});
  if (serves == Serves::kCollectives) open_channels();
  for (auto& copier : mailbox_.copiers) blocks_.emplace_back(device.world().cpu(), copier);
  auto* const members = memory_.at<coll::Member>(sizeof(coll::ProxyMailbox));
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

// One core is left to the program. With RDMA the card moves the data, so one network serves all.
void CollectiveProxy::open_channels() {
  World& world = team_.world();
  channels_[0].collective = team_.make_hierarchical(tag_, world.network());
  if (!team_.is_world()) return;
  const int wanted =
      world.settings().proxy_threads.value_or(std::max(world.cores_for_each_pe() - 1, 1));
  const int count =
      std::min<int>(std::ranges::min(team_.allgather(wanted)), coll::ProxyMailbox::kMaxBlocks);
  const bool uses_tcp = team_.spans_nodes() && world.peers().rdma_ports.empty();
  while (std::ssize(channels_) < count) {
    Network* const network = uses_tcp ? &world.add_data_network() : world.network();
    channels_.push_back({device_.physical().pin(2 * bounce_bytes_),
                         team_.make_hierarchical(team_.next_tag(), network)});
  }
}

unsigned CollectiveProxy::channels_for(const coll::Call& call) const {
  const std::size_t bytes = call.moves_data() ? call.longest_buffer(team_.view()) : 0;
  return std::clamp<std::size_t>(bytes / kLeastBytesOfAChannel, 1, channels_.size());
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
  do {
    doorbell_.acquire();
  } while (!stop.stop_requested() && carry_out_call());
}

// A copy of the mailbox's, which the next call may overwrite as soon as the last block has ended.
struct CollectiveProxy::Request {
  std::string name;
  coll::Call call;
  unsigned blocks;
  unsigned channels;
  std::array<std::atomic<unsigned>, coll::ProxyMailbox::kMaxBlocks> channels_done = {};  // by block
};

bool CollectiveProxy::carry_out_call() {
  Request request{mailbox_.name, mailbox_.call, mailbox_.blocks,
                  channels_[0].collective ? channels_for(mailbox_.call) : 1};
  std::vector<std::future<bool>> others;
  for (unsigned channel = 1; channel < request.channels; channel++) {
    others.push_back(std::async([&, channel] { return run_channel(request, channel); }));
  }
  bool has_succeeded = run_channel(request, 0);
  for (std::future<bool>& other : others) has_succeeded &= other.get();
  return has_succeeded;
}

// A block ends with its last channel, since a nearly full GPU may start the next only then. An
// error is reported at once, since only that ends the other channels' waits.
bool CollectiveProxy::run_channel(Request& request, unsigned index) try {
  const CallScope scope({.name = request.name.c_str(), .waiter = Waiter::kKernel});
  const Channel& channel = channels_[index];
  const unsigned block = index % request.blocks;
  BounceCopier copier(blocks_[block], channel.bounce_buffers, bounce_bytes_);
  if (channel.collective) {
    channel.collective->run(request.call, copier, {index, request.channels});
  } else {
    exchange_messages(copier);
  }
  if (++request.channels_done[block] == arch::divide_up(request.channels - block, request.blocks)) {
    blocks_[block].request({});
  }
  return true;
} catch (const std::exception& error) {
  device_.world().monitor().suspect(failure_in(device_.world().peers(), request.name, error));
  return false;
}

void CollectiveProxy::exchange_messages(StagingCopier& copier) {
  std::vector<coll::Message> messages(mailbox_.message_count);
  if (mailbox_.message_list == nullptr) {
    std::copy_n(mailbox_.messages, messages.size(), messages.begin());
  } else {
    copier.load(reinterpret_cast<char*>(messages.data()),
                reinterpret_cast<const char*>(mailbox_.message_list),
                std::span(messages).size_bytes());
  }
  exchange_remote(*team_.world().network(), team_.view(), tag_, messages, copier);
}

}  // namespace sundog::cuda
