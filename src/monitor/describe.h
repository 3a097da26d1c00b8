#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "sundog/arch/fault.h"
#include "sundog/coll/algorithm.h"

namespace sundog {

// A fault in words, with its values and remedy. `noun` is the face's word for a PE, and `pe` is the
// one that found the fault.
Error describe(const arch::Fault& fault, std::string_view noun, int pe);

std::string_view name_of(coll::Algorithm algorithm);

// The arguments of a strided split as one number, for PEs to compare and for describe() to show.
std::uint64_t pack_stride(int start, int stride, int size);

}  // namespace sundog
