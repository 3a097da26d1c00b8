// A file's device code, loaded for one device. sundog/cpu_cuda/image.h has the terms.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "sundog/cpu_cuda/image.h"

namespace sundog::cpu_cuda {

class Image {
 public:
  explicit Image(std::string_view bytes);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  // Binds what each of them refers to by name to one definition among them, as a device link does.
  static void link(std::span<Image* const> images);

  // For after any link.
  std::map<std::string_view, Symbol> symbols() const;

 private:
  std::string_view bytes_;
  Descriptor file_;  // stays open for debuggers
  void* library_;
  char* base_;
};

}  // namespace sundog::cpu_cuda
