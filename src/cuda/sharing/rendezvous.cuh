// Sends and receives between ranks that share a GPU, where some are too long for one block.
//
// A message that fits a slot goes through the FIFO of its sender and receiver, so its sender need
// not wait. A longer one goes from buffer to buffer. Each end posts its buffer at their rendezvous,
// and the second to post copies, if it can reach the other's buffer. If not, the first does; and
// if neither can, the message takes the FIFO, a slot at a time. Either way its size goes through
// the FIFO first, as a label, for a receiver that expects a short one.
//
// A set of messages takes one or more kernels. Each copies whatever can move when it starts, with
// the whole GPU. Its last block then waits until more can, and leaves that to the next kernel. The
// last kernel's last block does all that remains, so their number affects only the speed.
#pragma once

#include "cuda/sharing/grid.cuh"

namespace sundog::cuda {

// One thread's view of one queue. None of its calls waits.
template <int Capacity>
class MessageQueue {
 public:
  SUNDOG_INLINE MessageQueue(const arch::Gpu& gpu, const RendezvousLaunch<Capacity>& launch,
                             QueueState& state)
      : gpu_(gpu), launch_(launch), team_(launch.messages.team), state_(state) {}

  SUNDOG_INLINE void start_at(int index) const {
    state_ = {index, Rendezvous::kPost, false, false, 0, 0, {}};
    if (index >= 0 && message().bytes <= launch_.slot_bytes) {
      state_.order = Rendezvous::kUseFifo;
      state_.has_label = true;  // its one slot has it
    }
  }

  SUNDOG_INLINE bool is_open() const { return state_.message >= 0; }
  SUNDOG_INLINE bool can_copy() const { return state_.copy.dest != nullptr; }
  SUNDOG_INLINE int pe() const { return team_.members[message().peer].pe; }

  // Whether nothing is to be done here until the peer gives an order, and releases the stream.
  SUNDOG_INLINE bool awaits_order() const {
    return state_.order == Rendezvous::kAwait && (state_.has_label || !message().is_send);
  }

  // Goes on until there is something to copy, or until the peer must act.
  SUNDOG_INLINE void advance() const {
    SUNDOG_NO_UNROLL
    while (is_open() && !can_copy() && !state_.has_wrong_size) {
      if (!state_.has_label && next_slot() != nullptr) {
        fifo().pass(message().is_send, gpu_.scope);
        state_.has_label = true;
      }
      if (state_.order == Rendezvous::kPost) state_.order = post();
      if (state_.order == Rendezvous::kAwait) state_.order = take_order();
      if (state_.order == Rendezvous::kCopy) return prepare_direct_copy();
      if (state_.order == Rendezvous::kAwait || !state_.has_label) return;
      if (state_.order == Rendezvous::kUseFifo) return prepare_slots_copy();
      start_at(message().next);
    }
  }

  // The next advance() finds it again, unless the peer has withdrawn since.
  SUNDOG_INLINE void forget_copy() const { state_.copy = {}; }

  // After the copy, and a sync of all who made it.
  SUNDOG_INLINE void commit() const {
    if (!can_copy()) return;
    state_.moved += state_.copy.bytes;
    state_.copy = {};
    if (state_.order == Rendezvous::kCopy) {
      give_order(Rendezvous::kDone);
      state_.order = Rendezvous::kDone;
      return;
    }
    fifo().pass(message().is_send, gpu_.scope);
    if (state_.moved == message().bytes) start_at(message().next);
  }

  // Keeps a peer that comes later from touching this end's buffer.
  SUNDOG_INLINE void withdraw() const {
    if (!is_open() || state_.order != Rendezvous::kAwait) return;
    const std::uint64_t posts = arch::fetch_update<std::uint64_t>(
        &rendezvous().posts, arch::Update::kOr, Rendezvous::kWithdrawn, 0, gpu_.scope);
    const bool is_alone = posts == state_.posts && posts % 2 != 0;
    if (is_alone || (posts & Rendezvous::kWithdrawn) != 0) return;
    await_peers_copy([&] { return take_order() != Rendezvous::kAwait; });
  }

  SUNDOG_INLINE void report_wrong_size() const {
    gpu_.fail({arch::Problem::kMessageSize, {std::uint64_t(pe()), state_.moved, message().bytes}});
  }

