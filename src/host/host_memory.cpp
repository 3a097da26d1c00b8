#include "host/host_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "core/team.h"

namespace sundog::host {
namespace {

// The largest power of two that divides `bytes`, within reason.
std::size_t alignment_for(std::size_t bytes) {
  return std::clamp(bytes & (0 - bytes), Segment::kGranule, Segment::kMaxAlignment);
}

// A shared file, mapped on a granule's boundary or better if it is as large as one.
class Mapping {
 public:
  Mapping(const Descriptor& file, std::size_t bytes) {
    const std::size_t alignment = bytes >= Segment::kGranule ? alignment_for(bytes) : 1;
    reserved_bytes_ = bytes + alignment - 1;
    reserved_ = mmap(nullptr, reserved_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved_ == MAP_FAILED) fail_errno("reserve " + format_bytes(bytes) + " of address space");
    start_ = static_cast<char*>(reserved_) + (0 - arch::address_of(reserved_)) % alignment;
    if (mmap(start_, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(), 0) ==
        MAP_FAILED) {
      munmap(reserved_, reserved_bytes_);
      fail_errno("map " + format_bytes(bytes) + " of shared memory");
    }
    madvise(start_, bytes, MADV_DONTDUMP);  // a core dump would fill in every hole
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(reserved_, reserved_bytes_); }

  char* start() const { return start_; }

 private:
  void* reserved_;
  std::size_t reserved_bytes_;
  char* start_;
};

// PEs that are threads of one process share one mapping. That saves address space and page tables,
// and lets ThreadSanitizer, which goes by address, see them synchronise.
std::shared_ptr<Mapping> map_once(const Descriptor& file, std::size_t bytes) {
  static std::mutex mutex;
  static auto& mappings = *new std::map<ino_t, std::weak_ptr<Mapping>>;  // outlives exit handlers

  struct stat status {};
  check_errno(fstat(file.get(), &status), "inspect shared memory");
  const std::lock_guard lock(mutex);
  if (auto mapping = mappings[status.st_ino].lock()) return mapping;
  std::shared_ptr<Mapping> mapping(new Mapping(file, bytes), [key = status.st_ino](Mapping* old) {
    delete old;
    const std::lock_guard forget(mutex);
    if (mappings[key].expired()) mappings.erase(key);
  });
  mappings[status.st_ino] = mapping;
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

// A container's limit, in either version of control groups.
std::size_t container_limit() {
  std::size_t bytes = 0;
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::ifstream(file) >> bytes) return bytes;
  }
  return SIZE_MAX;
}

}  // namespace

std::size_t HostMemory::capacity(int pes) const {
  const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({physical, container_limit(), address_space.rlim_cur / 2}) / pes;
}

std::unique_ptr<Segment> HostMemory::reserve(Team& team, std::size_t slot_bytes) {
  Team& node = team.node();
  return map_slots(make_shared_file(node, rma::bytes_of(slot_bytes, node.size())), node.size(),
                   slot_bytes);
}

std::unique_ptr<Segment> HostMemory::reserve_findable(Team& team, std::size_t bytes,
                                                      const char* name) {
  Descriptor file = make_shared_file(team.node(), bytes, name);
  std::shared_ptr<Mapping> mapping = map_once(file, bytes);
  return std::make_unique<HostSegment>(std::move(mapping), bytes, std::move(file));
}

Team& HostMemory::neighbours_in(Team& team) const { return team.node(); }

void HostMemory::zero(void* address, std::size_t bytes) { std::memset(address, 0, bytes); }

Descriptor make_shared_file(Team& node, std::size_t bytes, const char* name) {
  Descriptor file;
  if (node.rank() == 0) {
    file = Descriptor(check_errno(memfd_create(name, MFD_CLOEXEC), "create shared memory"));
    if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
      fail_errno("make " + format_bytes(bytes) + " of shared memory");
    }
  }
  return node.share(std::move(file));
}

std::unique_ptr<Segment> map_slots(const Descriptor& file, int slots, std::size_t slot_bytes) {
  return std::make_unique<HostSegment>(map_once(file, rma::bytes_of(slot_bytes, slots)),
                                       slot_bytes);
}

}  // namespace sundog::host
