#include "api/nccl/communicator.h"

#include <algorithm>
#include <thread>

#include "base/log.h"
#include "bootstrap/fixed_address.h"
#include "host/make_world.h"
#include "monitor/describe.h"
#include "sundog/version.h"

namespace sundog::nccl {
namespace {

std::mutex setup_end_mutex;

// The parent may learn of a death a little later than the new communicator, above all across nodes.
constexpr std::chrono::milliseconds kTimeForTheParentToLearn(500);
// A set-up that is stuck in CUDA must not hold up an abort.
constexpr std::chrono::seconds kAbortPatience(1);

// The rendezvous serves every face, and speaks of PEs.
std::string in_ranks(const Error& error) {
  std::string text = error.what();
  for (auto at = text.find("PE"); at != std::string::npos; at = text.find("PE", at + 1)) {
    if (at == 0 || text[at - 1] == ' ' || text[at - 1] == '(') text.replace(at, 2, "rank");
  }
  return text;
}

// Throws if a member cannot come to a split or a shrink. None of them can have finished that yet,
// so even one that has left the parent in good order is missing.
void require_all(const World& parent, std::span<const int> members) {
  if (const auto loss = parent.monitor().find_loss_among(members)) throw Error(Cause::kPeer, *loss);
  for (const int member : members) {
    if (parent.monitor().status_table().has_left(member))
      throw Error(Cause::kPeer, parent.monitor().absence_of(member));
  }
}

void record_failure(const Monitor& monitor, const Failure& failure, bool is_ours) {
  record(failure.message, is_ours && monitor.is_news(failure));
}

// A kernel's report may be found here before the watching thread looks.
std::optional<Failure> failure_of(World& world) {
  std::optional<Monitor::DecidedFailure> decided = world.monitor().examine();
  if (!decided) return std::nullopt;
  record_failure(world.monitor(), decided->failure, decided->is_ours);
  return std::move(decided->failure);
}

void throw_if_revoked(const World& world) {
  if (world.monitor().is_revoked())
    fail(Cause::kUsage, "the communicator was revoked; split, shrink or destroy it");
}

void throw_if_failed(World& world) {
  if (const auto failure = failure_of(world)) throw Reported(failure->cause, failure->message);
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
  throw Error(error.cause(), in_ranks(error));
}

Communicator::Communicator(cuda::Context context, bool blocks, const bootstrap::UniqueId& id)
    : context_(context), blocks_(environment_.blocks.value_or(blocks)), id_(id) {}

std::shared_ptr<Communicator> Communicator::create(cuda::Context context, bool blocks,
                                                   const bootstrap::UniqueId& id) {
  return {new Communicator(context, blocks, id), destroy};
}

// Its kernels must end before their memory goes. If the program has reset the GPU or is exiting,
// CUDA has freed that already, and must not be handed it again.
void Communicator::destroy(Communicator* communicator) {
  World* const world = communicator->world();
  const auto is_alive = [gpu = world != nullptr ? world->gpu() : nullptr] {
    return gpu == nullptr || gpu->is_alive();
  };
  if (communicator->order() != nullptr && is_alive()) communicator->order()->synchronize();
  // Nobody else may have looked since a kernel failed.
  if (world != nullptr && world->gpu() != nullptr && world->gpu()->report()) failure_of(*world);
  if (is_alive()) {
    return cuda::beside_captures(communicator->context_, [&] { delete communicator; });
  }
  static std::mutex mutex;
  static auto& beyond_freeing = *new std::vector<Communicator*>;
  const std::lock_guard lock(mutex);
  beyond_freeing.push_back(communicator);
}

Communicator::Abortable::Abortable(Communicator& communicator)
    : communicator_(communicator), scope_([&communicator] { communicator.throw_if_abandoned(); }) {
  communicator.threads_inside_++;
}

// The program asked for it, so there is nothing to print.
void Communicator::throw_if_abandoned() const {
  if (is_abandoned_) throw Reported(Cause::kUsage, "the call was cut short by an abort");
}

void Communicator::connect(int rank, int size) {
  const Abortable abortable(*this);
  try {
    if (bootstrap::is_fixed(id_)) {
      auto shared = bootstrap::share_rendezvous_at(id_, rank, size, environment_.settings, "rank");
      const CancellationScope scope([&] { shared.monitor.check(); });
      start_world(shared.unique_id, rank, size, /*is_child=*/false);
      shared.monitor.finish();
    } else {
      start_world(id_, rank, size, /*is_child=*/false);
    }
    finish_connecting();
  } catch (const Error& error) {
    if (bootstrap::is_fixed(id_)) bootstrap::close_rendezvous(unique_id_, error.what());
    drop_world();
    throw_if_abandoned();
    throw Error(error.cause(), in_ranks(error));
  }
}

void Communicator::connect(World& parent, std::span<const int> members,
                           const std::function<bootstrap::UniqueId()>& get_unique_id) {
  const Abortable abortable(*this);
  const auto rank = static_cast<int>(std::ranges::find(members, parent.pe()) - members.begin());
  try {
    {
      const CancellationScope scope([&] { require_all(parent, members); });
      start_world(get_unique_id(), rank, static_cast<int>(members.size()), /*is_child=*/true);
    }
    finish_connecting();
  } catch (const Error& error) {
    bootstrap::close_rendezvous(unique_id_, error.what());
    drop_world();
    throw_if_abandoned();
    blame_lost_rank(parent, members, error);
  }
}

void Communicator::start_world(const bootstrap::UniqueId& unique_id, int rank, int size,
                               bool is_child) {
  unique_id_ = unique_id;
  // A world of one meets nobody, but its rendezvous would wait for ever.
  if (size == 1) bootstrap::allgather(unique_id, 0, 1, {}, environment_.settings.start_timeout);
  const auto on_failure = [this, is_child](Monitor& failed, const Failure& failure, bool is_ours) {
    // Until the program has the new numbers, the parent is the one to name a dead rank.
    if (is_child && world() == nullptr && failure.kind == Failure::Kind::kDeath) return;
    record_failure(failed, failure, is_ours);
  };
  owned_world_ = host::make_world(
      {unique_id, rank, size, environment_.settings, "rank", on_failure, /*is_job=*/false});
}

void Communicator::drop_world() {
  if (owned_world_ == nullptr) return;
  owned_world_->monitor().abandon();
  owned_world_.reset();
}

void Communicator::finish_connecting() {
  World& world = *owned_world_;
  const bool has_gpu = context_ != nullptr;
  if (!world.team().all(has_gpu) && !world.team().all(!has_gpu)) {
    fail(Cause::kUsage,
         "only some ranks have a GPU; give each one, or hide them from all with "
         "CUDA_VISIBLE_DEVICES=");
  }
  if (has_gpu) world.attach(cuda::make_gpu(world, context_, /*may_trap=*/false));
  world.team().open_staging();
  if (has_gpu) order_ = std::make_unique<cuda::StreamOrder>(context_, environment_.mixes_graphs);
  if (environment_.prints_version && world.pe() == 0) {
    narrate(fmt::format("Sundog {}, with the API of NCCL {}.{}: {} ranks, {}",
                        SUNDOG_VERSION_STRING, NCCL_MAJOR, NCCL_MINOR, world.size(),
                        context_ != nullptr ? "on GPUs" : "on CPUs"));
  }
  // Sequentially consistent with abandon(), so that one of the two sees the other.
  world_ = &world;
  if (is_abandoned_) world.monitor().abandon();
}

World& Communicator::idle_world() const {
  if (setups_ > 0) {
    fail(Cause::kUsage,
         "the communicator is still being set up; end the group, and poll ncclCommGetAsyncError "
         "until it no longer gives ncclInProgress");
  }
  if (world() == nullptr) fail(Cause::kUsage, "the communicator failed to start; abort it");
  return *world();
}

World& Communicator::usable_world() const {
  World& connected = idle_world();
  throw_if_revoked(connected);
  throw_if_failed(connected);
  return connected;
}

ncclResult_t Communicator::status() const {
  if (const std::lock_guard lock(setup_end_mutex); setups_ > 0) return ncclInProgress;
  if (setup_error_ != ncclSuccess || world() == nullptr) return setup_error_;
  const std::optional<Failure> failure = failure_of(*world());
  if (failure) return code_of(failure->cause);
  return is_quiescing_ && !order_->is_idle() ? ncclInProgress : ncclSuccess;
}

ncclResult_t Communicator::quiesce() {
  if (idle_world().gpu() == nullptr) return ncclSuccess;
  if (blocks_) {
    order_->synchronize();
    return ncclSuccess;
  }
  is_quiescing_ = true;
  return order_->is_idle() ? ncclSuccess : ncclInProgress;
}

void Communicator::end_setup(std::initializer_list<Communicator*> involved, ncclResult_t result) {
  const std::lock_guard lock(setup_end_mutex);
  for (Communicator* each : involved) {
    if (each == nullptr) continue;
    if (result != ncclSuccess && each->world() == nullptr) each->setup_error_ = result;
    each->setups_--;
  }
}

// Sequentially consistent with revoke(): either this sees the revocation, or that waits for this.
template <class Body>
auto Communicator::on_this_thread(Body body) {
  const Abortable counted(*this);
  throw_if_revoked(*world());
  return body();
}

template <class Body>
void Communicator::failing_all(Body body) {
  World& connected = *world();
  try {
    body(connected.team());
  } catch (const Error& error) {
    if (is_abandoned_ || connected.monitor().is_revoked()) throw;
    const Failure failure = failure_in(connected.peers(), CallScope::current().name, error);
    if (connected.monitor().declare(failure)) say(failure.message);
    throw_if_failed(connected);
    throw;
  }
}

void Communicator::run(const char* name, const coll::Call& call, Stream stream) {
  CallScope scope({.name = name, .bytes = call.part_bytes()});
  failing_all([&](Team& team) {
    scope.plan = stream ? team.gpu()->run(through_windows(call), stream)
                        : on_this_thread([&] { return team.run(call); });
    if (environment_.settings.verbose && team.rank() == 0) narrate_choice(call.kind, scope);
  });
}

coll::Call Communicator::through_windows(const coll::Call& call) const {
  if (registrations_.empty()) return call;
  const auto locate = [&](const coll::Buffer& buffer, std::size_t bytes) {
    for (const auto& [handle, window] : registrations_) {
      if (!window) continue;
      if (const auto located = window->locate(buffer.address, bytes)) return *located;
    }
    return buffer;
  };
  coll::Call located = call;
  located.dest = locate(call.dest, call.dest_bytes(world()->team().view()));
  located.source = locate(call.source, call.source_bytes(world()->team().view()));
  return located.dest.stride != 0 && located.source.stride != 0 ? located : call;
}

void Communicator::exchange(std::span<const coll::Message> messages, Stream stream) {
  const CallScope scope({messages.front().is_send ? "ncclSend" : "ncclRecv"});
  failing_all([&](Team& team) {
    stream ? team.gpu()->exchange(messages, *stream)
           : on_this_thread([&] { team.exchange(messages); });
  });
}

void Communicator::narrate_choice(coll::Kind kind, const CallInfo& call) {
  if (!narrated_.emplace(kind, describe(call.plan, {}, {})).second) return;
  narrate(
      fmt::format("rank 0: {} of {} goes by {}", call.name, format_bytes(call.bytes),
                  describe(call.plan, environment_.settings.algorithm, environment_.forced_by)));
}

void Communicator::await_threads_inside(bootstrap::Deadline deadline) const {
  while (threads_inside_ > 0 && bootstrap::nap(deadline)) {
  }
}

// On return the program may free the buffers of the calls that were in flight on the host.
void Communicator::revoke() {
  idle_world().monitor().revoke();
  await_threads_inside(bootstrap::Deadline::max());
}

void Communicator::abandon() {
  is_abandoned_ = true;
  if (World* connected = world_) connected->monitor().abandon();
  await_threads_inside(bootstrap::deadline_after(kAbortPatience));
  if (world() == nullptr) {
    bootstrap::close_rendezvous(id_, "the rank that made the unique id has aborted its init");
  }
}

}  // namespace sundog::nccl
