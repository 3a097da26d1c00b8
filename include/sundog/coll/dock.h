// Collectives and messages of a GPU team whose members do not all map each other. A host thread
// carries them out, and the kernel that asked for one does that thread's copies meanwhile. So the
// host needs no call of CUDA's, which could be held up behind the very kernel that waits for it.
#pragma once

#include "sundog/coll/call.h"
#include "sundog/coll/messages.h"
#include "sundog/rma/ring.h"

namespace sundog::coll {

// In host memory. Like the team, it serves one call at a time.
struct Dock {
  static constexpr int kMaxMessages = 160;

  // The kernel's, published by its request in the ring.
  arch::Alarm::Name name;
  Call call;
  // In place of the call, at a dock for messages. More than fit here are in a list in GPU memory.
  int message_count;
  const Message* message_list;
  Message messages[kMaxMessages];

  // The host's, published by `ordered`. An order for no bytes ends the call.
  alignas(128) std::uint32_t ordered;
  arch::Piece order;

  alignas(128) std::uint32_t obeyed;  // the kernel's count of the orders that it has carried out
};

#ifdef __CUDACC__

// `pe` is the caller's own, which tells stall reports to ask the host.
template <bool Copies, class Group>
static SUNDOG_APART void attend(rma::Ring* ring, Dock* dock, const char* name, int pe) {
  const Group group{{ring->alarm, name, arch::Scope::kSystem}};
  std::uint32_t obeyed = 0;
  if (group.rank() == 0) {
    arch::copy_name(dock->name, name);
    obeyed = dock->obeyed;
    rma::request_by_address(ring, name, rma::Request::kDock, false, pe, 0,
                            reinterpret_cast<char*>(dock), 0, 0, 0, 0);
  }
  SUNDOG_NO_UNROLL
  for (bool is_over = false; !is_over;) {
    if (group.rank() == 0) {
      arch::wait(group, pe,
                 [&] { return arch::load_acquire(&dock->ordered, group.scope) != obeyed; });
    }
    group.sync_or_end();
    const arch::Piece order = Copies ? dock->order : arch::Piece{};
    is_over = order.bytes == 0;
    if (!is_over) arch::copy(group, order.dest, order.source, order.bytes);
    group.sync();
    if (group.rank() == 0) arch::store_release(&dock->obeyed, ++obeyed, group.scope);
  }
}

template <class Group>
SUNDOG_INLINE void run_at_dock(const Group& group, rma::Ring* ring, Dock* dock, int pe,
                               const Call& call) {
  group.sync();  // any thread may have written the source
  if (group.rank() == 0) dock->call = call;
  // A barrier's kernel should not pay for the registers of a copy.
  call.moves_data() ? attend<true, Group>(ring, dock, group.call, pe)
                    : attend<false, Group>(ring, dock, group.call, pe);
}

#endif

}  // namespace sundog::coll
