// The program's copies and fills, and those of its loads and stores that the fast-path cache cannot
// settle.
#include "check/hooks/memory.h"

#include <cstring>

#include "check/accesses.h"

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

void fill_fast_path(Actor& actor, const Window& window) {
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

void access_range(const void* start, std::size_t bytes, bool writes, const void* return_address,
                  const char* call) {
  if (bytes == 0 || is_private(start, bytes)) return;
  access_slowly(start, bytes, writes, return_address, call);
}

}  // namespace

bool open_kernels_lens(const void* start) {
  with_actor([&](Actor& actor) {
    const Window* window = window_on(arch::address_of(start));
    if (window != nullptr && actor.runner == Runner::kKernel) fill_fast_path(actor, *window);
  });
  return lens.bytes != 0;
}

void access_slowly(const void* start, std::size_t bytes, bool writes, const void* return_address,
                   const char* call) {
  with_actor([&](Actor& actor) {
    record_own(actor, start, bytes, writes, return_address, call);
    if (const Window* window = window_on(arch::address_of(start))) fill_fast_path(actor, *window);
  });
}

}  // namespace sundog::check

#define SUNDOG_RANGE(start, bytes, writes, call) \
  sundog::check::access_range(start, bytes, writes, __builtin_return_address(0), call)

extern "C" {

void __tsan_init() {}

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

// The forms of _FORTIFY_SOURCE, which end the process if `dest` has less room than is written.
#define SUNDOG_FORTIFIED_COPY(call)                                                  \
  void* sundog_check_##call##_chk(void* dest, const void* source, std::size_t bytes, \
                                  std::size_t room) {                                \
    SUNDOG_RANGE(source, std::min(bytes, room), false, #call);                       \
    SUNDOG_RANGE(dest, std::min(bytes, room), true, #call);                          \
    return __builtin___##call##_chk(dest, source, bytes, room);                      \
  }
SUNDOG_FORTIFIED_COPY(memcpy)
SUNDOG_FORTIFIED_COPY(memmove)

void* sundog_check_memset_chk(void* dest, int value, std::size_t bytes, std::size_t room) {
  SUNDOG_RANGE(dest, std::min(bytes, room), true, "memset");
  return __builtin___memset_chk(dest, value, bytes, room);
}
}
