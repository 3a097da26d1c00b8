// The one way in which the PEs of a team shake hands: each posts a header, and awaits everyone
// else's.
//
// A header is the call's signature with the handshake's number, its epoch, as a flag. PEs that
// disagree on a call thus find out at its first handshake, whatever algorithms they chose.
//
// Even and odd epochs have a mailbox each, and that is enough. A PE posts epoch e + 2 only after it
// has seen every header of e + 1, and a peer posts e + 1 only after it has read all it needs of e.
#pragma once

#include "sundog/arch/groups.h"
#include "sundog/coll/signature.h"

namespace sundog::coll {

// Which part of a collective a group carries out.
struct Share {
  unsigned channel = 0;
  unsigned channels = 1;
};

// Kept in team memory, since a CUDA graph replays a kernel's arguments unchanged.
struct alignas(8) Epochs {
  std::uint32_t handshakes;
  std::uint32_t calls;
};

// The bytes of one sender's mailbox in channel 0, header included.
SUNDOG_INLINE unsigned mailbox_bytes(const TeamView& team) { return team.mailbox_lines * 32U; }

template <class Group>
class Channel {
 public:
  // Flags start just short of their wrap-around, so that every job crosses it and none is the first
  // to do so after an hour.
  static constexpr std::uint32_t kFirstFlag = 0U - 40;

  SUNDOG_INLINE Channel(const Group& group, const TeamView& team, unsigned index,
                        const Signature& signature)
      : group_(group),
        team_(team),
        index_(index),
        signature_(Group::kCompares ? signature.pack() : arch::WordPair{}) {
    group.sync();  // any thread may have written the source, or the epochs
    epochs_ = arch::bits_as<Epochs>(arch::load_ahead(stored_epochs()));
    if (Group::kFlagInData && last_first() < team.size) first_peer_ = team.members[last_first()];
    group.end_if_given_up();
  }

  // Ends the group's turn in the channel. Its results are then ready for all of its threads.
  SUNDOG_INLINE void leave() const {
    group_.sync();  // every thread has read the old epochs
    if (group_.rank() == 0) *stored_epochs() = arch::bits_as<std::uint64_t>(epochs_);
    group_.sync();
  }

  SUNDOG_INLINE void begin_call() { epochs_.calls++; }
  SUNDOG_INLINE void begin_epoch() {
    epochs_.handshakes++;
    if (Group::kFlagInData && index_ == 0 && (flag() + 2) % kWipePeriod < 2) {
      wipe_outboxes();
    }
  }
  SUNDOG_INLINE std::uint32_t flag() const { return kFirstFlag + epochs_.handshakes; }

  // How many copies of its message a PE writes, and where each goes.
  SUNDOG_INLINE int copies() const { return team_.pushes ? team_.size : 1; }
  SUNDOG_INLINE char* outbox(int copy) const {
    return (team_.pushes ? team_.members[copy].scratch : team_.scratch) + mailbox(team_.rank);
  }

  template <class Write>
  SUNDOG_INLINE void for_each_outbox(Write write) const {
    if (!team_.pushes) return write(team_.scratch + mailbox(0));
    SUNDOG_NO_UNROLL
    for (int copy = 0; copy < team_.size; copy++) write(outbox(copy));
  }

  SUNDOG_INLINE const char* inbox(int sender) const { return inbox(sender, team_.members[sender]); }
  SUNDOG_INLINE const char* inbox(int sender, const Member& its) const {
    return (team_.pushes ? team_.scratch : its.scratch) + mailbox(sender);
  }

  // After this, a peer that acquires the next header also sees all that the group did before its
  // last sync.
  SUNDOG_INLINE void release() const {
    if (last_first() < copies()) arch::begin_release(group_.scope);
  }

  SUNDOG_INLINE void post() const {
    SUNDOG_NO_UNROLL
    for (int copy = last_first(); copy < copies(); copy += group_.size()) post_copy(copy);
  }

  // The first half of a handshake with no data. await() is the second.
  SUNDOG_INLINE void announce() {
    release();
    begin_epoch();
    post();
  }

  // Returns the mailbox.
  SUNDOG_INLINE char* post_copy(int copy) const {
    const std::uint64_t low = flag() & Signature::kFlagMask;
    char* const box = (team_.pushes ? member(copy).scratch : team_.scratch) + mailbox(team_.rank);
    arch::end_release(reinterpret_cast<arch::WordPair*>(box),
                      {signature_.first | low, signature_.second | low}, group_.scope);
    return box;
  }

