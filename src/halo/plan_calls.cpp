// The host's calls on a plan: their checks, and the exchange on a CPU.
#include "cuda/cuda.h"
#include "halo/plan.h"
#include "monitor/describe.h"
#include "sundog/halo/exchange.h"

namespace sundog::halo {
namespace {

// As Exchange describes one.
struct HostPort {
  Network* network;
  std::size_t polls;

  // A PE first arrives at all that it sends, as the neighbours may be waiting for that.
  static constexpr bool kAlternates = false;

  struct Work {
    std::span<const Box> boxes;
    const Neighbour& neighbour;
  };

  static Work fetch(const View& view, const Tile& tile) {
    static const Neighbour kNobody{};
    return {std::span(view.boxes + tile.first_box, tile.boxes),
            tile.neighbour != Tile::kSelf ? view.neighbours[tile.neighbour] : kNobody};
  }

  static void release_fields() {}  // the swap that follows releases
  static std::uint64_t broadcast(std::uint64_t word) { return word; }

  void put_signal(const Neighbour& to, std::size_t offset, std::size_t bytes,
                  std::uint64_t step) const {
    const rma::Atomic signal{nullptr, sizeof step, rma::Access::kStore, {}, step};
    const RemoteAddress word = RemoteAddress::unpack(to.remote_signal);
    if (bytes == 0) return network->post(to.pe, word, signal);
    network->put_signal(to.pe, RemoteAddress::unpack(to.remote_inbox + offset),
                        to.outbox.start + offset, bytes, word, signal, shmem::kOnQuiet);
  }

  // If each PE is second at what it receives, two cores share the copies. The wait is short, since
  // other neighbours need this PE to arrive too.
  void before_receiving(const std::uint64_t* arrival) const {
    for (std::size_t i = 0; i < polls && arch::load_relaxed(arrival, arch::Cpu::scope) == 0; i++) {
      arch::relax();
    }
  }
};

// Fields are few, and come again and again.
constexpr std::size_t kRememberedFields = 256;

}  // namespace

void Plan::run(Part part, void* const* fields, Stream stream) {
  check_order(part);
  if (stream && gpu_ == nullptr) {
    fail(Cause::kUsage,
         "the plan is for fields on the host, so a stream cannot use it; make it with "
         "SUNDOG_HALO_GPU, after cudaSetDevice");
  }
  if (part != Part::kEnd) {
    if (fields == nullptr)
      fail(Cause::kArgument, "the list of fields is null; pass {}", view_.fields);
    // A program learns from the plan how much to allocate, so the heap may be younger.
    if (gpu_ == nullptr && view_.heap.bytes == 0) map_heaps();
    for (int i = 0; i < view_.fields; i++) check_field(i, fields[i], stream);
    view_.set(fields_, fields);
  }
  has_begun_ = part == Part::kBegin;
  CallInfo call = CallScope::current();
  call.peers = &job_.world().peers();
  call.team_id = id_;
  if (part == Part::kEnd) {
    call.only_waits_for = arch::kAnyPe;
  } else {
    call.number = ++exchanges_;
    for (const Neighbour& each : neighbours_) call.bytes += view_.fields * each.outbox.field_bytes;
  }
  const CallScope scope(call);
  if (gpu_ == nullptr) return run_on_host(part);
  timed_on_stream(scope, gpu_, stream,
                  [&] { launcher_->launch(view_, fields_, part, stream.value_or(nullptr)); });
  if (!stream && part != Part::kBegin) gpu_->synchronize(nullptr);
}

void Plan::run_on_host(Part part) const {
  const arch::Cpu& cpu = job_.world().cpu();
  // About as long as it would take the sender to copy this PE's share too.
  std::size_t polls = 0;
  if (part == Part::kWhole && fields_.are_symmetric && !cpu.crowded) {
    for (const Neighbour& each : neighbours_)
      polls = std::max(polls, 64 + each.inbox.field_bytes / 256);
  }
  const Exchange<arch::Cpu, HostPort> exchange(cpu, {job_.world().network(), polls}, view_,
                                               fields_);
  if (part != Part::kEnd) exchange.send({});
  if (part == Part::kBegin) return;
  exchange.await();
  if (view_.must_unpack(fields_)) exchange.unpack({});
}

void Plan::check_order(Part part) const {
  if (has_begun_ != (part == Part::kEnd))
    job_.world().cpu().fail({arch::Problem::kHaloOrder, {has_begun_}});
}

void Plan::check_field(int index, const void* field, Stream stream) {
  if (field == nullptr)
    fail(Cause::kArgument, "field {} is null; pass {} bytes", index, view_.field_bytes);
  try {
    job_.check_extent(field, view_.field_bytes);
  } catch (const Error&) {
    fail(Cause::kArgument,
         "field {} runs past the end of its symmetric allocation, as this PE's block with its "
         "ghost cells takes {} bytes; allocate the plan's `max_field_bytes`",
         index, view_.field_bytes);
  }
  if (checked_fields_.contains(field)) return;
  check_cuda_memory(index, field, stream);
  if (checked_fields_.size() == kRememberedFields) checked_fields_.clear();
  checked_fields_.insert(field);
}

void Plan::check_cuda_memory(int index, const void* field, Stream stream) const {
  const std::optional<CudaMemory> allocation =
      gpu_ != nullptr ? launcher_->find_memory(field) : cuda::find_cuda_memory(field);
  if (!allocation) {
    // What a graph allocates does not exist while it is being captured.
    if (gpu_ == nullptr || gpu_->reaches_pageable_memory() ||
        (stream && launcher_->is_capturing(*stream)))
      return;
    fail(Cause::kArgument,
         "field {} at {} is in host memory that the GPU cannot reach; pass GPU memory, or make the "
         "plan with SUNDOG_HALO_HOST",
         index, field);
  }
  if (allocation->gpu && gpu_ == nullptr) {
    fail(Cause::kArgument,
         "field {} is on GPU {}, but the plan is for the host; make it with SUNDOG_HALO_GPU", index,
         *allocation->gpu);
  }
  if (allocation->gpu && *allocation->gpu != gpu_->device() && !job_.heap_view().holds(field, 1)) {
    fail(Cause::kArgument, "field {} is on GPU {}, but this PE uses GPU {}; allocate it there",
         index, *allocation->gpu, gpu_->device());
  }
  if (allocation->bytes_left < view_.field_bytes) {
    fail(Cause::kArgument,
         "field {} has room for {} bytes, but this PE's block with its ghost cells takes {}; "
         "allocate the plan's `field_bytes`",
         index, allocation->bytes_left, view_.field_bytes);
  }
}

}  // namespace sundog::halo
