// How data lies in a mailbox, behind the header. A protocol can send some parts, and copy or reduce
// one part from a range of senders.
#pragma once

#include "sundog/coll/channel.h"
#include "sundog/coll/packet.h"

namespace sundog::coll {

// A stretch of a buffer, repeated `count` times at intervals of `stride`.
struct Parts {
  char* first;
  std::size_t stride;
  int count;
  unsigned bytes;
};

// The room behind a channel's headers. The first bytes share the header's cache line.
template <class Group>
struct Mailboxes {
  const Channel<Group>& channel;

  SUNDOG_INLINE char* outbox() const { return channel.outbox(0) + scratch::kHeaderBytes; }
  SUNDOG_INLINE const char* inbox(int sender) const {
    return channel.inbox(sender) + scratch::kHeaderBytes;
  }
};

// Plain bytes in the sender's box, which the header's release covers.
template <class Group, class Boxes = Mailboxes<Group>>
class SimpleProtocol {
 public:
  static constexpr unsigned kExpansion = 1;

  explicit SUNDOG_INLINE SimpleProtocol(const Channel<Group>& channel)
      : SimpleProtocol(channel, {channel}) {}
  SUNDOG_INLINE SimpleProtocol(const Channel<Group>& channel, Boxes boxes)
      : channel_(channel), boxes_(boxes) {}

  // Parts are aligned, so that they can be read in wide words.
  static SUNDOG_INLINE unsigned place(int part, unsigned bytes) {
    return arch::round_up(bytes, 16U) * part;
  }

  SUNDOG_INLINE void post() const {
    channel_.group().sync_or_end();
    channel_.release();
    channel_.post();
  }

  SUNDOG_INLINE void await() const {
    channel_.await();
    channel_.group().sync_or_end();
  }

  SUNDOG_INLINE void gather(const Parts& dest, int first_sender, int part) const {
    arch::copy_each<arch::Passing::kDest>(channel_.group(), dest.count, dest.bytes, [&](int i) {
      return arch::Piece{dest.first + i * dest.stride,
                         boxes_.inbox(first_sender + i) + place(part, dest.bytes), dest.bytes};
    });
  }

 protected:
  const Channel<Group>& channel_;
  Boxes boxes_;
};

// For a CPU thread, which sends and receives by the same object.
template <class Group>
class CpuProtocol : public SimpleProtocol<Group> {
 public:
  using SimpleProtocol<Group>::SimpleProtocol;

  SUNDOG_INLINE void send(const Parts& source) {
    char* const box = boxes_.outbox();
    arch::copy_each<arch::Passing::kSource>(
        channel_.group(), source.count, source.bytes, [&](int part) {
          return arch::Piece{box + place(part, source.bytes), source.first + part * source.stride,
                             source.bytes};
        });
    is_kept_ = source.count == 1 && source.bytes <= sizeof kept_;
    if (is_kept_) arch::copy(channel_.group(), kept_, box, source.bytes);
    this->post();
  }

  template <class AnyReduction>
  SUNDOG_INLINE void reduce(AnyReduction reduction, char* dest, unsigned bytes, int part) const {
    const auto operand = [&](int sender) {
      return is_kept_ && sender == channel_.team().rank ? kept_
                                                        : boxes_.inbox(sender) + place(part, bytes);
    };
    arch::reduce(channel_.group(), reduction, arch::buffers(1, [&](int /*only*/) { return dest; }),
                 arch::buffers(channel_.team().size, operand), arch::Tiles::whole(bytes));
  }

 private:
  using SimpleProtocol<Group>::place;
  using SimpleProtocol<Group>::channel_;
  using SimpleProtocol<Group>::boxes_;

  // A copy of what shares the header's line, which a peer's poll may take out of this PE's cache.
  // The source would not do: a peer that has finished the call may already be updating it.
  alignas(16) char kept_[arch::kCpuLine - scratch::kHeaderBytes];
  bool is_kept_ = false;
};

// For GPUs: packets, which carry flags of their own, as in NCCL's LL protocol.
template <class Group>
class LlProtocol {
 public:
  static constexpr unsigned kExpansion = Packets::kExpansion;

  explicit SUNDOG_INLINE LlProtocol(const Channel<Group>& channel)
      : channel_(channel), group_(channel.group()) {}

