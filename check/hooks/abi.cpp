// Keeps a program from running with a checker that its own copy of the hooks does not fit.
#include <bit>
#include <cstddef>

#include "base/error.h"
#include "check/hooks/memory.h"
#include "check/sites.h"
#include "sundog/check/calls.h"
#include "sundog/version.h"

namespace sundog::check {

// When an assertion fails, raise SUNDOG_CHECK_ABI_VERSION, and then correct the numbers here.
static_assert(SUNDOG_CHECK_ABI_VERSION == 2, "the numbers below are those of this version");

// What hooks/loads_and_stores.cpp reads and writes.
static_assert(sizeof(FastPathCache) == 152);
static_assert(offsetof(FastPathCache, bytes) == 8);
static_assert(offsetof(FastPathCache, granules) == 16);
static_assert(offsetof(FastPathCache, now) == 24);
static_assert(offsetof(FastPathCache, all_now) == 32);
static_assert(offsetof(FastPathCache, known) == 40);
static_assert(offsetof(FastPathCache, own) == 72);
static_assert(offsetof(FastPathCache, precedents) == 88);
static_assert(offsetof(FastPathCache, return_addresses) == 136);

static_assert(sizeof(Window) == 40);
static_assert(offsetof(Window, bytes) == 8);
static_assert(offsetof(Window, first) == 16);
static_assert(offsetof(Window, has_gaps) == 32);

static_assert(offsetof(Region, view) == 16);
static_assert(sizeof(windows) == 640);
static_assert(sizeof(Granule) == 32);
static_assert(sizeof(Granule::Precedent) == 24);
static_assert(sizeof(SiteCache) == 65536);
// The bits of an access: its event, its site, its flags and its bytes.
static_assert(std::bit_cast<std::uint64_t>(Access(3, 5, Access::kWrites | Access::kAtomic, 7)) ==
              (3 << 26 | 5 << 10 | 3 << 8 | 7));

// What a checked kernel passes to the library.
static_assert(sizeof(Origin) == 40);
static_assert(sizeof(Transfer) == 96);
static_assert(sizeof(Look) == 80);
static_assert(sizeof(Meeting) == 80);

}  // namespace sundog::check

void sundog_check_require_abi(int abi, const char* version) {
  if (abi == SUNDOG_CHECK_ABI_VERSION) return;
  sundog::check::give_up(sundog::Error(
      sundog::Cause::kUsage,
      fmt::format("the program was built with the checker of Sundog {} (ABI {}), but the library "
                  "is Sundog {} (ABI {}); build the program again",
                  version, abi, SUNDOG_VERSION_STRING, SUNDOG_CHECK_ABI_VERSION)));
}
