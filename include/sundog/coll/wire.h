// How data lies in a mailbox, behind the header. A wire can send some parts, and copy or reduce one
// part from a range of senders.
#pragma once

#include "sundog/coll/lane.h"

namespace sundog::coll {

// A GPU's mailbox holds as many bytes of flags as of data.
constexpr unsigned kPacketExpansion = 2;

// A stretch of a buffer, repeated `count` times at intervals of `stride`.
struct Parts {
  char* first;
  std::size_t stride;
  int count;
  unsigned bytes;
};

// The room behind a lane's headers. The first bytes share the header's cache line.
template <class Group>
struct Mailboxes {
  const Lane<Group>& lane;

  SUNDOG_INLINE char* outbox() const { return lane.outbox(0) + scratch::kHeaderBytes; }
  SUNDOG_INLINE const char* inbox(int sender) const {
    return lane.inbox(sender) + scratch::kHeaderBytes;
  }
};

// Plain bytes in the sender's box, which the header's release covers.
template <class Group, class Boxes = Mailboxes<Group>>
class PlainWire {
 public:
  static constexpr unsigned kExpansion = 1;

  explicit SUNDOG_INLINE PlainWire(const Lane<Group>& lane) : PlainWire(lane, {lane}) {}
  SUNDOG_INLINE PlainWire(const Lane<Group>& lane, Boxes boxes) : lane_(lane), boxes_(boxes) {}

  // Parts are aligned, so that they can be read in wide words.
  static SUNDOG_INLINE unsigned place(int part, unsigned bytes) {
    return arch::round_up(bytes, 16U) * part;
  }

  SUNDOG_INLINE void post() const {
    lane_.group().sync_or_end();
    lane_.release();
    lane_.post();
  }

  SUNDOG_INLINE void send(const Parts& source) const {
    arch::copy_each<arch::Passing::kSource>(
        lane_.group(), source.count, source.bytes, [&](int part) {
          return arch::Piece{boxes_.outbox() + place(part, source.bytes),
                             source.first + part * source.stride, source.bytes};
        });
    post();
  }

  SUNDOG_INLINE void await() const {
    lane_.await();
    lane_.group().sync_or_end();
  }

  SUNDOG_INLINE void gather(const Parts& dest, int first_sender, int part) const {
    arch::copy_each<arch::Passing::kDest>(lane_.group(), dest.count, dest.bytes, [&](int i) {
      return arch::Piece{dest.first + i * dest.stride,
                         boxes_.inbox(first_sender + i) + place(part, dest.bytes), dest.bytes};
    });
  }

  template <class AnyReduction>
  SUNDOG_INLINE void reduce(AnyReduction reduction, char* dest, unsigned bytes, int part) const {
    const auto inbox = [&](int sender) { return boxes_.inbox(sender) + place(part, bytes); };
    arch::reduce(lane_.group(), reduction, arch::Buffers(1, [&](int /*only*/) { return dest; }),
                 arch::Buffers(lane_.team().size, inbox), arch::Tiles::whole(bytes));
  }

 private:
  const Lane<Group>& lane_;
  Boxes boxes_;
};

// For GPUs: each 8-byte word holds 4 bytes of data beside the epoch's flag. A word is atomic, so a
// reader that sees the flag has the data, and neither side needs a fence. Two words make a packet.
template <class Group>
class PacketWire {
 public:
  static constexpr unsigned kExpansion = kPacketExpansion;

  explicit SUNDOG_INLINE PacketWire(const Lane<Group>& lane) : lane_(lane), group_(lane.group()) {}

  SUNDOG_INLINE void send(const Parts& source) const {
    const Packing packing(source);
    lane_.post();
    SUNDOG_NO_UNROLL
    for (unsigned i = group_.rank(); i < packing.total; i += 2 * group_.size()) {
      // Two at a time, to pay a load's latency once.
      const unsigned next = i + group_.size();
      const std::uint64_t data = load(packing.place_of(i));
      const std::uint64_t next_data = next < packing.total ? load(packing.place_of(next)) : 0;
      lane_.for_each_outbox([&](char* box) {
        write_packet(box, i, data);
        if (next < packing.total) write_packet(box, next, next_data);
      });
    }
  }

