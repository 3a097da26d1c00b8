#include "cpu_target/runtime/units.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <deque>

#include "base/log.h"
#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/image.h"
#include "cpu_target/runtime/memory.h"

namespace sundog::cpu_cuda {

struct Variable {
  const Unit* unit;
  Symbol shadow;
  bool is_managed;
};

// Units that are loaded together, by where each one's image lies in its file.
using Module = std::map<std::ptrdiff_t, const Unit*>;

class Unit {
 public:
  std::string_view image;
  const void* file;  // the address at which its program or library starts
  std::shared_ptr<Module> module;
  std::vector<Variable> variables = {};
};

namespace {

// A module on one device.
struct Loaded {
  std::deque<Image> images;
  std::map<const Unit*, std::map<std::string_view, Symbol>> symbols;
};

// Nothing is removed when a library is closed. What takes its addresses replaces its entries.
struct Registry {
  std::mutex mutex;
  std::deque<Unit> units;
  std::deque<RegisteredKernel> all_kernels;
  std::map<std::string, std::shared_ptr<Module>> relocatable;  // by file
  std::map<const void*, RegisteredKernel*> kernels;
  std::map<const void*, Variable> variables;
  std::map<std::pair<const Device*, const Module*>, std::shared_ptr<Loaded>> loaded;
};

Dl_info file_with(const void* address) {
  Dl_info file{.dli_fname = "", .dli_fbase = nullptr, .dli_sname = nullptr, .dli_saddr = nullptr};
  dladdr(address, &file);
  return file;
}

std::shared_ptr<Loaded> load(const Module& module) {
  auto loaded = std::make_shared<Loaded>();
  std::vector<Image*> images;
  for (const auto& [place, unit] : module)
    images.push_back(&loaded->images.emplace_back(unit->image));
  if (images.size() > 1) Image::link(images);
  for (auto image = images.begin(); const auto& [place, unit] : module) {
    auto& symbols = loaded->symbols[unit] = (*image++)->symbols();
    const auto pointers = symbols;  // a file may declare a variable before it defines it
    for (const Variable& variable : unit->variables) {
      const auto found = pointers.find(variable.shadow.key);
      if (!variable.is_managed || found == pointers.end()) continue;
      *static_cast<void**>(found->second.address) = variable.shadow.address;
      if (variable.shadow.bytes != 0) symbols[found->first] = variable.shadow;
    }
  }
  return loaded;
}

void add_regions(const Module& module, const Loaded& loaded, const Device& device) {
  for (const auto& [place, unit] : module) {
    for (const Variable& variable : unit->variables) {
      const auto found = loaded.symbols.at(unit).find(variable.shadow.key);
      if (found == loaded.symbols.at(unit).end() || found->second.bytes == 0) continue;
      add_region({static_cast<char*>(found->second.address), found->second.bytes,
                  variable.is_managed ? cudaMemoryTypeManaged : cudaMemoryTypeDevice,
                  Region::Origin::kVariable, &device});
    }
  }
}

// The lock is not held while loading: a library's constructors take it while they hold the
// loader's.
std::shared_ptr<Loaded> loaded_on(const Device& device, const Unit& unit) {
  Registry& registry = the<Registry>();
  const std::pair key(&device, static_cast<const Module*>(unit.module.get()));
  std::unique_lock lock(registry.mutex);
  if (const auto found = registry.loaded.find(key); found != registry.loaded.end())
    return found->second;
  const Module module = *unit.module;
  lock.unlock();
  const std::shared_ptr<Loaded> made = load(module);
  const std::lock_guard relocked(registry.mutex);
  const auto [entry, is_first] = registry.loaded.emplace(key, made);
  if (is_first) add_regions(module, *made, device);
  return entry->second;
}

// Null unless the device pass has it, with the same size.
std::shared_ptr<const Symbol> counterpart_of(const Symbol& own, const Unit& unit,
                                             const Device& device) {
  const std::shared_ptr<Loaded> loaded = loaded_on(device, unit);
  const auto& symbols = loaded->symbols.at(&unit);
  const auto found = symbols.find(own.key);
  const bool is_same = found != symbols.end() && found->second.address != nullptr &&
                       found->second.bytes == own.bytes;
  return is_same ? std::shared_ptr<const Symbol>(loaded, &found->second) : nullptr;
}

void add(Unit* unit, const Variable& variable) {
  const std::lock_guard lock(the<Registry>().mutex);
  unit->variables.push_back(variable);
  if (variable.shadow.bytes != 0) the<Registry>().variables[variable.shadow.address] = variable;
}

}  // namespace

Unit* add_unit(const char* image, size_t bytes, bool is_relocatable) noexcept {
  const Dl_info file = file_with(image);
  const std::ptrdiff_t place = image - static_cast<const char*>(file.dli_fbase);
  Registry& registry = the<Registry>();
  const std::lock_guard lock(registry.mutex);
  std::shared_ptr<Module> own;
  std::shared_ptr<Module>& module = is_relocatable ? registry.relocatable[file.dli_fname] : own;
  // If it has this place already, the library has been closed and opened again.
  if (!module || module->contains(place)) module = std::make_shared<Module>();
  Unit* const unit = &registry.units.emplace_back(Unit{{image, bytes}, file.dli_fbase, module});
  module->emplace(place, unit);
  return unit;
}

// Several files may have one template's stub. The library that holds the stub outlives the others.
bool add_kernel(Unit* unit, Symbol stub, KernelTraits traits) noexcept {
  Registry& registry = the<Registry>();
  std::unique_lock lock(registry.mutex);
  if (registry.kernels.contains(stub.address)) {
    lock.unlock();
    if (file_with(stub.address).dli_fbase != unit->file) return true;
    lock.lock();
  }
  registry.kernels[stub.address] = &registry.all_kernels.emplace_back(unit, stub, traits);
  return true;
}

void add_variable(Unit* unit, Symbol shadow) noexcept { add(unit, {unit, shadow, false}); }
void add_managed_variable(Unit* unit, Symbol shadow) noexcept { add(unit, {unit, shadow, true}); }

RegisteredKernel& kernel_at(const void* stub, cudaError_t otherwise) {
  const std::lock_guard lock(the<Registry>().mutex);
  const auto found = the<Registry>().kernels.find(stub);
  require(found != the<Registry>().kernels.end(), otherwise);
  return *found->second;
}

std::shared_ptr<const Symbol> entry_of(const RegisteredKernel& kernel, const Device& device) {
  if (auto entry = counterpart_of(kernel.stub, *kernel.unit, device)) return entry;
  warn_once(fmt::format(
      "the device code has no kernel {} with these parameters; let neither they nor its "
      "instantiation depend on __CUDA_ARCH__",
      kernel.traits.name));
  throw Failure{cudaErrorInvalidDeviceFunction};
}

std::shared_ptr<const Symbol> variable_at(const void* shadow, const Device& device) {
  std::unique_lock lock(the<Registry>().mutex);
  const auto found = the<Registry>().variables.find(shadow);
  require(found != the<Registry>().variables.end(), cudaErrorInvalidSymbol);
  const Variable variable = found->second;
  lock.unlock();
  auto symbol = counterpart_of(variable.shadow, *variable.unit, device);
  require(symbol != nullptr, cudaErrorInvalidSymbol);
  return symbol;
}

void unload_images(const Device& device) {
  std::vector<std::shared_ptr<Loaded>> closing;  // once the lock has been released
  const std::lock_guard lock(the<Registry>().mutex);
  std::erase_if(the<Registry>().loaded, [&](const auto& entry) {
    if (entry.first.first == &device) closing.push_back(entry.second);
    return entry.first.first == &device;
  });
}

}  // namespace sundog::cpu_cuda
