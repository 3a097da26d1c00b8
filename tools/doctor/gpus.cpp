#include "base/log.h"
#include "base/settings.h"
#include "doctor/checks.h"
#include "doctor/rules.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

namespace fs = std::filesystem;

constexpr int kProhibitedMode = 2;
constexpr int kExclusiveMode = 3;
constexpr const char* kStuckDriverRemedy =
    "look for Xid errors in `sudo dmesg`, and reboot if there are any; if the driver is only slow "
    "to start, run `sudo nvidia-smi -pm 1`, or give a longer --timeout";

struct StartFailure {
  int error;
  Status status;
  const char* cause;
  const char* remedy;
};

constexpr StartFailure kStartFailures[] = {
    {34, Status::kWarn, "it is the toolkit's stub, which serves only for linking",
     "take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d"},
    {802, Status::kFail, "the NVLink fabric is not ready",
     "run `sudo systemctl start nvidia-fabricmanager`; its version must be the driver's"},
    {803, Status::kFail, "it does not match the kernel's module",
     "reboot; if its path has \"compat\", take that folder out of LD_LIBRARY_PATH"},
    {804, Status::kFail, "it is for forward compatibility, which this GPU does not support",
     "take its folder out of LD_LIBRARY_PATH, or remove the cuda-compat package"},
    {805, Status::kFail, "it cannot reach the MPS daemon",
     "start `nvidia-cuda-mps-control -d`, or unset CUDA_MPS_PIPE_DIRECTORY"},
    {999, Status::kFail, "the nvidia_uvm module is most often the cause, after a suspend",
     "run `sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm`"},
};

Finding explain_no_gpu(Machine& machine) {
  const CudaAnswer& cuda = machine.cuda();
  if (cuda.error > 0 && cuda.error != CudaAnswer::kNoDevice) {
    const std::string fact =
        fmt::format("{} does not start (error {})", cuda.library.data(), cuda.error);
    const auto* known = std::ranges::find(kStartFailures, cuda.error, &StartFailure::error);
    if (known == std::end(kStartFailures)) {
      return Finding().fail(fact, "check that you may open /dev/nvidia*, and see `sudo dmesg`");
    }
    return Finding().add(known->status, fact + ": " + known->cause, known->remedy);
  }
  const std::vector<NamedGpu> listed_gpus = machine.hardware().gpus();
  if (listed_gpus.empty()) return skipped("no GPU, so CUDA programs run on the CPU");
  Finding finding = judge_named_gpus(listed_gpus);
  if (cuda.error == CudaAnswer::kNoLibrary) {
    const fs::path mounted = fs::path(kMountedDriver) / "lib64";
    return finding.warn("nvidia-smi lists them, but programs cannot load libcuda.so.1",
                        is_file(mounted / "libcuda.so.1")
                            ? fmt::format("put {} in LD_LIBRARY_PATH", mounted.string())
                            : "install the driver's libraries; start a container with --gpus all");
  }
  if (const char* selection = std::getenv("CUDA_VISIBLE_DEVICES")) {
    return finding.warn(fmt::format("CUDA_VISIBLE_DEVICES={} hides every GPU", quote(selection)),
                        "unset CUDA_VISIBLE_DEVICES");
  }
  return finding.warn("nvidia-smi lists them, but CUDA sees none",
                      "a GPU in MIG mode needs an instance: see `nvidia-smi mig -lgi`");
}

Words describe(const CudaAnswer::Gpu& gpu) {
  const double bandwidth = 2e3 * gpu.memory_clock_khz * gpu.bus_bits / 8;
  return {
      fmt::format("{}, sm_{}{}, {} multiprocessors at {} MHz", gpu.name.data(), gpu.major,
                  gpu.minor, gpu.multiprocessors, gpu.clock_khz / 1000),
      fmt::format("  {} at up to {:.0f} GB/s, ECC {}, {} of L2, {} copy engines",
                  format_bytes(gpu.memory), bandwidth / 1e9, gpu.has_ecc != 0 ? "on" : "off",
                  format_bytes(gpu.l2_bytes), gpu.copy_engines),
      fmt::format("  {} threads and {} of shared memory a block, {} threads a multiprocessor",
                  gpu.block_threads, format_bytes(gpu.shared_bytes), gpu.multiprocessor_threads)};
}

void judge_gpu(Finding& finding, int index, const CudaAnswer::Gpu& gpu) {
  // nvidia-smi numbers GPUs in another order, but knows them by this.
  const std::string address =
      fmt::format("{:04x}:{:02x}:{:02x}.0", gpu.pci_domain, gpu.pci_bus, gpu.pci_device);
  const std::string name = fmt::format("GPU {}", index);
  const std::string to_default = fmt::format("run `sudo nvidia-smi -i {} -c DEFAULT`", address);
  if (gpu.compute_mode == kProhibitedMode) finding.fail(name + " admits no process", to_default);
  if (gpu.compute_mode == kExclusiveMode) {
    finding.warn(name + " admits one process at a time, so PEs can share it only under MPS",
                 to_default);
  }
  if (gpu.has_virtual_memory == 0 || gpu.exports_descriptors == 0) {
    finding.warn(name + " cannot share virtual memory between processes, as a GPU heap needs",
                 "use a newer driver on Linux proper, or set SUNDOG_HEAP=host");
  }
  if (gpu.has_watchdog != 0) {
    finding.warn(name + " drives a display, which ends kernels that wait for some seconds",
                 "leave it out of CUDA_VISIBLE_DEVICES if there is another");
  }
}

}  // namespace

