// A world whose calls take any buffers, keep their order across streams, and fail with an error
// that the program can handle. NCCL's calls run on one.
#pragma once

#include <set>

#include "core/one_sided.h"
#include "core/world.h"

namespace sundog {

// One thread at a time makes calls on it, though any may ask for its failure or abandon it.
class Communicator {
 public:
  struct Options {
    bool orders_graphs = true;
    unsigned max_blocks = ~0U;                   // of a kernel that waits for ranks on other GPUs
    const char* forced_by = "SUNDOG_ALGORITHM";  // the setting that the log names
    int signals = 1;                             // between each two ranks
  };

  // Collective. The world outlives it, and has its GPU already if it is to have one.
  Communicator(World& world, const Options& options);

  World& world() const { return world_; }
  // Null where there is no GPU.
  StreamOrder* order() const { return order_.get(); }

  // A kernel's report may be found here before the watchdog looks, and is then printed.
  std::optional<Failure> failure() const;
  // Throws if it has failed, or has been revoked or suspended.
  void require_usable() const;

  // Carry out calls, on this thread or by queueing them on a stream. An error here fails every
  // rank, since the others would wait for ever.
  void run(const char* name, CallSite site, const coll::Call& call, Stream stream,
           Queueing queueing);
  void exchange(const char* name, CallSite site, std::span<const coll::Message> messages,
                Stream stream, Queueing queueing);
  void run(const char* name, CallSite site, const OneSidedCall& call, Stream stream,
           Queueing queueing);

  // For the collective calls below, and for making windows. Any error fails every rank, except a
  // Refusal, which all of them have.
  void change(const std::function<void()>& body);

  // Collective. Calls on buffers in the window then need no stage, if that is faster.
  void use_in_collectives(const std::shared_ptr<const Window>& window);
  // Not collective. Waits for the calls that may be using any window.
  void stop_using(const std::shared_ptr<const Window>& window);

  // Collective. Between these two it holds little GPU memory, and takes no calls.
  void suspend();
  void resume();
  bool is_suspended() const { return is_suspended_; }

  // Marks a call that is running on a thread, or that is queued but not yet in the order().
  class Busy {
   public:
    explicit Busy(Communicator& communicator) : calls_(communicator.calls_on_host_) { calls_++; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() { calls_--; }

   private:
    std::atomic<int>& calls_;
  };

  // These end the calls in flight, and wait for the busy ones. On return the program may free the
  // host buffers of those.
  void revoke();
  void abandon(bootstrap::Deadline deadline);

 private:
  template <class Body>
  auto on_this_thread(Body body);
  template <class Body>
  void failing_all(Body body);
  template <class Body>
  void failing_all(const CallScope& call, Stream stream, Queueing queueing, Body body);
  void throw_if_revoked() const;
  void throw_if_failed() const;
  void await_calls_on_host(bootstrap::Deadline deadline) const;
  coll::Call through_windows(const coll::Call& call) const;
  void narrate_choice(coll::Kind kind, const CallInfo& call);

  World& world_;
  const Options options_;
  const OneSided one_sided_;
  std::set<std::shared_ptr<const Window>> windows_;
  std::atomic<bool> is_suspended_ = false;
  std::unique_ptr<StreamOrder> order_;
  std::atomic<int> calls_on_host_ = 0;
  std::set<std::tuple<coll::Kind, coll::Algorithm, coll::Reason>> narrated_;
};

}  // namespace sundog
