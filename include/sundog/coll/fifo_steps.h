// The steps that ring and tree are made of, like NCCL's primitives. Each combines a chunk from
// every input with this PE's own data, and then copies the result to a buffer, sends it to every
// output, or both.
#pragma once

#include "sundog/coll/channel.h"
#include "sundog/coll/staging.h"

namespace sundog::coll {

// The FIFOs on one side of a PE, and the PEs at their other ends.
struct Neighbours {
  ChunkFifo fifos[2] = {};
  int pes[2] = {};
  int count = 0;

  SUNDOG_INLINE void add(ChunkFifo fifo, int pe) {
    fifos[count] = fifo;
    pes[count++] = pe;
  }
};

// It is large, and so is compiled once for all the steps. Its arguments are copies, or the kernel's
// other algorithms would have to keep theirs in memory too.
template <class Group>
SUNDOG_APART void fifo_step(Group group, arch::Reduction reduction, Neighbours inputs,
                            Neighbours outputs, const char* own, char* dest, unsigned bytes) {
  const auto await_slot = [&](const Neighbours& side, int i, bool to_fill) {
    char* slot = nullptr;
    arch::wait(group, side.pes[i], [&] {
      slot = side.fifos[i].next_slot(to_fill, group.scope);
      return group.all(slot != nullptr);
    });
    return slot;
  };
  const char* sources[3] = {};
  char* dests[3] = {};
  int source_count = 0;
  int dest_count = 0;
  for (int i = 0; i < inputs.count; i++) sources[source_count++] = await_slot(inputs, i, false);
  for (int i = 0; i < outputs.count; i++) dests[dest_count++] = await_slot(outputs, i, true);
  if (own != nullptr) sources[source_count++] = own;
  if (dest != nullptr) dests[dest_count++] = dest;

  if (source_count == 1) {
    arch::copy_each<arch::Passing::kNeither>(group, dest_count, bytes, [&](int i) {
      return arch::Piece{dests[i], sources[0], bytes};
    });
  } else {
    arch::reduce(group, reduction, arch::buffers(dest_count, [&](int i) { return dests[i]; }),
                 arch::buffers(source_count, [&](int i) { return sources[i]; }),
                 arch::Tiles::whole(bytes));
  }

  group.sync_or_end();
  if (group.rank() == 0) {
    for (int i = 0; i < inputs.count; i++) inputs.fifos[i].pass(false, group.scope);
    for (int i = 0; i < outputs.count; i++) outputs.fifos[i].pass(true, group.scope);
  }
  group.sync();
}

template <class Group>
struct FifoSteps {
  const Group& group;
  arch::Reduction reduction;
  Neighbours inputs = {};
  Neighbours outputs = {};

  SUNDOG_INLINE void send(const char* own, unsigned bytes) const {
    fifo_step(group, reduction, {}, outputs, own, nullptr, bytes);
  }
  SUNDOG_INLINE void copy_send(const char* own, char* dest, unsigned bytes) const {
    fifo_step(group, reduction, {}, outputs, own, dest, bytes);
  }
  SUNDOG_INLINE void receive_reduce_send(const char* own, unsigned bytes) const {
    fifo_step(group, reduction, inputs, outputs, own, nullptr, bytes);
  }
  SUNDOG_INLINE void receive_reduce_copy(const char* own, char* dest, unsigned bytes) const {
    fifo_step(group, reduction, inputs, {}, own, dest, bytes);
  }
  SUNDOG_INLINE void receive_reduce_copy_send(const char* own, char* dest, unsigned bytes) const {
    fifo_step(group, reduction, inputs, outputs, own, dest, bytes);
  }
  SUNDOG_INLINE void receive_copy_send(char* dest, unsigned bytes) const {
    fifo_step(group, reduction, inputs, outputs, nullptr, dest, bytes);
  }
  SUNDOG_INLINE void receive_copy(char* dest, unsigned bytes) const {
    fifo_step(group, reduction, inputs, {}, nullptr, dest, bytes);
  }
};

}  // namespace sundog::coll
