#define SUNDOG_SHMEM_CALL(name) sundog::openshmem::Call call(name)
// In a file this large the compiler soon stops inlining, unless told to go on.
#define SUNDOG_SHMEM_ATTRIBUTES [[gnu::flatten]]
#include "shmem/symbols.inc"
