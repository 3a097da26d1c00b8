#include "api/virtual_gpus/shares.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/real.h"
#include "base/log.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// The table's locks are POSIX's on bytes of its file, since those end with their process and do not
// pass to its children. Byte r is that of row r, and the next after them guards the whole table.
constexpr int kTableByte = VirtualGpuTable::kMostProcesses;

int lock_byte(int command, short type, int byte, flock* result = nullptr) {
  flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
  int status = 0;
  do {
    status = fcntl(job().file, command, &lock);
  } while (status != 0 && errno == EINTR);
  if (result != nullptr) *result = lock;
  return status;
}

constinit std::mutex table_mutex;
constinit int own_row = -1;
constinit pid_t owner_of_row = 0;

class TableLock {
 public:
  TableLock() { lock_byte(F_SETLKW, F_WRLCK, kTableByte); }
  TableLock(const TableLock&) = delete;
  TableLock& operator=(const TableLock&) = delete;
  ~TableLock() { lock_byte(F_SETLK, F_UNLCK, kTableByte); }

 private:
  const VirtualGpuTable& opened_ = job().table;  // which may throw, and so comes first
  std::lock_guard<std::mutex> of_threads_{table_mutex};
};

bool is_own(int row) { return row == own_row && owner_of_row == getpid(); }

int take_row() {
  for (int row = 0; !is_own(own_row); row++) {
    if (row == VirtualGpuTable::kMostProcesses) {
      warn_once(fmt::format("over {} processes have memory on these devices; start fewer", row));
      throw Failure{kOutOfMemory};
    }
    if (lock_byte(F_SETLK, F_WRLCK, row) != 0) continue;
    job().table.used[row] = {};
    own_row = row;
    owner_of_row = getpid();
  }
  return own_row;
}

// It clears the rows of processes that have ended.
std::size_t sum_rows(int number) {
  std::size_t sum = 0;
  for (int row = 0; row < VirtualGpuTable::kMostProcesses; row++) {
    VirtualGpuTable::Bytes& used = job().table.used[row];
    flock holder{};
    if (used[number] != 0 && !is_own(row) && lock_byte(F_GETLK, F_WRLCK, row, &holder) == 0 &&
        holder.l_type == F_UNLCK) {
      used = {};
    }
    sum += used[number];
  }
  return sum;
}

}  // namespace

std::size_t used_of(int number) {
  const TableLock lock;
  return sum_rows(number);
}

Charge::Charge(int ordinal, std::size_t bytes) : number_(number_of(ordinal)), bytes_(bytes) {
  std::size_t real_bytes = 0;
  require(real<"cuDeviceTotalMem_v2">(&real_bytes, real_ordinal_of(ordinal)));
  const std::size_t share = job().table.share_of(number_, real_bytes);
  const TableLock lock;
  if (bytes > share - std::min(share, sum_rows(number_))) return;
  row_ = take_row();
  job().table.used[row_][number_] += bytes;
}

Charge::~Charge() {
  if (!fits()) return;
  const TableLock lock;
  if (is_own(row_)) job().table.used[row_][number_] -= bytes_;
}

void Charge::note_peak() const {
  const TableLock lock;
  std::uint64_t& peak = job().table.peaks[number_];
  peak = std::max<std::uint64_t>(peak, sum_rows(number_));
}

}  // namespace sundog::virtual_gpus
