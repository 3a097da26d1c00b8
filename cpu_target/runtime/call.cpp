#include "cpu_target/runtime/call.h"

#include <cstring>

namespace sundog::cpu_cuda {

Call::Call(RegisteredKernel& called, Device& on, const void* const* arguments)
    : kernel(called),
      device(on),
      symbol_(entry_of(kernel, device)),
      entry_(reinterpret_cast<Entry>(symbol_->address)) {
  const Extent* const parameters = kernel.traits.parameters;
  std::size_t count = 0;
  std::size_t room = 0;
  for (; parameters[count].bytes != 0; count++)
    room += parameters[count].bytes + parameters[count].alignment;
  require(count == 0 || arguments != nullptr);
  bytes_.resize(room);
  arguments_.reserve(count);
  void* next = bytes_.data();
  for (std::size_t i = 0; i < count; i++) {
    const auto [bytes, alignment] = parameters[i];
    arguments_.push_back(
        std::memcpy(std::align(alignment, bytes, next, room), arguments[i], bytes));
    next = static_cast<char*>(next) + bytes;
    room -= bytes;
  }
}

}  // namespace sundog::cpu_cuda