 private:
  SUNDOG_INLINE const coll::Message& message() const {
    return outputs_of_kernel().messages[state_.message];
  }
  SUNDOG_INLINE int sender() const { return message().is_send ? team_.rank : message().peer; }
  SUNDOG_INLINE int receiver() const { return message().is_send ? message().peer : team_.rank; }

  SUNDOG_INLINE MessageState& state_of(int rank) const {
    return *reinterpret_cast<MessageState*>(reinterpret_cast<char*>(launch_.first_state) +
                                            std::size_t{launch_.messages.staging.stride} * rank);
  }
  SUNDOG_INLINE Rendezvous& rendezvous() const { return state_of(sender()).rendezvous[receiver()]; }
  SUNDOG_INLINE const MessageEnd& other_end() const {
    return rendezvous().ends[!message().is_send];
  }
  SUNDOG_INLINE coll::ChunkFifo fifo() const {
    return launch_.messages.staging.message_fifo(sender(), receiver(), 0);
  }

  // With its label written, or checked.
  SUNDOG_INLINE char* next_slot() const {
    char* const slot = fifo().next_slot(message().is_send, gpu_.scope);
    if (slot == nullptr) return nullptr;
    if (message().is_send) arch::store_relaxed(&fifo().label(slot), message().bytes, gpu_.scope);
    if (message().is_send || fifo().label(slot) == message().bytes) return slot;
    state_.has_wrong_size = true;
    state_.moved = fifo().label(slot);
    return nullptr;
  }

  SUNDOG_INLINE Rendezvous::Order post() const {
    const coll::Message& own = message();
    const int word = launch_.wait_words.own;
    std::uint32_t* const awaited = &state_of(team_.rank).awaited;
    rendezvous().ends[own.is_send] = {own.at_peer, own.bytes, word, own.next >= 0};
    if (word != WaitWords::kNone) fetch_add(awaited, 1U, gpu_.scope);
    arch::fence_release(gpu_.scope);
    state_.posts = fetch_add<std::uint64_t>(&rendezvous().posts, 1, gpu_.scope) + 1;
    if (state_.posts % 2 != 0 || (state_.posts & Rendezvous::kWithdrawn) != 0) {
      return Rendezvous::kAwait;
    }
    arch::fence_acquire(gpu_.scope);

    // Sizes that differ take the FIFO, where the receiver finds out.
    const bool agree = other_end().bytes == own.bytes;
    if (agree && other_end().buffer == nullptr && own.at_peer != nullptr) {
      give_order(Rendezvous::kCopy);
      return Rendezvous::kAwait;
    }
    if (word != WaitWords::kNone) fetch_add(awaited, ~0U, gpu_.scope);
    if (agree && other_end().buffer != nullptr) return Rendezvous::kCopy;
    give_order(Rendezvous::kUseFifo);
    return Rendezvous::kUseFifo;
  }

  // The peer's stream goes on once it has its last order, or one that it must act on.
  SUNDOG_INLINE void give_order(Rendezvous::Order order) const {
    const MessageEnd other = other_end();  // which its next post overwrites
    arch::store_release<std::uint32_t>(&rendezvous().orders[!message().is_send], order, gpu_.scope);
    if (other.wait_word == WaitWords::kNone) return;
    arch::fence_release(gpu_.scope);
    const bool is_last = fetch_add(&state_of(message().peer).awaited, ~0U, gpu_.scope) == 1;
    if (is_last || other.has_more || order != Rendezvous::kDone) {
      release_stream(wait_word(launch_.wait_words, team_.members[message().peer], other.wait_word));
    }
  }

  SUNDOG_INLINE Rendezvous::Order take_order() const {
    std::uint32_t* const word = &rendezvous().orders[message().is_send];
    const auto order = static_cast<Rendezvous::Order>(arch::load_acquire(word, gpu_.scope));
    if (order != Rendezvous::kAwait) arch::store_relaxed(word, 0U, gpu_.scope);
    return order;
  }

  SUNDOG_INLINE void prepare_copy(char* own, char* other, std::size_t bytes) const {
    state_.copy = message().is_send ? Copy{other, own, bytes} : Copy{own, other, bytes};
  }

  SUNDOG_INLINE void prepare_direct_copy() const {
    if ((arch::load_relaxed(&rendezvous().posts, gpu_.scope) & Rendezvous::kWithdrawn) != 0) return;
    prepare_copy(message().buffer, other_end().buffer, message().bytes);
  }

