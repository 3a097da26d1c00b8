#pragma once

#include <fmt/core.h>

#include <array>
#include <string_view>

namespace sundog::cpu_cuda {

// A message that needs no heap: a failing fiber is never unwound, and may be in a signal handler.
class Text {
 public:
  template <class... Args>
  explicit Text(fmt::format_string<Args...> format, Args&&... args)
      : size_(fmt::format_to_n(bytes_.data(), bytes_.size(), format, std::forward<Args>(args)...)
                  .out -
              bytes_.data()) {}

  operator std::string_view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 2048> bytes_;
  std::size_t size_;
};

}  // namespace sundog::cpu_cuda
