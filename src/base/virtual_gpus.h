// One GPU shown as several: what the launcher, the library that it preloads for that, and Sundog's
// own runtime tell each other. docs/pytorch.md says what users see.
#pragma once

#include <array>
#include <cstdint>

#include "base/text.h"

namespace sundog {

// A file that all of a job's processes map. The launcher fills in the first five members.
struct VirtualGpuTable {
  static constexpr const char* kPathVariable = "SUNDOG_GPU_TABLE";
  static constexpr int kMostDevices = 32;  // each has a PCI device number, which has five bits
  static constexpr int kMostProcesses = 1024;

  int devices;
  int real_gpus;                                              // no more than `devices`
  std::array<std::array<char, 64>, kMostDevices> real_names;  // for CUDA_VISIBLE_DEVICES
  bool is_asked_for;          // by `--gpus`; if not, each device claims all of its real GPU
  std::uint64_t share_bytes;  // 0 for equal shares

  bool has_second_context;  // whether any process has used two devices of one GPU

  // By device. A process has the row whose byte of the file it has locked, which ends with it.
  using Bytes = std::array<std::uint64_t, kMostDevices>;
  Bytes peaks;
  std::array<Bytes, kMostProcesses> used;

  int real_gpu_of(int device) const { return device % real_gpus; }

  // How many are on this device's real GPU, itself included.
  int devices_on_gpu_of(int device) const {
    return (devices - real_gpu_of(device) + real_gpus - 1) / real_gpus;
  }

  // Into how many shares that GPU is divided.
  int sharers_of(int device) const { return is_asked_for ? devices_on_gpu_of(device) : 1; }

  // Of the memory, given that of its real GPU.
  std::uint64_t share_of(int device, std::uint64_t real_bytes) const {
    return share_bytes != 0 ? share_bytes : real_bytes / sharers_of(device);
  }
};

// The runtime must know who really shares a GPU. It looks for a function of this name and type,
// which returns a CUresult.
struct RealGpu {
  static constexpr const char* kFunctionName = "sundog_real_gpu";
  using Function = int(int ordinal, RealGpu* gpu);

  std::array<char, 16> uuid;
  int multiprocessors;
};

// The driver reads this when it starts. MPS then keeps each context to so many percent of the GPU.
constexpr const char* kPartitionVariable = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";
inline bool is_partition(std::string_view percent) {
  return parse_number(percent).value_or(0) < 100;
}

// The NCCL face calls a function of this name and type when it makes a device communicator.
// Kernels that take one are then kept to their devices' shares of the GPU.
constexpr const char* kNoteDeviceComm = "sundog_note_device_comm";
using NoteDeviceComm = void(int ordinal, int barriers);

}  // namespace sundog
