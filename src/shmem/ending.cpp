#include "shmem/ending.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/detached.h"
#include "base/error.h"
#include "base/log.h"
#include "base/threads.h"
#include "net/ucx/ucx.h"

namespace sundog::shmem {
namespace {

// A launcher reports the first PE to fail, and kills the rest. So the others hang back, to let the
// culprit be first and finish its sentence.
constexpr std::chrono::milliseconds kCulpritsLead(100);

// Under MPS one PE's trap or death fails the CUDA calls of all, and a watchdog is about to say why.
constexpr std::chrono::milliseconds kTimeForTheRealCause = 5 * Watchdog::kInterval;

// Only the first thread to get here goes on.
void claim_the_exit() {
  static std::atomic<bool> claimed;
  if (!claimed.exchange(true)) return;
  for (;;) pause();
}

// Exit handlers do not run: they might wait for the peers, or for kernels that do.
[[noreturn]] void leave(World* world, int status) {
  fcloseall();  // unlike fflush, it does not wait for a lock that a stuck thread holds
  if (Gpu* gpu = world != nullptr ? world->gpu() : nullptr) {
    // The program will see its kernels end, and must not print what they left as results.
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    gpu->abort();
  }
  _exit(status);
}

void follow_any_failure(World& world) {
  if (const auto decided = world.examine())
    follow_failure(world, decided->failure, decided->is_ours);
}

// "PE 2: " by the launcher's word, or nothing.
std::string speaker_without_world() {
  for (const char* variable : {"PMI_RANK", "PMIX_RANK"}) {
    if (const auto rank = environment(variable)) return fmt::format("PE {}: ", *rank);
  }
  return "";
}

struct Watched {
  std::mutex mutex;
  std::map<World*, pid_t> worlds;  // a forked child inherits these, but is not the PE
  int exit_status = 0;
};

Watched& watched() {
  static Watched* const instance = [] {
    on_exit([](int status, void* /*unused*/) { watched().exit_status = status & 0xff; }, nullptr);
    return new Watched;  // outlives the exit handlers
  }();
  return *instance;
}

// Mapped memory outlives its PE, but across a network a PE must serve it until all have finished.
void linger(World& world) try {
  note({"exit"});
  world.network()->quiet();
  world.team().barrier(coll::Kind::kFinalize);
} catch (const std::exception& error) {
  end_with_error(&world, "exit", error);
}

// Runs after all of the program's exit handlers, since one of those may yet finalize.
[[gnu::destructor]] void announce_exit() {
  const int status = watched().exit_status;
  for (const auto& [world, process] : watched().worlds) {
    if (process != getpid()) continue;
    // The program may be leaving because a kernel trapped, and has not been told why.
    if (const auto decided = world->examine(); decided && decided->is_ours) {
      follow_failure(*world, decided->failure, true);
    }
    if (status != 0 && world->gpu() != nullptr) {
      std::this_thread::sleep_for(kTimeForTheRealCause);
      follow_any_failure(*world);
    }
    if (status == 0 && world->network() != nullptr && !world->status_table().failure())
      linger(*world);
    leave_at_exit(*world);
  }
}

// A process ends with its last thread, so Sundog's would keep it alive after main has called
// pthread_exit. This exits as libc would, once the program has no thread left.
void exit_after_last_thread() try {
  sigset_t programs_mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &programs_mask);
  const auto await_and_exit = [programs_mask] {
    if (!await_end_of_program()) return;
    pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr);
    std::exit(0);
  };
  if (ucx::is_in_use() && gettid() == getpid()) {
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

void end_with_error(World* world, const char* call, const std::exception& error) {
  if (world == nullptr) {
    claim_the_exit();
    say(fmt::format("{}{}: {}", speaker_without_world(), call, error.what()));
    const auto* ours = dynamic_cast<const Error*>(&error);
    if (ours != nullptr && ours->cause() == Cause::kPeer)
      std::this_thread::sleep_for(kCulpritsLead);
    leave(nullptr, 1);
  }
  follow_any_failure(*world);
  if (const auto* ours = dynamic_cast<const Error*>(&error); ours && ours->cause() == Cause::kGpu) {
    std::this_thread::sleep_for(kTimeForTheRealCause);
  }
  const Failure failure = world->failure_of(call, error);
  const bool is_ours = world->declare(failure);
  follow_failure(*world, world->status_table().failure().value_or(failure), is_ours);
}

void end_job(World& world, int status) {
  world.declare({Failure::Kind::kExit, status, {}});
  if (Gpu* gpu = world.gpu()) gpu->abort();
  std::exit(status);  // should an exit handler hang, the watching thread ends the process
}

void follow_failure(World& world, const Failure& failure, bool is_ours) {
  if (is_ours && world.is_news(failure)) say(failure.message);
  const bool spans = world.domains().spans();  // then the news must first reach the other nodes
  if (spans) world.control_plane()->spread_failure();
  if (!is_ours || failure.kind == Failure::Kind::kDeath || spans) {
    std::this_thread::sleep_for(kCulpritsLead);
  }
  claim_the_exit();
  leave(&world, failure.status);
}

void watch_exit_status() { watched(); }

void leave_at_exit(World& world) {
  StatusTable& status_table = world.status_table();
  const int status = watched().exit_status;
  if (status != 0 && !status_table.failure() && !status_table.has_left(world.pe())) {
    status_table.leave(Presence::kExiting);
    const Failure failure{
        .kind = Failure::Kind::kQuit,
        .status = status,
        .message = fmt::format(
            "{} is exiting with status {} while others go on; look for the cause in its output",
            world.name_of(world.pe()), status),
        .culprit = world.pe()};
    if (world.declare(failure) && world.is_news(failure)) say(status_table.failure()->message);
  }
  if (Network* network = world.network()) network->leave();  // its messages precede the news
  status_table.leave(Presence::kExited);
}

ExitWatch::ExitWatch(World& world) : world_(world) {
  const std::lock_guard lock(watched().mutex);
  watched().worlds.emplace(&world, getpid());
}

ExitWatch::~ExitWatch() {
  const std::lock_guard lock(watched().mutex);
  watched().worlds.erase(&world_);
}

}  // namespace sundog::shmem
