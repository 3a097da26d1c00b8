// Locks that the job's processes take on bytes of the table's file.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

#include "api/virtual_gpus/devices.h"
#include "base/descriptor.h"

namespace sundog::virtual_gpus {

// Byte r is that of row r, and the next after them guards the whole table. Then come the sets of
// multiprocessors, and then the ranks that have a device communicator: as many of each as devices.
constexpr int kTableByte = VirtualGpuTable::kMostProcesses;
constexpr int kFirstSetByte = kTableByte + 1;
constexpr int kFirstDeviceCommByte = kFirstSetByte + VirtualGpuTable::kMostDevices;

// Locks belong to one opening of the file, so they keep threads apart as well as processes. None is
// kept open, since a program may close descriptors that it does not know.
class TableFile {
 public:
  TableFile() : file_(open(job().path.c_str(), O_RDWR | O_CLOEXEC)) {}

  bool try_lock(int byte) const { return control(F_OFD_SETLK, F_WRLCK, byte).has_value(); }
  void lock(int byte) const { control(F_OFD_SETLKW, F_WRLCK, byte); }
  void unlock(int byte) const { control(F_OFD_SETLK, F_UNLCK, byte); }
  bool is_free(int byte) const { return control(F_OFD_GETLK, F_WRLCK, byte) == F_UNLCK; }

  // A mapping holds the opening, and so its locks, until this process ends.
  void keep_locks() const {
    madvise(mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file_.get(), 0), 1, MADV_DONTFORK);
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
