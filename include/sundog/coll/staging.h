// A communicator's scratch for large calls and messages, whose buffers its peers cannot reach.
#pragma once

#include "sundog/arch/groups.h"

namespace sundog::coll {

// A queue of chunks from one group to another, in the sender's memory. Each side stores only its
// own counter, with a release, and acquires the other's: so a slot is read only once it is written,
// and written again only once it has been read.
class ChunkFifo {
 public:
  static constexpr unsigned kSlots = 2;
  static constexpr unsigned kSlotBytes = 64 << 10;
  static constexpr std::size_t kBytes = 256 + kSlots * kSlotBytes;

  ChunkFifo() = default;
  explicit SUNDOG_INLINE ChunkFifo(char* memory) : state_(reinterpret_cast<State*>(memory)) {}

  // The slot to fill or to empty next, or null if there is none yet. After a sync, the thread's
  // whole group may use it.
  SUNDOG_INLINE char* next_slot(bool to_fill, arch::Scope scope) const {
    const std::uint32_t own = arch::load_relaxed(counter(to_fill), scope);
    const std::uint32_t other = arch::load_acquire(counter(!to_fill), scope);
    if (to_fill ? own - other >= kSlots : own == other) return nullptr;
    return reinterpret_cast<char*>(state_ + 1) + own % kSlots * kSlotBytes;
  }

  // A word that travels with a slot.
  SUNDOG_INLINE std::uint64_t& label(const char* slot) const {
    return state_->labels[index_of(slot)];
  }
  SUNDOG_INLINE unsigned index_of(const char* slot) const {
    return static_cast<unsigned>((slot - reinterpret_cast<char*>(state_ + 1)) / kSlotBytes);
  }

  // Hands that slot to the other side. One thread calls this, between two syncs. It is no atomic
  // add, since the counter may be on a GPU with which this one has no atomics.
  SUNDOG_INLINE void pass(bool has_filled, arch::Scope scope) const {
    const std::uint32_t own = arch::load_relaxed(counter(has_filled), scope);
    arch::store_release(counter(has_filled), own + 1, scope);
  }

 private:
  struct State {
    alignas(128) std::uint32_t filled;
    std::uint64_t labels[kSlots];
    alignas(128) std::uint32_t emptied;
  };

  SUNDOG_INLINE std::uint32_t* counter(bool of_sender) const {
    return of_sender ? &state_->filled : &state_->emptied;
  }

  State* state_ = nullptr;
};

// The order of a team's members round a ring. Its table holds differences from rank order, so
// memory that starts as zeros is such a table already.
class Ring {
 public:
  struct Entry {
    std::int16_t rank_less_place;  // for the member at this place
    std::int16_t place_less_rank;  // for the member with this rank
  };

  SUNDOG_INLINE Ring(const Entry* table, int size) : table_(table), size_(size) {}

  // Fills a table, given the rank at each place. All members must have the same.
  static void write(Entry* table, const int* ranks, int size) {
    for (int place = 0; place < size; place++) {
      table[place].rank_less_place = static_cast<std::int16_t>(ranks[place] - place);
      table[ranks[place]].place_less_rank = static_cast<std::int16_t>(place - ranks[place]);
    }
  }

  // How many places after `origin` the member `rank` comes.
  SUNDOG_INLINE int distance(int origin, int rank) const {
    return wrap(place_of(rank) - place_of(origin));
  }
  // The member so many places after `rank`, or up to a lap before it.
  SUNDOG_INLINE int after(int rank, int places) const {
    const int place = wrap(place_of(rank) + places);
    return place + table_[place].rank_less_place;
  }

 private:
  SUNDOG_INLINE int wrap(int place) const { return (place + size_) % size_; }
  SUNDOG_INLINE int place_of(int rank) const { return rank + table_[rank].place_less_rank; }

  const Entry* table_;
  int size_;
};

// Each member has a stage of two
// halves for each channel, then some FIFOs for each of the first channels: three for a ring or a
// tree, and one for its messages to each member. Last comes its own copy of the ring's table, which
// is kept out of this struct so that no other algorithm has to carry it.
struct Staging {
  static constexpr int kNeighbourFifos = 3;

  char* slots = nullptr;  // rank 0's memory
  unsigned stride = 0;
  unsigned channels = 0;
  unsigned fifo_channels = 0;
  unsigned stage_bytes = 0;  // in each half
  bool has_windows = false;  // some buffers may be within the peers' reach after all

  SUNDOG_INLINE std::size_t bytes_of_stages() const {
    return std::size_t{2} * channels * stage_bytes;
  }
  SUNDOG_INLINE std::size_t bytes_before_ring(int members) const {
    return bytes_of_stages() + (kNeighbourFifos + members) * ChunkFifo::kBytes * fifo_channels;
  }
  SUNDOG_INLINE std::size_t bytes(int members) const {
    return bytes_before_ring(members) + members * sizeof(Ring::Entry);
  }

  // Both factors have 32 bits, so that this is one instruction on a GPU.
  SUNDOG_INLINE char* slot(int rank) const {
    return slots + std::size_t{static_cast<unsigned>(rank)} * stride;
  }
  SUNDOG_INLINE char* stage(int rank, unsigned channel, unsigned half) const {
    return slot(rank) + (2 * channel + half) * stage_bytes;
  }
  SUNDOG_INLINE ChunkFifo neighbour_fifo(int sender, int which, unsigned channel) const {
    return ChunkFifo(slot(sender) + bytes_of_stages() +
                     (which * fifo_channels + channel) * ChunkFifo::kBytes);
  }
  SUNDOG_INLINE ChunkFifo message_fifo(int sender, int receiver, unsigned channel) const {
    return neighbour_fifo(sender, kNeighbourFifos + receiver, channel);
  }
  SUNDOG_INLINE Ring ring(int rank, int members) const {
    return {ring_table(rank, members), members};
  }
  SUNDOG_INLINE Ring::Entry* ring_table(int rank, int members) const {
    return reinterpret_cast<Ring::Entry*>(slot(rank) + bytes_before_ring(members));
  }
};

}  // namespace sundog::coll
