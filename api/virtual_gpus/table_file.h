// Locks that the job's processes take on bytes of the table's file.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

#include "api/virtual_gpus/devices.h"
#include "base/descriptor.h"

namespace sundog::virtual_gpus {

// Byte r is that of row r, and the next after them guards the whole table.
constexpr int kTableByte = VirtualGpuTable::kMostProcesses;

// Then each real GPU has a range for its sets of multiprocessors, and one for its ranks that have a
// device communicator. Of each it uses as many bytes as it has devices.
inline int first_set_byte_of(int ordinal) {
  const int gpu = job().table.real_gpu_of(number_of(ordinal));
  return kTableByte + 1 + 2 * gpu * VirtualGpuTable::kMostDevices;
}
inline int first_device_comm_byte_of(int ordinal) {
  return first_set_byte_of(ordinal) + VirtualGpuTable::kMostDevices;
}

// Locks belong to one opening of the file, so they keep threads apart as well as processes. None is
// kept open, since a program may close descriptors that it does not know.
class TableFile {
 public:
  TableFile() : file_(open(job().path.c_str(), O_RDWR | O_CLOEXEC)) {}

  void lock(int byte) const { control(F_OFD_SETLKW, F_WRLCK, byte); }
  void unlock(int byte) const { control(F_OFD_SETLK, F_UNLCK, byte); }
  bool is_free(int byte) const { return control(F_OFD_GETLK, F_WRLCK, byte) == F_UNLCK; }

  // Locks the first free byte of a range until this process ends, and gives its place in the range.
  // A mapping holds the opening, and so its locks.
  std::optional<int> claim(int first, int count) const {
    for (int i = 0; i < count; i++) {
      if (!control(F_OFD_SETLK, F_WRLCK, first + i)) continue;
      madvise(mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file_.get(), 0), 1, MADV_DONTFORK);
      return i;
    }
    return std::nullopt;
  }

 private:
  std::optional<short> control(int command, short type, int byte) const {
    flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
    while (fcntl(file_.get(), command, &lock) != 0) {
      if (errno != EINTR) return std::nullopt;
    }
    return lock.l_type;
  }

  Descriptor file_;
};

}  // namespace sundog::virtual_gpus
