// Puts into words what the algorithms give as numbers: their faults and their plans.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "sundog/arch/fault.h"
#include "sundog/coll/select.h"

namespace sundog {

// A fault in words, with its values and remedy. `noun` is the face's word for a PE, and `pe` is the
// one that found the fault.
Error describe(const arch::Fault& fault, std::string_view noun, int pe);

// "ring, as NCCL_ALGO says so". `forced` is the algorithm that the setting `forced_by` asks for.
std::string describe(coll::Plan plan, coll::Algorithm forced, std::string_view forced_by);

// The arguments of a strided split as one number, for PEs to compare and for describe() to show.
std::uint64_t pack_stride(int start, int stride, int size);

std::string name_of(arch::Type type);

}  // namespace sundog
