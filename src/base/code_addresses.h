// Addresses of code: those on this thread's stack, and the files that they belong to.
#pragma once

#include <unwind.h>

#include <cstdint>
#include <string>

namespace sundog {

// An address as its file's own tables give it, and so the same in every process.
struct FileOffset {
  std::string file;
  std::uint64_t offset = 0;
};
FileOffset file_offset_of(const void* address);
inline FileOffset instruction_before(const void* return_address) {
  return file_offset_of(static_cast<const char*>(return_address) - 1);
}

// The innermost return address on the stack that `is_wanted`.
template <class IsWanted>
const void* search_stack(IsWanted is_wanted) {
  struct Search {
    IsWanted is_wanted;
    const void* found = nullptr;
  } search{is_wanted};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& own = *static_cast<Search*>(data);
    const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (!own.is_wanted(address)) return _URC_NO_REASON;
    own.found = address;
    return _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

}  // namespace sundog
