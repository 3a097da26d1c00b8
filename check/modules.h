// Tells Sundog's code from the program's.
#pragma once

#include "base/code_addresses.h"

namespace sundog::check {

// Notes where Sundog's own libraries lie. The rest need that done.
void survey_modules();
bool is_sundogs(const void* code);

// Where the program called Sundog, on the way here.
const void* programs_return_address();
// The same for a call of CUDA, but null if Sundog made that.
const void* cuda_callers_return_address();

}  // namespace sundog::check
