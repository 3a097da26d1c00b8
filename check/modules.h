// The executable and the libraries of this process.
#pragma once

#include <cstdint>
#include <string>

namespace sundog::check {

// An address as its file's own tables give it, and so the same in every process.
struct FileOffset {
  std::string file;
  std::uint64_t offset = 0;
};
FileOffset file_offset_of(const void* address);
inline FileOffset instruction_before(const void* return_address) {
  return file_offset_of(static_cast<const char*>(return_address) - 1);
}

// Notes where Sundog's own libraries lie. The rest need that done.
void survey_modules();
bool is_sundogs(const void* code);

// Where the program called Sundog, on the way here.
const void* programs_return_address();
// The same for a call of CUDA, but null if Sundog made that.
const void* cuda_callers_return_address();

}  // namespace sundog::check
