// All that the core knows of a GPU. src/cuda implements it.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/gpu_halo.h"
#include "core/memory.h"
#include "core/stream_order.h"
#include "monitor/gpu_monitor.h"
#include "net/domains.h"
#include "sundog/coll/select.h"
#include "sundog/coll/send_recv.h"
#include "sundog/rma/condition.h"
#include "sundog/rma/proxy_fifo.h"
#include "sundog/rma/transfer.h"

namespace sundog {

// The user's CUDA stream, which may be the null one; or none, for a call made by the host itself.
using Stream = std::optional<void*>;

// A process's streams share a few hardware queues, and a step that must wait for the one before it
// holds up its queue. So a call takes the form of one kernel if others must run beside it.
enum class Queueing : std::uint8_t { kAlone, kBesideOthers };

// What a communicator's call needs of its peers: their part in a collective, their messages, or
// their signals.
enum class Dependency : std::uint8_t { kCollective, kMessages, kSignals };

// The part of a team that lives on the GPU.
class GpuTeam {
 public:
  virtual ~GpuTeam() = default;

  virtual const coll::TeamView& view() const = 0;

  // Queues a collective on the stream. Without one it returns when the collective is complete.
  virtual coll::Plan run(const coll::Call& call, Stream stream,
                         Queueing queueing = Queueing::kAlone) = 0;

  // As Team's.
  virtual rma::SegmentView open_staging(unsigned max_blocks, std::size_t extra_bytes) = 0;
  virtual void exchange(std::span<const coll::Message> messages, void* stream,
                        Queueing queueing) = 0;
  // Before anything is queued behind a communicator's call. Ranks that use this CUDA context too
  // may have to queue their parts first.
  virtual bool have_peers_launched(Dependency dependency) const = 0;
  virtual void await_launches_of_peers(void* stream, Dependency dependency) = 0;
  // For those two, after a signal has been queued, or a wait for `awaited` of them.
  virtual void count_signals(int peer, unsigned awaited, void* stream) = 0;

  // Collective, with no call in flight. The first gives the staging back to the GPU, and the second
  // restores it as it was, at the same addresses.
  virtual void suspend() = 0;
  virtual void resume() = 0;
  virtual std::size_t staging_bytes() const = 0;

  // Whether a window makes large calls faster. If so, after expect_windows() they first find out
  // whether all the buffers are symmetric.
  virtual bool gains_by_windows() const = 0;
  virtual void expect_windows() = 0;
};

// Memory that only this PE's kernels use.
using GpuBuffer = std::shared_ptr<char>;

// What joins a PE's GPU to the network.
class NetProxy {
 public:
  virtual ~NetProxy() = default;

  // For the network, as its LocalMemory's.
  virtual bool is_on_gpu(const void* address) = 0;
  virtual void copy(void* dest, const void* source, const rma::Strides& strides) = 0;
  virtual std::uint64_t perform(const rma::Atomic& atomic) = 0;
  virtual bool is_open_to_rdma(const void* on_gpu) const = 0;
  virtual void flush_rdma_writes() = 0;

  // For kernels. Both point into GPU memory.
  virtual rma::ProxyFifo* fifo() const = 0;
  virtual rma::SlotMap slot_map() const = 0;
  // Hands the network all that kernels have requested so far.
  virtual void flush() = 0;

  // These queue requests on a stream, which goes on without waiting for them until a quiet.
  virtual void transfer(rma::Request::Kind kind, int pe, rma::RemoteAddress target, const void* own,
                        const rma::Strides& strides, void* stream) = 0;
  virtual void post(int pe, rma::RemoteAddress target, const rma::Atomic& atomic, void* stream) = 0;
  virtual void quiet(void* stream) = 0;
};

// A PE's GPU: its memory, its teams, and the means to reach the others'.
class Gpu : public GpuMonitor {
 public:
  virtual Memory& gpu_memory() = 0;
  virtual GpuBuffer allocate(std::size_t bytes) = 0;
  // Host memory that kernels can address too.
  virtual Memory& mapped_memory() = 0;

  // Collective. Maps a buffer of each member in the slots of a segment, or throws on every member.
  // Their stride is a multiple of this, as NCCL's device code requires.
  static constexpr std::size_t kWindowStride = std::size_t{4} << 30;
  virtual std::unique_ptr<Segment> map_window(Team& team, void* buffer, std::size_t bytes) = 0;