  // The FIFO's own slots are short, so each has a long one that stands in for it.
  SUNDOG_INLINE void prepare_slots_copy() const {
    char* slot = next_slot();
    if (slot == nullptr) return;
    if (message().bytes > coll::ChunkFifo::kSlotBytes) {
      const unsigned index = receiver() * coll::ChunkFifo::kSlots + fifo().index_of(slot);
      slot = reinterpret_cast<char*>(&state_of(sender()) + 1) + index * launch_.slot_bytes;
    }
    const std::size_t bytes =
        arch::lesser<std::size_t>(message().bytes - state_.moved, launch_.slot_bytes);
    prepare_copy(bytes != 0 ? message().buffer + state_.moved : slot, slot, bytes);
  }

  const arch::Gpu& gpu_;
  const RendezvousLaunch<Capacity>& launch_;
  const coll::TeamView& team_;
  QueueState& state_;
};

// One kernel's part in a set of messages. A block has a thread for each queue.
template <int Capacity>
class MessagePass {
 public:
  SUNDOG_INLINE MessagePass(const arch::FullBlock& block, const RendezvousLaunch<Capacity>& launch)
      : block_(block), launch_(launch), queue_(block, launch, queues()[block.rank()]) {}

  SUNDOG_INLINE void run() const {
    const bool has_failed = block_.has_failed();
    if (plans_in_every_block() ? copy_by_own_plan(has_failed) : copy_by_one_plan(has_failed)) {
      finish(has_failed);
    }
  }

 private:
  enum Verdict : std::uint32_t { kIdle = 1, kCopies };

  // A block's copy of the states.
  static SUNDOG_INLINE QueueState* queues() {
    __shared__ QueueState queues[kSharingThreads];
    return queues;
  }

  SUNDOG_INLINE MessageState& own() const {
    return *reinterpret_cast<MessageState*>(reinterpret_cast<char*>(launch_.first_state) +
                                            std::size_t{launch_.messages.staging.stride} *
                                                launch_.messages.team.rank);
  }
  SUNDOG_INLINE bool has_queue() const {
    return static_cast<int>(block_.rank()) < launch_.messages.queues;
  }
  SUNDOG_INLINE int count(bool holds) const { return __syncthreads_count(holds); }

  SUNDOG_INLINE void load_queues() const {
    queue_.start_at(-1);
    if (has_queue()) queues()[block_.rank()] = own().queues[block_.rank()];
    block_.sync();
  }
  SUNDOG_INLINE void store_queues() const {
    if (has_queue()) own().queues[block_.rank()] = queues()[block_.rank()];
  }

  // Only one block may post at a rendezvous, but to look at a FIFO changes nothing.
  SUNDOG_INLINE bool plans_in_every_block() const {
    return !launch_.has_rendezvous && launch_.messages.queues <= 32;
  }

  // Returns whether there is anything to copy.
  SUNDOG_INLINE bool plan(bool has_failed) const {
    if (launch_.is_first) {
      queue_.start_at(has_queue() ? static_cast<int>(block_.rank()) : -1);
      if (blockIdx.x == 0 && block_.rank() == 0) own().since = arch::milliseconds();
    } else {
      load_queues();
      queue_.forget_copy();
    }
    if (!has_failed) queue_.advance();
    return count(queue_.can_copy()) != 0;
  }

  // These two return whether this block is the last.
  SUNDOG_INLINE bool copy_by_one_plan(bool has_failed) const {
    const auto decide = [&] {
      const bool has_copies = plan(has_failed);
      store_queues();
      block_.sync();
      return has_copies ? kCopies : kIdle;
    };
    const bool has_copies = decide_for_grid(block_, own().grid, decide) == kCopies;
    if (blockIdx.x != 0 && has_copies) load_queues();
    if (has_copies) copy(blockIdx.x, gridDim.x);
    if (!exit_grid(block_, own().grid, 0).is_last) return false;
    if (blockIdx.x != 0 && !has_copies) load_queues();
    if (has_copies) queue_.commit();
    return true;
  }

  // This saves waiting for block 0. A slot may come free while the blocks look, so each flags the
  // queues that it has left out, and those are copied again later.
  SUNDOG_INLINE bool copy_by_own_plan(bool has_failed) const {
    if (plan(has_failed)) copy(blockIdx.x, gridDim.x);
    const Exit exit =
        exit_grid(block_, own().grid, __ballot_sync(~0U, queue_.is_open() && !queue_.can_copy()));
    if (!exit.is_last) return false;
    if (has_queue() && (exit.flags >> block_.rank() & 1) != 0) queue_.forget_copy();
    queue_.commit();
    return true;
  }

