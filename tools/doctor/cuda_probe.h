#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sundog::tools::doctor {

// What the CUDA driver says. It is plain data, so that it can come from a child as bytes.
struct CudaAnswer {
  static constexpr int kMostGpus = 64;
  static constexpr int kNoLibrary = -1;
  static constexpr int kNoDevice = 100;

  struct Gpu {
    std::array<char, 128> name;
    std::size_t memory;
    int major, minor, multiprocessors, clock_khz;
    int memory_clock_khz, bus_bits, l2_bytes, shared_bytes, has_ecc;
    int block_threads, multiprocessor_threads, copy_engines;
    int pci_domain, pci_bus, pci_device;
    int compute_mode, has_watchdog, has_virtual_memory, exports_descriptors, has_rdma;
    std::uint64_t reaches;         // a bit for each GPU whose memory it can use
    std::uint64_t native_atomics;  // likewise
  };

  int error = kNoLibrary;  // or cuInit's
  int version_code = 0;
  std::array<char, 512> library{};  // its path
  int count = 0;
  std::array<Gpu, kMostGpus> gpus{};
};

// Loads the driver into this process, which it may hang. It makes no context.
CudaAnswer ask_cuda();

}  // namespace sundog::tools::doctor
