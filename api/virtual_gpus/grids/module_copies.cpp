#include "api/virtual_gpus/grids/module_copies.h"

#include <cstring>

#include "api/virtual_gpus/contexts.h"
#include "api/virtual_gpus/grids/cubin.h"
#include "api/virtual_gpus/grids/waiting_kernels.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

constexpr std::array kSettableAttributes{
    kMostDynamicSharedBytes, kPreferredCarveout, kAllowsLargeClusters, kClusterWidth,
    kClusterHeight,          kClusterDepth,      kClusterPolicy};

// The linker lays out functions in another way than the loader, so their pointers would differ.
std::string compiled(const std::string& ptx) {
  constexpr int kPtx = 1;
  if (contains(ptx, ".callprototype"))
    throw NotConfined{"its file has only PTX for this GPU, and calls functions through pointers"};
  void* linker = nullptr;
  require(real<"cuLinkCreate_v2">(0, nullptr, nullptr, &linker));
  const auto destroy = [](void* made) { real<"cuLinkDestroy">(made); };
  const std::unique_ptr<void, decltype(destroy)> owner(linker, destroy);
  const char* cubin = nullptr;
  std::size_t bytes = 0;
  require(real<"cuLinkAddData_v2">(linker, kPtx, ptx.c_str(), std::strlen(ptx.c_str()) + 1));
  require(real<"cuLinkComplete">(linker, &cubin, &bytes));
  return {cubin, bytes};
}

std::string cubin_of(const Image& image, Kernel function) {
  if (image.bytes.empty()) throw NotConfined{"the loading of its code was not seen"};
  int architecture = 0;
  require(real<"cuFuncGetAttribute">(&architecture, kBinaryVersion, function));
  const std::string code = code_in(image.bytes, architecture);
  if (code.empty()) throw NotConfined{"its code cannot be read, which may need libzstd or liblz4"};
  return is_cubin(code) ? code : compiled(code);
}

// The heap and the state of launches from kernels belong to a context.
void refuse_state_of_context(const CubinSymbols& symbols) {
  for (const std::string& name : symbols.imports) {
    if (name == "malloc" || name == "free")
      throw NotConfined{"its file's kernels call malloc or free"};
    if (contains(name, "syscall_cnp")) throw NotConfined{"its file's kernels launch others"};
  }
}

std::pair<Address, std::size_t> variable_in(Module module, const std::string& name) {
  std::pair<Address, std::size_t> variable;
  require(real<"cuModuleGetGlobal_v2">(&variable.first, &variable.second, module, name.c_str()));
  return variable;
}

Module load_linked_to(const std::string& cubin, const std::vector<std::string>& variables,
                      const std::vector<Address>& addresses) {
  std::vector<const char*> names(variables.size());
  std::ranges::transform(variables, names.begin(), &std::string::c_str);
  // CU_JIT_GLOBAL_SYMBOL_NAMES, _ADDRESSES and _COUNT.
  const std::array options{17, 18, 19};
  const std::array values{to_word(names.data()), to_word(addresses.data()), to_word(names.size())};
  Module copy = nullptr;
  require(real<"cuModuleLoadDataEx">(&copy, cubin.data(), names.empty() ? 0 : options.size(),
                                     options.data(), values.data()));
  return copy;
}

// From sm_100 on, a cubin has a second table of symbols, in which the variables stay defined. A
// driver that went by that would give the copy its own.
void require_linked(Module copy, const std::string& variable, Address address) {
  Address own = address;
  if (real<"cuModuleGetGlobal_v2">(&own, nullptr, copy, variable.c_str()) == kSuccess &&
      own != address)
    throw NotConfined{"this driver cannot link a copy of it to its variables"};
}

// Lazy loading waits for running kernels, and those may wait for a later launch of this thread.
void load_every_kernel(Module module) {
  unsigned count = 0;
  require(real<"cuModuleGetFunctionCount">(&count, module));
  std::vector<Kernel> functions(count);
  require(real<"cuModuleEnumerateFunctions">(functions.data(), count, module));
  for (Kernel function : functions) require(real<"cuFuncLoad">(function));
}

}  // namespace

ModuleCopy::ModuleCopy(Module original, Kernel function, Context context)
    : common_{context, nullptr} {
  const std::shared_ptr<const Image> image = image_of(original, function);
  image_ = image;
  try {
    load(original, cubin_of(*image, function));
  } catch (...) {
    failure_ = std::current_exception();
  }
}

ModuleCopy::~ModuleCopy() {
  if (module_ != nullptr)
    in_context(common_.context, [&] { return real<"cuModuleUnload">(module_); });
}

void ModuleCopy::load(Module original, std::string cubin) {
  const CubinSymbols symbols = make_variables_external(cubin);
  refuse_state_of_context(symbols);
  common_.prints = std::ranges::count(symbols.imports, "vprintf") > 0;
  std::vector<Address> addresses(symbols.variables.size());
  for (std::size_t i = 0; i < addresses.size(); i++)
    addresses[i] = variable_in(original, symbols.variables[i]).first;
  for (const std::string& name : symbols.constants) {
    const auto [address, bytes] = variable_in(original, name);
    common_.constants.push_back({0, address, bytes});
  }
  require(in_context(common_.context, [&] {
    module_ = load_linked_to(cubin, symbols.variables, addresses);
    for (std::size_t i = 0; i < addresses.size(); i++)
      require_linked(module_, symbols.variables[i], addresses[i]);
    for (std::size_t i = 0; i < symbols.constants.size(); i++)
      common_.constants[i].copy = variable_in(module_, symbols.constants[i]).first;
    load_every_kernel(module_);
    return kSuccess;
  }));
}

Confined ModuleCopy::copy_of(Kernel function) const {
  if (failure_) std::rethrow_exception(failure_);
  std::array<int, kSettableAttributes.size()> wanted{};
  for (std::size_t i = 0; i < wanted.size(); i++)
    real<"cuFuncGetAttribute">(&wanted[i], kSettableAttributes[i], function);
  const char* const name = name_of(function);
  Confined copy = common_;
  require(in_context(copy.context, [&] {
    require(real<"cuModuleGetFunction">(&copy.kernel, module_, name));
    for (std::size_t i = 0; i < wanted.size(); i++) {
      int value = 0;
      real<"cuFuncGetAttribute">(&value, kSettableAttributes[i], copy.kernel);
      if (value != wanted[i])
        require(real<"cuFuncSetAttribute">(copy.kernel, kSettableAttributes[i], wanted[i]));
    }
    return kSuccess;
  }));
  return copy;
}

}  // namespace sundog::virtual_gpus
