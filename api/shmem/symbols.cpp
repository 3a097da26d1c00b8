#define SUNDOG_SHMEM_CALL(name) sundog::openshmem::ApiCall call(name)
// In a file this large the compiler soon stops inlining, unless told to go on.
#define SUNDOG_SHMEM_ATTRIBUTES [[gnu::flatten]]
#include "api/shmem/symbols.inc"
