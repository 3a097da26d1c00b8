#include "core/one_sided.h"

#include <cstring>

namespace sundog {
namespace {

rma::Atomic add(std::uint64_t* word, std::uint64_t value) {
  return {word, sizeof *word, rma::Access::kUpdate, arch::Update::kAdd, value};
}

}  // namespace

OneSided::OneSided(World& world, const rma::SegmentView& counts) : world_(world), counts_(counts) {
  world.remote_access().add(counts_, /*is_on_gpu=*/world.gpu() != nullptr);
  if (world.network() != nullptr) world.team().synchronize();
}

void OneSided::run(const OneSidedCall& call, Stream stream) const {
  if (!call.source.empty()) put(call, stream);
  call.awaited != 0 ? wait(call, stream) : signal(call, stream);
  if (stream) world_.team().gpu()->count_signals(call.peer, call.awaited, *stream);
}

OneSided::Counts* OneSided::counts_for(int peer, int signal) const {
  return reinterpret_cast<Counts*>(counts_.local) + std::ptrdiff_t{signal} * world_.size() + peer;
}

void OneSided::put(const OneSidedCall& call, Stream stream) const {
  const Window& window = *call.window;
  const std::size_t bytes = call.source.size();
  char* const mapped = window.mapped(call.peer);
  Gpu* const gpu = world_.gpu();
  if (window.segment() != nullptr) {
    if (mapped != nullptr)
      return gpu->copy(mapped + call.offset, call.source.data(), bytes, stream);
    return gpu->net_proxy()->transfer(rma::Request::kPut, call.peer, window.remote(call.offset),
                                      call.source.data(), {0, 0, bytes, 1}, *stream);
  }
  if (gpu != nullptr) gpu->synchronize(*stream);
  if (mapped != nullptr) {
    std::memmove(mapped + call.offset, call.source.data(), bytes);
    return;
  }
  Network& network = *world_.network();
  network.put(call.peer, window.remote(call.offset), call.source.data(), bytes, shmem::kOnQuiet);
  network.quiet();  // the signal may go another way
}

void OneSided::signal(const OneSidedCall& call, Stream stream) const {
  Gpu* const gpu = world_.gpu();
  std::uint64_t* const symmetric = &counts_for(world_.pe(), call.signal)->arrived;
  const int slot = world_.mapping_domains().slot_of(call.peer);
  if (slot == rma::kRemote) {
    const RemoteAddress place = counts_.remote(symmetric);
    if (gpu == nullptr) return world_.network()->post(call.peer, place, add(nullptr, 1));
    gpu->net_proxy()->post(call.peer, place, add(nullptr, 1), *stream);
    return gpu->net_proxy()->quiet(*stream);
  }
  auto* const arrived = reinterpret_cast<std::uint64_t*>(counts_.in(slot, symmetric));
  if (gpu == nullptr) return rma::release_signal(world_.cpu(), add(arrived, 1));
  if (gpu->has_peer_atomics()) return gpu->post(add(arrived, 1), stream);
  std::uint64_t* const sent = &counts_for(call.peer, call.signal)->sent;
  gpu->post(add(sent, 1), stream);
  gpu->copy(arrived, sent, sizeof *sent, stream);
}

void OneSided::wait(const OneSidedCall& call, Stream stream) const {
  Counts* const counts = counts_for(call.peer, call.signal);
  if (Gpu* gpu = world_.gpu()) {
    gpu->post(add(&counts->awaited, call.awaited), stream);
    return gpu->hold({&counts->arrived, 1, sizeof counts->arrived, /*is_signed=*/false,
                      rma::kGreaterOrEqual, 0, &counts->awaited},
                     *stream, call.peer);
  }
  counts->awaited += call.awaited;
  world_.wait(call.peer, [&] {
    return arch::load_acquire(&counts->arrived, arch::Cpu::scope) >= counts->awaited;
  });
}

}  // namespace sundog
