#include "shmem/ending.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/log.h"

namespace sundog::shmem {
namespace {

// A launcher reports the first PE to fail, and kills the rest. So the others hang back, to let the
// culprit be first and finish its sentence.
constexpr std::chrono::milliseconds kCulpritsLead(100);

// Under MPS one PE's trap or death fails the CUDA calls of all, and a watchdog is about to say why.
constexpr std::chrono::milliseconds kTimeForTheRealCause = 5 * kWatchInterval;

// Only the first thread to get here goes on.
void claim_the_exit() {
  static std::atomic<bool> claimed;
  if (!claimed.exchange(true)) return;
  for (;;) pause();
}

// Exit handlers do not run: they might wait for the peers, or for kernels that do.
[[noreturn]] void leave(const Monitor* monitor, int status) {
  fcloseall();  // unlike fflush, it does not wait for a lock that a stuck thread holds
  if (GpuMonitor* gpu = monitor != nullptr ? monitor->gpu() : nullptr) {
    // The program will see its kernels end, and must not print what they left as results.
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    gpu->abort();
  }
  _exit(status);
}

void follow_any_failure(World& world) {
  if (const auto decided = world.monitor().examine())
    follow_failure(world.monitor(), decided->failure, decided->is_ours);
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
};

Watched& watched() {
  static auto* const instance = new Watched;  // outlives the exit handlers
  return *instance;
}

// Mapped memory outlives its PE, but across a network a PE must serve it until all have finished.
void linger(World& world) try {
  const CallScope scope({"exit"});
  world.network()->quiet();
  world.team().barrier(coll::Control::kFinalize);
} catch (const std::exception& error) {
  end_with_error(&world, "exit", error);
}

// Runs after all of the program's exit handlers, since one of those may yet finalize.
[[gnu::destructor]] void announce_exit() {
  const int status = exit_status();
  for (const auto& [world, process] : watched().worlds) {
    if (process != getpid()) continue;
    // The program may be leaving because a kernel trapped, and has not been told why.
    if (const auto decided = world->monitor().examine(); decided && decided->is_ours) {
      follow_failure(world->monitor(), decided->failure, true);
    }
    if (status != 0 && world->gpu() != nullptr) {
      std::this_thread::sleep_for(kTimeForTheRealCause);
      follow_any_failure(*world);
    }
    if (status == 0 && world->network() != nullptr && !world->monitor().status_table().failure())
      linger(*world);
    world->monitor().leave_at_exit();
  }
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
  const Failure failure = failure_in(world->peers(), call, error);
  const bool is_ours = world->monitor().declare(failure);
  follow_failure(world->monitor(), world->monitor().status_table().failure().value_or(failure),
                 is_ours);
}

void end_job(World& world, int status) {
  world.monitor().declare({Failure::Kind::kExit, status, {}});
  if (Gpu* gpu = world.gpu()) gpu->abort();
  std::exit(status);  // should an exit handler hang, the watchdog's thread ends the process
}

void follow_failure(Monitor& monitor, const Failure& failure, bool is_ours) {
  if (is_ours && monitor.is_news(failure)) say(failure.message);
  const bool spans =
      monitor.peers().domains.spans();  // then the news must first reach the other nodes
  if (spans) monitor.control_plane()->spread_failure();
  if (!is_ours || failure.kind == Failure::Kind::kDeath || spans) {
    std::this_thread::sleep_for(kCulpritsLead);
  }
  claim_the_exit();
  leave(&monitor, failure.status);
}

ExitWatch::ExitWatch(World& world) : world_(world) {
  exit_status();
  const std::lock_guard lock(watched().mutex);
  watched().worlds.emplace(&world, getpid());
}

ExitWatch::~ExitWatch() {
  const std::lock_guard lock(watched().mutex);
  watched().worlds.erase(&world_);
}

}  // namespace sundog::shmem