  SUNDOG_INLINE void send(const Parts& source) const {
    const Packing packing(source);
    channel_.post();
    SUNDOG_NO_UNROLL
    for (unsigned i = group_.rank(); i < packing.total; i += 2 * group_.size()) {
      // Two at a time, to pay a load's latency once.
      const unsigned next = i + group_.size();
      const std::uint64_t data = load(packing.place_of(i));
      const std::uint64_t next_data = next < packing.total ? load(packing.place_of(next)) : 0;
      channel_.for_each_outbox([&](char* box) {
        packets().write(box, i, data, group_.scope);
        if (next < packing.total) packets().write(box, next, next_data, group_.scope);
      });
    }
  }

  SUNDOG_INLINE void await() const {
    channel_.await(/*acquires=*/false);
    group_.converge();  // or those that awaited headers would take their data after the others
  }

  SUNDOG_INLINE void gather(const Parts& dest, int first_sender, int part) const {
    const Packing packing(dest);
    SUNDOG_NO_UNROLL
    for (unsigned first = group_.rank(); first < packing.total; first += kDepth * group_.size()) {
      const auto index = [&](unsigned k) { return first + k * group_.size(); };
      const auto exists = [&](unsigned k) { return k == 0 || index(k) < packing.total; };
      std::uint64_t data[kDepth];
      receive(data, exists, [&](unsigned k) {
        const unsigned sender = packing.part_of(index(k));
        return packet(first_sender + sender, (part - sender) * packing.each + index(k));
      });
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) {
        if (exists(k)) store(packing.place_of(index(k)), data[k]);
      }
    }
  }

  template <class AnyReduction>
  SUNDOG_INLINE void reduce(AnyReduction reduction, char* dest, unsigned bytes, int part) const {
    const Packing packing({dest, 0, 1, bytes});
    // A pair leaves room to poll for two results at once. Only a known reduction affords the code.
    if constexpr (!std::is_same<AnyReduction, arch::Reduction>::value) {
      if (channel_.team().size == 2) return reduce<2>(reduction, packing, part, 2);
    }
    reduce<1>(reduction, packing, part, channel_.team().size);
  }

 private:
  static constexpr unsigned kData = Packets::kData;
  static constexpr unsigned kDepth = 4;  // packets that a thread polls at once

  struct Partials {
    float largest[kData];
  };

  // Where a packet's data belongs in the user's buffer. A part's last packet may be short.
  struct Target {
    char* address;
    unsigned bytes;

    SUNDOG_INLINE bool is_made_of(unsigned width) const {
      return (static_cast<unsigned>(arch::address_of(address)) | bytes) % width == 0;
    }
  };

  struct Packing {
    Parts parts;
    unsigned each;
    unsigned total;
    unsigned reciprocal;  // of `each`, times 2^31: exact for what fits in a mailbox

    explicit SUNDOG_INLINE Packing(const Parts& all)
        : parts(all),
          each(arch::divide_up(all.bytes, kData)),
          total(each * all.count),
          reciprocal(all.count > 1 && each != 0 ? (1U << 31) / each + 1 : 0) {}

    SUNDOG_INLINE unsigned part_of(unsigned i) const {
      return static_cast<unsigned>(std::uint64_t{i} * reciprocal >> 31);
    }
    SUNDOG_INLINE Target place_of(unsigned i) const {
      const unsigned offset = (i - part_of(i) * each) * kData;
      return {parts.first + part_of(i) * parts.stride + offset,
              arch::lesser(kData, parts.bytes - offset)};
    }
  };

  static SUNDOG_INLINE std::uint64_t load(Target place) {
    if (place.is_made_of(8)) return *reinterpret_cast<const std::uint64_t*>(place.address);
    return arch::load_ragged(place.address, place.bytes);
  }

  static SUNDOG_INLINE void store(Target place, std::uint64_t data) {
    if (!place.is_made_of(8)) return arch::store_ragged(place.address, place.bytes, data);
    *reinterpret_cast<std::uint64_t*>(place.address) = data;
  }

