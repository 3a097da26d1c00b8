// The protocol for sends and receives between ranks that share a GPU. A message has one of three
// lengths:
//
//   Short.   It goes through the FIFO of its sender and receiver.
//   Long.    Each end posts its buffer at their rendezvous. The second to post copies, if it can
//            reach the other's buffer, or else the first. If neither can, the message takes the
//            FIFO, a slot at a time. Its size goes through the FIFO first, as a label, for a
//            receiver that expects a short one.
//   Medium.  As a long one, but it fits a slot and has no label. Programs count on such a send to
//            end without its receive. So its sender may take its post back, or make none, and
//            buffer the message in the FIFO.
#pragma once

#include "cuda/sharing/waiting.cuh"

namespace sundog::cuda {

// One thread's view of one queue. None of its calls waits.
template <int Capacity>
class MessageQueue {
 public:
  SUNDOG_INLINE MessageQueue(const arch::Gpu& gpu, const RendezvousLaunch<Capacity>& launch,
                             QueueState& state)
      : gpu_(gpu), launch_(launch), team_(launch.messages.team), state_(state) {}

  SUNDOG_INLINE void start_at(int index) const {
    state_ = {index, Rendezvous::kPost, false, false, 0, {}};
    if (index < 0) return;
    state_.has_label = !is_long();  // its one slot has it
    if (message().bytes <= kLongestShortMessage) state_.order = Rendezvous::kUseFifo;
  }

  SUNDOG_INLINE bool is_open() const { return state_.message >= 0; }
  SUNDOG_INLINE bool can_copy() const { return state_.copy.dest != nullptr; }
  SUNDOG_INLINE int pe() const { return team_.members[message().peer].pe; }

  // Whether nothing is to be done here until the peer gives an order, and releases the stream.
  SUNDOG_INLINE bool awaits_order() const {
    return state_.order == Rendezvous::kAwait && !may_buffer() &&
           (state_.has_label || !message().is_send);
  }

  // Whether only the peer's copy remains of the queue. Its end releases no stream.
  SUNDOG_INLINE bool awaits_last_copy() const {
    return state_.order == Rendezvous::kAwaitCopy && message().next < 0;
  }

  // Whether this is a medium send, which waits at the rendezvous only to save a copy.
  SUNDOG_INLINE bool may_buffer() const {
    return is_open() && state_.order == Rendezvous::kAwait && message().is_send && !is_long();
  }

  // Takes such a post back, unless the receiver has come.
  SUNDOG_INLINE void buffer() const {
    const auto is_alone = [](std::uint32_t state) {
      return (state & Rendezvous::kSenderWaits) != 0;
    };
    const std::uint32_t found = update([&](std::uint32_t state) {
      return is_alone(state) ? state - Rendezvous::kSenderWaits + Rendezvous::kBuffered : state;
    });
    if (is_alone(found)) state_.order = Rendezvous::kUseFifo;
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
      if (is_awaiting(state_.order)) look_for_order();
      if (state_.order == Rendezvous::kCopy) return prepare_direct_copy();
      if (is_awaiting(state_.order) || !state_.has_label) return;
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
      store_order(Rendezvous::kDone);
      state_.order = Rendezvous::kDone;
      return;
    }
    fifo().pass(message().is_send, gpu_.scope);
    if (state_.moved == message().bytes) start_at(message().next);
  }

  // Keeps a peer that comes later from touching this end's buffer.
  SUNDOG_INLINE void withdraw() const {
    if (!is_open() || !is_awaiting(state_.order)) return;
    const std::uint32_t found = arch::fetch_update<std::uint32_t>(
        &rendezvous().state, arch::Update::kOr, Rendezvous::kWithdrawn, 0, gpu_.scope);
    if ((found & (waits(message().is_send) | Rendezvous::kWithdrawn)) != 0) return;
    await_peers_copy([&] { return !is_awaiting(take_order()); });
  }

  SUNDOG_INLINE void report_wrong_size() const {
    gpu_.fail({arch::Problem::kMessageSize, {std::uint64_t(pe()), state_.moved, message().bytes}});
  }

 private:
  SUNDOG_INLINE const coll::Message& message() const {
    return outputs_of_kernel().messages[state_.message];
  }
  static SUNDOG_INLINE bool is_awaiting(Rendezvous::Order order) {
    return order == Rendezvous::kAwait || order == Rendezvous::kAwaitCopy;
  }
  SUNDOG_INLINE bool is_long() const { return message().bytes > launch_.slot_bytes; }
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

  static SUNDOG_INLINE std::uint32_t waits(bool is_sender) {
    return is_sender ? Rendezvous::kSenderWaits : Rendezvous::kReceiverWaits;
  }