  // Awaits every peer's header and compares it. The work is shared, so it holds for the whole group
  // only after a sync. Data with flags of its own needs no acquire, which would empty the L1 cache.
  SUNDOG_INLINE void await(bool acquires = true) const {
    SUNDOG_NO_UNROLL
    for (int peer = last_first(); peer < team_.size; peer += group_.size()) {
      if (peer == team_.rank) continue;
      const Member its = member(peer);
      const auto* slot = reinterpret_cast<const arch::WordPair*>(inbox(peer, its));
      arch::WordPair header{};
      // Only channel 0 takes part in every call, and so knows this one's number. It sees the same
      // headers as the others, which leave a mismatch to it and wait for the abort.
      arch::wait(group_, its.pe, [&] {
        header = acquires ? arch::load_acquire(slot, group_.scope)
                          : arch::load_relaxed(slot, group_.scope);
        return is_current(header) && (index_ == 0 || agrees(header));
      });
      compare(header, its.pe);
    }
  }

  SUNDOG_INLINE bool is_current(arch::WordPair header) const {
    return (((header.first ^ flag()) | (header.second ^ flag())) & Signature::kFlagMask) == 0;
  }

  SUNDOG_INLINE bool agrees(arch::WordPair header) const {
    const std::uint64_t low = flag() & Signature::kFlagMask;
    return !Group::kCompares ||
           ((header.first ^ low) == signature_.first && (header.second ^ low) == signature_.second);
  }

  SUNDOG_INLINE void compare(arch::WordPair header, int pe) const {
    if (agrees(header)) return;
    group_.fail({arch::Problem::kMismatch,
                 {std::uint64_t(pe), epochs_.calls, signature_.first, signature_.second,
                  header.first, header.second}});
  }

  // The last threads deal with headers, as the first ones move data.
  SUNDOG_INLINE int last_first() const { return group_.size() - 1 - group_.rank(); }
  SUNDOG_INLINE const Member& first_peer() const { return first_peer_; }

  SUNDOG_INLINE unsigned parity() const { return epochs_.handshakes % 2; }
  SUNDOG_INLINE const Group& group() const { return group_; }
  SUNDOG_INLINE const TeamView& team() const { return team_; }
  SUNDOG_INLINE unsigned index() const { return index_; }

 private:
  static constexpr std::uint32_t kWipePeriod = 1U << 30;

  // Flagged data left by a long message would look new when its flag came round again. So every so
  // often both mailboxes are cleared, as no packet has a flag of zero.
  SUNDOG_INLINE void wipe_outboxes() const {
    for_each_outbox([&](char* box) {
      auto* words = reinterpret_cast<arch::WordPair*>(box);
      SUNDOG_NO_UNROLL
      for (unsigned i = 1 + group_.rank(); i < mailbox_bytes(team_) / sizeof *words;
           i += group_.size()) {
        arch::store_relaxed(words + i, arch::WordPair{}, group_.scope);
      }
    });
    group_.sync();
  }

  // On a GPU a thread's first peer is loaded beside the epochs, which saves a trip to the L2 cache.
  SUNDOG_INLINE Member member(int rank) const {
    return Group::kFlagInData && rank == last_first() ? first_peer_ : team_.members[rank];
  }

  SUNDOG_INLINE std::uint64_t* stored_epochs() const {
    return reinterpret_cast<std::uint64_t*>(team_.scratch + scratch::kEpochs) + index_;
  }

  SUNDOG_INLINE unsigned mailbox(int sender) const {
    const unsigned place = team_.pushes ? sender : 0;
    if (index_ == 0) {
      return scratch::kDataMailboxes + parity() * scratch::kDataMailboxBytes +
             place * mailbox_bytes(team_);
    }
    return scratch::kChannelMailboxes + (2 * index_ + parity()) * scratch::kChannelMailboxBytes +
           place * scratch::kHeaderBytes;
  }

  const Group& group_;
  const TeamView& team_;
  unsigned index_;
  arch::WordPair signature_;
  Epochs epochs_;
  Member first_peer_{};
};

// A call's first handshake alone, with no data.
template <class Group>
SUNDOG_INLINE void shake_hands(const Group& group, const TeamView& team, const Call& call,
                               Algorithm algorithm, unsigned index = 0) {
  Channel<Group> channel(group, team, index, Signature::of(team, call, algorithm));
  channel.begin_call();
  channel.announce();
  channel.await();
  group.sync_or_end();
  channel.leave();
}

}  // namespace sundog::coll
