// The calls of OpenSHMEM, in place of its library's.
#include "check/hooks/openshmem_call.h"

#define SUNDOG_SHMEM_CALL(name) sundog::check::CheckedCall call(name, __builtin_return_address(0))
#define SUNDOG_SHMEM_ATTRIBUTES
#include "api/shmem/symbols.inc"
