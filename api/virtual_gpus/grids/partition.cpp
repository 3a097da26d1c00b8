#include "api/virtual_gpus/grids/partition.h"

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/loaded_objects.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// By the count of ranks that torchrun, mpirun, Hydra, `sundog run` or srun gives. A job with
// virtual devices has one node.
bool has_process_for_each_device() {
  for (const char* variable :
       {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* ranks = real_getenv(variable))
      return parse_number(ranks) >= job().table.devices;
  }
  return false;
}

// PyTorch and its extensions, which link to libc10, run such kernels on one device of a process.
// nccl4py finds NCCL's calls by dlsym, so only its path tells.
bool may_use_device_api(const link_map& object) {
  if (contains(object.l_name, "/nccl/bindings/")) return true;
  const std::string_view names = dynamic_names_of(object);
  return contains(names, "ncclDevCommCreate") && !contains(names, "libc10.so") &&
         !contains(object.l_name, "/libnccl.");
}

bool has_collectives(const link_map& object) {
  const std::string_view names = dynamic_names_of(object);
  return contains(names, "ncclAll") || contains(names, "ncclReduce") || contains(names, "ncclSend");
}

// A partition of an H200 has at least 8 multiprocessors, so more would leave each other no room.
constexpr int kMostPartitions = 16;

bool needs_partition() {
  const int sharers = job().table.sharers_of(0);
  if (sharers == 1 || sharers > kMostPartitions) return false;
  const bool may_drive_several = !has_process_for_each_device();
  return is_any_loaded([&](const link_map& object) {
    const bool is_executable = *object.l_name == '\0';
    return (may_drive_several || (is_executable && !has_collectives(object))) &&
           may_use_device_api(object);
  });
}

}  // namespace

const char* partition() {
  if (const char* users = real_getenv(kPartitionVariable)) return users;
  static const auto& percent =
      *new std::string(needs_partition() ? std::to_string(100 / job().table.sharers_of(0)) : "");
  return percent.empty() ? nullptr : percent.c_str();
}

bool is_partitioned() {
  const char* const percent = partition();
  return percent != nullptr && is_partition(percent);
}

}  // namespace sundog::virtual_gpus
