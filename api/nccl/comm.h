// What an ncclComm_t stands for: a Communicator with a world of its own, and before that the set-up
// that makes them. One thread at a time makes calls on it, though any may ask for its status or
// abandon it.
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
#include "api/nccl/windows.h"
#include "base/cancellation.h"
#include "core/communicator.h"
#include "cuda/cuda.h"

namespace sundog::nccl {

class Comm {
 public:
  // What counts of an ncclConfig_t.
  struct Config {
    bool blocks = true;
    unsigned max_blocks = ~0U;
    int contexts = 1;  // for one-sided calls
    int signals = 1;   // in each
    std::string name = {};
  };

  // `context` is null where there is no GPU, and `id` is the unique id of an init. Whoever lets go
  // of it last waits for its calls on the GPU.
  static std::shared_ptr<Comm> create(cuda::Context context, Config config,
                                      const bootstrap::UniqueId& id = {});

  const Environment& environment() const { return environment_; }
  cuda::Context context() const { return context_; }
  const Config& config() const { return config_; }
  bool blocks() const { return config_.blocks; }

  // While this lives, an abort of the communicator ends the calling thread's waits.
  class Abortable {
   public:
    explicit Abortable(Comm& comm);
    Abortable(const Abortable&) = delete;
    Abortable& operator=(const Abortable&) = delete;
    ~Abortable() { comm_.threads_inside_--; }

   private:
    Comm& comm_;
    CancellationScope scope_;
  };

  // Collective. Joins the other ranks at the unique id.
  void connect(const bootstrap::UniqueId& id, int rank, int size);
  // The same for a split or a shrink. `members` are the ranks of `parent` that join, in their new
  // order. A lost member ends the wait, in `get_unique_id` too, and is named by its rank in
  // `parent`.
  void connect(World& parent, std::span<const int> members,
               const std::function<bootstrap::UniqueId()>& get_unique_id);

  // These are null until it has connected, and the last also where there is no GPU.
  Communicator* connected() const { return connected_.load(std::memory_order_acquire); }
  World* world() const { return connected() != nullptr ? &connected()->world() : nullptr; }
  StreamOrder* order() const { return connected() != nullptr ? connected()->order() : nullptr; }
  // Throws unless it is connected, idle and in good health.
  World& usable_world() const;
  // The same, but it may have failed or been revoked.
  World& idle_world() const;
  // The same, but a set-up of it may be pending, as in an open group.
  World& connected_world() const { return world() != nullptr ? *world() : idle_world(); }

  // ncclInProgress while a set-up involves it or quiesce() is not done, and after that any lasting
  // error.
  ncclResult_t status() const;
  void begin_setup() { setups_++; }
  void begin_change() {
    refusal_ = ncclSuccess;
    begin_setup();
  }
  void keep_refusal(ncclResult_t code) { refusal_ = code; }
  // Ends it for all at once, since a program polls one and then uses another. Any may be null.
  static void end_setup(std::initializer_list<Comm*> involved, ncclResult_t result);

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

  // The handles of registered buffers.
  std::set<const void*>& registrations() { return registrations_; }
  // Throws unless it has connected.
  Windows& windows() {
    connected_world();
    return *windows_;
  }

  // What ncclCommGetUniqueId last gave, until it is used.
  bootstrap::UniqueId& id_for_growth() { return id_for_growth_; }

  // A tag that the ranks of a shrink agree on without talking.
  std::uint64_t next_shrink_tag(std::uint64_t excluded) {
    return hash_combine(excluded, shrinks_[excluded]++);
  }
  // Likewise the id of the team on which a split compares colours. It counts from far above 0,
  // from which the world's own team derives its tags.
  std::uint64_t next_split_id() { return hash_combine(std::uint64_t{1} << 63, splits_++); }

 private:
  Comm(cuda::Context context, Config config, const bootstrap::UniqueId& id);
  static void destroy(Comm* communicator);

  void start_world(const bootstrap::UniqueId& unique_id, int rank, int size, const World* parent);
  void finish_connecting();
  void drop_world();
  void throw_if_abandoned() const;

  const Environment environment_;
  const cuda::Context context_;
  const Config config_;
  const bootstrap::UniqueId id_;

  bootstrap::UniqueId unique_id_;  // unlike an id from NCCL_COMM_ID, no other communicator has it
  std::unique_ptr<World> owned_world_;
  std::optional<Communicator> communicator_;
  std::optional<Windows> windows_;
  std::atomic<Communicator*> connected_ = nullptr;
  std::atomic<int> setups_ = 0;
  std::atomic<ncclResult_t> setup_error_ = ncclSuccess;
  std::atomic<ncclResult_t> refusal_ = ncclSuccess;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> is_quiescing_ = false;
  std::atomic<int> threads_inside_ = 0;  // in a set-up

  std::map<int, Factor> factors_;
  std::map<std::uint64_t, int> shrinks_;
  std::uint64_t splits_ = 0;
  bootstrap::UniqueId id_for_growth_;
  std::set<const void*> registrations_;
};

// Throws the `error` of a split or a shrink. If it came of losing one of the `members`, the message
// is replaced by one that names that rank as `parent` counts.
[[noreturn]] void blame_lost_rank(const World& parent, std::span<const int> members,
                                  const Error& error);

// A child's unique id travels as its parent's data, which may be plain. So its ranks must prove the
// parent's key too, which never travels.
Settings child_settings(const World& parent, Settings settings);

}  // namespace sundog::nccl
