// The launcher's side of `--gpus`, which shows a job more devices than there are.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/virtual_gpus.h"
#include "common/shell.h"

namespace sundog::tools {

struct GpuOptions {
  std::optional<int> devices;
  std::optional<std::size_t> memory;  // of each
  bool reports_peaks = false;
  bool has_one_for_each_pe = false;  // unless `devices` says otherwise
};

// Throws if the text is no number of devices.
int parse_devices(std::string_view text);

// The job's table, which lasts as long as this. It does nothing unless the options ask for devices.
class VirtualGpus {
 public:
  // Throws if this machine cannot serve them.
  explicit VirtualGpus(const GpuOptions& options, int pes = 0);
  VirtualGpus(const VirtualGpus&) = delete;
  VirtualGpus& operator=(const VirtualGpus&) = delete;
  ~VirtualGpus();

  // How many contexts so many processes are likely to have at least, for the choice of MPS.
  std::optional<int> contexts_for(std::optional<int> processes) const {
    return processes ? std::max(processes, options_.devices) : std::nullopt;
  }

  // Sets up the environment of the job's processes. The result must stay open while they run.
  Descriptor show() const;
  // After the job, if that was asked for.
  void report_peaks() const;

 private:
  void make_table(int devices, const Words& real_gpus);

  GpuOptions options_;
  std::vector<std::size_t> real_bytes_;  // of each real GPU
  Descriptor file_;
  pid_t owner_ = getpid();
  VirtualGpuTable* table_ = nullptr;
};

}  // namespace sundog::tools
