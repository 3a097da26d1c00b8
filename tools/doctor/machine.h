#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>

#include "base/descriptor.h"
#include "cc/toolkit.h"
#include "doctor/cuda_probe.h"
#include "doctor/finding.h"
#include "doctor/setup.h"
#include "process/probe.h"

namespace sundog::tools::doctor {

// The facts that several checks need. Each is found out once, when it is first wanted.
class Machine {
 public:
  explicit Machine(std::chrono::milliseconds patience) : patience_(patience) {}
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  std::chrono::milliseconds patience() const { return patience_; }

  const ProbeResult& ask(const Words& command);
  ProbeResult ask(const std::function<std::string()>& question) const;

  // "`nvcc --version` gave no answer in 10 s", or how else it failed.
  std::string failure_of(const Words& command);
  static std::string failure_of(const ProbeResult& result, std::chrono::milliseconds limit);

  // What a program's output says. Throws if that is nothing.
  Setup versions_from(const Words& command);

  // A folder that is removed however this process ends. From then on it is everybody's TMPDIR.
  const std::filesystem::path& scratch();

  const ProbeResult& cuda_probe();
  const CudaAnswer& cuda();  // as if there were no driver, if the probe failed
  std::span<const CudaAnswer::Gpu> gpus() {
    return {cuda().gpus.data(), std::size_t(cuda().count)};
  }

  // The driver and the GPUs. If nvidia-smi is there but says nothing of use, smi_trouble() tells.
  const Setup& hardware();
  const std::string& smi_trouble();

  // NVIDIA's, never the CPU target's.
  std::optional<Toolkit> toolkit();
  std::optional<Version> toolkit_version();

  // Where the default Python looks for packages. Empty if there is none, or it does not answer.
  std::optional<Words> python_query() const;
  std::vector<std::filesystem::path> python_path();

 private:
  std::chrono::milliseconds patience_;
  std::map<Words, ProbeResult> answers_;
  std::optional<ProbeResult> cuda_probe_;
  CudaAnswer cuda_;
  std::optional<Setup> hardware_;
  std::string smi_trouble_;
  std::filesystem::path scratch_;
  Descriptor lifeline_;  // the janitor removes the folder once this closes
  pid_t janitor_ = -1;
};

// Where some container runtimes mount the driver, on no search path.
constexpr const char* kMountedDriver = "/usr/local/nvidia";
std::optional<std::filesystem::path> find_driver_program(const std::string& name);

}  // namespace sundog::tools::doctor
