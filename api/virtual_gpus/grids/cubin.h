// The forms of GPU code that the driver loads: a cubin, which is an ELF file; a fatbin, which holds
// cubins and PTX for several architectures; and PTX, which is text. Every image here is one that
// the driver has accepted.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sundog::virtual_gpus {

// The driver is only told where an image starts.
std::string_view image_at(const void* start);
// Null unless `start` is the wrapper in which nvcc puts a program's own fatbins.
const void* fatbin_wrapped_at(const void* start);

// What the driver runs on an architecture such as 90: a cubin, or else PTX. Empty if that cannot
// be decompressed.
std::string code_in(std::string_view image, int architecture);
bool is_cubin(std::string_view code);

struct CubinSymbols {
  std::vector<std::string> variables;  // `__device__`, `__managed__`, and functions' static ones
  std::vector<std::string> constants;  // `__constant__`
  std::vector<std::string> imports;    // the driver's functions, such as vprintf
};

// Turns the variables into undefined symbols, so that the loader can be given their addresses.
CubinSymbols make_variables_external(std::string& cubin);

}  // namespace sundog::virtual_gpus
