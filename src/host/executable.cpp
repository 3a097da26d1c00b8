#include "host/executable.h"

#include <link.h>

#include <algorithm>
#include <functional>
#include <span>

namespace sundog::host {

std::vector<Section> executable_sections() {
  dl_phdr_info executable{};
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* result) {
        *static_cast<dl_phdr_info*>(result) = *first;
        return 1;
      },
      &executable);
  const std::span headers(executable.dlpi_phdr, executable.dlpi_phnum);
  const auto relro = std::ranges::find(headers, PT_GNU_RELRO, &ElfW(Phdr)::p_type);

  std::vector<Section> sections;
  for (const auto& header : headers) {
    if (header.p_type != PT_LOAD) continue;
    // The loader makes the front of a writable segment read-only once it has relocated it.
    std::size_t constant = (header.p_flags & PF_W) != 0 ? 0 : header.p_memsz;
    if (relro != headers.end() && relro->p_vaddr - header.p_vaddr < header.p_memsz) {
      constant = std::min(relro->p_vaddr + relro->p_memsz - header.p_vaddr, header.p_memsz);
    }
    char* const start = reinterpret_cast<char*>(executable.dlpi_addr + header.p_vaddr);
    if (constant != 0) sections.push_back({start, constant, constant, false});
    if (constant == header.p_memsz) continue;
    sections.push_back({start + constant, header.p_memsz - constant,
                        header.p_filesz - std::min(constant, header.p_filesz), true});
  }
  // Variables are looked up far more often than constants.
  std::stable_partition(sections.begin(), sections.end(), std::mem_fn(&Section::is_writable));
  return sections;
}

}  // namespace sundog::host
