#pragma once

#include <optional>

namespace sundog::topo {

// NVIDIA's management library, opened at run time and never closed. It may start threads, keep
// descriptors or hang, so a command uses it only inside a probe (tools/process/probe.h).
class Nvml {
 public:
  static constexpr int kSuccess = 0;
  static constexpr int kFunctionNotFound = 13;

  using Device = struct NvmlDevice*;

  // Nothing if the library is not installed. Otherwise it has been initialised, or status() says
  // why not.
  static std::optional<Nvml> open();
  int status() const { return status_; }

  // Calls an entry point and returns its status. The arguments' types are taken for its own.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(find(name));
    return function == nullptr ? kFunctionNotFound : function(arguments...);
  }

 private:
  explicit Nvml(void* library);
  void* find(const char* name) const;

  void* library_;
  int status_;
};

}  // namespace sundog::topo
