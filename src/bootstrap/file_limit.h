#pragma once

#include "base/descriptor.h"

// The soft limit on open files. A process may need a connection for every PE, so Sundog raises the
// limit as it goes, up to the hard one.
namespace sundog::bootstrap {

// False if the limit is as high as it can be.
bool raise_file_limit();

// Returns a newly opened `file`, perhaps under another number, and raises the limit if it is near.
//
// The last descriptor numbers below the program's own limit stay free. An open() in Linux reads the
// limit before it looks for a free number, and may sleep in between, while the table of descriptors
// grows. If another thread took all numbers below the old limit meanwhile, that open() would fail
// with EMFILE although the limit had been raised.
Descriptor leave_spare_numbers(Descriptor file);

}  // namespace sundog::bootstrap
