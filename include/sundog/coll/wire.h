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
    lane_.post(true);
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
    const unsigned each = packets_for(source.bytes);
    const unsigned total = each * source.count;
    lane_.post(/*releases=*/false);
    SUNDOG_NO_UNROLL
    for (unsigned first = group_.rank(); first < total; first += kSendDepth * group_.size()) {
      std::uint64_t data[kSendDepth] = {};
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kSendDepth; k++) {
        const unsigned i = first + k * group_.size();
        if (i < total) data[k] = load(Place(source, i, each));
      }
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kSendDepth; k++) {
        const unsigned i = first + k * group_.size();
        if (i < total) write_packet(i, data[k]);
      }
    }
  }

  SUNDOG_INLINE void await() const { lane_.await(/*acquires=*/false); }

  SUNDOG_INLINE void gather(const Parts& dest, int first_sender, int part) const {
    const unsigned each = packets_for(dest.bytes);
    const unsigned total = each * dest.count;
    SUNDOG_NO_UNROLL
    for (unsigned first = group_.rank(); first < total; first += kDepth * group_.size()) {
      std::uint64_t data[kDepth];
      receive(data, [&](unsigned k) {
        const unsigned i = arch::lesser(first + k * group_.size(), total - 1);
        const unsigned sender = dest.count == 1 ? 0 : i / each;
        return packet(first_sender + sender, (part - sender) * each + i);
      });
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) {
        const unsigned i = first + k * group_.size();
        if (i < total) store(Place(dest, i, each), data[k]);
      }
    }
  }

  template <class AnyReduction>
  SUNDOG_INLINE void reduce(AnyReduction reduction, char* dest, unsigned bytes, int part) const {
    const unsigned each = packets_for(bytes);
    const unsigned senders = lane_.team().size;
    SUNDOG_NO_UNROLL
    for (unsigned i = group_.rank(); i < each; i += group_.size()) {
      // Only the arithmetic is typed, or a kernel that serves all types would repeat the polling.
      Partials partial{};
      std::uint64_t result = 0;
      SUNDOG_NO_UNROLL
      for (unsigned first = 0; first < senders; first += kDepth) {
        std::uint64_t data[kDepth];
        receive(data, [&](unsigned k) {
          return packet(arch::lesser(first + k, senders - 1), part * each + i);
        });
        reduction.visit([&](auto known) SUNDOG_LAMBDA {
          auto accumulator = arch::bits_as<arch::Accumulator<decltype(known), kData>>(partial);
          first == 0 ? accumulator.start(&data[0]) : accumulator.add(&data[0]);
          SUNDOG_UNROLL
          for (unsigned k = 1; k < kDepth; k++) {
            if (first + k < senders) accumulator.add(&data[k]);
          }
          accumulator.write(&result);
          partial = arch::bits_as<Partials>(accumulator);
        });
      }
      store(Place({dest, 0, 1, bytes}, i, each), result);
    }
  }

 private:
  using Packet = arch::WordPair;
  static constexpr unsigned kData = 8;
  static constexpr unsigned kDepth = 4;  // packets that a thread polls at once
  static constexpr unsigned kSendDepth = 2;

  struct Partials {
    float largest[kData];
  };

  // Where the data of packet `i` belongs in the user's buffer. A part's last packet may be short.
  struct Place {
    char* address;
    unsigned bytes;

    SUNDOG_INLINE Place(const Parts& parts, unsigned i, unsigned each) {
      const unsigned part = parts.count == 1 ? 0 : i / each;
      const unsigned offset = (i - part * each) * kData;
      address = parts.first + part * parts.stride + offset;
      bytes = arch::lesser(kData, parts.bytes - offset);
    }

    SUNDOG_INLINE bool is_made_of(unsigned width) const {
      return (static_cast<unsigned>(arch::address_of(address)) | bytes) % width == 0;
    }
  };

  static SUNDOG_INLINE unsigned packets_for(unsigned bytes) {
    return arch::divide_up(bytes, kData);
  }

  static SUNDOG_INLINE std::uint64_t load(Place place) {
    if (place.is_made_of(8)) return *reinterpret_cast<const std::uint64_t*>(place.address);
    if (place.is_made_of(4)) {
      const auto* words = reinterpret_cast<const std::uint32_t*>(place.address);
      return words[0] | std::uint64_t{words[place.bytes / 8]} << 32;
    }
    std::uint64_t data = 0;
    SUNDOG_NO_UNROLL
    for (unsigned i = 0; i < place.bytes; i++) {
      data |= std::uint64_t{static_cast<unsigned char>(place.address[i])} << 8 * i;
    }
    return data;
  }

  static SUNDOG_INLINE void store(Place place, std::uint64_t data) {
    if (place.is_made_of(8)) {
      *reinterpret_cast<std::uint64_t*>(place.address) = data;
    } else if (place.is_made_of(4)) {
      auto* words = reinterpret_cast<std::uint32_t*>(place.address);
      words[0] = static_cast<std::uint32_t>(data);
      if (place.bytes == 8) words[1] = static_cast<std::uint32_t>(data >> 32);
    } else {
      SUNDOG_NO_UNROLL
      for (unsigned i = 0; i < place.bytes; i++)
        place.address[i] = static_cast<char>(data >> 8 * i);
    }
  }

  // Packets follow the header, which is the size of one.
  SUNDOG_INLINE const Packet* packet(int sender, unsigned i) const {
    return reinterpret_cast<const Packet*>(lane_.inbox(sender)) + 1 + i;
  }

  SUNDOG_INLINE void write_packet(unsigned i, std::uint64_t data) const {
    const std::uint64_t high = std::uint64_t{flag()} << 32;
    SUNDOG_NO_UNROLL
    for (int copy = 0; copy < lane_.copies(); copy++) {
      arch::store_relaxed(reinterpret_cast<Packet*>(lane_.outbox(copy)) + 1 + i,
                          Packet{high | (data & 0xffff'ffff), high | data >> 32}, group_.scope);
    }
  }

  // Polls the packets at where(0), where(1) and so on together, to pay the latency once.
  template <class Where>
  SUNDOG_INLINE void receive(std::uint64_t (&data)[kDepth], Where where) const {
    const Packet* slots[kDepth];
    SUNDOG_UNROLL
    for (unsigned k = 0; k < kDepth; k++) slots[k] = where(k);
    arch::wait(group_, arch::kAnyPe, [&] {
      Packet packets[kDepth];
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) packets[k] = arch::load_relaxed(slots[k], group_.scope);
      bool ready = true;
      SUNDOG_UNROLL
      for (unsigned k = 0; k < kDepth; k++) {
        ready &= packets[k].first >> 32 == flag() && packets[k].second >> 32 == flag();
        data[k] = (packets[k].first & 0xffff'ffff) | packets[k].second << 32;
      }
      return ready;
    });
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