  // Collective over the team.
  virtual std::unique_ptr<GpuTeam> adopt(Team& team) = 0;
  // Without `orders_graphs` the program must order the launches of its graphs itself.
  virtual std::unique_ptr<StreamOrder> make_stream_order(bool orders_graphs) = 0;

  // For a plan that sends so many bytes in an exchange.
  virtual std::unique_ptr<halo::Launcher> make_halo_launcher(std::size_t bytes,
                                                             bool maps_all_neighbours) = 0;

  // Whose GPU memory this PE can map.
  virtual const Domains& domains() const = 0;
  // Whether an atomic update of another PE's heap goes through the network even where that is
  // mapped. Over PCIe one GPU's atomics are not atomic against another's.
  virtual bool updates_by_owner() const = 0;
  // Null unless one of those two needs it.
  virtual NetProxy* net_proxy() = 0;
  // Whether its kernels can make atomic updates on the GPUs that they map.
  virtual bool has_peer_atomics() const = 0;

  virtual int device() const = 0;
  // The most PEs of this world that share the multiprocessors that its device says it has.
  virtual int sharers() const = 0;
  // Those that a grid of waiting blocks should leave alone. On the CPU target each block is a
  // thread of the host, so that is all but a few.
  virtual int spare_multiprocessors() const = 0;
  // How many blocks of a kernel surely run beside as many of each peer's. Nothing if no peer's can
  // keep them out, as when PEs take turns or MPS keeps each to a share.
  virtual std::optional<int> room_beside_peers() const = 0;
  virtual arch::Scope scope() const = 0;
  // As kernels address it.
  virtual arch::DeviceStatus* device_status() const = 0;

  // Kernels can use memory that CUDA allocated or registered. With HMM or on Grace they can also
  // use the rest.
  virtual bool is_cuda_memory(const void* address) const = 0;
  virtual bool reaches_pageable_memory() const = 0;

  // One-sided operations that a CPU thread cannot do itself: on GPU memory, or in a stream's order.
  // Work that names no stream goes, in order, to one of the library's own.
  virtual void copy(void* dest, const void* source, std::size_t bytes, Stream stream) = 0;
  virtual void copy(void* dest, const void* source, const rma::Strides& strides, Stream stream) = 0;
  virtual void post(const rma::Atomic& atomic, Stream stream) = 0;
  // As post(), but waits for the old value.
  virtual std::uint64_t fetch(const rma::Atomic& atomic, Stream stream) = 0;
  // Holds the stream until all the variables meet the condition. If only one PE can bring that
  // about, naming it lets the wait fail when that PE has gone.
  virtual void hold(const rma::Condition& condition, void* stream, int pe = arch::kAnyPe) = 0;

  // For a trace: `time` gets the wall clock's when the stream reaches this point, if that can be
  // seen.
  virtual void stamp(std::int64_t& time, void* stream) = 0;

  virtual void synchronize(void* stream) = 0;
  // Completes the work that named no stream.
  virtual void quiet() = 0;
  // Gives the program's default stream a short while to empty. cudaMemset and cudaMemcpy may return
  // before they land, yet programs count on a barrier after them.
  virtual void await_default_stream() = 0;
  // Completes all of this process's work on the GPU.
  virtual void drain() = 0;
  // If not, CUDA has freed all that this object holds, which must then never be destroyed.
  virtual bool is_alive() const = 0;
};

// Calls `work`. If that queues the work of a traced call, the trace gets its times on the stream.
// Kernels that must run side by side go untimed, as a stamp behind one would hold up the next.
template <class Work>
void timed_on_stream(const CallScope& call, Gpu* gpu, Stream stream, Work work,
                     Queueing queueing = Queueing::kAlone) {
  TraceRecord* const record = stream && gpu != nullptr ? call.record() : nullptr;
  if (record != nullptr)
    record->stream = arch::address_of(*stream) + 1;  // the null one too has a track
  const bool is_timed = record != nullptr && queueing == Queueing::kAlone;
  if (is_timed) gpu->stamp(record->start_on_stream, *stream);
  work();
  if (is_timed) gpu->stamp(record->end_on_stream, *stream);
}

}  // namespace sundog
