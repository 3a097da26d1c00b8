#include "api/virtual_gpus/partition.h"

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

bool needs_partition() {
  const link_map* program = nullptr;
  dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&program));
  const std::string_view names = dynamic_names_of(*program);
  const bool has_collectives =
      contains(names, "ncclAll") || contains(names, "ncclReduce") || contains(names, "ncclSend");
  return contains(names, "ncclDevCommCreate") &&
         !(has_collectives && has_process_for_each_device());
}

}  // namespace

const char* partition() {
  if (const char* users = real_getenv(kPartitionVariable)) return users;
  static const auto& percent =
      *new std::string(needs_partition() && job().table.sharers_of(0) > 1
                           ? std::to_string(100 / job().table.sharers_of(0))
                           : "");
  return percent.empty() ? nullptr : percent.c_str();
}

}  // namespace sundog::virtual_gpus
