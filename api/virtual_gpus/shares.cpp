#include "api/virtual_gpus/shares.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/real.h"
#include "base/descriptor.h"
#include "base/log.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// The locks are on bytes of the table's file. Byte r is that of row r, and the next after them
// guards the whole table.
constexpr int kTableByte = VirtualGpuTable::kMostProcesses;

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

// It unlocks by hand, since a child that was forked meanwhile has the opening too.
struct LockedTable : TableFile {
  LockedTable() { lock(kTableByte); }
  LockedTable(const LockedTable&) = delete;
  LockedTable& operator=(const LockedTable&) = delete;
  ~LockedTable() { unlock(kTableByte); }

  // It clears the rows of processes that have ended.
  std::size_t sum(int number) const {
    std::size_t bytes = 0;
    for (int row = 0; row < VirtualGpuTable::kMostProcesses; row++) {
      VirtualGpuTable::Bytes& used = job().table.used[row];
      if (used[number] != 0 && is_free(row)) used = {};
      bytes += used[number];
    }
    return bytes;
  }
};

int take_row() {
  const TableFile file;
  for (int row = 0; row < VirtualGpuTable::kMostProcesses; row++) {
    if (!file.try_lock(row)) continue;
    file.keep_locks();
    job().table.used[row] = {};
    return row;
  }
  warn_once(fmt::format(
      "this process cannot count its GPU memory: it is out of descriptors, or over {} have memory "
      "on these devices; raise `ulimit -n`, or start fewer",
      VirtualGpuTable::kMostProcesses));
  throw Failure{kOutOfMemory};
}

struct OwnRow {
  std::optional<int> index;  // guarded by the table's lock
};

}  // namespace

std::size_t used_of(int number) { return job().table.is_asked_for ? LockedTable().sum(number) : 0; }

Charge::Charge(int ordinal, std::size_t bytes) : number_(number_of(ordinal)), bytes_(bytes) {
  std::size_t real_bytes = 0;
  require(real<"cuDeviceTotalMem_v2">(&real_bytes, real_ordinal_of(ordinal)));
  const std::size_t share = job().table.share_of(number_, real_bytes);
  const LockedTable table;
  if (bytes > share - std::min(share, table.sum(number_))) return;
  std::optional<int>& own = per_process<OwnRow>().index;
  if (!own) own = take_row();
  row_ = *own;
  job().table.used[row_][number_] += bytes;
}

Charge::~Charge() {
  if (!fits()) return;
  const LockedTable table;
  job().table.used[row_][number_] -= bytes_;
}

void Charge::note_peak() const {
  const LockedTable table;
  std::uint64_t& peak = job().table.peaks[number_];
  peak = std::max<std::uint64_t>(peak, table.sum(number_));
}

}  // namespace sundog::virtual_gpus
