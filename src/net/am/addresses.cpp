#include "net/am/addresses.h"

#include <bit>

namespace sundog::am {
namespace {

static_assert(std::endian::native == std::endian::little, "a fetch replies with the low bytes");

Network::LocalMemory::Location find_address(Network::LocalMemory& local_memory, int sender,
                                            RemoteAddress place, std::size_t bytes,
                                            rma::Access access) {
  const Network::LocalMemory::Location location = local_memory.locate(place, bytes, access);
  if (location.address != nullptr) return location;
  fail(Cause::kUsage,
       "PE {} reached for {} bytes at offset {:#x} of segment {}, which this PE does not have; "
       "every PE must run the same program and make the same allocations",
       sender, bytes, place.offset, place.segment);
}

}  // namespace

Blocks locate(Network::LocalMemory& local_memory, const Header& header, rma::Access access) {
  if (header.bytes() == 0) return {};
  // With the lowest stride of all, its size would overflow.
  const std::ptrdiff_t stride = header.count > 1 ? std::max(header.stride, -INT64_MAX) : 0;
  const rma::Strides strides{stride, stride, header.width, header.count};
  const std::ptrdiff_t start = strides.start(stride);
  const RemoteAddress lowest{static_cast<std::uint32_t>(header.name), header.offset + start};
  const auto [address, is_on_gpu] =
      find_address(local_memory, header.sender, lowest, strides.span(stride), access);
  return {address - start, stride, header.width, header.count, is_on_gpu};
}

std::uint64_t perform(Network::LocalMemory& local_memory, const Header& header) {
  const Word& word = header.word;
  const auto [address, is_on_gpu] = find_address(
      local_memory, header.sender, {word.segment, word.offset}, word.width, word.access);
  if (arch::address_of(address) % word.width != 0) {
    fail(Cause::kArgument, "PE {} reached for a misaligned word; pass a multiple of {}",
         header.sender, word.width);
  }
  const rma::Atomic atomic{address,     word.width, word.access,
                           word.update, word.value, word.expected};
  if (is_on_gpu) return local_memory.perform_on_gpu(atomic);
  // A CPU's updates both acquire and release already.
  if (word.access == rma::Access::kUpdate) return rma::perform(arch::Cpu{}, atomic);
  return arch::with_word(word.width, [&](auto zero) -> std::uint64_t {
    auto* typed = static_cast<decltype(zero)*>(atomic.word);
    if (word.access == rma::Access::kLoad) return arch::load_acquire(typed, arch::Cpu::scope);
    arch::store_release(typed, static_cast<decltype(zero)>(word.value), arch::Cpu::scope);
    return 0;
  });
}

}  // namespace sundog::am
