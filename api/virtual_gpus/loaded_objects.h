// What the loader knows of an executable or a library.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <string_view>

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

}  // namespace sundog::virtual_gpus
