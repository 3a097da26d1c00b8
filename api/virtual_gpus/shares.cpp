#include "api/virtual_gpus/shares.h"

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/real.h"
#include "api/virtual_gpus/table_file.h"
#include "base/log.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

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
  if (const auto row = TableFile().claim(0, VirtualGpuTable::kMostProcesses)) {
    job().table.used[*row] = {};
    return *row;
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
