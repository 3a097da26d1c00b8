#pragma once

#include <string>

namespace sundog::nccl {

// The key that ncclSetEncryption was last given. Empty if there is none.
std::string programs_key();

}  // namespace sundog::nccl
