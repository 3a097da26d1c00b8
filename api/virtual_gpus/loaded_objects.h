// What the loader knows of an executable or a library.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <bit>
#include <span>
#include <string_view>

#include "base/text.h"

namespace sundog::virtual_gpus {

// Null for code that the loader did not map.
inline const link_map* object_at(const void* code) {
  Dl_info where{};
  link_map* object = nullptr;
  dladdr1(code, &where, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return object;
}

// The names that it imports and exports, each with its terminator.
inline std::string_view dynamic_names_of(const link_map& object) {
  ElfW(Addr) names = 0;
  std::size_t bytes = 0;
  for (const ElfW(Dyn)* entry = object.l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
  }
  // The loader leaves it relative if the table is read-only.
  return {reinterpret_cast<const char*>(names < object.l_addr ? object.l_addr + names : names),
          bytes};
}

// The loader's own list may change under a reader, but not during dl_iterate_phdr.
template <class Predicate>
bool is_any_loaded(Predicate holds) {
  const auto visit = [](dl_phdr_info* info, std::size_t /*bytes*/, void* predicate) {
    const std::span headers(info->dlpi_phdr, info->dlpi_phnum);
    const auto dynamic = std::ranges::find(headers, PT_DYNAMIC, &ElfW(Phdr)::p_type);
    // Under gVisor, the address of the vDSO's string table is not mapped.
    if (dynamic == headers.end() || contains(info->dlpi_name, "linux-vdso")) return 0;
    const link_map object{info->dlpi_addr, const_cast<char*>(info->dlpi_name),
                          std::bit_cast<ElfW(Dyn)*>(info->dlpi_addr + dynamic->p_vaddr), nullptr,
                          nullptr};
    return (*static_cast<Predicate*>(predicate))(object) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &holds) != 0;
}

}  // namespace sundog::virtual_gpus
