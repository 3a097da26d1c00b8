// The program's loads, stores, copies and fills.
#include <cstring>

#include "check/accesses.h"
#include "check/loans.h"
#include "check/regions.h"

namespace sundog::check {
namespace {

void record_own(Actor& actor, const void* start, std::size_t bytes, bool writes,
                const void* return_address, const char* call) {
  unsigned site = site_cache.find(return_address);
  if (site == 0) {
    const Manner manner{call != nullptr ? Manner::kImmediate : Manner::kProgram};
    site_cache.add(return_address, site = site_for(return_address, call, manner, actor.runner));
  }
  const Access access(actor.strand.now(), site, writes ? Access::kWrites : Access::kReads);
  if (record(actor, start, bytes, access)) warn_if_unportable(actor, start, access);
}

void open_lens(Actor& actor, const Window& window) {
  if (window.has_gaps) return;
  lens.start = window.start;
  lens.granules = &window.first.granule();
  lens.now = {actor.strand.now(), 0, 0};
  lens.all_now = lens.now.with(0, Access::kWrites, Access::kAllBytes);
  lens.known = actor.known;
  lens.own = session().supply().own();
  lens.return_addresses = {};
  lens.bytes = window.bytes;
}

// Not for host code, whose first access may deserve a warning.
bool open_kernels_lens(const void* start) {
  with_actor([&](Actor& actor) {
    const Window* window = window_on(arch::address_of(start));
    if (window != nullptr && actor.runner == Runner::kKernel) open_lens(actor, *window);
  });
  return lens.bytes != 0;
}

[[gnu::noinline]] void access_slowly(const void* start, std::size_t bytes, bool writes,
                                     const void* return_address, const char* call = nullptr) {
  with_actor([&](Actor& actor) {
    record_own(actor, start, bytes, writes, return_address, call);
    if (const Window* window = window_on(arch::address_of(start))) open_lens(actor, *window);
  });
}

[[gnu::always_inline]] inline bool is_private(const void* start, std::size_t bytes) {
  const std::uintptr_t address = arch::address_of(start);
  return window_on(address) == nullptr && !may_be_lent(address, bytes);
}

void access_range(const void* start, std::size_t bytes, bool writes, const void* return_address,
                  const char* call) {
  if (bytes == 0 || is_private(start, bytes)) return;
  access_slowly(start, bytes, writes, return_address, call);
}

// A load or a store within one granule. Each step ends in a jump to the next, so the first ones
// need no frame.
template <std::size_t kBytes, bool kWrites>
class Hook {
 public:
  [[gnu::always_inline]] static void access(const void* start, const void* return_address) {
    const std::size_t offset = arch::address_of(start) - lens.start;
    if (offset >= lens.bytes || offset % kBytes != 0) [[unlikely]] {
      return outside_lens(start, return_address);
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
  [[gnu::noinline]] static void outside_lens(const void* start, const void* return_address) {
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
#define SUNDOG_RANGE(start, bytes, writes, call) \
  sundog::check::access_range(start, bytes, writes, __builtin_return_address(0), call)

extern "C" {

void __tsan_init() {}

SUNDOG_ACCESSES(, 1)
SUNDOG_WIDE_ACCESSES()
SUNDOG_WIDE_ACCESSES(unaligned_)
SUNDOG_ACCESS(__tsan_vptr_read, sizeof(void*), false)

// A destructor stores the pointer that is there already, while other threads may still use it.
void __tsan_vptr_update(void** pointer, void* value) {
  if (*pointer != value) SUNDOG_RANGE(pointer, sizeof value, true, nullptr);
}

void __tsan_read_range(const void* start, std::size_t bytes) {
  SUNDOG_RANGE(start, bytes, false, nullptr);
}

void __tsan_write_range(const void* start, std::size_t bytes) {
  SUNDOG_RANGE(start, bytes, true, nullptr);
}

#define SUNDOG_COPY(name, call)                                   \
  void* name(void* dest, const void* source, std::size_t bytes) { \
    SUNDOG_RANGE(source, bytes, false, #call);                    \
    SUNDOG_RANGE(dest, bytes, true, #call);                       \
    return std::call(dest, source, bytes);                        \
  }
#define SUNDOG_FILL(name)                                \
  void* name(void* dest, int value, std::size_t bytes) { \
    SUNDOG_RANGE(dest, bytes, true, "memset");           \
    return std::memset(dest, value, bytes);              \
  }

// prelude.h brings calls to the first of each two. A recent clang calls the second by itself.
SUNDOG_COPY(sundog_check_memcpy, memcpy)
SUNDOG_COPY(__tsan_memcpy, memcpy)
SUNDOG_COPY(sundog_check_memmove, memmove)
SUNDOG_COPY(__tsan_memmove, memmove)
SUNDOG_FILL(sundog_check_memset)
SUNDOG_FILL(__tsan_memset)
}
