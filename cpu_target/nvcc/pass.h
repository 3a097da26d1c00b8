#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace sundog::nvcc {

// As with nvcc, a file is compiled twice: with __CUDA_ARCH__ for the device, and without for the
// host.
enum class Pass { kDevice, kHost };

// An expression that is a compiler error if code is made for it. So what cannot run does no harm in
// a header's unused function. The compiler takes one message for each name, hence the `serial`.
inline std::string refusal_of(std::string_view feature, std::size_t serial,
                              std::string_view remedy = "build this file with --target gpu") {
  return fmt::format(
      "__extension__({{ void sundog_refusal_{0}() __attribute__((error(R\"sundog(Sundog's CPU "
      "target "
      "cannot run {1}; {2})sundog\"))); sundog_refusal_{0}(); }})",
      serial, feature, remedy);
}

}  // namespace sundog::nvcc
