// A communicator's windows, as programs and their kernels know them.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/allocator.h"
#include "core/communicator.h"
#include "cuda/cuda.h"
#include "nccl_device.h"

namespace sundog::nccl {

// The ranks that kernels reach by loads and stores. NCCL's device code needs teams of one size,
// each of consecutive ranks. Without a GPU it goes by nodes.
ncclTeam lsa_team_of(const World& world);

// Where that team's buffers lie: the first, and the step to the next in units of 4 GiB.
struct LsaMapping {
  char* base;
  std::uint32_t stride;
};
LsaMapping lsa_mapping_of(const World& world, const Window& window);

class Windows {
 public:
  using Reservation = std::shared_ptr<std::remove_pointer_t<ncclWindow_t>>;

  // What the calls that are given only a handle need.
  struct Entry {
    const Windows* owner;
    ncclTeam lsa_team;
    int rank;
    Reservation::weak_type reservation;
    std::shared_ptr<const Window> window = {};  // null until it is open
    GpuBuffer resources = {};                   // the memory of a device communicator's
  };

  Windows(Communicator& communicator, cuda::Context context)
      : communicator_(communicator), context_(context) {}
  Windows(const Windows&) = delete;
  Windows& operator=(const Windows&) = delete;
  ~Windows();

  // A program gets its handle before a group's end opens the window. If that fails or never
  // happens, the handle is free again once its reservation has ended.
  Reservation reserve();
  // These two are collective. The second makes zeroed memory.
  void open(ncclWindow_t handle, void* buffer, std::size_t bytes, bool is_for_collectives);
  void open_resources(ncclWindow_t handle, std::size_t bytes);
  void close(ncclWindow_t handle);

  // They throw unless the window is open, and the second also unless it is this communicator's.
  static Entry find_any(ncclWindow_t handle);
  std::shared_ptr<const Window> find(ncclWindow_t handle) const;

  // In GPU memory, once a window is open.
  const ncclDevCommWindowTable* table() const { return tables_.front(); }
  // Of the device communicators that exist, and of all that it holds on the GPU.
  std::size_t resource_bytes() const;
  std::size_t gpu_bytes() const { return resource_bytes() + (memory_ ? Segment::kGranule : 0); }

 private:
  void release_unopened();
  char* allocate(std::size_t bytes);
  void write(void* on_gpu, const void* value, std::size_t bytes) const;
  void describe(ncclWindow_t handle, const Window& window);
  void list(ncclWindow_t replaced, const ncclDevCommWindowEntry& entry);

  Communicator& communicator_;
  const cuda::Context context_;
  std::mutex mutex_;  // for the rest: a set-up may run on another thread
  GpuBuffer memory_;  // for descriptors and tables
  Allocator allocator_;
  std::vector<ncclDevCommWindowTable*> tables_;
  std::vector<ncclWindow_t> listed_;  // the window in each of their entries
};

}  // namespace sundog::nccl
