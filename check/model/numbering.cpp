#include "check/model/numbering.h"

#include <utility>

#include "base/error.h"

namespace sundog::check {

Span Supply::take(Half half, std::uint64_t count) {
  const std::uint64_t room = share_ / 2;
  const std::uint64_t taken = taken_[half].fetch_add(count, std::memory_order_relaxed);
  if (taken + count > room) {
    fail(Cause::kUsage, "a PE can tell only {} events apart; check a shorter run, or fewer PEs",
         room);
  }
  const Event first = first_ + half * room + taken;
  return {first, first + count};
}

void Numbering::end_operations(HappensBefore& heir) {
  for (const auto& [plane, run] : operations_) heir.add(run.left);
  operations_.clear();
}

void Numbering::end_all(HappensBefore& heir) {
  end_operations(heir);
  heir.add(std::exchange(accesses_, {}).left);
}

}  // namespace sundog::check