  // Applies `change` to the rendezvous's state atomically, and returns what that was.
  template <class Change>
  SUNDOG_INLINE std::uint32_t update(Change change) const {
    SUNDOG_NO_UNROLL
    for (std::uint32_t expected = 0;;) {
      const std::uint32_t found = arch::fetch_update<std::uint32_t>(
          &rendezvous().state, arch::Update::kCompareSwap, change(expected), expected, gpu_.scope);
      if (found == expected) return found;
      expected = found;
    }
  }

  // Posts this end, and returns its first order.
  SUNDOG_INLINE Rendezvous::Order post() const {
    const coll::Message& own = message();
    const bool is_medium_send = own.is_send && !is_long();
    const bool may_wait = !is_medium_send || launch_.has_receives;
    const int word = is_medium_send ? WaitWords::kNone : launch_.wait_words.own;
    std::uint32_t* const awaited = &state_of(team_.rank).awaited;
    rendezvous().ends[own.is_send] = {own.at_peer, own.bytes, word, own.next >= 0};
    if (word != WaitWords::kNone) fetch_add(awaited, 1U, gpu_.scope);

    Rendezvous::Order order{};
    arch::fence_release(gpu_.scope);
    update([&](std::uint32_t state) {
      order = Rendezvous::kUseFifo;
      if (!own.is_send && state >= Rendezvous::kBuffered) return state - Rendezvous::kBuffered;
      order = Rendezvous::kAwait;
      if ((state & Rendezvous::kWithdrawn) != 0) return state;
      if ((state & waits(!own.is_send)) != 0) {
        order = Rendezvous::kCopy;
        return state - waits(!own.is_send);
      }
      if (!may_wait) order = Rendezvous::kUseFifo;
      return state + (may_wait ? waits(own.is_send) : Rendezvous::kBuffered);
    });
    if (order == Rendezvous::kCopy) order = choose_copier();
    if (order != Rendezvous::kAwait && word != WaitWords::kNone)
      fetch_add(awaited, ~0U, gpu_.scope);
    return order;
  }

  // For the end that posts second. Sizes that differ take the FIFO, where the receiver finds out.
  SUNDOG_INLINE Rendezvous::Order choose_copier() const {
    arch::fence_acquire(gpu_.scope);
    const bool agree = other_end().bytes == message().bytes;
    if (agree && other_end().buffer != nullptr) {
      give_order(Rendezvous::kAwaitCopy);
      return Rendezvous::kCopy;
    }
    const bool peer_copies = agree && message().at_peer != nullptr;
    give_order(peer_copies ? Rendezvous::kCopy : Rendezvous::kUseFifo);
    return peer_copies ? Rendezvous::kAwait : Rendezvous::kUseFifo;
  }

  SUNDOG_INLINE void store_order(Rendezvous::Order order) const {
    arch::store_release<std::uint32_t>(&rendezvous().orders[!message().is_send], order, gpu_.scope);
  }

  // The peer's stream goes on once all its posts have an order, or as soon as it has something to
  // do: this order, or its queue's next message. So it wakes while the copy runs.
  SUNDOG_INLINE void give_order(Rendezvous::Order order) const {
    const MessageEnd other = other_end();  // which its next post overwrites
    store_order(order);
    if (other.wait_word == WaitWords::kNone) return;
    arch::fence_release(gpu_.scope);
    const bool is_last = fetch_add(&state_of(message().peer).awaited, ~0U, gpu_.scope) == 1;
    if (is_last || other.has_more || order != Rendezvous::kAwaitCopy) {
      release_stream(wait_word(launch_.wait_words, team_.members[message().peer], other.wait_word));
    }
  }

  // kAwaitCopy stays, since the peer may be overwriting it with kDone.
  SUNDOG_INLINE Rendezvous::Order take_order() const {
    std::uint32_t* const word = &rendezvous().orders[message().is_send];
    const auto order = static_cast<Rendezvous::Order>(arch::load_acquire(word, gpu_.scope));
    if (!is_awaiting(order)) arch::store_relaxed(word, 0U, gpu_.scope);
    return order;
  }

  // The sender of a medium message gives its order before it fills any slot. So a slot that comes
  // with no order is of a message of another length.
  SUNDOG_INLINE void look_for_order() const {
    const bool has_slot =
        !is_long() && !message().is_send && fifo().next_slot(false, gpu_.scope) != nullptr;
    state_.order = take_order();
    if (has_slot && state_.order == Rendezvous::kAwait) next_slot();
    if (state_.order == Rendezvous::kCopy) give_order(Rendezvous::kAwaitCopy);
  }

  SUNDOG_INLINE void prepare_copy(char* own, char* other, std::size_t bytes) const {
    state_.copy = message().is_send ? Copy{other, own, bytes} : Copy{own, other, bytes};
  }

  SUNDOG_INLINE void prepare_direct_copy() const {
    if ((arch::load_relaxed(&rendezvous().state, gpu_.scope) & Rendezvous::kWithdrawn) != 0) return;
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

}  // namespace sundog::cuda
