// The kernel for a set of messages between ranks that share a GPU, where some are too long for one
// block. rendezvous.cuh has the protocol.
//
// A set takes one or more such kernels, its passes. Each copies whatever can move when it starts,
// with the whole GPU. Its last block then waits until more can, and leaves that to the next pass.
// The last pass's last block does all that remains, so their number affects only the speed.
#pragma once

#include "cuda/sharing/grid.cuh"
#include "cuda/sharing/rendezvous.cuh"

namespace sundog::cuda {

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
    // About as long as this one block would take to buffer a message.
    constexpr unsigned kPollsForReceivers = 128;
    // Even while other messages are open. A receiver that expects a short one finds out only so.
    constexpr std::uint32_t kMillisecondsForReceivers = 50;

    const std::uint32_t start = arch::milliseconds();
    const std::uint32_t since = own().since;
    const QueueState& state = queues()[block_.rank()];
    arch::Gpu::Backoff backoff;
    bool goes_on = !has_failed;
    SUNDOG_NO_UNROLL
    for (unsigned polls_with_copies = 0, polls_for_receivers = 0;;) {
      if (goes_on) queue_.advance();
      if (!block_.all(goes_on && !state.has_wrong_size)) give_up();
      const int open = count(queue_.is_open());
      if (open == 0) break;
      if (count(queue_.may_buffer()) == open) polls_for_receivers++;
      if (queue_.may_buffer() && (polls_for_receivers > kPollsForReceivers ||
                                  arch::milliseconds() - since > kMillisecondsForReceivers)) {
        queue_.buffer();
      }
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

  // Leaves the wait to the stream, if only the peers have anything to do. Returns whether that is
  // so, and this pass should end; the stream is then held unless all the peers have come.
  SUNDOG_INLINE bool hold() const {
    const auto is_passive = [&] {
      return block_.all(!queue_.is_open() || queue_.awaits_order() || queue_.awaits_last_copy());
    };
    const auto awaits_order = [&] { return queue_.is_open() && queue_.awaits_order(); };
    if (!is_passive()) return false;
    if (count(awaits_order()) == 0) return true;
    const coll::TeamView& team = launch_.messages.team;
    WaitWord& word = wait_word(launch_.wait_words, team.members[team.rank], launch_.wait_words.own);
    if (block_.rank() == 0) {
      int first = 0;
      while (queues()[first].message < 0 || queues()[first].order != Rendezvous::kAwait) first++;
      hold_stream(word, block_.call, MessageQueue<Capacity>(block_, launch_, queues()[first]).pe());
    }
    block_.sync();
    queue_.advance();
    const bool waits = is_passive() && count(awaits_order()) != 0;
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
