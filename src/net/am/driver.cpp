#include "net/am/driver.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "base/detached.h"
#include "base/threads.h"

namespace sundog::am {
namespace {

using namespace std::chrono_literals;

// Polls this close together come from a thread that spins. One that has begun to nap between them
// is no substitute for the progress thread.
constexpr Clock::duration kCloseTogether = 30us;
constexpr unsigned kPollsOfASpinner = 4;  // between two naps a thread may poll twice
// How long the progress thread stays away after such polls. Its every look takes the core from the
// spinner, so it stays away longer for as long as it finds one there.
constexpr Clock::duration kStepAside = 500us;
constexpr Clock::duration kLongestStepAside = 4ms;
// It spins for about two round trips after work, as a peer's next request often follows at once.
constexpr Clock::duration kSpinAfterWork = 60us;
// Nothing wakes it for an hook, so there it spins for longer, and then naps.
constexpr Clock::duration kSpinAfterHook = 1ms;
constexpr Clock::duration kLongestHookNap = 1ms;

thread_local int leases_held = 0;
thread_local const Driver* served_driver = nullptr;

}  // namespace

Driver::Lease::Lease(Driver& driver) : driver_(driver), lock_(driver.mutex_, std::try_to_lock) {
  if (!lock_) {
    driver.queuers_++;
    lock_.lock();
    driver.queuers_--;
  }
  leases_held++;
}

// The LocalMemory may poll from a callback, when this thread has the mutex already.
Driver::Lease::Lease(Driver& driver, std::try_to_lock_t /*unused*/)
    : driver_(driver), lock_(driver.mutex_, std::defer_lock) {
  if (leases_held == 0 && driver.queuers_ == 0 && lock_.try_lock()) leases_held++;
}

Driver::Lease::~Lease() {
  if (!lock_) return;
  leases_held--;
  // The worker's descriptor need not tell of work that was begun after it was armed.
  if (driver_.is_armed_ && served_driver != &driver_ && driver_.engine_.needs_progress()) {
    driver_.is_armed_ = false;
    driver_.wake();
  }
}

Driver::Driver(const Network::Options& options, const arch::Cpu& cpu,
               Network::LocalMemory& local_memory, const Worker::Factory& make_worker)
    : cpu_(cpu),
      pe_(options.pe),
      engine_(options, local_memory, make_worker),
      alarm_(check_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event descriptor")) {}

Driver::~Driver() { leave(); }

void Driver::start() {
  const SignalsBlocked blocked;
  const OwnThreadsStarted mark("network");  // which the new thread has from its first moment
  is_running_ = true;
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Driver::leave() {
  std::call_once(leaving_, [&] {
    thread_.request_stop();
    wake();
    thread_ = {};
    is_running_ = false;
    lease()->close();
  });
}

void Driver::poll() {
  const Clock::time_point start = Clock::now();
  const Turn turn = take_turn(start, /*arms=*/false);
  if (served_driver == this || leases_held != 0) return;
  const Clock::time_point end = turn == Turn::kWorked ? Clock::now() : start;
  thread_local Clock::time_point polled_at;
  thread_local unsigned streak = 0;
  streak = start - polled_at < kCloseTogether ? streak + 1 : 0;
  if (streak >= kPollsOfASpinner) attended_at_.store(end, std::memory_order_relaxed);
  polled_at = end;
}

Driver::Turn Driver::take_turn(Clock::time_point now, bool arms) {
  {
    const Lease engine(*this, std::try_to_lock);
    if (!engine) return Turn::kTaken;
    const bool had_work = engine->progress(now);
    if (served_driver == this) {
      next_tick_ = engine->next_tick();
      is_armed_ = arms && !had_work && !engine->has_news() && engine->worker().arm();
      if (is_armed_) return Turn::kArmed;
    }
    if (!engine->has_news() || std::exchange(is_telling_, true)) {
      return had_work ? Turn::kWorked : Turn::kIdle;
    }
  }
  tell_news();
  return Turn::kWorked;
}

void Driver::tell_news() {
  for (;;) {
    Engine::News news;
    {
      const Lease engine(*this);
      news = engine->take_news();
      is_telling_ = !news.empty();
    }
    if (news.empty()) return;
    for (const auto& tell : news) tell();
  }
}

void Driver::run(const std::stop_token& stop) {
  served_driver = this;
  Clock::time_point worked_at;
  Clock::time_point hook_at;
  Clock::duration step_aside = kStepAside;
  while (!stop.stop_requested()) {
    if (run_hook()) hook_at = Clock::now();
    const Clock::time_point now = Clock::now();
    const bool spins_for_hook = now - hook_at < kSpinAfterHook;
    const bool spins = spins_for_hook || (!cpu_.crowded && now - worked_at < kSpinAfterWork);

    const Clock::duration unattended = now - attended_at_.load(std::memory_order_relaxed);
    step_aside =
        unattended < kStepAside / 2 ? std::min(2 * step_aside, kLongestStepAside) : kStepAside;
    const Clock::duration aside = step_aside - unattended;
    const Turn turn = aside > 0s ? Turn::kTaken : take_turn(now, /*arms=*/!spins);
    if (turn == Turn::kWorked) {
      worked_at = Clock::now();
    } else if (spins_for_hook) {
      sched_yield();
    } else if (turn != Turn::kIdle) {
      Clock::duration nap =
          turn == Turn::kArmed ? next_tick_ - now : std::max(aside, kCloseTogether);
      if (hook_) nap = std::min({nap, (now - hook_at) / 32, kLongestHookNap});
      sleep(nap, turn == Turn::kArmed);
    }
  }
}

void Driver::sleep(Clock::duration longest, bool is_armed) {
  std::array<pollfd, 2> events{
      {{alarm_.get(), POLLIN, 0}, {is_armed ? engine_.worker().descriptor() : -1, POLLIN, 0}}};
  const timespec timeout{longest / 1s, longest % 1s / 1ns};
  ppoll(events.data(), events.size(), &timeout, nullptr);
  eventfd_t count = 0;
  if (events[0].revents != 0) eventfd_read(alarm_.get(), &count);
}

void Driver::wake() const { eventfd_write(alarm_.get(), 1); }

void Driver::assign(Network::ProgressHook hook) {
  std::unique_lock lock(hook_mutex_);
  next_hook_ = std::move(hook);
  wake();
  if (served_driver == this || !is_running_) return;
  hook_taken_.wait(lock, [&] { return !next_hook_; });
}

bool Driver::run_hook() {
  std::function<void()> prepare;
  if (const std::lock_guard lock(hook_mutex_); next_hook_) {
    prepare = std::move(next_hook_->prepare);
    hook_ = std::move(next_hook_->look);
    next_hook_.reset();
    hook_taken_.notify_all();
  }
  try {
    if (prepare) prepare();
    return hook_ && hook_();
  } catch (const std::exception& thrown) {
    hook_ = nullptr;
    lease()->report(pe_, thrown);
    return false;
  }
}

}  // namespace sundog::am
