#include "base/not_inherited.h"

#include <pthread.h>

#include <mutex>
#include <set>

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

NotInherited::NotInherited(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  if (!descriptor_) return;
  const std::lock_guard lock(withheld().mutex);
  withheld().descriptors.insert(get());
}

NotInherited::~NotInherited() {
  if (!descriptor_) return;
  const std::lock_guard lock(withheld().mutex);
  withheld().descriptors.erase(get());
  descriptor_ = {};
}

}  // namespace sundog
