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
  static constexpr unsigned kMaxBlocks = 8;

  // The kernel's, published by its request in the FIFO.
  arch::DeviceStatus::Name name;
  Call call;
  unsigned blocks;  // that copy for the host
  // In place of the call, at a proxy mailbox for messages. More than fit here are in a list in GPU
  // memory.
  int message_count;
  const Message* message_list;
  Message messages[kMaxMessages];

  // What the host asks of one block.
  struct Copier {
    // The host's, published by `requested`. A request for no bytes ends the call.
    alignas(128) std::uint32_t requested;
    arch::Piece request;

    alignas(128) std::uint32_t acked;  // the block's count of the requests that it has carried out
  };
  Copier copiers[kMaxBlocks];
};

#ifdef __CUDACC__

// Block `index` of the `blocks` that serve a call. `pe` is the caller's own, which tells stall
// reports to ask the host.
template <bool Copies, class Group>
static SUNDOG_APART void serve_proxy(rma::ProxyFifo* fifo, ProxyMailbox* mailbox, const char* name,
                                     int pe, unsigned index, unsigned blocks) {
  const auto group = arch::group_of<Group>(
      {fifo->device_status, name, arch::Scope::kSystem, nullptr, /*serves_inbox=*/!Copies});
  ProxyMailbox::Copier& own = mailbox->copiers[index];
  std::uint32_t acked = group.rank() == 0 ? own.acked : 0;
  if (group.rank() == 0 && index == 0) {
    arch::copy_name(mailbox->name, name);
    mailbox->blocks = blocks;
    rma::request_without_data<rma::Request::kCollective>(fifo, name, pe, mailbox);
  }
  SUNDOG_NO_UNROLL
  for (bool is_over = false; !is_over;) {
    if (group.rank() == 0) {
      arch::wait(group, pe,
                 [&] { return arch::load_acquire(&own.requested, group.scope) != acked; });
    }
    group.sync_or_end();
    const arch::Piece request = Copies ? own.request : arch::Piece{};
    is_over = request.bytes == 0;
    if (!is_over) arch::copy(group, request.dest, request.source, request.bytes);
    group.sync();
    if (group.rank() == 0) arch::store_release(&own.acked, ++acked, group.scope);
  }
}

template <class Group>
SUNDOG_INLINE void run_by_proxy(const Group& group, rma::ProxyFifo* fifo, ProxyMailbox* mailbox,
                                int pe, const Call& call, unsigned index = 0, unsigned blocks = 1) {
  group.sync();  // any thread may have written the source
  if (group.rank() == 0 && index == 0) mailbox->call = call;
  // A barrier's kernel should not pay for the registers of a copy.
  call.moves_data() ? serve_proxy<true, Group>(fifo, mailbox, group.call, pe, index, blocks)
                    : serve_proxy<false, Group>(fifo, mailbox, group.call, pe, index, blocks);
}

#endif

}  // namespace sundog::coll
