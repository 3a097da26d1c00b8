#include "host/host_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "core/world.h"
#include "host/limits.h"

namespace sundog::host {
namespace {

// The largest power of two that divides `bytes`, within reason.
std::size_t alignment_for(std::size_t bytes) {
  return std::clamp(bytes & (0 - bytes), Segment::kGranule, Segment::kMaxAlignment);
}

// Address space for shared memory, on a granule's boundary or better if it is as large as one.
class Mapping {
 public:
  explicit Mapping(std::size_t bytes) {
    const std::size_t alignment = bytes >= Segment::kGranule ? alignment_for(bytes) : 1;
    reserved_bytes_ = bytes + alignment - 1;
    reserved_ = mmap(nullptr, reserved_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved_ == MAP_FAILED) fail_errno("reserve " + format_bytes(bytes) + " of address space");
    start_ = static_cast<char*>(reserved_) + (0 - arch::address_of(reserved_)) % alignment;
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(reserved_, reserved_bytes_); }

  char* start() const { return start_; }

  void map_file(const Descriptor& file, std::size_t offset, std::size_t bytes) const {
    finish(
        mmap(start_ + offset, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(), 0),
        bytes);
  }

  void map_system_v(int id, std::size_t bytes) const {
    finish(shmat(id, start_, SHM_REMAP), bytes);
  }

 private:
  static void finish(void* mapped, std::size_t bytes) {
    if (mapped == MAP_FAILED) fail_errno("map " + format_bytes(bytes) + " of shared memory");
    madvise(mapped, bytes, MADV_DONTDUMP);  // a core dump would fill in every hole
  }

  void* reserved_;
  std::size_t reserved_bytes_;
  char* start_;
};

// What a member is handed for a segment: a memory file, or else a pipe from which each member reads
// the id of a System V segment.
struct SharedObject {
  Descriptor descriptor;
  std::shared_ptr<void> attachment;  // keeps a System V segment alive for its maker
};

// `ulimit -f` does not count for System V's memory. Like a memory file it is sparse, and it goes
// with its last user, since Linux lets members attach a segment that is marked for removal.
SharedObject make_system_v_segment(std::size_t bytes, int members) {
  const std::string action = fmt::format(
      "make {} of shared memory, which is more than ulimit -f allows a file", format_bytes(bytes));
  const int id = check_errno(shmget(IPC_PRIVATE, bytes, SHM_NORESERVE | 0600), action);
  void* const address = shmat(id, nullptr, SHM_RDONLY);
  shmctl(id, IPC_RMID, nullptr);
  if (address == MAP_FAILED) fail_errno(action);
  std::shared_ptr<void> attachment(address, shmdt);

  std::array<int, 2> ends{};
  check_errno(pipe2(ends.data(), O_CLOEXEC), action);
  Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const std::vector<int> ids(members, id);
  check_errno(write(writer.get(), ids.data(), ids.size() * sizeof id), action);
  return {std::move(reader), std::move(attachment)};
}

// Collective. A System V segment would go with its maker, which may be done with it at once. So
// each of the others hands the descriptor back when it has attached.
void await_attachments(Team& node, const Descriptor& pipe) {
  const std::uint64_t tag = node.next_tag();
  if (node.rank() != 0)
    return node.world().out_of_band().send(node.pe_of(0), hash_combine(tag, node.rank()), pipe);
  for (int member = 1; member < node.size(); member++) {
    node.world().out_of_band().receive(node.pe_of(member), hash_combine(tag, member));
  }
}

struct stat status_of(const Descriptor& object) {
  struct stat status {};
  check_errno(fstat(object.get(), &status), "inspect shared memory");
  return status;
}

// PEs that are threads of one process share one mapping. That saves address space and page tables,
// and lets ThreadSanitizer, which goes by address, see them synchronise.
std::shared_ptr<Mapping> map_once(const Descriptor& object, std::size_t bytes) {
  using Key = std::pair<dev_t, ino_t>;
  static std::mutex mutex;
  static auto& mappings = *new std::map<Key, std::weak_ptr<Mapping>>;  // outlives exit handlers

  const struct stat status = status_of(object);
  const Key key(status.st_dev, status.st_ino);
  const std::lock_guard lock(mutex);
  if (auto mapping = mappings[key].lock()) return mapping;
  auto fresh = std::make_unique<Mapping>(bytes);
  if (S_ISFIFO(status.st_mode)) {
    int id = -1;
    check_errno(read(object.get(), &id, sizeof id), "inspect shared memory");
    fresh->map_system_v(id, bytes);
  } else {
    fresh->map_file(object, 0, bytes);
  }
  std::shared_ptr<Mapping> mapping(fresh.release(), [key](Mapping* old) {
    delete old;
    const std::lock_guard forget(mutex);
    if (mappings[key].expired()) mappings.erase(key);
  });
  mappings[key] = mapping;
  return mapping;
}

class HostSegment final : public Segment {
 public:
  HostSegment(std::shared_ptr<Mapping> mapping, std::size_t stride, Descriptor kept_open = {})
      : Segment(mapping->start(), stride),
        mapping_(std::move(mapping)),
        kept_open_(std::move(kept_open)) {}

