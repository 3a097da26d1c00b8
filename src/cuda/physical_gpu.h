// A real GPU, as one process knows it: its identity, and what all its worlds there share. Freeing
// GPU memory, unpinning host memory and loading kernels each wait for every kernel of the process,
// and one of those may be waiting for a peer that is waiting for us. So these are made once, and
// handed from a world that ends to the next.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "cuda/cuda.h"
#include "cuda/kernels.h"
#include "cuda/sharing/handle_closer.h"

namespace sundog::cuda {

// Host memory that a GPU maps. It is ours, not the driver's, so that our threads can still read it
// after the context has gone.
class Pinned {
 public:
  Pinned(std::shared_ptr<char> on_host, char* on_gpu)
      : on_host_(std::move(on_host)), on_gpu_(on_gpu) {}

  template <class T>
  T* at(std::size_t offset = 0) const {
    return reinterpret_cast<T*>(on_host_.get() + offset);
  }

  // Where kernels find a part of it. Under WSL2 that is another address.
  template <class T>
  T* on_gpu(T* part) const {
    return reinterpret_cast<T*>(on_gpu_ + (reinterpret_cast<const char*>(part) - on_host_.get()));
  }

 private:
  std::shared_ptr<char> on_host_;
  char* on_gpu_;
};

using Uuid = std::array<char, 16>;

// Who sees a network card's writes to a GPU, with the driver's numbers.
enum class RdmaScope : std::uint8_t { kNobody = 0, kOwner = 100, kAllDevices = 200 };

// Its calls need the context to be current.
class PhysicalGpu {
 public:
  // It is never destroyed. After a reset of the GPU this gives a new one.
  static PhysicalGpu& of(CUcontext context);

  explicit PhysicalGpu(CUcontext context);

  struct Identity {
    Uuid uuid;  // the same in every process, which an ordinal is not
    int multiprocessors;
    bool has_mps;
    bool is_partitioned;           // by MPS; `multiprocessors` is then one context's limit
    bool reaches_pageable_memory;  // as with HMM or on Grace
    bool has_host_atomics;         // on host memory its atomics are atomic against other GPUs' too
    RdmaScope rdma_ordering;       // without a flush
    bool can_flush_rdma_writes;
  };
  const Identity& identity() const { return identity_; }
  CUdevice ordinal() const { return ordinal_; }
  // Of its context, and unique in a job.
  std::uint64_t id() const;
  // PEs with the same one can use each other's pointers.
  std::uint64_t address_space() const;
  // The real GPUs behind this process's devices.
  static int count_visible();

  // The most PEs that any world has found on it.
  int sharers() const { return sharers_; }
  bool is_shared() const { return sharers_ > 1; }
  void note_sharers(int count) { sharers_ = std::max<int>(sharers_, count); }
  CallsInFlight& calls_in_flight() { return calls_; }
  HandleCloser& handle_closer() { return closer_; }

  // Whether it can map the memory of another GPU. CUDA does not say if this process does not see
  // that one.
  std::optional<bool> can_map(const Uuid& peer) const;
  // Whether its atomics there are atomic against that GPU's own. Over PCIe they are not.
  bool has_atomics_with(const Uuid& peer) const;

  const Kernels& kernels() const { return kernels_; }

  // False once the program has reset the GPU, or CUDA has shut down.
  bool is_alive() const;

  // Small blocks, which return here when they are let go. Only pinned ones hold zeros.
  GpuBuffer allocate(std::size_t bytes);
  Pinned pin(std::size_t bytes);

 private:
  using FreeBlocks = std::multimap<std::size_t, char*>;  // by size

  std::shared_ptr<char> take(FreeBlocks& blocks, std::size_t bytes, char* (*make)(std::size_t));

  static CUdevice current_ordinal();
  Identity identify() const;

  CUdevice ordinal_ = current_ordinal();
  Identity identity_ = identify();
  Kernels kernels_;
  std::atomic<int> sharers_ = 1;
  CallsInFlight calls_;
  HandleCloser closer_;
  std::mutex mutex_;
  FreeBlocks on_gpu_;
  FreeBlocks pinned_;
  Pinned sentinel_ = pin(1);  // CUDA forgets it together with the context
};

}  // namespace sundog::cuda
