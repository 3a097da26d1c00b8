// Tells a program that asks for a GPU that this machine lacks how it can have one.
#include <atomic>

#include "api/preload/runtime.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/virtual_gpus.h"

extern "C" int cudaSetDevice(int ordinal) {
  using namespace sundog;
  constexpr int kInvalidDevice = 101;
  // PyTorch calls this often.
  static constinit std::atomic<void*> next = nullptr;
  if (next == nullptr) next = preload::find_in_runtime(__func__);
  if (next == nullptr) return preload::kSharedObjectSymbolNotFound;

  const int result = reinterpret_cast<int (*)(int)>(next.load())(ordinal);
  if (result == kInvalidDevice && ordinal > 0 && !environment(VirtualGpuTable::kPathVariable)) {
    warn_once(
        "the program asks for a GPU that this machine lacks; `sundog exec --gpus N` shows it N");
  }
  return result;
}
