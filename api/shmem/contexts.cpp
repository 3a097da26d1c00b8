#include "api/shmem/contexts.h"

#include "base/error.h"

namespace sundog::openshmem {

std::optional<Contexts::Handle> Contexts::create(int team) {
  std::uint32_t serial = next_serial_.fetch_add(1);
  for (unsigned tried = 0; tried < kCapacity; tried++, serial++) {
    // The top bit of the lower half keeps it apart from the predefined handles.
    const Handle context = Handle{static_cast<unsigned>(team)} << 32 | 1U << 31 | serial;
    Handle vacant = kInvalid;
    if (!live_[context % kCapacity].compare_exchange_strong(vacant, context)) continue;
    next_serial_ += tried;
    return context;
  }
  return std::nullopt;
}

void Contexts::destroy(Handle context) {
  if (context == kDefault) {
    fail(Cause::kArgument,
         "the default context lives as long as the job; destroy only contexts that were created");
  }
  Handle expected = context;
  if (!live_[context % kCapacity].compare_exchange_strong(expected, kInvalid)) fail_for(context);
}

void Contexts::destroy_all_of(int team) {
  for (std::atomic<Handle>& place : live_) {
    Handle context = place;
    if (context != kInvalid && team_in(context) == team) {
      place.compare_exchange_strong(context, kInvalid);
    }
  }
}

void Contexts::fail_for(Handle context) {
  if (context == kInvalid) {
    fail(Cause::kArgument,
         "the context is invalid, as a failed creation leaves it; check what that returned");
  }
  fail(Cause::kArgument,
       "context {:#x} was destroyed, alone or with its team, or never existed; pass the default "
       "context or a live one",
       context);
}

}  // namespace sundog::openshmem
