// A group's asynchronous copies. Here each thread has done its part on return.
#pragma once
#pragma GCC system_header

#include "../cooperative_groups.h"

#ifdef __CUDACC__
namespace cooperative_groups {

template <class Group, class T>
void memcpy_async(const Group& group, T* dest, const T* source, size_t bytes) {
  const size_t begin = bytes * group.thread_rank() / group.size();
  memcpy((char*)dest + begin, (const char*)source + begin,
         bytes * (group.thread_rank() + 1) / group.size() - begin);
}

template <class Group, class T>
void memcpy_async(const Group& group, T* dest, size_t room, const T* source, size_t count) {
  memcpy_async(group, dest, source, min(room, count) * sizeof(T));
}

template <class Group>
void wait(const Group& group, SUNDOG_CALLER) {
  thread_group(group).sync(where);
}

template <unsigned kPending, class Group>
void wait_prior(const Group& group, SUNDOG_CALLER) {
  wait(group, where);
}

}  // namespace cooperative_groups
#endif
