// A green context is a set of multiprocessors for the streams that are made in it. Every process
// divides a GPU in the same way, into as many sets as it has devices, and takes one. A green
// context runs the primary context's code, with its variables.
#pragma once

#include <optional>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

// Stands in for one of the program's streams, for one launch at a time.
struct GreenStream {
  Stream stream = nullptr;
  Event event = nullptr;

  // Has this stream wait for what `own` has so far.
  bool fork_from(Stream own) const;
  // Has `own` wait for this one.
  void join(Stream own) const;
};

// These two give nothing if the driver cannot divide the GPU, or if the process's green context
// already serves another device.
Context green_context_for(int ordinal);
// The calling thread's for that stream.
std::optional<GreenStream> green_stream_for(int ordinal, Stream own);
// The driver resets no primary context that has a green one.
void destroy_green_context(int real_ordinal);

}  // namespace sundog::virtual_gpus