Finding check_gpus(Machine& machine) {
  if (!machine.cuda_probe().succeeded()) {
    return Finding().fail(
        "the CUDA driver " + Machine::failure_of(machine.cuda_probe(), machine.patience()),
        kStuckDriverRemedy);
  }
  const std::span gpus = machine.gpus();
  if (gpus.empty()) return explain_no_gpu(machine);

  Finding finding;
  for (std::size_t first = 0, last = 0; first < gpus.size(); first = ++last) {
    Words lines = describe(gpus[first]);
    while (last + 1 < gpus.size() && describe(gpus[last + 1]) == lines) last++;
    lines[0].insert(0, first == last ? fmt::format("GPU {}: ", first)
                                     : fmt::format("GPUs {} to {}: ", first, last));
    for (std::string& line : lines) finding.ok(std::move(line));
  }
  for (int i = 0; i < std::ssize(gpus); i++) judge_gpu(finding, i, gpus[i]);
  return finding;
}

Finding check_driver(Machine& machine) {
  const Driver& driver = machine.hardware().driver;
  if (machine.smi_trouble().empty()) return judge_driver(driver);
  Finding finding = driver.version || driver.ceiling ? judge_driver(driver) : Finding();
  return finding.warn(machine.smi_trouble(), kStuckDriverRemedy);
}

Finding check_peer_access(Machine& machine) {
  const std::span gpus = machine.gpus();
  if (gpus.size() < 2) return skipped("fewer than two GPUs");
  Words apart;
  Words without_atomics;
  for (std::size_t a = 0; a < gpus.size(); a++) {
    for (std::size_t b = a + 1; b < gpus.size(); b++) {
      const auto both_ways = [&](std::uint64_t CudaAnswer::Gpu::*peers) {
        return (gpus[a].*peers >> b & gpus[b].*peers >> a & 1) != 0;
      };
      const std::string pair = fmt::format("{}-{}", a, b);
      if (!both_ways(&CudaAnswer::Gpu::reaches)) {
        apart.push_back(pair);
      } else if (!both_ways(&CudaAnswer::Gpu::native_atomics)) {
        without_atomics.push_back(pair);
      }
    }
  }
  const char* remedy =
      "name in CUDA_VISIBLE_DEVICES only GPUs that NVLink joins; see `sundog topo`";
  Finding finding;
  if (apart.empty()) {
    finding.ok(fmt::format("the driver lets each of the {} GPUs reach every other", gpus.size()));
  } else {
    finding.warn(
        "these GPUs cannot reach each other's memory, as NVSHMEM needs: " + listed(apart),
        "name in CUDA_VISIBLE_DEVICES only GPUs that can; `nvidia-smi topo -p2p r` says why not");
  }
  if (!without_atomics.empty()) {
    finding.warn("atomics do not cross the links of GPUs " + listed(without_atomics),
                 fmt::format("if your program uses atomics, {}", remedy));
  }
  return finding;
}

Finding check_mps(Machine& machine) {
  if (machine.gpus().empty()) return skipped("no GPU to share");
  const std::string slow = ", so PEs that share a GPU take slow turns";
  if (const auto text = environment("SUNDOG_MPS"); text && !parse_switch("SUNDOG_MPS", *text)) {
    return Finding().warn("SUNDOG_MPS is off" + slow, "unset SUNDOG_MPS");
  }
  const std::optional<fs::path> control = find_driver_program("nvidia-cuda-mps-control");
  if (!control) {
    return Finding().warn("there is no nvidia-cuda-mps-control" + slow,
                          "install nvidia-compute-utils-NNN for your driver (Ubuntu), "
                          "nvidia-cuda-mps (Debian) or nvidia-driver-cuda (RHEL)");
  }
  const fs::path pipes = environment("CUDA_MPS_PIPE_DIRECTORY").value_or("/tmp/nvidia-mps");
  if (access((pipes / "control").c_str(), F_OK) == 0) {
    const ProbeResult& reply =
        machine.ask({"/bin/sh", "-c", R"(echo get_server_list | "$0")", *control});
    if (reply.succeeded()) return Finding().ok("a daemon answers in " + pipes.string());
    if (reply.timed_out) {
      return Finding().warn(fmt::format("the daemon in {} {}", pipes.string(),
                                        Machine::failure_of(reply, machine.patience())),
                            "stop it, or set CUDA_MPS_PIPE_DIRECTORY to an empty folder");
    }
  }
  return Finding().ok(fmt::format("no daemon runs; `sundog run` starts {} when PEs share a GPU",
                                  control->string()));
}

}  // namespace sundog::tools::doctor
