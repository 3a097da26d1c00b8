// Lets the ranks of a communicator that share a GPU use each other's ordinary buffers. Each asks
// its peers to map an allocation when it first sees one, and has a thread that maps theirs.
#pragma once

#include <thread>

#include "cuda/device.h"
#include "cuda/sharing/exports.h"
#include "cuda/sharing/imports.h"

namespace sundog::cuda {

class PeerBuffers {
 public:
  // Collective.
  PeerBuffers(const Device& device, Team& team);
  PeerBuffers(const PeerBuffers&) = delete;
  PeerBuffers& operator=(const PeerBuffers&) = delete;
  // No kernel may still be using the peers' buffers.
  ~PeerBuffers();

  Exports& exports() { return *exports_; }

  // As release_freed(), for this process's communicators.
  static void release_everywhere(CUdeviceptr start, CUdeviceptr end);

 private:
  void serve();
  bool serve_one(int rank);

  const Device& device_;
  std::vector<PeerLink> links_;
  std::vector<Imports> imports_;
  std::optional<Exports> exports_;
  Descriptor stop_;  // an eventfd
  std::thread thread_;
};

}  // namespace sundog::cuda
