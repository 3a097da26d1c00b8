#include "host/globals.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "core/team.h"
#include "host/executable.h"
#include "host/host_memory.h"

namespace sundog::host {
namespace {

std::size_t page_size() { return sysconf(_SC_PAGESIZE); }

// The whole pages of one writable section.
struct Pages {
  char* start;
  std::size_t bytes;
  std::size_t loaded_bytes;
  std::size_t offset;  // in a PE's slot
};

// What the variables of this process lie in.
struct Backing {
  std::mutex mutex;
  std::vector<Pages> pages;
  Descriptor file;  // none while they are private
  std::size_t slot_offset = 0;
  std::vector<char*> copies_for_child;
};

Backing& backing() {
  static auto* const instance = new Backing;  // an exit handler may still fork
  return *instance;
}

// Skipping zeros leaves the destination's pages free. AddressSanitizer would object to the red
// zones between variables, also in a call of memcpy.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] void copy_nonzero(char* dest,
                                                                        const char* source,
                                                                        std::size_t begin,
                                                                        std::size_t end) {
  using Word [[gnu::may_alias]] = std::uint64_t;
  for (std::size_t at = begin; at < end; at += sizeof(Word)) {
    const Word word = *reinterpret_cast<const Word*>(source + at);
    if (word != 0) *reinterpret_cast<Word*>(dest + at) = word;
  }
}

// Reading an untouched page costs a fault, and a huge array has millions, so ask the kernel which
// are in memory or in swap. Where it will not say, read them all.
void copy_from_private(char* dest, const Pages& pages) {
  constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
  const std::size_t page = page_size();
  copy_nonzero(dest, pages.start, 0, pages.loaded_bytes);
  const Descriptor map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  std::array<std::uint64_t, 1024> entries;
  for (std::size_t at = pages.loaded_bytes; at < pages.bytes;) {
    const auto position = static_cast<off_t>(arch::address_of(pages.start + at) / page * 8);
    if (pread(map.get(), entries.data(), sizeof entries, position) != sizeof entries) {
      entries.fill(kPresentOrSwapped);
    }
    for (std::size_t i = 0; i < entries.size() && at < pages.bytes; i++, at += page) {
      if (entries[i] & kPresentOrSwapped) copy_nonzero(dest, pages.start, at, at + page);
    }
  }
}

// Reading a hole of a shared file would fill it.
void copy_from_shared(char* dest, const Pages& pages) {
  const int file = backing().file.get();
  const auto base = static_cast<off_t>(backing().slot_offset + pages.offset);
  const off_t end = base + static_cast<off_t>(pages.bytes);
  for (off_t data = lseek(file, base, SEEK_DATA); data >= 0 && data < end;) {
    const off_t hole = std::min(lseek(file, data, SEEK_HOLE), end);
    copy_nonzero(dest, pages.start, data - base, hole - base);
    data = lseek(file, hole, SEEK_DATA);
  }
}

// `dest` holds zeros.
void copy(char* dest, const Pages& pages) {
  backing().file ? copy_from_shared(dest, pages) : copy_from_private(dest, pages);
}

// Moves a mapping over the pages in one step. Unlike mmap, this leaves a sanitizer's records alone.
// It bypasses the C library, whose mremap UCX replaces with one that drops the last argument.
bool replace(const Pages& pages, void* mapping) {
  return mapping != MAP_FAILED && syscall(SYS_mremap, mapping, pages.bytes, pages.bytes,
                                          MREMAP_MAYMOVE | MREMAP_FIXED, pages.start) != -1;
}

void move_to(Descriptor file, std::size_t slot_offset, std::vector<Pages> all_pages) {
  // A signal handler's store between the copy and the move would be lost.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::lock_guard lock(backing().mutex);
  const bool moved = std::ranges::all_of(all_pages, [&](const Pages& pages) {
    void* shared = mmap(nullptr, pages.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(),
                        static_cast<off_t>(slot_offset + pages.offset));
    if (shared != MAP_FAILED) copy(static_cast<char*>(shared), pages);
    if (!replace(pages, shared)) return false;
    // The file keeps the data. MPI libraries watch this call, and forget the pages they had pinned.
    madvise(pages.start, pages.bytes, MADV_DONTNEED);
    return true;
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!moved) fail_errno("move the global variables to shared memory");
  backing().pages = std::move(all_pages);
  backing().file = std::move(file);
  backing().slot_offset = slot_offset;
}

// The copy is made before the fork, since afterwards the parent goes on writing.
void prepare_fork() {
  backing().mutex.lock();
  for (const Pages& pages : backing().pages) {
    void* fresh = mmap(nullptr, pages.bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fresh != MAP_FAILED) copy(static_cast<char*>(fresh), pages);
    backing().copies_for_child.push_back(static_cast<char*>(fresh));
  }
}

void resume_parent() {
  for (std::size_t i = 0; i < backing().pages.size(); i++) {
    munmap(backing().copies_for_child[i], backing().pages[i].bytes);
  }
  backing().copies_for_child.clear();
  backing().mutex.unlock();
}

void resume_child() {
  for (std::size_t i = 0; i < backing().pages.size(); i++) {
    if (replace(backing().pages[i], backing().copies_for_child[i])) continue;
    say("fork: there is no room for the child's copy of the global variables; use posix_spawn");
    _exit(1);
  }
  backing().pages.clear();
  backing().copies_for_child.clear();
  backing().file = {};
  backing().mutex.unlock();
}

// The handlers that are registered first run closest to the fork. The program's own thus write
// to its variables before the copy is made, and in the child only after it is in place.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(prepare_fork, resume_parent, resume_child);
}

}  // namespace

Globals::Globals(Team& team) {
  const std::size_t page = page_size();
  const std::vector<Section> sections = executable_sections();
  std::vector<Pages> all_pages;
  std::size_t bytes = 0;
  for (const Section& section : sections) {
    if (!section.is_writable) continue;
    const std::size_t lead = arch::address_of(section.start) % page;
    all_pages.push_back({section.start - lead, arch::round_up(lead + section.bytes, page),
                         arch::round_up(lead + section.loaded_bytes, page), bytes});
    bytes += all_pages.back().bytes;
  }

  // PEs may run different executables, so long as they leave each other's variables alone.
  const std::size_t stride = std::max(std::ranges::max(team.allgather(bytes)), page);
  Team& node = team.node();
  Descriptor file = make_shared_file(node, stride * node.size());
  segment_ = map_slots(file, node.size(), stride);

  auto pages = all_pages.begin();
  for (const Section& section : sections) {
    if (section.is_writable) {
      char* const in_slot_0 = segment_->slot(0) + pages->offset + (section.start - pages->start);
      views_.push_back({section.start, in_slot_0, stride, section.bytes});
      ++pages;
    } else {
      // A constant is the same on every PE, so this one's copy stands for all.
      views_.push_back({section.start, section.start, 0, section.bytes});
    }
  }
  move_to(std::move(file), node.rank() * stride, std::move(all_pages));
  team.synchronize();  // or a quick peer's put could be overwritten by the copy
}

}  // namespace sundog::host
