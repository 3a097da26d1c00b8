#include "host/globals.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "core/team.h"
#include "host/executable.h"
#include "host/host_memory.h"
#include "host/stopped_threads.h"

namespace sundog::host {
namespace {

std::size_t page_size() { return sysconf(_SC_PAGESIZE); }

// The whole pages of one writable section.
struct Pages {
  char* start;
  std::size_t bytes;
  std::size_t loaded_bytes;
  std::size_t offset;  // in the file
};

std::vector<Pages> writable_pages() {
  std::vector<Pages> all_pages;
  std::size_t offset = 0;
  for (const Section& section : executable_sections()) {
    if (!section.is_writable) continue;
    const std::size_t lead = arch::address_of(section.start) % page_size();
    all_pages.push_back({section.start - lead, arch::round_up(lead + section.bytes, page_size()),
                         arch::round_up(lead + section.loaded_bytes, page_size()), offset});
    offset += all_pages.back().bytes;
  }
  return all_pages;
}

// A memory file that stays open while the program runs. The program knows nothing of it, so it may
// close the descriptor, and open something else with that number.
class GlobalsFile {
 public:
  GlobalsFile() = default;
  explicit GlobalsFile(std::size_t bytes) {
    // If the process began with standard output closed, printf must not write to the variables.
    constexpr int kLeastNumber = 10;
    descriptor_ = Descriptor(check_errno(
        fcntl(make_memory_file(bytes, "sundog-globals").get(), F_DUPFD_CLOEXEC, kLeastNumber),
        "create shared memory"));
    fstat(descriptor_.get(), &identity_);
  }
  GlobalsFile(const GlobalsFile&) = delete;
  GlobalsFile& operator=(GlobalsFile&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(identity_, other.identity_);
    return *this;
  }
  ~GlobalsFile() {
    if (!is_open()) descriptor_.release();
  }

  bool is_open() const {
    struct stat now {};
    return descriptor_ && fstat(descriptor_.get(), &now) == 0 && now.st_dev == identity_.st_dev &&
           now.st_ino == identity_.st_ino;
  }
  const Descriptor& descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_;
  struct stat identity_ {};
};

// Memory that is to take the place of the variables: a file, or private memory if there is none.
struct Replacement {
  GlobalsFile file;
  std::vector<char*> mappings;  // one for each of the Pages
};

// What the variables of this process lie in.
struct Backing {
  std::mutex mutex;
  const std::vector<Pages> pages = writable_pages();
  const std::size_t bytes = pages.empty() ? page_size() : pages.back().offset + pages.back().bytes;
  bool is_shared = false;
  GlobalsFile file;
  bool has_joined_job = false;

  // For the length of a fork.
  Replacement for_child;
  sigset_t signal_mask;
  std::optional<struct sigaction> fault_action;  // the program's, while the pages are withheld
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
  const int file = backing().file.descriptor().get();
  const auto base = static_cast<off_t>(pages.offset);
  const off_t end = base + static_cast<off_t>(pages.bytes);
  for (off_t data = lseek(file, base, SEEK_DATA); data >= 0 && data < end;) {
    const off_t hole = std::min(lseek(file, data, SEEK_HOLE), end);
    copy_nonzero(dest, pages.start, data - base, hole - base);
    data = lseek(file, hole, SEEK_DATA);
  }
}

// `dest` holds zeros.
void copy(char* dest, const Pages& pages) {
  if (!backing().is_shared) return copy_from_private(dest, pages);
  if (backing().file.is_open()) return copy_from_shared(dest, pages);
  copy_nonzero(dest, pages.start, 0, pages.bytes);
}

void map_memory(Replacement& replacement) {
  const int file = replacement.file.descriptor().get();
  const int kind = file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  for (const Pages& pages : backing().pages) {
    replacement.mappings.push_back(
        static_cast<char*>(mmap(nullptr, pages.bytes, PROT_READ | PROT_WRITE, kind, file,
                                static_cast<off_t>(pages.offset))));
  }
}

void copy_all(const Replacement& replacement) {
  for (std::size_t i = 0; i < replacement.mappings.size(); i++) {
    if (replacement.mappings[i] != MAP_FAILED) copy(replacement.mappings[i], backing().pages[i]);
  }
}

void discard(Replacement& replacement) {
  for (std::size_t i = 0; i < replacement.mappings.size(); i++) {
    munmap(replacement.mappings[i], backing().pages[i].bytes);
  }
  replacement.mappings.clear();
  replacement.file = GlobalsFile();
}

// Moves each mapping over its pages in one step. Unlike mmap, mremap leaves a sanitizer's records
// alone. This bypasses the C library, whose mremap UCX replaces with one that drops an argument.
bool install(Replacement& replacement) {
  if (std::ranges::count(replacement.mappings, MAP_FAILED) != 0) return false;
  for (std::size_t i = 0; i < replacement.mappings.size(); i++) {
    const Pages& pages = backing().pages[i];
    if (syscall(SYS_mremap, replacement.mappings[i], pages.bytes, pages.bytes,
                MREMAP_MAYMOVE | MREMAP_FIXED, pages.start) == -1) {
      return false;
    }
  }
  replacement.mappings.clear();
  backing().is_shared = replacement.file.is_open();
  backing().file = std::move(replacement.file);
  return true;
}

// A signal handler's store between the copy and the move would be lost. Returns the old mask.
sigset_t block_signals() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  return before;
}

void install_in_child() {
  if (install(backing().for_child)) return;
  say("fork: there is no room for the child's copy of the global variables; use posix_spawn");
  _exit(1);
}

// Handlers that were registered before ours run first in the child, and would write to the parent's
// variables. So the child does not inherit the pages, and gets its copy when it first misses them.
// A thread of the parent that faults meanwhile does so again, until its own handler is back.
void withhold_pages_from_child() {
  static pid_t parent = 0;
  parent = getpid();
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int /*signal*/) {
    if (getpid() == parent) return;
    sigaction(SIGSEGV, &*backing().fault_action, nullptr);
    install_in_child();
  };
  sigaction(SIGSEGV, &action, &backing().fault_action.emplace());
  sigset_t fault;
  sigemptyset(&fault);
  sigaddset(&fault, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &fault, nullptr);
  for (const Pages& pages : backing().pages) madvise(pages.start, pages.bytes, MADV_DONTFORK);
}

