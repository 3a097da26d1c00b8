#pragma once

#include "base/settings.h"
#include "core/heap.h"

namespace sundog::openshmem {

// Sundog's settings, with OpenSHMEM's own applied wherever Sundog's leave the choice open.
struct Environment {
  Settings settings;
  Heap::Limit heap_limit;
  bool prints_version = false;
  bool prints_settings = false;

  // Throws for a malformed value.
  Environment();

  // Says what the settings asked to be told. For one PE only.
  void announce() const;
};

}  // namespace sundog::openshmem
