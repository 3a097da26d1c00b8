#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>

#include "core/world.h"
#include "cuda/gpu.h"
#include "nccl/boundary.h"
#include "nccl/environment.h"
#include "nccl/window.h"

namespace sundog::nccl {

// One rank's end of a communicator: a world of its own, whose team has links. One thread at a time
// makes calls on it, though any may ask for its status or abandon it.
class Communicator {
 public:
  // `context` is null where there is no GPU.
  Communicator(cuda::Context context, std::optional<bool> blocks);

  cuda::Context context() const { return context_; }
  bool blocks() const { return blocks_; }

  bool shares_gpu_and_id_with(const Communicator& other) const {
    return context_ == other.context_ && ticket_.bytes == other.ticket_.bytes;
  }

  // Collective. Meets the other ranks.
  void connect(const boot::Ticket& ticket, int rank, int size);

  // Null until it has connected.
  World* world() const { return world_.load(std::memory_order_acquire); }
  // Throws unless it is connected, idle and in good health.
  World& usable_world() const;
  // The same, but it may have failed or been revoked.
  World& idle_world() const;

  // ncclInProgress while a set-up involves it, and after that any lasting error.
  ncclResult_t status() const;
  void begin_setup() { setups_++; }
  // Ends it for all at once, since a program polls one and then uses another. Any may be null.
  static void end_setup(std::initializer_list<Communicator*> involved, ncclResult_t result);

  // Carry out calls, on this thread or by queueing them on a stream. An error here fails every
  // rank, since the others would wait for ever.
  void run(const char* name, const coll::Call& call, Stream stream);
  void exchange(std::span<const coll::Message> messages, Stream stream);

  // Ends the calls in flight. After a revocation it can still be split or shrunk.
  void revoke();
  void abandon();

  // The factors of pre-multiplied sums, by operation.
  struct Factor {
    arch::Type type;
    arch::Scaling scaling;
  };
  std::map<int, Factor>& factors() { return factors_; }

  // By handle, which rises with each. Most have no window, and are only for the books.
  std::map<const void*, std::optional<Window>>& registrations() { return registrations_; }

  // A tag that the ranks of a shrink agree on without talking.
  std::uint64_t next_shrink_tag(std::uint64_t excluded) {
    return derive(excluded, shrinks_[excluded]++);
  }

 private:
  template <class Body>
  void failing_all(const char* name, Body body);
  coll::Call through_windows(const coll::Call& call) const;
  void narrate_choice(const char* name, const coll::Call& call, coll::Algorithm algorithm);

  const Environment environment_;
  const cuda::Context context_;
  const bool blocks_;

  boot::Ticket ticket_;
  std::map<const void*, std::optional<Window>> registrations_;  // outlive the world's kernels
  std::unique_ptr<World> owned_world_;
  std::atomic<World*> world_ = nullptr;
  std::atomic<int> setups_ = 0;
  std::atomic<ncclResult_t> setup_error_ = ncclSuccess;
  std::atomic<bool> is_revoked_ = false;
  std::atomic<bool> is_abandoned_ = false;

  std::map<int, Factor> factors_;
  std::map<std::uint64_t, int> shrinks_;
  std::set<std::pair<coll::Kind, coll::Algorithm>> narrated_;
};

}  // namespace sundog::nccl
