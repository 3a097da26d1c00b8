#include "api/virtual_gpus/static_runtime.h"

#include <memory>
#include <string>

#include "api/virtual_gpus/detour.h"
#include "api/virtual_gpus/hooks.h"
#include "api/virtual_gpus/loaded_objects.h"
#include "base/elf_reader.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

using Functions = std::map<std::string, void*, std::less<>>;

// The stubs point into these, so they stay. The loader adds one at a time.
struct Hooked {
  const link_map* object;
  const Hooked* earlier;
  Functions functions;
  StaticRuntime runtime;
};
constinit std::atomic<const Hooked*> latest = nullptr;

// A runtime imports dlvsym, as little else does but this library. So few files need to be read, and
// most programs' allocators are not called before their constructors.
bool may_have_runtime(const link_map& object) {
  return contains(dynamic_names_of(object), "dlvsym") && &object != object_at(&latest);
}

// Its path may name another file by now. The first bytes hold the segments' layout and the build
// id.
bool is_file_of(const link_map& object, const ElfReader& file) {
  constexpr std::size_t kBytes = 1024;
  Dl_info where{};
  const std::vector<char> start = file.table<char>(0, kBytes);
  return dladdr(object.l_ld, &where) != 0 && !start.empty() &&
         std::memcmp(start.data(), where.dli_fbase, kBytes) == 0;
}

// None if it cannot be told which they are.
Functions functions_of_runtime(const link_map& object) {
  const ElfReader file(*object.l_name != '\0' ? object.l_name : "/proc/self/exe");
  if (!is_file_of(object, file)) return {};
  const std::vector<Elf64_Shdr> sections = file.sections();
  const auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  if (table == sections.end()) return {};
  const std::vector<char> names = file.strings(table->sh_link);
  Functions functions;
  for (const Elf64_Sym& symbol : file.table<Elf64_Sym>(*table)) {
    const bool is_exported = ELF64_ST_BIND(symbol.st_info) != STB_LOCAL &&
                             ELF64_ST_VISIBILITY(symbol.st_other) != STV_HIDDEN;
    if (is_exported || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const std::string_view name = string_at(names, symbol.st_name);
    if (!name.starts_with("cuda")) continue;
    void* const function = reinterpret_cast<void*>(object.l_addr + symbol.st_value);
    if (!functions.emplace(name, function).second && static_hook_named(name) != nullptr) return {};
  }
  return functions;
}

}  // namespace

void hook_static_runtime(const link_map& object) {
  if (!may_have_runtime(object)) return;
  auto hooked = std::make_unique<Hooked>(Hooked{&object, latest, functions_of_runtime(object), {}});
  if (!hooked->functions.contains("cudaRuntimeGetVersion")) return;
  std::vector<Detour> detours;
  for (const auto& [name, function] : hooked->functions) {
    if (void* hook = static_hook_named(name)) detours.push_back({function, hook});
  }
  if (!install(detours, &hooked->runtime)) return;
  for (const auto& [name, function] : hooked->functions) {
    const auto detour = std::ranges::find(detours, function, &Detour::function);
    void* const original = detour != detours.end() ? detour->original : function;
    hooked->runtime.functions.try_emplace(name, name.c_str(), reinterpret_cast<Function>(original),
                                          &hooked->runtime);
  }
  latest = hooked.release();
}

bool has_hooked_runtime(const link_map* object) {
  const Hooked* hooked = latest;
  while (hooked != nullptr && hooked->object != object) hooked = hooked->earlier;
  return hooked != nullptr;
}

}  // namespace sundog::virtual_gpus
