// Where exceptions become NCCL's codes. This library never ends its process.
#pragma once

#include <exception>
#include <optional>
#include <string>

#include "base/error.h"
#include "nccl.h"

// Gives a call that is defined in this file its profiling name.
#define SUNDOG_PROFILED(name) extern "C" [[gnu::alias(#name)]] decltype(name) p##name

namespace sundog::nccl {

ncclResult_t code_of(Cause cause);

// Keeps a message for ncclGetLastError, and says it unless that has been done.
void record(const std::string& message, bool is_news);

// Records "rank k: call: what went wrong".
ncclResult_t report(std::optional<int> rank, const char* call,
                    const std::exception& error) noexcept;

// For a call that needs no communicator.
template <class Body>
ncclResult_t guarded(const char* call, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    return report(std::nullopt, call, error);
  }
}

// Throws if `pointer` is null.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(Cause::kArgument, "`{}` is null; pass an address", name);
  return *pointer;
}

}  // namespace sundog::nccl
