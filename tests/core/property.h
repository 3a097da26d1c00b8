#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <functional>

namespace sundog::test {

// Tries a property on inputs that are the same in every run, unless RC_PARAMS gives another seed.
inline bool holds(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=20260101 max_success=1000", /*overwrite=*/0);
  return rc::check([&] { property(); });
}

// From `low` to `high`, both included. RapidCheck's own ranges would favour the low end.
inline std::int64_t pick(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

}  // namespace sundog::test
