// A collective call as plain data.
#pragma once

#include "sundog/arch/scale.h"
#include "sundog/coll/team.h"
#include "sundog/rma/segment.h"

namespace sundog::coll {

// Marks the calls that Sundog makes for itself, so that PEs which are in different ones find out.
enum class Control : std::uint8_t {
  kNone,
  kSetup,  // an allgather, which is left out when calls are counted
  // The rest are barriers, with an argument in `count` that the PEs must agree on.
  kCollect,  // these four open collectives that the host then carries out by itself
  kStridedAlltoall,
  kInclusiveScan,
  kExclusiveScan,
  kAllocate,
  kFree,
  kSplitStrided,
  kSplit2d,
  kSplitList,
  kDestroy,
  kFinalize,
};

struct Buffer {
  char* address = nullptr;
  std::size_t stride = 0;  // from one PE's copy to the next's; 0 if peers cannot reach it
  std::size_t offset = 0;  // in its segment

  static SUNDOG_INLINE Buffer local(const void* address) {
    return {static_cast<char*>(const_cast<void*>(address))};
  }

  static SUNDOG_INLINE Buffer symmetric(const rma::SegmentView& segment, int slot,
                                        const void* address) {
    return {segment.in(slot, address), segment.stride, segment.offset_of(address)};
  }
};

// One place in every member's copy of a buffer, counted round the team from rank `first`.
class Copies {
 public:
  SUNDOG_INLINE Copies(const TeamView& team, const Buffer& buffer, std::size_t offset, int first)
      : members_(team.members),
        in_slot_0_(buffer.address + offset - static_cast<unsigned>(team.slot) * buffer.stride),
        stride_(buffer.stride),
        size_(team.size),
        first_(first) {}

  SUNDOG_INLINE int rank(int i) const { return first_ + i - (first_ + i < size_ ? 0 : size_); }
  SUNDOG_INLINE char* operator()(int i) const {
    return in_slot_0_ + static_cast<unsigned>(members_[rank(i)].slot) * stride_;
  }

 private:
  const Member* members_;
  char* in_slot_0_;
  std::size_t stride_;
  int size_;
  int first_;
};

// Every collective is the same few questions. Do all send, or only a root? Do all receive? Does a
// sender have a part for each receiver, or one for all? Does a receiver reduce the parts that it
// gets, or lay them side by side?
struct Call {
  Kind kind = Kind::kBarrier;
  std::size_t count = 0;           // the elements in one part
  arch::Reduction reduction = {};  // its type is that of the elements, reduced or not
  Buffer dest = {};
  Buffer source = {};
  int root = 0;
  Control control = Control::kNone;
  std::uint16_t max_blocks = UINT16_MAX;  // of its kernel, if that waits
  arch::Scaling scaling = {};             // only on a communicator

  SUNDOG_INLINE bool moves_data() const { return kind != Kind::kBarrier; }
  SUNDOG_INLINE bool is_counted() const { return control != Control::kSetup; }
  SUNDOG_INLINE bool has_one_sender() const {
    return kind == Kind::kBroadcast || kind == Kind::kScatter;
  }
  SUNDOG_INLINE bool has_one_receiver() const {
    return kind == Kind::kReduce || kind == Kind::kGather;
  }
  SUNDOG_INLINE bool is_rooted() const { return has_one_sender() || has_one_receiver(); }
  SUNDOG_INLINE bool scatters() const {
    return kind == Kind::kReduceScatter || kind == Kind::kAlltoall || kind == Kind::kScatter;
  }
  SUNDOG_INLINE bool reduces() const {
    return kind == Kind::kAllreduce || kind == Kind::kReduceScatter || kind == Kind::kReduce;
  }
  SUNDOG_INLINE bool gathers() const { return moves_data() && !reduces() && !has_one_sender(); }

  SUNDOG_INLINE bool sends(const TeamView& team) const {
    return !has_one_sender() || team.rank == root;
  }
  SUNDOG_INLINE bool receives(const TeamView& team) const {
    return !has_one_receiver() || team.rank == root;
  }
  SUNDOG_INLINE int parts_sent(const TeamView& team) const { return scatters() ? team.size : 1; }

  SUNDOG_INLINE std::size_t part_bytes() const {
    return moves_data() ? rma::bytes_of(count, arch::width_of(reduction.type)) : 0;
  }
  SUNDOG_INLINE std::size_t source_bytes(const TeamView& team) const {
    return rma::bytes_of(part_bytes(), scatters() ? team.size : 1);
  }
  SUNDOG_INLINE std::size_t dest_bytes(const TeamView& team) const {
    return rma::bytes_of(part_bytes(), gathers() ? team.size : 1);
  }

  SUNDOG_INLINE std::size_t longest_buffer(const TeamView& team) const {
    return gathers() ? dest_bytes(team) : source_bytes(team);
  }

  // Turns the program's pointers into symmetric buffers. segment_of(address, bytes) finds, or
  // fails.
  template <class SegmentOf>
  SUNDOG_INLINE void locate(const TeamView& team, SegmentOf segment_of) {
    if (part_bytes() == 0) return;
    dest = Buffer::symmetric(segment_of(dest.address, dest_bytes(team)), team.slot, dest.address);
    source = Buffer::symmetric(segment_of(source.address, source_bytes(team)), team.slot,
                               source.address);
  }

  // Floats are averaged before they are summed, lest they overflow; integers after, or they would
  // lose their remainders.
  SUNDOG_INLINE bool scales_result() const {
    return scaling.kind == arch::Scaling::kDivide && reduction.type <= arch::Type::kInt64;
  }
  SUNDOG_INLINE bool scales() const { return scaling.kind != arch::Scaling::kNone; }
  SUNDOG_INLINE bool scales_source() const { return scales() && !scales_result(); }
  // The averages that training uses, which a leader scales as it reads them.
  SUNDOG_INLINE bool is_scaled_in_place() const {
    return scaling.kind == arch::Scaling::kDivide && reduction.type >= arch::Type::kHalf &&
           reduction.type <= arch::Type::kFloat;
  }

  // The root of a broadcast in place has its result from the start.
  SUNDOG_INLINE bool has_result_already(const TeamView& team) const {
    return kind == Kind::kBroadcast && root == team.rank && dest.address == source.address;
  }

  // Whether the source is this PE's own part of the result, as in an allgather in place.
  SUNDOG_INLINE bool is_nested(const TeamView& team) const {
    return kind == Kind::kAllgather && source.address == dest.address + team.rank * part_bytes();
  }
};

template <class Group>
SUNDOG_INLINE void check_root(const Group& group, const TeamView& team, const Call& call) {
  if (static_cast<unsigned>(call.root) < static_cast<unsigned>(team.size)) return;
  group.fail({arch::Problem::kNoSuchRoot, {std::uint64_t(call.root), std::uint64_t(team.size)}});
}

}  // namespace sundog::coll