// The copy is made before the fork, since afterwards the parent goes on writing. Signals stay
// blocked until the child has it in place, or a handler there would write to the parent's.
void prepare_fork() {
  const sigset_t before = block_signals();
  backing().mutex.lock();
  backing().signal_mask = before;
  if (!backing().is_shared) return;
  // The child of a process that is no PE yet may become one, and start threads before it does.
  try {
    if (!backing().has_joined_job) backing().for_child.file = GlobalsFile(backing().bytes);
  } catch (const Error&) {
    // A private copy serves until the child joins a job, which tries again and reports a failure.
  }
  map_memory(backing().for_child);
  copy_all(backing().for_child);
  if (!was_loaded_with_program()) withhold_pages_from_child();
}

void resume_parent() {
  if (const auto action = std::exchange(backing().fault_action, std::nullopt)) {
    for (const Pages& pages : backing().pages) madvise(pages.start, pages.bytes, MADV_DOFORK);
    sigaction(SIGSEGV, &*action, nullptr);
  }
  discard(backing().for_child);
  const sigset_t before = backing().signal_mask;
  backing().mutex.unlock();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void resume_child() {
  if (!backing().for_child.mappings.empty()) install_in_child();
  resume_parent();
}

// The handlers that are registered first run closest to the fork. The program's own thus write
// to its variables before the copy is made, and in the child only after it is in place.
[[gnu::constructor]] void watch_forks() {
  was_loaded_with_program();  // which can be told only now
  pthread_atfork(prepare_fork, resume_parent, resume_child);
}

}  // namespace

// While its constructors run, a library that dlopen loads is not yet in the program's scope.
bool was_loaded_with_program() {
  static const bool is_in_scope = [] {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(move_globals_to_file), &own);
    const bool is_found = dlsym(dlopen(nullptr, RTLD_LAZY), own.dli_sname) != nullptr;
    dlerror();
    return is_found;
  }();
  return is_in_scope;
}

void move_globals_to_file() {
  const std::lock_guard lock(backing().mutex);
  if (backing().file.is_open()) return;
  Replacement replacement{GlobalsFile(backing().bytes), {}};
  map_memory(replacement);

  const sigset_t before = block_signals();
  bool is_moved = false;
  with_other_threads_stopped([&] {
    copy_all(replacement);
    is_moved = install(replacement);
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  discard(replacement);
  if (!is_moved) {
    fail(Cause::kSystem,
         "there is no room to move {} of global variables to shared memory; raise ulimit -v",
         format_bytes(backing().bytes));
  }
  // The file keeps the data. MPI libraries watch this call, and forget the pages they had pinned.
  for (const Pages& pages : backing().pages) madvise(pages.start, pages.bytes, MADV_DONTNEED);
}

Globals::Globals(Team& team) {
  {
    const std::lock_guard lock(backing().mutex);
    backing().has_joined_job = true;
  }
  // PEs may run different executables, so long as they leave each other's variables alone.
  const std::size_t stride = std::ranges::max(team.allgather(backing().bytes));
  segment_ = map_files_of_members(team.node(), backing().file.descriptor(), stride);

  auto pages = backing().pages.begin();
  for (const Section& section : executable_sections()) {
    if (section.is_writable) {
      char* const in_slot_0 = segment_->slot(0) + pages->offset + (section.start - pages->start);
      views_.push_back({section.start, in_slot_0, stride, section.bytes});
      ++pages;
    } else {
      // A constant is the same on every PE, so this one's copy stands for all.
      views_.push_back({section.start, section.start, 0, section.bytes});
    }
  }
}

}  // namespace sundog::host
