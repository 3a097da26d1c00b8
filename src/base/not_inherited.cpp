#include "base/not_inherited.h"

#include <pthread.h>

#include <mutex>
#include <set>

#include "base/descriptor.h"

namespace sundog {
namespace {

struct Withheld {
  std::mutex mutex;
  std::set<int> descriptors;
};

// It outlives the exit handlers.
Withheld& withheld() {
  static Withheld* const all = [] {
    const auto in_child = [] {
      const Descriptor placeholder(open("/dev/null", O_PATH | O_CLOEXEC));
      for (const int fd : withheld().descriptors) dup3(placeholder.get(), fd, O_CLOEXEC);
      withheld().mutex.unlock();
    };
    pthread_atfork([] { withheld().mutex.lock(); }, [] { withheld().mutex.unlock(); }, in_child);
    return new Withheld;
  }();
  return *all;
}

}  // namespace

NotInherited::NotInherited(int fd) : fd_(fd) {
  const std::lock_guard lock(withheld().mutex);
  withheld().descriptors.insert(fd);
}

NotInherited::~NotInherited() {
  const std::lock_guard lock(withheld().mutex);
  withheld().descriptors.erase(fd_);
}

}  // namespace sundog