  // A copy's tiles are dealt out to the blocks in turn, and each queue starts at another block.
  SUNDOG_INLINE void copy(unsigned index, unsigned blocks) const {
    constexpr std::size_t kTile = 2 * arch::kLeaderTile;
    const unsigned step = blocks / launch_.messages.queues;
    SUNDOG_NO_UNROLL
    for (int queue = 0; queue < launch_.messages.queues; queue++) {
      const Copy whole = queues()[queue].copy;
      const arch::Tiles tiles{index * kTile, kTile, blocks * kTile, whole.bytes};
      tiles.for_each([&](std::size_t at, std::size_t bytes) SUNDOG_LAMBDA {
        arch::copy_each<arch::Passing::kNeither>(block_, 1, bytes, [&](int /*only*/) {
          return arch::Piece{whole.dest + at, whole.source + at, bytes};
        });
      });
      index += (index < step ? blocks : 0) - step;
    }
  }

  // For the last block. It returns when the next kernel should start, or when all is done.
  SUNDOG_INLINE void finish(bool has_failed) const {
    // The next kernel holds up a hardware queue, in which there may be work that a peer waits for.
    constexpr std::uint32_t kMillisecondsForAPass = 4;
    // Copies that come soon after each other are worth one kernel.
    constexpr unsigned kPollsForAllQueues = 256;

    const std::uint32_t start = arch::milliseconds();
    const QueueState& state = queues()[block_.rank()];
    arch::Gpu::Backoff backoff;
    bool goes_on = !has_failed;
    SUNDOG_NO_UNROLL
    for (unsigned polls_with_copies = 0;;) {
      if (goes_on) queue_.advance();
      if (!block_.all(goes_on && !state.has_wrong_size)) give_up();
      const int open = count(queue_.is_open());
      if (open == 0) break;
      const int ready = count(queue_.can_copy());
      if (ready != 0 && (launch_.is_last || count(state.copy.bytes > kMostBytesOfLastBlock) == 0)) {
        copy(0, 1);
        block_.sync();
        queue_.commit();
        continue;
      }
      if (!launch_.is_last) {
        if (launch_.wait_words.own != WaitWords::kNone && hold()) break;
        if (ready == open || (ready != 0 && ++polls_with_copies > kPollsForAllQueues)) break;
        if (!block_.all(arch::milliseconds() - start <= kMillisecondsForAPass)) {
          if (!block_.all(look())) give_up();
          break;
        }
      }
      goes_on = !backoff.is_time_to_look() || look();
    }
    store_queues();
  }

  SUNDOG_INLINE bool look() const {
    return !queue_.is_open() || report_wait(block_, queue_.pe(), own().since);
  }

  // Leaves the wait to the stream, if only the peers have anything to do.
  SUNDOG_INLINE bool hold() const {
    const auto is_passive = [&] { return block_.all(!queue_.is_open() || queue_.awaits_order()); };
    if (!is_passive()) return false;
    const coll::TeamView& team = launch_.messages.team;
    WaitWord& word = wait_word(launch_.wait_words, team.members[team.rank], launch_.wait_words.own);
    if (block_.rank() == 0) {
      int first = 0;
      while (queues()[first].message < 0) first++;
      hold_stream(word, block_.call, MessageQueue<Capacity>(block_, launch_, queues()[first]).pe());
    }
    block_.sync();
    queue_.advance();
    const bool waits = is_passive() && count(queue_.is_open()) != 0;
    if (!waits && block_.rank() == 0) release_stream(word);
    return true;
  }

  [[noreturn]] SUNDOG_INLINE void give_up() const {
    QueueState& state = queues()[block_.rank()];
    queue_.withdraw();
    state.order = Rendezvous::kPost;  // so that a later kernel does not again
    store_queues();
    block_.sync();
    if (state.has_wrong_size) queue_.report_wrong_size();
    arch::give_up(block_.device_status);
  }

  const arch::FullBlock& block_;
  const RendezvousLaunch<Capacity>& launch_;
  MessageQueue<Capacity> queue_;
};

}  // namespace sundog::cuda
