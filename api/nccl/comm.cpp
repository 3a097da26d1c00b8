#include "api/nccl/comm.h"

#include <algorithm>

#include "base/log.h"
#include "bootstrap/fixed_address.h"
#include "host/make_world.h"
#include "monitor/world_names.h"
#include "sundog/version.h"

namespace sundog::nccl {
namespace {

std::mutex setup_end_mutex;

// The parent may learn of a death a little later than the new communicator, above all across nodes.
constexpr std::chrono::milliseconds kTimeForTheParentToLearn(500);
// A set-up that is stuck in CUDA must not hold up an abort.
constexpr std::chrono::seconds kAbortPatience(1);

// Throws if a member cannot come to a split or a shrink. None of them can have finished that yet,
// so even one that has left the parent in good order is missing.
void require_all(const World& parent, std::span<const int> members) {
  if (const auto loss = parent.monitor().find_loss_among(members)) throw Error(Cause::kPeer, *loss);
  for (const int member : members) {
    if (parent.monitor().status_table().has_left(member))
      throw Error(Cause::kPeer, parent.monitor().absence_of(member));
  }
}

// Keeps it for ncclGetLastError.
std::optional<Failure> failure_of(const Communicator& communicator) {
  std::optional<Failure> failure = communicator.failure();
  if (failure) record(failure->message, /*is_news=*/false);
  return failure;
}

}  // namespace

void blame_lost_rank(const World& parent, std::span<const int> members, const Error& error) {
  if (dynamic_cast<const Reported*>(&error) != nullptr) throw Reported(error.cause(), error.what());
  const bootstrap::Deadline deadline = bootstrap::deadline_after(kTimeForTheParentToLearn);
  while (error.cause() == Cause::kPeer) {
    if (const auto loss = parent.monitor().find_loss_among(members))
      throw Error(Cause::kPeer, *loss);
    if (!bootstrap::nap(deadline, CancellationScope::kInterval)) break;
  }
  throw Error(error.cause(), error.what());
}

Settings child_settings(const World& parent, Settings settings) {
  settings.key = parent.key();
  settings.encrypts = parent.settings().encrypts;
  return settings;
}

Comm::Comm(cuda::Context context, Config config, const bootstrap::UniqueId& id)
    : context_(context),
      config_{environment_.blocks.value_or(config.blocks),
              environment_.max_blocks.value_or(config.max_blocks), config.contexts, config.signals,
              config.name},
      id_(id) {}

std::shared_ptr<Comm> Comm::create(cuda::Context context, Config config,
                                   const bootstrap::UniqueId& id) {
  return {new Comm(context, config, id), destroy};
}

// Its kernels must end before their memory goes. If the program has reset the GPU or is exiting,
// CUDA has freed that already, and must not be handed it again.
void Comm::destroy(Comm* communicator) {
  World* const world = communicator->world();
  const auto is_alive = [gpu = world != nullptr ? world->gpu() : nullptr] {
    return gpu == nullptr || gpu->is_alive();
  };
  if (communicator->order() != nullptr && is_alive()) communicator->order()->synchronize();
  // The program's own kernels may still be using a device communicator, as after an abort.
  if (world != nullptr && communicator->windows_->resource_bytes() != 0) {
    guarded("ending a communicator", [&] {
      world->gpu()->drain();
      return ncclSuccess;
    });
  }
  // Nobody else may have looked since a kernel failed.
  if (world != nullptr && world->gpu() != nullptr && world->gpu()->report())
    failure_of(*communicator->connected());
  if (is_alive()) {
    return cuda::beside_captures(communicator->context_, [&] { delete communicator; });
  }
  static std::mutex mutex;
  static auto& beyond_freeing = *new std::vector<Comm*>;
  const std::lock_guard lock(mutex);
  beyond_freeing.push_back(communicator);
}

Comm::Abortable::Abortable(Comm& comm)
    : comm_(comm), scope_([&comm] { comm.throw_if_abandoned(); }) {
  comm.threads_inside_++;
}

// The program asked for it, so there is nothing to print.
void Comm::throw_if_abandoned() const {
  if (is_abandoned_) throw Reported(Cause::kUsage, "the call was cut short by an abort");
}

void Comm::connect(const bootstrap::UniqueId& id, int rank, int size) {
  const Abortable abortable(*this);
  try {
    if (bootstrap::is_fixed(id)) {
      auto shared = bootstrap::share_rendezvous_at(id, rank, size, environment_.settings, "rank");
      const CancellationScope scope([&] { shared.monitor.check(); });
      start_world(shared.unique_id, rank, size, /*parent=*/nullptr);
      shared.monitor.finish();
    } else {
      start_world(id, rank, size, /*parent=*/nullptr);
    }
    finish_connecting();
  } catch (const Error& error) {
    if (bootstrap::is_fixed(id)) bootstrap::close_rendezvous(unique_id_, error.what());
    drop_world();
    throw_if_abandoned();
    throw;
  }
}

void Comm::connect(World& parent, std::span<const int> members,
                   const std::function<bootstrap::UniqueId()>& get_unique_id) {
  const Abortable abortable(*this);
  const auto rank = static_cast<int>(std::ranges::find(members, parent.pe()) - members.begin());
  try {
    {
      const CancellationScope scope([&] { require_all(parent, members); });
      start_world(get_unique_id(), rank, static_cast<int>(members.size()), &parent);
    }
    finish_connecting();
  } catch (const Error& error) {
    bootstrap::close_rendezvous(unique_id_, error.what());
    drop_world();
    throw_if_abandoned();
    blame_lost_rank(parent, members, error);
  }
}

void Comm::start_world(const bootstrap::UniqueId& unique_id, int rank, int size,
                       const World* parent) {
  const bool is_child = parent != nullptr;
  const Settings settings =
      is_child ? child_settings(*parent, environment_.settings) : environment_.settings;
  unique_id_ = unique_id;
  // A world of one needs no allgather, but its rendezvous would wait for ever.
  if (size == 1)
    bootstrap::allgather(unique_id, 0, 1, {}, settings.start_timeout, "rank", settings.key);
  const auto on_failure = [this, is_child](Monitor& failed, const Failure& failure, bool is_ours) {
    // Until the program has the new numbers, the parent is the one to name a dead rank.
    if (is_child && world() == nullptr && failure.kind == Failure::Kind::kDeath) return;
    record(failure.message, is_ours && failed.is_news(failure));
  };
  owned_world_ =
      host::make_world({unique_id, rank, size, settings, "rank", on_failure, /*is_job=*/false});
}

void Comm::drop_world() {
  if (owned_world_ == nullptr) return;
  owned_world_->monitor().abandon();
  windows_.reset();
  communicator_.reset();
  owned_world_.reset();
}

void Comm::finish_connecting() {
  World& world = *owned_world_;
  if (!config_.name.empty()) name_world(world.id(), config_.name);
  const bool has_gpu = context_ != nullptr;
  if (!world.team().all(has_gpu) && !world.team().all(!has_gpu)) {
    fail(Cause::kUsage,
         "only some ranks have a GPU; give each one, or hide them from all with "
         "CUDA_VISIBLE_DEVICES=");
  }
  if (has_gpu) world.attach(cuda::make_gpu(world, context_, cuda::HeapPlace::kNone));
  communicator_.emplace(
      world, Communicator::Options{
                 environment_.mixes_graphs, config_.max_blocks, environment_.forced_by,
                 std::ranges::max(world.team().allgather(config_.contexts * config_.signals))});
  windows_.emplace(*communicator_, context_);
  if (environment_.prints_version && world.pe() == 0) {
    narrate(fmt::format("Sundog {}, with the API of NCCL {}.{}: {} ranks, {}",
                        SUNDOG_VERSION_STRING, NCCL_MAJOR, NCCL_MINOR, world.size(),
                        context_ != nullptr ? "on GPUs" : "on CPUs"));
  }
  // Sequentially consistent with abandon(), so that one of the two sees the other.
  connected_ = &*communicator_;
  if (is_abandoned_) communicator_->abandon({});
}

World& Comm::idle_world() const {
  if (setups_ > 0) {
    fail(Cause::kUsage,
         "the communicator is still being set up; end the group, and poll ncclCommGetAsyncError "
         "until it no longer gives ncclInProgress");
  }
  if (world() == nullptr) fail(Cause::kUsage, "the communicator failed to start; abort it");
  return *world();
}

World& Comm::usable_world() const {
  World& idle = idle_world();
  connected()->require_usable();
  return idle;
}

ncclResult_t Comm::status() const {
  if (const std::lock_guard lock(setup_end_mutex); setups_ > 0) return ncclInProgress;
  if (setup_error_ != ncclSuccess || world() == nullptr) return setup_error_;
  const std::optional<Failure> failure = failure_of(*connected());
  if (failure) return code_of(failure->cause);
  return is_quiescing_ && !order()->is_idle() ? ncclInProgress : refusal_.load();
}

ncclResult_t Comm::quiesce() {
  if (idle_world().gpu() == nullptr) return ncclSuccess;
  if (blocks()) {
    order()->synchronize();
    return ncclSuccess;
  }
  is_quiescing_ = true;
  return order()->is_idle() ? ncclSuccess : ncclInProgress;
}

void Comm::end_setup(std::initializer_list<Comm*> involved, ncclResult_t result) {
  const std::lock_guard lock(setup_end_mutex);
  for (Comm* each : involved) {
    if (each == nullptr) continue;
    if (result != ncclSuccess && each->world() == nullptr) each->setup_error_ = result;
    each->setups_--;
  }
}

void Comm::revoke() {
  idle_world();
  connected()->revoke();
}

void Comm::abandon() {
  const bootstrap::Deadline deadline = bootstrap::deadline_after(kAbortPatience);
  is_abandoned_ = true;
  if (Communicator* communicator = connected_) communicator->abandon(deadline);
  while (threads_inside_ > 0 && bootstrap::nap(deadline)) {
  }
  if (world() == nullptr) {
    bootstrap::close_rendezvous(id_, "the rank that made the unique id has aborted its init");
  }
}

}  // namespace sundog::nccl
