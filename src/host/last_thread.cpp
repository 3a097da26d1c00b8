// A process ends with its last thread, so Sundog's would keep it alive after main has called
// pthread_exit. This exits as libc would, once the program has no thread left.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "base/detached.h"
#include "base/error.h"
#include "base/log.h"
#include "base/threads.h"
#include "net/transports.h"

namespace sundog::host {
namespace {

void exit_after_last_thread() try {
  sigset_t programs_mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &programs_mask);
  const auto await_and_exit = [programs_mask] {
    if (!await_end_of_program()) return;
    pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr);
    std::exit(0);
  };
  if (uses_ucx() && gettid() == getpid()) {
    // UCX aborts without /proc/self/net, which goes with the main thread. So that thread stays.
    const SignalsBlocked blocked;
    return await_and_exit();
  }
  const OwnThreadsStarted mark("exit");
  start_detached(await_and_exit);
} catch (const Error& error) {
  say(error.what());
}

// A key's destructor runs when its thread ends, unless the whole process does.
pthread_key_t thread_exit_key;

// The first call only asks for a second, so that the program's own destructors come before that.
void on_thread_exit(void* value) {
  static char is_second_call;
  if (value == &is_second_call) return exit_after_last_thread();
  pthread_setspecific(thread_exit_key, &is_second_call);
}

// The thread that loads this library is nearly always the main one. Any other will do as well,
// since the process must outlive each.
[[gnu::constructor]] void watch_for_thread_exit() {
  if (pthread_key_create(&thread_exit_key, on_thread_exit) != 0) return;
  const auto watch_this_thread = [] { pthread_setspecific(thread_exit_key, &thread_exit_key); };
  watch_this_thread();
  pthread_atfork(nullptr, nullptr, watch_this_thread);
}

}  // namespace
}  // namespace sundog::host
