#include "api/virtual_gpus/partition.h"

#include <dlfcn.h>
#include <link.h>

#include "api/virtual_gpus/devices.h"

namespace sundog::virtual_gpus {
namespace {

// The names that the executable imports and exports.
std::string_view names_in_executable() {
  const link_map* program = nullptr;
  dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&program));
  const char* names = nullptr;
  std::size_t bytes = 0;
  for (const ElfW(Dyn)* entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_STRTAB) names = reinterpret_cast<const char*>(entry->d_un.d_ptr);
    if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
  }
  return {names, bytes};
}

bool communicates_only_in_kernels() {
  const auto has = [names = names_in_executable()](std::string_view name) {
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
