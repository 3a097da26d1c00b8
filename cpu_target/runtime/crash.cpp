#include "cpu_target/runtime/crash.h"

#include <csignal>
#include <mutex>

#include "cpu_target/runtime/block.h"

namespace sundog::cpu_cuda {
namespace {

constexpr std::size_t kSignalStackBytes = 256 << 10;

struct sigaction previous;

// On return the access is made again, and the previous handler, or the default, has its turn.
void explain(int number, siginfo_t* info, void* /*context*/) {
  const bool was_sent = info->si_code <= 0;
  if (in_kernel() && !was_sent) running_block->explain_crash(info->si_addr);
  sigaction(number, &previous, nullptr);
  if (was_sent) raise(number);
}

void install_handler() {
  speaker();  // its first call allocates
  struct sigaction action {};
  action.sa_sigaction = explain;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &previous);
}

}  // namespace

// The handler needs a stack of its own, since it may be the fiber's that is full.
CrashWatch::CrashWatch() {
  static std::once_flag once;
  std::call_once(once, install_handler);
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) == 0) return;  // a sanitizer has set one up
  signal_stack_ = std::make_unique_for_overwrite<char[]>(kSignalStackBytes);
  stack = {.ss_sp = signal_stack_.get(), .ss_flags = 0, .ss_size = kSignalStackBytes};
  sigaltstack(&stack, nullptr);
}

CrashWatch::~CrashWatch() {
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  if (signal_stack_) sigaltstack(&none, nullptr);
}

}  // namespace sundog::cpu_cuda
