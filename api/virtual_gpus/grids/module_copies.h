// A copy of one of the program's modules in another context. The contexts of a GPU reach each
// other's memory, so the copy is linked to the original's variables, and has none of its own.
#pragma once

#include <exception>

#include "api/virtual_gpus/grids/confined.h"
#include "api/virtual_gpus/grids/images.h"

namespace sundog::virtual_gpus {

class ModuleCopy {
 public:
  // Of the current context's module that has that CUfunction. Like any loading, this waits for the
  // kernels that run in `context`.
  ModuleCopy(Module original, Kernel function, Context context);
  ModuleCopy(const ModuleCopy&) = delete;
  ModuleCopy& operator=(const ModuleCopy&) = delete;
  ~ModuleCopy();

  bool is_original_unloaded() const { return image_.expired(); }
  Module module() const { return module_; }
  // With the attributes that the original has now.
  Confined copy_of(Kernel function) const;

 private:
  void load(Module original, std::string cubin);

  std::weak_ptr<const Image> image_;
  std::exception_ptr failure_;  // so that no launch tries again
  Module module_ = nullptr;
  Confined common_;  // all but the kernel
};

}  // namespace sundog::virtual_gpus
