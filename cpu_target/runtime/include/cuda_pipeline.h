// A thread's asynchronous copies to shared memory. Here they are done on return.
#pragma once
#pragma GCC system_header

#include "cuda_runtime.h"

// The last `zeros` bytes are filled and not copied.
inline void __pipeline_memcpy_async(void* dest, const void* source, size_t bytes,
                                    size_t zeros = 0) {
  memcpy(dest, source, bytes - zeros);
  memset((char*)dest + bytes - zeros, 0, zeros);
}

inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t /*pending*/) {}
