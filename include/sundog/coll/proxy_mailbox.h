// Collectives and messages of a GPU team whose members do not all map each other. A host thread
// carries them out, and the kernel that asked for one does that thread's copies meanwhile. So the
// host needs no call of CUDA's, which could be held up behind the very kernel that waits for it.
#pragma once

#include "sundog/coll/call.h"
#include "sundog/coll/send_recv.h"
#include "sundog/rma/proxy_fifo.h"

namespace sundog::coll {

// In host memory. Like the team, it serves one call at a time.
struct ProxyMailbox {
  static constexpr int kMaxMessages = 112;

  // The kernel's, published by its request in the FIFO.
  arch::DeviceStatus::Name name;
  Call call;
  // In place of the call, at a proxy mailbox for messages. More than fit here are in a list in GPU
  // memory.
  int message_count;
  const Message* message_list;
  Message messages[kMaxMessages];

  // The host's, published by `requested`. A request for no bytes ends the call.
  alignas(128) std::uint32_t requested;
  arch::Piece request;

  alignas(128) std::uint32_t acked;  // the kernel's count of the requests that it has carried out
};

#ifdef __CUDACC__

// `pe` is the caller's own, which tells stall reports to ask the host.
template <bool Copies, class Group>
static SUNDOG_APART void serve_proxy(rma::ProxyFifo* fifo, ProxyMailbox* mailbox, const char* name,
                                     int pe) {
  const Group group{{fifo->device_status, name, arch::Scope::kSystem}};
  std::uint32_t acked = 0;
  if (group.rank() == 0) {
    arch::copy_name(mailbox->name, name);
    acked = mailbox->acked;
    rma::request_by_address(fifo, name, rma::Request::kCollective, false, pe, 0,
                            reinterpret_cast<char*>(mailbox), 0, 0, 0, 0);
  }
  SUNDOG_NO_UNROLL
  for (bool is_over = false; !is_over;) {
    if (group.rank() == 0) {
      arch::wait(group, pe,
                 [&] { return arch::load_acquire(&mailbox->requested, group.scope) != acked; });
    }
    group.sync_or_end();
    const arch::Piece request = Copies ? mailbox->request : arch::Piece{};
    is_over = request.bytes == 0;
    if (!is_over) arch::copy(group, request.dest, request.source, request.bytes);
    group.sync();
    if (group.rank() == 0) arch::store_release(&mailbox->acked, ++acked, group.scope);
  }
}

template <class Group>
SUNDOG_INLINE void run_by_proxy(const Group& group, rma::ProxyFifo* fifo, ProxyMailbox* mailbox,
                                int pe, const Call& call) {
  group.sync();  // any thread may have written the source
  if (group.rank() == 0) mailbox->call = call;
  // A barrier's kernel should not pay for the registers of a copy.
  call.moves_data() ? serve_proxy<true, Group>(fifo, mailbox, group.call, pe)
                    : serve_proxy<false, Group>(fifo, mailbox, group.call, pe);
}

#endif

}  // namespace sundog::coll
