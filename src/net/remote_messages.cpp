#include "net/remote_messages.h"

#include <algorithm>
#include <deque>
#include <map>

namespace sundog {
namespace {

// The messages to one peer, or from one, in chunks. Each begins with the size of its message, so a
// receiver sees any disagreement before it stores a byte.
class RemoteQueue {
 public:
  RemoteQueue(Network& network, const coll::TeamView& team, std::uint64_t tag,
              StagingCopier& copier, const coll::Message& first)
      : network_(network),
        copier_(copier),
        tag_(tag),
        pe_(team.members[first.peer].pe),
        is_send_(first.is_send),
        chunk_bytes_(std::clamp<std::size_t>((8 << 20) / team.size, 4 << 10, 256 << 10)) {}

  void add(const coll::Message& message) { waiting_.push_back(message); }
  bool is_done() const { return waiting_.empty() && in_flight_.empty(); }
  int pe() const { return pe_; }

  // Returns whether it did anything.
  bool advance() {
    const bool finishes = !in_flight_.empty() && in_flight_.front().request->is_done();
    if (finishes) finish_chunk();
    const bool starts = !waiting_.empty() && in_flight_.size() < kDepth;
    if (starts) start_chunk();
    return finishes || starts;
  }

 private:
  static constexpr std::size_t kDepth = 2;
  using Label = std::uint64_t;

  struct Chunk {
    char* own;
    std::size_t bytes;
    Label message_bytes;
    std::unique_ptr<char[]> packet;
    std::unique_ptr<Network::Request> request = {};  // last, so that it lets go of the packet first
  };

  void start_chunk() {
    const coll::Message& message = waiting_.front();
    const std::size_t bytes = std::min(chunk_bytes_, message.bytes - at_);
    Chunk& chunk = in_flight_.emplace_back(
        Chunk{message.buffer + at_, bytes, message.bytes,
              std::make_unique_for_overwrite<char[]>(sizeof(Label) + bytes)});
    at_ += bytes;
    if (at_ == message.bytes) {
      at_ = 0;
      waiting_.pop_front();
    }
    char* const packet = chunk.packet.get();
    constexpr auto kHost = Network::Where::kHost;
    if (!is_send_) {
      chunk.request = network_.receive(pe_, tag_, packet, sizeof(Label) + bytes, kHost);
      return;
    }
    std::memcpy(packet, &chunk.message_bytes, sizeof(Label));
    if (bytes != 0) copier_.load(packet + sizeof(Label), chunk.own, bytes);
    chunk.request = network_.send(pe_, tag_, packet, sizeof(Label) + bytes, kHost);
  }

  void finish_chunk() {
    const Chunk& chunk = in_flight_.front();
    Label sent = 0;
    std::memcpy(&sent, chunk.packet.get(), sizeof sent);
    if (sent != chunk.message_bytes) {
      network_.cpu().fail(
          {arch::Problem::kMessageSize, {std::uint64_t(pe_), sent, chunk.message_bytes}});
    }
    if (!is_send_ && chunk.bytes != 0) {
      copier_.store(chunk.own, chunk.packet.get() + sizeof sent, chunk.bytes);
    }
    in_flight_.pop_front();
  }

  Network& network_;
  StagingCopier& copier_;
  std::uint64_t tag_;
  int pe_;
  bool is_send_;
  std::size_t chunk_bytes_;

  std::deque<coll::Message> waiting_;
  std::size_t at_ = 0;  // in the first of those
  std::deque<Chunk> in_flight_;
};

}  // namespace

void exchange_remote(Network& network, const coll::TeamView& team, std::uint64_t tag,
                     std::span<const coll::Message> messages, StagingCopier& copier) {
  std::map<std::pair<int, bool>, RemoteQueue> queues;
  for (const coll::Message& message : messages) {
    queues.try_emplace({message.peer, message.is_send}, network, team, tag, copier, message)
        .first->second.add(message);
  }
  while (!queues.empty()) {
    network.wait(queues.begin()->second.pe(), [&] {
      bool has_moved = false;
      for (auto& [name, queue] : queues) has_moved |= queue.advance();
      return has_moved;
    });
    std::erase_if(queues, [](const auto& entry) { return entry.second.is_done(); });
  }
}

}  // namespace sundog
