#include "base/code_addresses.h"

#include <link.h>

#include <filesystem>
#include <span>

namespace sundog {

// Not by dladdr, which needs a lock that dlopen holds while a library's constructors run.
FileOffset file_offset_of(const void* address) {
  struct Search {
    std::uintptr_t address;
    FileOffset found;
  } search{reinterpret_cast<std::uintptr_t>(address), {}};
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* state) {
    auto& [sought, found] = *static_cast<Search*>(state);
    const std::uintptr_t offset = sought - module->dlpi_addr;
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
      std::error_code ignored;
      const char* name = module->dlpi_name[0] != '\0' ? module->dlpi_name : "/proc/self/exe";
      // An image of the CPU target has no name but that of an open file.
      const std::filesystem::path file = std::filesystem::canonical(name, ignored);
      found = {file.empty() ? name : file, offset};
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace sundog
