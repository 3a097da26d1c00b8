#include "api/virtual_gpus/partition.h"

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/loaded_objects.h"

namespace sundog::virtual_gpus {
namespace {

bool communicates_only_in_kernels() {
  const link_map* program = nullptr;
  dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&program));
  const auto has = [names = dynamic_names_of(*program)](std::string_view name) {
    return names.find(name) != std::string_view::npos;
  };
  return has("ncclDevCommCreate") && !has("ncclAll") && !has("ncclReduce") && !has("ncclSend");
}

}  // namespace

const char* partition() {
  if (const char* users = real_getenv(kPartitionVariable)) return users;
  static const auto& percent =
      *new std::string(communicates_only_in_kernels() && job().table.sharers_of(0) > 1
                           ? std::to_string(100 / job().table.sharers_of(0))
                           : "");
  return percent.empty() ? nullptr : percent.c_str();
}

}  // namespace sundog::virtual_gpus