  SUNDOG_INLINE void await() const { lane_.await(/*acquires=*/false); }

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
    const unsigned each = packing.each;
    const unsigned senders = lane_.team().size;
    SUNDOG_NO_UNROLL
    for (unsigned i = group_.rank(); i < each; i += group_.size()) {
      // Only the arithmetic is typed, or a kernel that serves all types would repeat the polling.
      Partials partial{};
      std::uint64_t result = 0;
      SUNDOG_NO_UNROLL
      for (unsigned first = 0; first < senders; first += kDepth) {
        std::uint64_t data[kDepth];
        const auto exists = [&](unsigned k) { return k == 0 || first + k < senders; };
        receive(data, exists, [&](unsigned k) { return packet(first + k, part * each + i); });
        reduction.visit([&](auto known) SUNDOG_LAMBDA {
          auto accumulator = arch::bits_as<arch::Accumulator<decltype(known), kData>>(partial);
          first == 0 ? accumulator.start(&data[0]) : accumulator.add(&data[0]);
          SUNDOG_UNROLL
          for (unsigned k = 1; k < kDepth; k++) {
            if (exists(k)) accumulator.add(&data[k]);
          }
          accumulator.write(&result);
          partial = arch::bits_as<Partials>(accumulator);
        });
      }
      store(packing.place_of(i), result);
    }
  }

 private:
  using Packet = arch::WordPair;
  static constexpr unsigned kData = 8;
  static constexpr unsigned kDepth = 4;  // packets that a thread polls at once

  struct Partials {
    float largest[kData];
  };

  // Where a packet's data belongs in the user's buffer. A part's last packet may be short.
  struct Place {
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
    SUNDOG_INLINE Place place_of(unsigned i) const {
      const unsigned offset = (i - part_of(i) * each) * kData;
      return {parts.first + part_of(i) * parts.stride + offset,
              arch::lesser(kData, parts.bytes - offset)};
    }
  };

  static SUNDOG_INLINE std::uint64_t load(Place place) {
    if (place.is_made_of(8)) return *reinterpret_cast<const std::uint64_t*>(place.address);
    return arch::load_ragged(place.address, place.bytes);
  }

  static SUNDOG_INLINE void store(Place place, std::uint64_t data) {
    if (!place.is_made_of(8)) return arch::store_ragged(place.address, place.bytes, data);
    *reinterpret_cast<std::uint64_t*>(place.address) = data;
  }

  // Packets follow the header, which is the size of one.
  SUNDOG_INLINE const Packet* packet(int sender, unsigned i) const {
    return reinterpret_cast<const Packet*>(lane_.inbox(sender)) + 1 + i;
  }

  SUNDOG_INLINE void write_packet(char* box, unsigned i, std::uint64_t data) const {
    const std::uint64_t high = std::uint64_t{flag()} << 32;
    arch::store_relaxed(reinterpret_cast<Packet*>(box) + 1 + i,
                        Packet{high | (data & 0xffff'ffff), high | data >> 32}, group_.scope);
  }

  // Polls those of the packets at where(0), where(1) and so on that exist, all together, to pay the
  // latency once.
  template <class Exists, class Where>
  SUNDOG_INLINE void receive(std::uint64_t (&data)[kDepth], Exists exists, Where where) const {
    const Packet* slots[kDepth] = {};
    Packet packets[kDepth];
    SUNDOG_UNROLL
    for (unsigned k = 0; k < kDepth; k++) {
      if (exists(k)) slots[k] = where(k);
      packets[k] = {std::uint64_t{flag()} << 32, std::uint64_t{flag()} << 32};
    }
    arch::wait(group_, arch::kAnyPe, [&] {
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) {
        if (exists(k)) packets[k] = arch::load_relaxed(slots[k], group_.scope);
      }
      std::uint32_t stale = 0;
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) {
        stale |= (static_cast<std::uint32_t>(packets[k].first >> 32) ^ flag()) |
                 (static_cast<std::uint32_t>(packets[k].second >> 32) ^ flag());
      }
      return stale == 0;
    });
    SUNDOG_UNROLL
    for (unsigned k = 0; k < kDepth; k++) {
      data[k] = (packets[k].first & 0xffff'ffff) | packets[k].second << 32;
    }
  }

  // Never zero. The bit that it gives up is implied by the mailbox.
  SUNDOG_INLINE std::uint32_t flag() const { return lane_.flag() | 1; }

  const Lane<Group>& lane_;
  const Group& group_;
};

template <class Group>
using Wire = std::conditional_t<Group::kFlagInData, PacketWire<Group>, PlainWire<Group>>;

// The most that each of `parts` parts can carry in one message. Whole elements of any type fit.
SUNDOG_INLINE unsigned part_capacity(const TeamView& team, int parts, unsigned expansion) {
  const unsigned room = mailbox_bytes(team) - static_cast<unsigned>(scratch::kHeaderBytes);
  return room / expansion / parts / 16 * 16;
}

}  // namespace sundog::coll