  bool commit(Team& /*team*/, std::size_t /*offset*/, std::size_t /*bytes*/) override {
    return true;  // the kernel does it a page at a time
  }

  std::size_t alignment() const override { return alignment_for(stride()); }

 private:
  std::shared_ptr<Mapping> mapping_;
  Descriptor kept_open_;
};

}  // namespace

std::size_t HostMemory::capacity(int pes) const {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min(memory_limit(), address_space.rlim_cur / 2) / pes;
}

std::unique_ptr<Segment> HostMemory::reserve(Team& team, std::size_t slot_bytes) {
  Team& node = team.node();
  const std::size_t bytes = rma::bytes_of(slot_bytes, node.size());
  SharedObject object;
  if (node.rank() == 0) {
    object = bytes <= file_size_limit() ? SharedObject{make_memory_file(bytes), nullptr}
                                        : make_system_v_segment(bytes, node.size());
  }
  const Descriptor shared = node.share(std::move(object.descriptor));
  std::shared_ptr<Mapping> mapping = map_once(shared, bytes);
  if (S_ISFIFO(status_of(shared).st_mode)) await_attachments(node, shared);
  return std::make_unique<HostSegment>(std::move(mapping), slot_bytes);
}

std::unique_ptr<Segment> HostMemory::reserve_findable(Team& team, std::size_t bytes,
                                                      const char* name) {
  Team& node = team.node();
  Descriptor file = node.share(node.rank() == 0 ? make_memory_file(bytes, name) : Descriptor());
  std::shared_ptr<Mapping> mapping = map_once(file, bytes);
  return std::make_unique<HostSegment>(std::move(mapping), bytes, std::move(file));
}

Team& HostMemory::neighbours_in(Team& team) const { return team.node(); }

void HostMemory::zero(void* address, std::size_t bytes) { std::memset(address, 0, bytes); }

Descriptor make_memory_file(std::size_t bytes, const char* name) {
  if (bytes > file_size_limit()) {
    fail(Cause::kSystem,
         "cannot make {} of shared memory, since a file may have only {}; raise ulimit -f",
         format_bytes(bytes), format_bytes(file_size_limit()));
  }
  Descriptor file(check_errno(memfd_create(name, MFD_CLOEXEC), "create shared memory"));
  if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
    fail_errno("make " + format_bytes(bytes) + " of shared memory");
  }
  return file;
}

// Each step passes every file one member further, which keeps few descriptors in flight.
std::unique_ptr<Segment> map_files_of_members(Team& node, const Descriptor& own,
                                              std::size_t slot_bytes) {
  auto mapping = std::make_shared<Mapping>(rma::bytes_of(slot_bytes, node.size()));
  mapping->map_file(own, node.rank() * slot_bytes, slot_bytes);
  for (int step = 1; step < node.size(); step++) {
    const std::uint64_t tag = node.next_tag();
    const int from = (node.rank() + node.size() - step) % node.size();
    node.world().out_of_band().send(node.pe_of((node.rank() + step) % node.size()), tag, own);
    mapping->map_file(node.world().out_of_band().receive(node.pe_of(from), tag), from * slot_bytes,
                      slot_bytes);
  }
  return std::make_unique<HostSegment>(std::move(mapping), slot_bytes);
}

}  // namespace sundog::host
