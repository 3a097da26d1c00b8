#include "monitor/tracer.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <mutex>

#include "base/descriptor.h"
#include "base/log.h"
#include "base/per_process.h"

namespace sundog {
namespace {

constexpr std::size_t kMostRecords = 1 << 19;
constexpr std::size_t kRecordsOfAStep = 1 << 10;

struct TraceFile {
  std::mutex mutex;
  bool has_started = false;
  Descriptor file;
  TraceRecord* records = nullptr;
  std::size_t used = 0;
  std::size_t allotted = 0;
  bool is_full = false;

  // The disk's space is taken first: without it a store to the mapping would be a SIGBUS, and
  // growing past the process's limit a SIGXFSZ.
  int grow() {
    const std::size_t bytes = (allotted + kRecordsOfAStep) * sizeof(TraceRecord);
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const auto from = static_cast<off_t>(allotted * sizeof(TraceRecord));
    const int error = bytes > limit.rlim_cur
                          ? EFBIG
                          : posix_fallocate(file.get(), from, static_cast<off_t>(bytes) - from);
    if (error == 0) allotted += kRecordsOfAStep;
    return error;
  }
};

void warn_of_loss(int error) {
  warn_once(fmt::format("cannot write this process's trace: {}; the job goes on without it",
                        std::generic_category().message(error)));
}

}  // namespace

std::atomic<bool> is_tracing = false;

void start_tracing(const std::string& folder) {
  TraceFile& own = per_process<TraceFile>();
  const std::lock_guard lock(own.mutex);
  if (std::exchange(own.has_started, true)) return;
  std::string path = folder + "/XXXXXX";
  own.file = Descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (const int error = own.file ? own.grow() : errno) return warn_of_loss(error);
  void* const start = mmap(nullptr, kMostRecords * sizeof(TraceRecord), PROT_READ | PROT_WRITE,
                           MAP_SHARED, own.file.get(), 0);
  if (start == MAP_FAILED) return warn_of_loss(errno);
  own.records = static_cast<TraceRecord*>(start);
  own.records[own.used++].kind = TraceRecord::kHeader;
  is_tracing = true;
}

TraceRecord* trace(const TraceRecord& record) {
  if (!is_tracing.load(std::memory_order_relaxed)) return nullptr;
  TraceFile& own = per_process<TraceFile>();
  const std::lock_guard lock(own.mutex);
  if (own.records == nullptr) return nullptr;  // in a forked child
  if (own.used == own.allotted && own.used < kMostRecords && !own.is_full) {
    const int error = own.grow();
    own.is_full = error != 0;
    if (own.is_full) warn_of_loss(error);
  }
  if (own.used < own.allotted) return &(own.records[own.used++] = record);
  own.records[0].number++;
  return nullptr;
}

std::uint64_t index_in_trace(const TraceRecord& record) {
  return &record - per_process<TraceFile>().records;
}

void count_dropped_record() {
  const std::lock_guard lock(per_process<TraceFile>().mutex);
  per_process<TraceFile>().records[0].number++;
}

}  // namespace sundog
