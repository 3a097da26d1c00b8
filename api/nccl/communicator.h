#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>

#include "api/nccl/boundary.h"
#include "api/nccl/environment.h"
#include "api/nccl/window.h"
#include "base/cancellation.h"
#include "core/world.h"
#include "cuda/stream_order.h"

namespace sundog::nccl {

// One rank's end of a communicator: a world of its own, whose team has staging. One thread at a
// time makes calls on it, though any may ask for its status or abandon it.
class Communicator {
 public:
  // `context` is null where there is no GPU. `blocks` is the configuration's word, and `id` is the
  // unique id of an init. Whoever lets go of it last waits for its calls on the GPU.
  static std::shared_ptr<Communicator> create(cuda::Context context, bool blocks,
                                              const bootstrap::UniqueId& id = {});

  const Environment& environment() const { return environment_; }
  cuda::Context context() const { return context_; }
  bool blocks() const { return blocks_; }

  // While this lives, an abort of the communicator ends the calling thread's waits.
  class Abortable {
   public:
    explicit Abortable(Communicator& communicator);
    Abortable(const Abortable&) = delete;
    Abortable& operator=(const Abortable&) = delete;
    ~Abortable() { communicator_.threads_inside_--; }

   private:
    Communicator& communicator_;
    CancellationScope scope_;
  };

  // Collective. Meets the other ranks at the unique id.
  void connect(int rank, int size);
  // The same for a split or a shrink. `members` are the ranks of `parent` that join, in their new
  // order. A lost member ends the wait, in `get_unique_id` too, and is named by its rank in
  // `parent`.
  void connect(World& parent, std::span<const int> members,
               const std::function<bootstrap::UniqueId()>& get_unique_id);

  // Null until it has connected.
  World* world() const { return world_.load(std::memory_order_acquire); }
  // Likewise, and where there is no GPU.
  cuda::StreamOrder* order() const { return world() != nullptr ? order_.get() : nullptr; }
  // Throws unless it is connected, idle and in good health.
  World& usable_world() const;
  // The same, but it may have failed or been revoked.
  World& idle_world() const;

  // ncclInProgress while a set-up involves it or quiesce() is not done, and after that any lasting
  // error.
  ncclResult_t status() const;
  void begin_setup() { setups_++; }
  // Ends it for all at once, since a program polls one and then uses another. Any may be null.
  static void end_setup(std::initializer_list<Communicator*> involved, ncclResult_t result);

  // Carry out calls, on this thread or by queueing them on a stream. An error here fails every
  // rank, since the others would wait for ever.
  void run(const char* name, const coll::Call& call, Stream stream);
  void exchange(std::span<const coll::Message> messages, Stream stream);

  // Waits for its calls on the GPU. If it does not block, status() tells when they have ended.
  ncclResult_t quiesce();

  // These end the calls in flight, and an abort ends a set-up too. After a revocation it can still
  // be split or shrunk.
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
    return hash_combine(excluded, shrinks_[excluded]++);
  }
  // Likewise the id of the team on which a split compares colours. It counts from far above 0,
  // from which the world's own team derives its tags.
  std::uint64_t next_split_id() { return hash_combine(std::uint64_t{1} << 63, splits_++); }

 private:
  Communicator(cuda::Context context, bool blocks, const bootstrap::UniqueId& id);
  static void destroy(Communicator* communicator);

  void start_world(const bootstrap::UniqueId& unique_id, int rank, int size, bool is_child);
  void finish_connecting();
  void drop_world();
  void throw_if_abandoned() const;
  void await_threads_inside(std::chrono::steady_clock::time_point deadline) const;

  template <class Body>
  auto on_this_thread(Body body);
  template <class Body>
  void failing_all(Body body);
  coll::Call through_windows(const coll::Call& call) const;
  void narrate_choice(coll::Kind kind, const CallInfo& call);

  const Environment environment_;
  const cuda::Context context_;
  const bool blocks_;
  const bootstrap::UniqueId id_;

  bootstrap::UniqueId unique_id_;  // unlike an id from NCCL_COMM_ID, no other communicator has it
  std::map<const void*, std::optional<Window>> registrations_;  // outlive the world's kernels
  std::unique_ptr<World> owned_world_;
  std::unique_ptr<cuda::StreamOrder> order_;
  std::atomic<World*> world_ = nullptr;
  std::atomic<int> setups_ = 0;
  std::atomic<ncclResult_t> setup_error_ = ncclSuccess;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> is_quiescing_ = false;
  std::atomic<int> threads_inside_ = 0;  // in a set-up, or in a call on host buffers

  std::map<int, Factor> factors_;
  std::map<std::uint64_t, int> shrinks_;
  std::uint64_t splits_ = 0;
  std::set<std::pair<coll::Kind, std::string>> narrated_;
};

// Throws the `error` of a split or a shrink. If it came of losing one of the `members`, the message
// is replaced by one that names that rank as `parent` counts.
[[noreturn]] void blame_lost_rank(const World& parent, std::span<const int> members,
                                  const Error& error);

}  // namespace sundog::nccl
