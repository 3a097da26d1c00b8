#include "check/modules.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/cuda_observer.h"
#include "check/model/happens_before.h"
#include "sundog/arch/compiler.h"

namespace sundog::check {
namespace {

// Written once, before there is a session.
std::vector<Span>* sundogs_code;

Span library_of(const void* code) {
  const auto found = std::ranges::find_if(
      *sundogs_code, [&](Span library) { return library.holds(arch::address_of(code)); });
  return found != sundogs_code->end() ? *found : Span{};
}

template <class Function>
const void* code_of(Function* function) {
  return reinterpret_cast<const void*>(function);
}

}  // namespace

// They are those in the folder of this one.
void survey_modules() {
  std::filesystem::path folder =
      std::filesystem::path(file_offset_of(code_of(survey_modules)).file).parent_path();
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* home) {
    std::error_code ignored;
    if (std::filesystem::canonical(module->dlpi_name, ignored).parent_path() !=
        *static_cast<std::filesystem::path*>(home)) {
      return 0;
    }
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      const std::uintptr_t start = module->dlpi_addr + segment.p_vaddr;
      sundogs_code->push_back({start, start + segment.p_memsz});
    }
    return 0;
  };
  sundogs_code = new std::vector<Span>;  // outlives the exit handlers
  dl_iterate_phdr(visit, &folder);
}

bool is_sundogs(const void* code) { return !library_of(code).is_empty(); }

const void* programs_return_address() {
  return search_stack([](const void* address) { return !is_sundogs(address); });
}

const void* cuda_callers_return_address() {
  const Span checker = library_of(code_of(survey_modules));
  const Span cuda = library_of(code_of(sundog_cpu_cuda_queue));
  const void* caller = search_stack([&](const void* address) {
    return !checker.holds(arch::address_of(address)) && !cuda.holds(arch::address_of(address));
  });
  return is_sundogs(caller) ? nullptr : caller;
}

}  // namespace sundog::check
