// The calls that name a device variable by its shadow on the host.
#include "cpu_target/runtime/units.h"

namespace sundog::cpu_cuda {
namespace {

char* part_of(const void* shadow, std::size_t offset, std::size_t bytes) {
  const auto variable = variable_at(shadow, Device::current());
  require(offset <= variable->bytes && bytes <= variable->bytes - offset);
  return static_cast<char*>(variable->address) + offset;
}

}  // namespace
}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return runtime_call([&] { out(address) = part_of(symbol, 0, 0); });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return runtime_call([&] { out(bytes) = variable_at(symbol, Device::current())->bytes; });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* source, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return runtime_call(
      [&] { check(cudaMemcpy(part_of(symbol, offset, bytes), source, bytes, kind)); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* source, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(
      [&] { check(cudaMemcpyAsync(part_of(symbol, offset, bytes), source, bytes, kind, stream)); });
}

cudaError_t cudaMemcpyFromSymbol(void* dest, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return runtime_call(
      [&] { check(cudaMemcpy(dest, part_of(symbol, offset, bytes), bytes, kind)); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* dest, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(
      [&] { check(cudaMemcpyAsync(dest, part_of(symbol, offset, bytes), bytes, kind, stream)); });
}
