#include "check/model/numbering.h"

#include <utility>

#include "base/error.h"

namespace sundog::check {

Span Supply::take(std::uint64_t count) {
  const Event first = next_.fetch_add(count, std::memory_order_relaxed);
  if (!is_own(first + count)) {
    fail(Cause::kUsage, "a PE can tell only {} events apart; check a shorter run, or fewer PEs",
         share_);
  }
  return {first, first + count};
}

void Numbering::end_operations(Knowledge& heir) {
  for (const auto& [plane, run] : operations_) heir.add(run.left);
  operations_.clear();
}

void Numbering::end_all(Knowledge& heir) {
  end_operations(heir);
  heir.add(std::exchange(accesses_, {}).left);
}

}  // namespace sundog::check
