// The mock driver's modules. One that is loaded with options is a copy. A variable's address is the
// length of its name, plus 1000 in the program's module and 2000 in a copy.
#include <cstdio>
#include <cstring>

#include "mock_launches.h"

using namespace sundog::virtual_gpus;

extern "C" {

int cuModuleLoadData(Module* module) {
  *module = new OpaqueModule;
  return kSuccess;
}

int cuModuleLoad(Module* module) { return cuModuleLoadData(module); }

int cuModuleLoadDataEx(Module* module, const void* /*image*/, unsigned count,
                       const int* /*options*/, void* const* values) {
  *module = new OpaqueModule{true};
  std::printf("copy");
  for (std::size_t i = 0; count > 0 && i < reinterpret_cast<std::size_t>(values[2]); i++) {
    std::printf(" with %s at %zu", static_cast<const char**>(values[0])[i],
                static_cast<Address*>(values[1])[i]);
  }
  std::printf("\n");
  return kSuccess;
}

int cuModuleUnload(Module module) {
  if (module->is_copy) std::printf("copy unloaded\n");
  return kSuccess;
}

int cuModuleGetFunctionCount() { return kSuccess; }
int cuModuleEnumerateFunctions() { return kSuccess; }
int cuLibraryUnload() { return kSuccess; }

int cuModuleGetGlobal_v2(Address* address, std::size_t* /*bytes*/, Module module,
                         const char* name) {
  *address = (module->is_copy ? 2000 : 1000) + std::strlen(name);
  return module->is_copy && std::strcmp(name, "variable") == 0 ? kNotFound : kSuccess;
}

int cuModuleGetFunction(Kernel* function, Module module, const char* name) {
  *function = new OpaqueKernel{module->is_copy ? "copied" : name, 8, false, module};
  return kSuccess;
}

int cuFuncGetModule(Module* module, Kernel function) {
  *module = function->module;
  return kSuccess;
}

int cuFuncGetAttribute(int* value, int attribute, Kernel function) {
  *value = function->attributes.at(attribute);
  return kSuccess;
}

int cuFuncSetAttribute(Kernel function, int attribute, int value) {
  function->attributes.at(attribute) = value;
  return kSuccess;
}
}
