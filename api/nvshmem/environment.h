#pragma once

#include "base/settings.h"
#include "core/heap.h"

namespace sundog::nvshmem {

// Sundog's settings, with NVSHMEM's own applied wherever Sundog's leave the choice open.
struct Environment {
  enum class Bootstrap { kPmi, kMpi, kShmem, kUniqueId, kPlugin };

  Settings settings;
  Heap::Limit heap_limit;
  Bootstrap bootstrap = Bootstrap::kPmi;
  bool prints_version = false;
  bool prints_settings = false;

  // Throws for a malformed value.
  Environment();

  // Says what the settings asked to be told. For one PE only.
  void announce() const;
};

}  // namespace sundog::nvshmem
