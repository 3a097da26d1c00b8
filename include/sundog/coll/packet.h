// The unit of the LL protocol.
#pragma once

#include "sundog/arch/ordering.h"

namespace sundog::coll {

// How a GPU sends 8 bytes: as two words, each with 4 of them beside the epoch's flag. A word is
// atomic, so a reader that sees the flag has the data, and neither side needs a fence.
class Packets {
 public:
  static constexpr unsigned kData = 8;
  static constexpr unsigned kExpansion = sizeof(arch::WordPair) / kData;

  // A packet's flag is never zero. The bit that it gives up is implied by the mailbox.
  explicit SUNDOG_INLINE Packets(std::uint32_t flag) : flag_(flag | 1) {}

  // Packets follow the header, which is the size of one.
  static SUNDOG_INLINE const arch::WordPair* in(const char* mailbox, unsigned i) {
    return reinterpret_cast<const arch::WordPair*>(mailbox) + 1 + i;
  }

  SUNDOG_INLINE void write(char* mailbox, unsigned i, std::uint64_t data, arch::Scope scope) const {
    arch::store_relaxed(reinterpret_cast<arch::WordPair*>(mailbox) + 1 + i, of(data), scope);
  }

  SUNDOG_INLINE arch::WordPair of(std::uint64_t data) const {
    const std::uint64_t high = std::uint64_t{flag_} << 32;
    return {high | (data & 0xffff'ffff), high | data >> 32};
  }

  // Zero if both words are of this epoch.
  SUNDOG_INLINE std::uint32_t staleness(arch::WordPair packet) const {
    return (static_cast<std::uint32_t>(packet.first >> 32) ^ flag_) |
           (static_cast<std::uint32_t>(packet.second >> 32) ^ flag_);
  }

  static SUNDOG_INLINE std::uint64_t data_of(arch::WordPair packet) {
    return (packet.first & 0xffff'ffff) | packet.second << 32;
  }

 private:
  std::uint32_t flag_;
};

}  // namespace sundog::coll
