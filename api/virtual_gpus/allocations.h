// Which device each allocation is on, which the driver cannot know.
#pragma once

#include <memory>
#include <optional>

#include "api/virtual_gpus/abi.h"
#include "api/virtual_gpus/shares.h"

namespace sundog::virtual_gpus {

// Memory from cuMemCreate lives for as long as a handle or a mapping of it does.
struct Memory {
  explicit Memory(int device) : ordinal(device) {}

  int ordinal;
  std::optional<Charge> charge;  // none without shares, or if it is managed or another process's
};
using SharedMemory = std::shared_ptr<Memory>;

struct Mapping {
  SharedMemory memory;
  std::size_t bytes;
  Context context;  // with which it ends, if any
};

void add_mapping(Address start, Mapping mapping);
// Of those that begin in the range.
void remove_mappings(Address start, std::size_t bytes);
// When it is reset or destroyed.
void remove_mappings_of(Context context);
SharedMemory memory_at(Address address);

// A handle may be retained several times.
void add_handle(Handle handle, SharedMemory memory);
void release_handle(Handle handle);
SharedMemory memory_of(Handle handle);

}  // namespace sundog::virtual_gpus
