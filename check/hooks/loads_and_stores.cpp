// The program's loads and stores. Each checked executable and library gets a copy of this file,
// since a call to a distant address costs some processors more than the hook itself.
#include "check/hooks/memory.h"
#include "check/sites.h"
#include "sundog/version.h"

namespace sundog::check {
namespace {

// A load or a store within one granule. Each step ends in a jump to the next, so the first ones
// need no frame.
template <std::size_t kBytes, bool kWrites>
class Hook {
 public:
  [[gnu::always_inline]] static void access(const void* start, const void* return_address) {
    const std::size_t offset = arch::address_of(start) - lens.start;
    if (offset >= lens.bytes || offset % kBytes != 0) [[unlikely]] {
      return on_slow_path(start, return_address);
    }
    Granule& granule = granule_at(offset);
    const auto repeats = [&] { return granule.repeats<kWrites>(lens.all_now, bytes_at(start)); };
    // Between two events a cell is often read several times, but seldom written twice.
    if (!kWrites && repeats()) [[likely]] {
      return;
    }
    const bool has_precedent = kIsWhole && return_address == lens.return_addresses[kWrites];
    if (has_precedent && granule.follow<kWrites>(lens.precedents[kWrites])) [[likely]] {
      return;
    }
    if (kWrites && repeats()) return;
    anew(start, return_address, granule);
  }

 private:
  static constexpr bool kIsWhole = kBytes == Granule::kBytes;

  // Scaling a whole granule's offset is part of an address, where a division would not be.
  static Granule& granule_at(std::size_t offset) {
    if (!kIsWhole) return lens.granules[offset / Granule::kBytes];
    constexpr std::size_t kScale = sizeof(Granule) / Granule::kBytes;
    return *reinterpret_cast<Granule*>(reinterpret_cast<char*>(lens.granules) + offset * kScale);
  }

  // A window starts at a granule's edge.
  static unsigned bytes_at(const void* start) {
    return ((1U << kBytes) - 1) << (arch::address_of(start) & (Granule::kBytes - kBytes));
  }

  // Most memory is private, and leaves by this way.
  [[gnu::noinline]] static void on_slow_path(const void* start, const void* return_address) {
    if (!is_private(start, kBytes)) look_again(start, return_address);
  }

  // A CUDA thread is short, so even its first access must be quick.
  [[gnu::noinline]] static void look_again(const void* start, const void* return_address) {
    if (lens.bytes == 0 && open_kernels_lens(start)) return access(start, return_address);
    access_slowly(start, kBytes, kWrites, return_address);
  }

  [[gnu::noinline]] static void anew(const void* start, const void* return_address,
                                     Granule& granule) {
    const unsigned site = site_cache.find(return_address);
    if (site == 0) return access_slowly(start, kBytes, kWrites, return_address);
    const Access mine =
        lens.now.with(site, kWrites ? Access::kWrites : Access::kReads, bytes_at(start));
    Granule::Precedent& precedent = lens.precedents[kWrites];
    if (kIsWhole && granule.replace<kWrites>(mine, lens.known, lens.own, precedent)) {
      if (precedent.mine == mine) lens.return_addresses[kWrites] = return_address;
      return;
    }
    among_others(start, return_address, granule, mine);
  }

  [[gnu::noinline]] static void among_others(const void* start, const void* return_address,
                                             Granule& granule, Access mine) {
    if (granule.add<kWrites>(mine, lens.known, lens.own)) return;
    access_slowly(start, kBytes, kWrites, return_address);
  }
};

template <std::size_t kBytes, bool kWrites>
[[gnu::always_inline]] inline void access_in_parts(const void* start, const void* return_address) {
  constexpr std::size_t kPart = std::min(kBytes, Granule::kBytes);
  Hook<kPart, kWrites>::access(start, return_address);
  if (kPart == kBytes) return;
  Hook<kPart, kWrites>::access(static_cast<const char*>(start) + kPart, return_address);
}

// The priority puts it before the program's own constructors, whose accesses call the hooks.
[[gnu::constructor(101)]] void require_fitting_library() {
  sundog_check_require_abi(SUNDOG_CHECK_ABI_VERSION, SUNDOG_VERSION_STRING);
}

}  // namespace
}  // namespace sundog::check

// The usual case fits in one cache line of code.
#define SUNDOG_ACCESS(name, bytes, writes)                                               \
  [[gnu::aligned(64)]] void name(const void* address) {                                  \
    sundog::check::access_in_parts<bytes, writes>(address, __builtin_return_address(0)); \
  }
#define SUNDOG_ACCESSES(kind, bytes)                      \
  SUNDOG_ACCESS(__tsan_##kind##read##bytes, bytes, false) \
  SUNDOG_ACCESS(__tsan_##kind##write##bytes, bytes, true)
#define SUNDOG_WIDE_ACCESSES(kind) \
  SUNDOG_ACCESSES(kind, 2)         \
  SUNDOG_ACCESSES(kind, 4) SUNDOG_ACCESSES(kind, 8) SUNDOG_ACCESSES(kind, 16)

extern "C" {
SUNDOG_ACCESSES(, 1)
SUNDOG_WIDE_ACCESSES()
SUNDOG_WIDE_ACCESSES(unaligned_)
SUNDOG_ACCESS(__tsan_vptr_read, sizeof(void*), false)
}
