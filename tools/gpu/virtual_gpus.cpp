#include "gpu/virtual_gpus.h"

#include <sys/mman.h>

#include "base/log.h"
#include "base/settings.h"
#include "common/home.h"
#include "gpu/count.h"

namespace sundog::tools {

int parse_devices(std::string_view text) {
  const int devices = parse_number(text).value_or(0);
  if (devices < 1 || devices > VirtualGpuTable::kMostDevices) {
    fail(Cause::kArgument, "--gpus {} is no number of devices; give one from 1 to {}", quote(text),
         VirtualGpuTable::kMostDevices);
  }
  return devices;
}

VirtualGpus::VirtualGpus(const GpuOptions& options, int pes) : options_(options) {
  const bool is_nested = environment(VirtualGpuTable::kPathVariable).has_value();
  if (!options.devices) {
    if (!options.has_one_for_each_pe || pes < 2 || is_nested) return;
    const int devices = std::min(pes, VirtualGpuTable::kMostDevices);
    const Words real_gpus = list_visible_gpus();
    if (!real_gpus.empty() && std::ssize(real_gpus) < devices) make_table(devices, real_gpus);
    return;
  }
  if (is_nested)
    fail(Cause::kUsage, "this command runs under --gpus already; leave out one of the two");
  Words real_gpus = list_visible_gpus();
  if (real_gpus.empty()) {
    fail(
        Cause::kGpu,
        "--gpus needs a GPU, and none is visible; see `sundog doctor`, or build for the CPU target "
        "and set SUNDOG_CPU_DEVICES");
  }
  real_gpus.resize(std::min<std::size_t>(real_gpus.size(), *options.devices));
  real_bytes_ = memory_of_gpus(real_gpus);
  for (const std::size_t bytes : real_bytes_) {
    if (bytes == 0 || options.memory <= bytes) continue;
    fail(Cause::kArgument, "--gpu-memory {} is more than the real GPU has; give at most {}",
         format_bytes(*options.memory), format_bytes(bytes));
  }
  make_table(*options.devices, real_gpus);
}

void VirtualGpus::make_table(int devices, const Words& real_gpus) {
  file_ = Descriptor(check_errno(memfd_create("sundog-gpus", MFD_CLOEXEC), "create shared memory"));
  check_errno(ftruncate(file_.get(), sizeof *table_), "create shared memory");
  void* const start =
      mmap(nullptr, sizeof *table_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (start == MAP_FAILED) fail_errno("map shared memory");
  table_ = static_cast<VirtualGpuTable*>(start);
  table_->devices = devices;
  table_->real_gpus = static_cast<int>(real_gpus.size());
  table_->is_asked_for = options_.devices.has_value();
  table_->share_bytes = options_.memory.value_or(0);
  for (int gpu = 0; gpu < table_->real_gpus; gpu++) {
    real_gpus[gpu].copy(table_->real_names[gpu].data(), table_->real_names[gpu].size() - 1);
  }
}

VirtualGpus::~VirtualGpus() {
  if (table_ != nullptr) munmap(table_, sizeof *table_);
}

// The table goes by a path, since launchers close the descriptors that they do not know.
Descriptor VirtualGpus::show() const {
  // Out here it speaks of real GPUs, so the CPU target keeps its devices though it names none.
  if (const char* list = std::getenv("CUDA_VISIBLE_DEVICES"))
    setenv("SUNDOG_VISIBLE_AT_LAUNCH", list, 1);
  if (table_ == nullptr) return {};
  const std::string path = fmt::format("/proc/{}/fd/{}", owner_, file_.get());
  setenv(VirtualGpuTable::kPathVariable, path.c_str(), 1);
  unsetenv("CUDA_VISIBLE_DEVICES");  // it has chosen the real GPUs, and is now the job's to set
  return preload(library_in_home("libsundog_virtual_gpus.so"));
}

void VirtualGpus::report_peaks() const {
  if (table_ == nullptr || !options_.reports_peaks) return;
  std::string text = "the most memory that each device had allocated:";
  for (int device = 0; device < table_->devices; device++) {
    const std::size_t share = table_->share_of(device, real_bytes_[table_->real_gpu_of(device)]);
    text += fmt::format("\n  device {}: {}", device, format_bytes(table_->peaks[device]));
    if (share != 0) text += " of " + format_bytes(share);
  }
  say(text);
}

}  // namespace sundog::tools
