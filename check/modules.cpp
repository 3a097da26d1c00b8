#include "check/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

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

// The innermost return address on the stack that `is_wanted`.
template <class IsWanted>
const void* search_stack(IsWanted is_wanted) {
  struct Search {
    IsWanted is_wanted;
    const void* found = nullptr;
  } search{is_wanted};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& own = *static_cast<Search*>(data);
    const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (!own.is_wanted(address)) return _URC_NO_REASON;
    own.found = address;
    return _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

}  // namespace

// Not by dladdr, which needs a lock that dlopen holds while a library's constructors run.
FileOffset file_offset_of(const void* address) {
  struct Search {
    std::uintptr_t address;
    FileOffset found;
  } search{arch::address_of(address), {}};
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