  template <unsigned Results, class AnyReduction>
  SUNDOG_INLINE void reduce(AnyReduction reduction, const Packing& packing, int part,
                            unsigned senders) const {
    constexpr unsigned kSenders = kDepth / Results;
    SUNDOG_NO_UNROLL
    for (unsigned i = group_.rank(); i < packing.each; i += Results * group_.size()) {
      const auto index = [&](unsigned result) { return i + result * group_.size(); };
      const auto is_wanted = [&](unsigned result) {
        return result == 0 || index(result) < packing.each;
      };
      // Only the arithmetic is typed, or a kernel that serves all types would repeat the polling.
      Partials partials[Results] = {};
      std::uint64_t results[Results] = {};
      SUNDOG_NO_UNROLL
      for (unsigned first = 0; first < senders; first += kSenders) {
        std::uint64_t data[kDepth];
        const auto sends = [&](unsigned k) { return k == 0 || first + k < senders; };
        receive(
            data, [&](unsigned k) { return sends(k % kSenders) && is_wanted(k / kSenders); },
            [&](unsigned k) {
              return packet(first + k % kSenders, part * packing.each + index(k / kSenders));
            });
        reduction.visit([&](auto known) SUNDOG_LAMBDA {
          SUNDOG_UNROLL
          for (unsigned r = 0; r < Results; r++) {
            const std::uint64_t* const operands = data + r * kSenders;
            auto accumulator =
                arch::bits_as<arch::Accumulator<decltype(known), kData>>(partials[r]);
            first == 0 ? accumulator.start(operands) : accumulator.add(operands);
            SUNDOG_UNROLL
            for (unsigned k = 1; k < kSenders; k++) {
              if (sends(k)) accumulator.add(operands + k);
            }
            accumulator.write(&results[r]);
            partials[r] = arch::bits_as<Partials>(accumulator);
          }
        });
      }
      SUNDOG_UNROLL
      for (unsigned r = 0; r < Results; r++) {
        if (is_wanted(r)) store(packing.place_of(index(r)), results[r]);
      }
    }
  }

  SUNDOG_INLINE Packets packets() const { return Packets(channel_.flag()); }

  SUNDOG_INLINE const arch::WordPair* packet(int sender, unsigned i) const {
    return Packets::in(channel_.inbox(sender), i);
  }

  // Polls those of the packets at where(0), where(1) and so on that exist, all together, to pay the
  // latency once.
  template <class Exists, class Where>
  SUNDOG_INLINE void receive(std::uint64_t (&data)[kDepth], Exists exists, Where where) const {
    const arch::WordPair* slots[kDepth] = {};
    arch::WordPair polled[kDepth];
    SUNDOG_UNROLL
    for (unsigned k = 0; k < kDepth; k++) {
      if (exists(k)) slots[k] = where(k);
      polled[k] = packets().of(0);
    }
    arch::wait(group_, arch::kAnyPe, [&] {
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) {
        if (exists(k)) polled[k] = arch::load_relaxed(slots[k], group_.scope);
      }
      std::uint32_t stale = 0;
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) stale |= packets().staleness(polled[k]);
      return stale == 0;
    });
    SUNDOG_UNROLL
    for (unsigned k = 0; k < kDepth; k++) data[k] = Packets::data_of(polled[k]);
  }

  const Channel<Group>& channel_;
  const Group& group_;
};

template <class Group>
using Protocol = std::conditional_t<Group::kFlagInData, LlProtocol<Group>, CpuProtocol<Group>>;

// Takes the `length` bytes at `at` of each part that is meant for this PE.
template <class AnyProtocol>
SUNDOG_INLINE void gather_parts(const AnyProtocol& protocol, const TeamView& team, const Call& call,
                                std::size_t at, unsigned length) {
  if (!call.receives(team)) return;
  protocol.gather(
      {call.dest.address + at, call.part_bytes(), call.gathers() ? team.size : 1, length},
      call.has_one_sender() ? call.root : 0, call.scatters() ? team.rank : 0);
}

// The most that each of `parts` parts can carry in one message. Whole elements of any type fit.
SUNDOG_INLINE unsigned part_capacity(const TeamView& team, int parts, unsigned expansion) {
  const unsigned room = mailbox_bytes(team) - static_cast<unsigned>(scratch::kHeaderBytes);
  return room / expansion / parts / 16 * 16;
}

}  // namespace sundog::coll
