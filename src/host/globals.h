#pragma once

#include <memory>
#include <vector>

#include "core/memory.h"
#include "sundog/rma/segment.h"

namespace sundog::host {

// Makes the executable's global and static variables symmetric. Their pages are copied to shared
// memory, which is then mapped over the same addresses, and stays there after this object is gone.
// A forked child gets a private copy, as it expects.
class Globals {
 public:
  // Collective, with each PE in a process of its own. No other thread may write a variable now.
  explicit Globals(Team& team);

  const std::vector<rma::SegmentView>& views() const { return views_; }

 private:
  std::unique_ptr<Segment> segment_;
  std::vector<rma::SegmentView> views_;
};

}  // namespace sundog::host
