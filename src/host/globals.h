// Makes the executable's global and static variables symmetric.
//
// Their pages are copied to a memory file, which is then mapped over the same addresses for the
// rest of the process's life. A store between the copy and the mapping would be lost, and so would
// a wait on a futex or a page that a device has pinned. So a program that links the library
// makes the move as it starts, before it has threads, and a job only maps the files of its PEs.
//
// A forked child gets a copy of its own, as it expects.
#pragma once

#include <memory>
#include <vector>

#include "core/memory.h"
#include "sundog/rma/segment.h"

namespace sundog::host {

// If not, the program may have threads and fork handlers that are older than ours.
bool was_loaded_with_program();

// Moves the variables to a memory file, unless they are in one that is still open. If there are
// other threads already, as after a late dlopen, they are stopped meanwhile.
void move_globals_to_file();

// The variables of all PEs of a node, side by side.
class Globals {
 public:
  // Collective, with each PE in a process of its own that has made the move.
  explicit Globals(Team& team);

  const std::vector<rma::SegmentView>& views() const { return views_; }

 private:
  std::unique_ptr<Segment> segment_;
  std::vector<rma::SegmentView> views_;
};

}  // namespace sundog::host
