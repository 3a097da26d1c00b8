// Memory that the PEs of a node share. src/host and src/cuda implement these interfaces.
#pragma once

#include <cstddef>
#include <memory>

namespace sundog {

class Team;

// Address space with an equal slot for each member of a team that this PE can map. It is reserved
// once and filled with memory as it grows, so pointers into it never move. New memory holds zeros.
class Segment {
 public:
  // Segments of this size or more begin on a multiple of it.
  static constexpr std::size_t kGranule = 2 << 20;
  static constexpr std::size_t kMaxAlignment = 64 << 20;

  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  virtual ~Segment() = default;

  char* slot(int rank) const { return slots_ + rank * stride_; }
  std::size_t stride() const { return stride_; }

  // Collective. Backs a range of every slot, in whole granules, or returns false on every PE.
  virtual bool commit(Team& team, std::size_t offset, std::size_t bytes) = 0;

  // Collective. As commit(), but with memory that each PE made itself and has mapped at `buffer`.
  virtual bool register_buffer(Team& /*team*/, std::size_t /*offset*/, std::size_t /*bytes*/,
                               void* /*buffer*/) {
    return false;
  }
  // Unmaps the range that either of those put at `offset`.
  virtual void unregister_buffer(Team& /*team*/, std::size_t /*offset*/) {}

  // What every slot begins on a multiple of, if the stride is whole granules.
  virtual std::size_t alignment() const { return kGranule; }

  // Whether one buffer may lie across ranges that were committed separately.
  virtual bool is_seamless() const { return true; }

 protected:
  Segment(char* slots, std::size_t stride) : slots_(slots), stride_(stride) {}

 private:
  char* slots_;
  std::size_t stride_;
};

// A kind of memory that the PEs of a node can share.
class Memory {
 public:
  virtual ~Memory() = default;

  // The largest slot that each of `pes` PEs could hope to fill.
  virtual std::size_t capacity(int pes) const = 0;

  // Collective.
  virtual std::unique_ptr<Segment> reserve(Team& team, std::size_t slot_bytes) = 0;

  // The members that get slots.
  virtual Team& neighbours_in(Team& team) const = 0;

  // Returns when the zeros are visible to every PE.
  virtual void zero(void* address, std::size_t bytes) = 0;
};

// Host memory, which can also hold what is not symmetric.
class SharedMemory : public Memory {
 public:
  // Collective. One slot for all of a node, which its user can find by `name` among the open files
  // of any member's process.
  virtual std::unique_ptr<Segment> reserve_findable(Team& team, std::size_t bytes,
                                                    const char* name) = 0;
};

}  // namespace sundog
