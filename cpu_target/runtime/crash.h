#pragma once

#include <memory>

namespace sundog::cpu_cuda {

// While it lives, a bad access by a kernel on this OS thread is reported with its block and thread.
// The signal then takes its usual course, to a debugger, a sanitizer or a core file.
class CrashWatch {
 public:
  CrashWatch();
  CrashWatch(const CrashWatch&) = delete;
  CrashWatch& operator=(const CrashWatch&) = delete;
  ~CrashWatch();

 private:
  std::unique_ptr<char[]> signal_stack_;
};

}  // namespace sundog::cpu_cuda
