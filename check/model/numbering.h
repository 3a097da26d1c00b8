// Where events get their numbers.
#pragma once

#include <array>
#include <atomic>
#include <unordered_map>

#include "check/model/happens_before.h"

namespace sundog::check {

// A PE's equal share of the numbers. Accesses have one half and operations the other, so that a
// thread's puts do not break its past accesses into many spans.
class Supply {
 public:
  enum Half { kAccesses, kOperations };

  Supply(int pe, int pes) : share_(kEventLimit / pes), first_(pe * share_) {}

  // Throws when none are left.
  Span take(Half half, std::uint64_t count);

  Span own() const { return {first_, first_ + share_}; }
  bool is_own(Event event) const { return own().holds(event); }
  int pe_of(Event event) const { return static_cast<int>(event / share_); }

 private:
  const std::uint64_t share_;
  const Event first_;
  std::array<std::atomic<std::uint64_t>, 2> taken_{1, 0};  // no event is 0
};

// Numbers the events of one OS thread. Those of a plane tend to become known together, so each
// plane has a run to itself. Runs double in length, so a million events make twenty spans at worst.
class Numbering {
 public:
  explicit Numbering(Supply& supply) : supply_(supply) {}

  const Supply& supply() const { return supply_; }

  Event next(std::uint64_t plane) {
    Run& run = plane == 0 ? accesses_ : operations_[plane];
    if (run.left.is_empty()) {
      run.left =
          supply_.take(plane == 0 ? Supply::kAccesses : Supply::kOperations, run.length *= 2);
    }
    return run.left.first++;
  }

  // These end runs. The numbers left will never be used, so knowing them only closes gaps.
  void end_operations(HappensBefore& heir);
  void end_all(HappensBefore& heir);

 private:
  struct Run {
    Span left;
    std::uint64_t length = 2;
  };

  Supply& supply_;
  Run accesses_;
  std::unordered_map<std::uint64_t, Run> operations_;
};

}  // namespace sundog::check
