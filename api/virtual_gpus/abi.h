// The few numbers and layouts of CUDA that the hooks need. They serve the runtimes of CUDA 12 and
// 13 at once, and so can include the headers of neither.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace sundog::virtual_gpus {

// The runtime and the driver have the same numbers for these.
enum Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kNotFound = 500,
  kPeerAccessAlreadyEnabled = 704,
  kPeerAccessNotEnabled = 705,
  kCooperativeLaunchTooLarge = 720,
  kNotSupported = 801,
};

enum Attribute : int {
  kMultiprocessorCount = 16,
  kPciDevice = 34,
  kMulticastSupported = 132,
  kMpsEnabled = 133,
};

enum FunctionAttribute : int {
  kBinaryVersion = 6,
  kMostDynamicSharedBytes = 8,
  kPreferredCarveout = 9,
  kClusterWidth = 11,
  kClusterHeight = 12,
  kClusterDepth = 13,
  kAllowsLargeClusters = 14,
  kClusterPolicy = 15,
};

enum PointerAttribute : int { kContextOfPointer = 1, kOrdinalOfPointer = 9 };

using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Kernel = struct OpaqueKernel*;  // a CUkernel or a CUfunction
using Address = std::uintptr_t;
using Handle = std::uint64_t;  // of cuMemCreate
using Uuid = std::array<char, 16>;

constexpr std::uintptr_t kPerThreadStream = 2;

struct Location {
  static constexpr int kDevice = 1;

  int type;
  int id;
};

struct Access {
  Location location;
  int flags;
};

// CUmemAllocationProp, and the properties of a pool in either API.
template <std::size_t Bytes>
struct PropertiesOf {
  static constexpr int kManaged = 2;

  int type;
  int handle_types;
  Location location;
  std::array<char, Bytes - 16> after;
};
using AllocationProperties = PropertiesOf<32>;
using PoolProperties = PropertiesOf<88>;

struct Dimensions {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  std::uint64_t count() const { return std::uint64_t{x} * y * z; }
};

// The parameters of a graph's node that allocates.
struct AllocationNode {
  PoolProperties pool;
  const Access* accesses;
  std::size_t access_count;
  std::size_t bytes;
  Address address;
};

// Those of one that launches.
struct KernelNode {
  Kernel function;
  Dimensions grid;
  Dimensions block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
  Kernel kernel;
  Context context;

  Kernel either_kernel() const { return function != nullptr ? function : kernel; }
};

// Those of a node of any type.
struct AnyNode {
  static constexpr int kLaunches = 0;
  static constexpr int kAllocates = 10;

  int type;
  std::array<int, 3> reserved;
  union {
    KernelNode launch;
    AllocationNode allocation;
    std::array<char, 240> any;
  };
};

struct Extent {
  std::size_t width;
  std::size_t height;
  std::size_t depth;
};

struct PitchedPointer {
  Address address;
  std::size_t pitch;
  std::size_t width;
  std::size_t height;
};

// cudaMemcpy3DPeerParms.
struct PeerCopy {
  struct Side {
    std::array<char, 64> place;
    int ordinal;
    int padding;
  };
  Side source;
  Side dest;
  Extent extent;
};

// CUlaunchAttribute, for one whose value is an int.
struct LaunchAttribute {
  static constexpr int kCooperative = 2;

  int id;
  alignas(8) int value;
  std::array<char, 60> after;
};

// CUlaunchConfig.
struct LaunchConfig {
  Dimensions grid = {};
  Dimensions block = {};
  unsigned shared_bytes = 0;
  Stream stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;

  bool is_cooperative() const {
    return std::any_of(attributes, attributes + attribute_count, [](const LaunchAttribute& each) {
      return each.id == LaunchAttribute::kCooperative && each.value != 0;
    });
  }
};

// cuLaunchKernel.
using PlainLaunch = int(Kernel kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        Stream stream, void** arguments, void** extra);

// CUdevResource, for a set of multiprocessors.
struct alignas(8) DeviceResource {
  std::array<char, 96> before;
  unsigned multiprocessors;
  std::array<char, 44> after;
};

// CUexecAffinityParam.
struct Affinity {
  int type = 0;  // CU_EXEC_AFFINITY_TYPE_SM_COUNT
  int multiprocessors;
};

// The start of cudaPointerAttributes.
struct PointerAttributes {
  int type;
  int ordinal;
};

// Offsets in cudaDeviceProp, from which CUDA 13 has removed some members.
struct DevicePropertyOffsets {
  std::size_t uuid;
  std::size_t total_memory;
  std::size_t multiprocessor_count;
  std::size_t pci_device;

  static constexpr DevicePropertyOffsets of(int major_version) {
    return major_version < 13 ? DevicePropertyOffsets{256, 288, 388, 588}
                              : DevicePropertyOffsets{256, 288, 384, 572};
  }
};

}  // namespace sundog::virtual_gpus
