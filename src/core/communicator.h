// A world whose calls take any buffers, keep their order across streams, and fail with an error
// that the program can handle. NCCL's calls run on one.
#pragma once

#include <map>
#include <set>

#include "core/window.h"
#include "core/world.h"

namespace sundog {

// One thread at a time makes calls on it, though any may ask for its failure or abandon it.
class Communicator {
 public:
  struct Options {
    bool orders_graphs = true;
    unsigned max_blocks = ~0U;                   // of a kernel that waits for ranks on other GPUs
    const char* forced_by = "SUNDOG_ALGORITHM";  // the setting that the log names
  };

  // Collective. The world outlives it, and has its GPU already if it is to have one.
  Communicator(World& world, const Options& options);

  World& world() const { return world_; }
  // Null where there is no GPU.
  StreamOrder* order() const { return order_.get(); }

  // A kernel's report may be found here before the watchdog looks, and is then printed.
  std::optional<Failure> failure() const;
  // Throws if it has failed, or has been revoked.
  void require_usable() const;

  // Carry out calls, on this thread or by queueing them on a stream. An error here fails every
  // rank, since the others would wait for ever.
  void run(const char* name, const coll::Call& call, Stream stream, Queueing queueing);
  void exchange(const char* name, std::span<const coll::Message> messages, Stream stream,
                Queueing queueing);

  // Collective. If the buffers cannot be a window, calls on them are staged as before.
  void open_window(const void* handle, const Stretch& own);
  // Waits for the calls that may be using it.
  void close_window(const void* handle);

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
  void throw_if_revoked() const;
  void throw_if_failed() const;
  void await_calls_on_host(bootstrap::Deadline deadline) const;
  coll::Call through_windows(const coll::Call& call) const;
  void narrate_choice(coll::Kind kind, const CallInfo& call);

  World& world_;
  const Options options_;
  std::map<const void*, Window> windows_;
  std::unique_ptr<StreamOrder> order_;
  std::atomic<int> calls_on_host_ = 0;
  std::set<std::tuple<coll::Kind, coll::Algorithm, coll::Reason>> narrated_;
};

}  // namespace sundog
