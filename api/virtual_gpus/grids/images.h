// The images from which the program has loaded its modules and libraries. The driver gives none
// back, and module_copies.cpp needs them.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

struct Image {
  std::string copy;        // of one that the program may free
  std::string_view bytes;  // empty if it was loaded unseen
};

// Of the current context's module that has that CUfunction. It expires with the module.
std::shared_ptr<const Image> image_of(Module module, Kernel function);
// For a context that is destroyed or reset, since others may then get the handles of its modules
// and kernels.
void forget_modules_in(Context context);

}  // namespace sundog::virtual_gpus
