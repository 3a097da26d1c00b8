// Runs the Engine: its lock, and the progress thread that polls it.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "net/am/engine.h"

namespace sundog::am {

// Shares an engine between the program's threads and a progress thread. A thread that waits does
// the work itself, so nothing is handed over; the progress thread does it the rest of the time.
class Driver {
 public:
  Driver(const Network::Options& options, const arch::Cpu& cpu, Network::LocalMemory& local_memory,
         const Worker::Factory& make_worker);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  // The engine, for as long as this lives.
  class Lease {
   public:
    explicit Lease(Driver& driver);
    Lease(Driver& driver, std::try_to_lock_t);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    explicit operator bool() const { return lock_.owns_lock(); }
    Engine* operator->() const { return &driver_.engine_; }

   private:
    Driver& driver_;
    std::unique_lock<std::mutex> lock_;
  };
  Lease lease() { return Lease(*this); }

  void start();
  void leave();
  void poll();
  void assign(Network::ProgressHook hook);

 private:
  enum class Turn { kWorked, kIdle, kArmed, kTaken };
  Turn take_turn(Clock::time_point now, bool arms);
  void tell_news();

  void run(const std::stop_token& stop);
  bool run_hook();
  void sleep(Clock::duration longest, bool is_armed);
  void wake() const;

  const arch::Cpu& cpu_;
  const int pe_;

  std::mutex mutex_;
  std::atomic<int> queuers_ = 0;  // for the mutex, which pollers would otherwise never give up
  Engine engine_;
  bool is_armed_ = false;
  bool is_telling_ = false;
  Clock::time_point next_tick_;  // the progress thread's copy

  std::atomic<Clock::time_point> attended_at_;

  std::mutex hook_mutex_;
  std::condition_variable hook_taken_;
  std::optional<Network::ProgressHook> next_hook_;
  std::function<bool()> hook_;

  Descriptor alarm_;
  std::jthread thread_;
  std::once_flag leaving_;
  std::atomic<bool> is_running_ = false;
};

}  // namespace sundog::am
